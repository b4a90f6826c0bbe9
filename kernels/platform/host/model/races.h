// Data races, as PTX defines them: two accesses to one byte, at least one a write, that nothing
// orders and that are not both strong at scopes that hold each other.
#pragma once

#include <algorithm>
#include <unordered_map>

#include "scheduler.h"

namespace bl::host {

struct Access {
  u64 address;
  u32 bytes;
  bool writes;
  bool strong = false;
  Scope scope = Scope::block;
  bool in_async_proxy = false;
  Reach reach = all_memory;
  u64 serial = 0;  // a strong write's place in its word's coherence order
  u32 thread = 0;
  i32 epoch = 0;
  u64 site = 0, time = 0;
};

class Races {
 public:
  // The running thread has seen the word's strong writes up to `observed`, which orders them too.
  void access(Access access, u64 observed = 0, bool remember = true) {
    const Thread& self = *gpu.self;
    access.thread = self.id, access.epoch = self.epoch, access.site = self.site,
    access.time = trace.now();
    // A fence restricted to a block's own shared memory misses its threads' accesses to a peer's.
    if (access.reach == all_memory && gpu.space(access.address) == Space::shared) {
      const bool is_remote =
          self.id < gpu.thread_count() && gpu.owner(access.address) != self.block;
      access.reach = is_remote ? shared_memory : own_shared_memory;
    }
    for (u64 word = access.address & ~3ull; word < access.address + access.bytes; word += 4) {
      Cell& cell = cells_[gpu.key(word)];
      compare(cell.writes, access, observed);
      if (access.writes) compare(cell.reads, access, observed);
      if (remember) add(access.writes ? cell.writes : cell.reads, access);
    }
  }

 private:
  struct Cell { std::vector<Access> writes, reads; };

  static bool morally_strong(const Access& a, const Access& b) {
    return a.strong && b.strong && a.address == b.address && a.bytes == b.bytes &&
           gpu.distance(gpu.threads[a.thread].block, gpu.threads[b.thread].block) <=
               std::min(a.scope, b.scope);
  }

  static bool needs_proxy_fence(const Access& earlier, const Access& later) {
    return later.in_async_proxy && earlier.writes && earlier.thread < gpu.thread_count();
  }

  // Beyond PTX: an acquire fence waits for its thread's reads, so a restricted release covers them.
  static bool was_waited_for(const Access& read) {
    const std::vector<i32>& fences = gpu.threads[read.thread].epochs_after_acquire_fences;
    const auto next = std::upper_bound(fences.begin(), fences.end(), read.epoch);
    return next != fences.end() && gpu.self->clock.knows(read.thread, *next, own_shared_memory);
  }

  static bool ordered(const Access& earlier, const Access& later, u64 observed) {
    const Clock& clock = gpu.self->clock;
    if (needs_proxy_fence(earlier, later))
      return clock.async_proxy_knows(earlier.thread, earlier.epoch, earlier.reach == all_memory);
    return clock.knows(earlier.thread, earlier.epoch, earlier.reach) ||
           (!earlier.writes && earlier.reach == shared_memory && was_waited_for(earlier)) ||
           (earlier.serial != 0 && earlier.serial <= observed && earlier.address == later.address);
  }

  // A write stands in for the accesses before it, unless they could race with more than it can.
  static void compare(std::vector<Access>& earlier_ones, const Access& access, u64 observed) {
    u64 kept = 0;
    for (const Access& earlier : earlier_ones) {
      const bool overlaps = earlier.address < access.address + access.bytes &&
                            access.address < earlier.address + earlier.bytes;
      const bool strong = morally_strong(earlier, access);
      if (overlaps && !strong && !ordered(earlier, access, observed)) report(earlier, access);
      const bool replaced = overlaps && access.writes && access.bytes >= earlier.bytes &&
                            (!access.strong || (strong && access.scope <= earlier.scope &&
                                                ordered(earlier, access, observed)));
      if (!replaced) earlier_ones[kept++] = earlier;
    }
    earlier_ones.resize(kept, access);
  }

  // Polls would fill the list: a thread's latest read stands in for its earlier ones of that kind.
  static void add(std::vector<Access>& accesses, const Access& access) {
    const u64 look_back = accesses.size() > 2 * gpu.thread_count() ? accesses.size() : 8;
    for (u64 i = accesses.size(); i > 0 && accesses.size() - i < look_back; --i) {
      Access& earlier = accesses[i - 1];
      if (earlier.thread == access.thread && earlier.site == access.site &&
          earlier.address == access.address)
        return void(earlier = access);
    }
    accesses.push_back(access);
  }

  static std::string line(const Access& access, const char* remark) {
    return Trace::line({access.writes ? "writes" : "reads", access.thread, access.site,
                        access.address, 0, false, access.strong ? name(access.scope) : nullptr,
                        remark});
  }

  // The launch goes on, since an early release or a deadlock would say more.
  static void report(const Access& earlier, const Access& later) {
    if (!trace.report.empty()) return;
    const u32 block = gpu.threads[earlier.thread].block, other = gpu.threads[later.thread].block;
    std::string why = text("no release and acquire at %s scope or wider orders them",
                           name(gpu.distance(block, other)));
    if (earlier.strong && later.strong)
      why = earlier.bytes == later.bytes
                ? text("both need %s scope", name(gpu.distance(block, other)))
                : "they differ in width";
    if (needs_proxy_fence(earlier, later) &&
        gpu.self->clock.knows(earlier.thread, earlier.epoch, earlier.reach))
      why = "no proxy fence stands between them";
    trace.file(
        "data race",
        text("%s %s %s, which %s %s, and %s", gpu.who(later.thread).c_str(),
             later.writes ? "writes" : "reads", gpu.place(later.address).c_str(),
             gpu.who(earlier.thread).c_str(), earlier.writes ? "wrote" : "read", why.c_str()),
        line(earlier, "first of the race") + trace.latest(earlier.time, block, other) +
            line(later, "second of the race"));
  }

  std::unordered_map<u64, Cell> cells_;
};

}  // namespace bl::host
