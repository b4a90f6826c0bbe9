// One stack for each GPU thread. A switch saves no signal mask, so it makes no system call.
#pragma once

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "../calls.h"

namespace bl::host {

constexpr u32 most_threads = 1 << 14;

class Fibers {
 public:
  static constexpr u32 caller = most_threads;  // the context that called the model

  // Makes the first `count` fibers start at `entry` when they are next switched to.
  void restart(u32 count, void (*entry)()) {
    entry_ = entry;
    for (; made_ < count; ++made_) make();
    for (u32 fiber = 0; fiber < count; ++fiber) resume_at_[fiber] = &start_[fiber];
    running_ = caller;
  }

  __attribute__((noinline)) void switch_to(u32 fiber) {
    if (fiber == running_) return;
    resume_at_[running_] = &paused_[running_];
    if (_setjmp(paused_[running_]) != 0) return;
    running_ = fiber;
    _longjmp(*resume_at_[fiber], 1);
  }

  [[noreturn]] void abandon() { _longjmp(paused_[caller], 1); }

  bool is_stack(u64 address) const { return address - u64(stacks_) < most_threads * stack_bytes; }

 private:
  static constexpr u64 guard_bytes = 1 << 16, stack_bytes = 3 * guard_bytes;

  void make() {
    char* bottom = stacks_ + made_ * stack_bytes + guard_bytes;
    mprotect(bottom, stack_bytes - guard_bytes, PROT_READ | PROT_WRITE);
    ucontext_t context;
    getcontext(&context);
    // Stacks whose tops differ only in their high bits would share cache sets.
    context.uc_stack = {bottom, 0, stack_bytes - guard_bytes - made_ % 97 * 576};
    context.uc_link = nullptr;
    makecontext(&context, base, 0);
    if (_setjmp(paused_[caller]) == 0) setcontext(&context);
  }

  static void base();

  char* stacks_ = static_cast<char*>(mmap(nullptr, most_threads * stack_bytes, PROT_NONE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  static inline jmp_buf start_[most_threads], paused_[most_threads + 1],
      *resume_at_[most_threads + 1];
  u32 made_ = 0, running_ = caller;
  void (*entry_)() = nullptr;
};

inline Fibers fibers;

inline void Fibers::base() {
  if (_setjmp(start_[fibers.made_]) == 0) fibers.abandon();
  fibers.entry_();
}

}  // namespace bl::host
