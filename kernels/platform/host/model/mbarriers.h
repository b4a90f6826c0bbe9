// mbarriers, with the rules that PTX sets for their use.
#pragma once

#include "memory.h"

namespace bl::host {

class Mbarriers {
 public:
  explicit Mbarriers(Memory& memory) : memory_(memory) {}

  void init(u64 address, u32 count) {
    require_own(address, "initialises");
    if (count == 0 || count > limit)
      stop_here("misuse", text("initialises an mbarrier with a count of %u", count));
    if (barriers_[gpu.key(address)].expected != 0)
      stop_here("misuse",
                "initialises the mbarrier at " + gpu.place(address) + " again with no inval");
    Access access{address, sizeof(u64), true};
    access.reach = mbarrier_inits;
    memory_.plain(access);
    Mbarrier& barrier = barriers_[gpu.key(address)] = {};
    barrier.expected = barrier.pending = count;
    log("initialises", address, count, "arrivals expected");
  }

  void inval(u64 address) {
    require_own(address, "invalidates");
    Mbarrier& barrier = at(address);
    barrier.expected = 0;
    note("invalidates the mbarrier", address);
    scheduler.wake(barrier.watchers);
  }

  // Expects `bytes` more, or completes them if they are negative, and then arrives.
  void update(u64 address, Scope scope, Order order, i32 arrivals, i32 bytes) {
    Mbarrier& barrier = at(address);
    if (arrivals > 0 && !barrier.last_phase_was_seen)
      stop_here("misuse", "arrives at " + gpu.place(address) +
                              " before any wait has seen its last phase end");
    if (arrivals > barrier.pending)
      stop_here("misuse", text("arrives %d times at %s, where %d arrivals are pending", arrivals,
                               gpu.place(address).c_str(), barrier.pending));
    barrier.pending -= arrivals, barrier.bytes += bytes;
    if (std::abs(barrier.bytes) > limit)
      stop_here("misuse", text("takes an mbarrier's byte count to %lld", barrier.bytes));
    release_into(barrier.gathered, scope, order, scope);
    if (bytes != 0)
      log(bytes > 0 ? "expects at" : "completes at", address, std::abs(bytes), "bytes", scope);
    if (arrivals > 0)
      log(releases(order) ? "arrives at" : "arrives, relaxed, at", address, barrier.pending,
          "arrivals still pending", scope);
    scheduler.note_progress();
    if (barrier.pending != 0 || barrier.bytes != 0) return;
    barrier.released = barrier.gathered;
    barrier.pending = barrier.expected, ++barrier.phase, barrier.last_phase_was_seen = false;
    scheduler.wake(barrier.watchers);
  }

  bool test(u64 address, Scope scope, Order order, u32 parity, bool may_give_up) {
    require_own(address, "waits on");
    if (parity > 1) stop_here("misuse", text("waits for parity %u", parity));
    Mbarrier& barrier = at(address);
    Thread& self = *gpu.self;
    self.polled = address, self.seen = barrier.phase;
    if (barrier.phase % 2 == parity) {
      log("is held by", address, barrier.phase,
          barrier.pending ? "phases ended, arrivals pending" : "phases ended, bytes pending",
          scope);
      scheduler.after_poll(false, barrier.watchers);
      return false;
    }
    if (may_give_up && scheduler.goes_stale()) return false;
    barrier.last_phase_was_seen = true;
    self.idle_polls = 0;
    log(acquires(order) ? "passes" : "passes, relaxed,", address, barrier.phase, "phases ended",
        scope);
    acquire_from(barrier.released, scope, order, scope);
    return true;
  }

 private:
  static constexpr i32 limit = (1 << 20) - 1;

  struct Mbarrier {
    i32 expected = 0, pending = 0;
    i64 bytes = 0;
    u32 phase = 0;
    bool last_phase_was_seen = true;
    Releases gathered, released;
    std::vector<u32> watchers;
  };

  static void require_own(u64 address, const char* verb) {
    if (gpu.space(address) != Space::shared || gpu.owner(address) != gpu.self->block ||
        address % 8 != 0)
      stop_here(
          "misuse",
          text("%s an mbarrier that is not an aligned word of its block's shared memory", verb));
  }

  Mbarrier& at(u64 address) {
    Mbarrier& barrier = barriers_[gpu.key(address)];
    if (barrier.expected == 0)
      stop_here("misuse",
                "uses the mbarrier at " + gpu.place(address) + ", which is not initialised");
    memory_.races.access({address, sizeof(u64), false}, 0, false);
    return barrier;
  }

  static void log(const char* verb, u64 address, u64 value, const char* remark,
                  Scope scope = Scope::block) {
    trace.add(
        {verb, gpu.self->id, gpu.self->site, address, value, true, name(scope), remark, true});
  }

  Memory& memory_;
  std::unordered_map<u64, Mbarrier> barriers_;
};

}  // namespace bl::host
