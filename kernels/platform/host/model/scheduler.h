// Who runs next. Every step takes a random time, and the thread that is due first goes on.
// Each launch draws its own mix of slow blocks, slow warps, rare long stalls and stalls at a few
// source lines, so that launches differ in kind and not only in detail.
#pragma once

#include <cstring>
#include <functional>
#include <queue>

#include "trace.h"

namespace bl::host {

inline u64 scramble(u64 bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

class Scheduler {
 public:
  u64 now = 0, steps = 0;

  void restart() {
    *this = Scheduler();
    noise_ = salt_ = scramble(gpu.launch.seed + 1);
    now = below(1ull << 32);  // cycles() wraps too
    stall_one_in_ = below(4) == 0 ? 0 : 8 << below(5);
    stalled_site_one_in_ = below(2) == 0 ? 0 : 4 << below(3);
    stale_one_in_ = below(3) == 0 ? 0 : 2 << below(3);
    spare_polls_ = below(16) == 0 ? 1 << 15 : 0;
    const bool slow_blocks = below(2), slow_warps = below(2);
    u64 block_slowness = 1, warp_slowness = 1, start = 0;
    for (u32 id = 0; id < gpu.thread_count(); ++id) {
      Thread& thread = gpu.threads[id];
      if (thread.rank == 0) block_slowness = slowness(slow_blocks), start = now + stall();
      if (thread.rank % gpu.launch.warp_size == 0) warp_slowness = slowness(slow_warps);
      thread.slowness = block_slowness * warp_slowness;
      due_.push({start + below(64) * thread.slowness, id});
    }
    shared_variables_.assign(gpu.launch.blocks * gpu.subject.shared_variables.bytes, 0xa5);
  }

  u64 below(u64 limit) { return scramble(noise_ += 0x9e3779b97f4a7c15) % limit; }
  bool goes_stale() { return stale_one_in_ && below(stale_one_in_) == 0; }

  // How long the running thread's present step takes.
  u64 delay() {
    const bool stalls =
        (stall_one_in_ && below(stall_one_in_) == 0) ||
        (stalled_site_one_in_ && scramble(gpu.self->site + salt_) % stalled_site_one_in_ == 0 &&
         scramble(gpu.self->block + salt_ + now / (1 << 18)) % 2 == 0);
    return (1 + below(64)) * gpu.self->slowness + (stalls ? stall() : 0);
  }

  void pause(u64 cycles) {
    due_.push({now + cycles, gpu.self->id});
    run_next();
  }

  // A spin on a plain variable must let the writer run, or its race would never show.
  void count_plain_access() {
    if (++plain_accesses_ == most_plain_accesses)
      steps += most_plain_accesses, pause(most_plain_accesses);
  }

  void suspend(Thread::Status status) {
    gpu.self->status = status;
    run_next();
  }

  void resume(Thread& thread, u64 after = 0) {
    thread.status = Thread::ready;
    due_.push({now + after + below(64) * thread.slowness, thread.id});
  }

  void at(u64 time, std::function<void()> task) {
    due_.push({time, first_task + tasks_.size()});
    tasks_.push_back(std::move(task));
  }

  // A thread that keeps reading what it has read already sleeps until `watchers` are woken.
  void after_poll(bool saw_news, std::vector<u32>& watchers) {
    if (saw_news) return note_progress();
    if (++gpu.self->idle_polls < 3) return;
    if (spare_polls_ != 0) return void(--spare_polls_);
    if (watchers.empty() || watchers.back() != gpu.self->id) watchers.push_back(gpu.self->id);
    suspend(Thread::polling);
  }

  void wake(std::vector<u32>& watchers) {
    for (u32 id : watchers)
      if (gpu.threads[id].status == Thread::polling) resume(gpu.threads[id]);
    watchers.clear();
    note_progress();
  }

  void note_progress() { fruitless_polls_ = gpu.self->idle_polls = 0; }
  void note_round() { steps_at_last_round_ = steps; }

  void run_next() {
    for (;;) {
      if (gpu.run->fault->kind != 0) harness_objects();
      if (++steps - steps_at_last_round_ > most_steps_a_round) deadlock("keeps running");
      if (due_.empty() && !retry_polls()) return fibers.switch_to(Fibers::caller);
      const auto [time, id] = due_.top();
      due_.pop();
      now = time;
      if (id < first_task) return enter(gpu.threads[id]);
      std::function<void()>(std::move(tasks_[id - first_task]))();
    }
  }

 private:
  static constexpr u64 first_task = most_threads, most_steps_a_round = 1 << 22,
                       most_plain_accesses = 1 << 12;

  u64 stall() { return below(64 << below(13)); }
  u64 slowness(bool varies) { return varies && below(3) == 0 ? 1 << below(7) : 1; }

  void enter(Thread& thread) {
    if (const Span variables = gpu.subject.shared_variables;
        variables.bytes && thread.block != block_in_place_) {
      void* live = reinterpret_cast<void*>(variables.start);
      if (block_in_place_ != ~0u)
        memcpy(&shared_variables_[block_in_place_ * variables.bytes], live, variables.bytes);
      memcpy(live, &shared_variables_[(block_in_place_ = thread.block) * variables.bytes],
             variables.bytes);
    }
    gpu.self = &thread, plain_accesses_ = 0;
    fibers.switch_to(thread.id);
  }

  // A sleeper may be polling several words, or counting its polls: all get many more tries before
  // it is called a deadlock. False once every thread has exited.
  bool retry_polls() {
    u32 live = 0;
    for (u32 id = 0; id < gpu.thread_count(); ++id) {
      live += gpu.threads[id].status != Thread::exited;
      if (gpu.threads[id].status == Thread::polling) resume(gpu.threads[id]);
    }
    fruitless_polls_ += live;
    if (live != 0 && (due_.empty() || fruitless_polls_ > 1 << 18)) deadlock("waits for ever");
    return live != 0;
  }

  // A race that was seen first explains stale data better than the stale value does.
  [[noreturn]] void harness_objects() {
    if (trace.report.empty() || gpu.run->fault->kind == harness::early_release)
      trace.file("harness", "", trace.latest());
    fibers.abandon();
  }

  [[noreturn]] static void deadlock(const char* how) {
    std::string waits, first_poller;
    std::vector<const Thread*> shown;
    for (const bool pollers : {true, false}) {
      for (u32 id = 0; id < gpu.thread_count() && shown.size() < 6; ++id) {
        const Thread& thread = gpu.threads[id];
        bool wanted =
            thread.status != Thread::exited && (thread.status != Thread::meeting) == pollers;
        for (const Thread* other : shown)
          wanted &= other->block != thread.block ||
                    (other->site != thread.site && pollers == (other->status != Thread::meeting));
        if (!wanted) continue;
        shown.push_back(&thread);
        std::string what = how;
        if (pollers && thread.polled) {
          what += " on " + gpu.place(thread.polled) + ":";
          if (thread.said_what_it_awaits) what += " awaits " + number(thread.awaited) + ",";
          what += " sees " + number(thread.seen);
        }
        if (!pollers) what = "waits for ever at a barrier";
        waits += Trace::line(thread.site, gpu.who(id), what);
        if (first_poller.empty()) first_poller = gpu.who(id) + " " + what;
      }
    }
    stop("deadlock", first_poller,
         (shown[0]->status == Thread::meeting ? trace.latest() : trace.latest_values()) + waits);
  }

  using Due = std::pair<u64, u64>;
  std::priority_queue<Due, std::vector<Due>, std::greater<Due>> due_;
  std::vector<std::function<void()>> tasks_;
  u64 noise_ = 0, salt_ = 0, steps_at_last_round_ = 0, plain_accesses_ = 0;
  u32 stall_one_in_ = 0, stalled_site_one_in_ = 0, stale_one_in_ = 0, spare_polls_ = 0,
      fruitless_polls_ = 0;
  std::vector<unsigned char> shared_variables_;
  u32 block_in_place_ = ~0u;
};

inline Scheduler scheduler;

}  // namespace bl::host
