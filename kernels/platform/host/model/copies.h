// Asynchronous copies. The block's copy engine makes each one some time later, knowing only what
// the thread that asked for it knew then.
#pragma once

#include "mbarriers.h"

namespace bl::host {

// Stops at an address that is no memory of the launch, or is that of a block which has exited.
inline void require_reachable(u64 address) {
  const Space space = gpu.space(address);
  if (space == Space::nowhere)
    stop_here("crash", "reaches outside its State and every other memory that it was given");
  if (space == Space::shared && gpu.live_threads[gpu.owner(address)] == 0)
    stop_here("early exit", "reaches " + gpu.place(address) + " after that block has exited");
}

class Copies {
 public:
  Copies(Memory& memory, Mbarriers& mbarriers) : memory_(memory), mbarriers_(mbarriers) {}

  void cp_async(u64 to, u64 from, u32 bytes) {
    const u64 time = later(0, [=] { copy(to, from, bytes, false); });
    gpu.self->copies_done_at = std::max(gpu.self->copies_done_at, time);
  }

  void cp_async_arrive(u64 word, bool counted_already) {
    if (!counted_already) mbarriers_.update(word, Scope::block, Order::relaxed, -1, 0);
    later(gpu.self->copies_done_at, [=] { signal(word, Scope::block, 1, 0, false); });
  }

  void bulk_copy(u64 to, u64 from, u32 bytes, u64 word) {
    later(0, [=] { copy(to, from, bytes, true), signal(word, Scope::cluster, 0, bytes, false); });
  }

  void store_async(u64 to, u64 value, u32 bytes, u64 word) {
    later(0, [=] {
      require_reachable(to);
      memory_.plain({to, bytes, true});
      memcpy(reinterpret_cast<void*>(to), &value, bytes);
      signal(word, Scope::cluster, 0, bytes, true);
    });
  }

 private:
  u64 later(u64 not_before, std::function<void()> work) {
    Thread& issuer = *gpu.self;
    const u64 time = std::max(scheduler.now, not_before) + scheduler.delay();
    scheduler.at(time, [work, clock = issuer.clock, block = issuer.block, site = issuer.site] {
      Thread& engine = *(gpu.self = &gpu.engine(block));
      engine.clock = clock, engine.site = site;
      work();
    });
    issuer.next_epoch();
    return time;
  }

  void copy(u64 to, u64 from, u32 bytes, bool in_async_proxy) {
    if ((to | from | bytes) % 16 != 0)
      stop_here("misuse", "has an address or a size that is no multiple of 16");
    for (const u64 address : {to, from}) {
      require_reachable(address), require_reachable(address + bytes - 1);
      if (gpu.subject.shared_variables.holds(address))
        stop_here("unmodelled", "reaches a __shared__ variable; use bl::block_shared");
      memory_.plain({address, bytes, address == to, false, Scope::block, in_async_proxy});
    }
    memcpy(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), bytes);
    note("writes", to);
  }

  // The signal of a copy releases the copy, and nothing that came before it.
  void signal(u64 word, Scope scope, i32 arrivals, i32 bytes, bool releases_the_issuer) {
    Thread& engine = *gpu.self;
    require_reachable(word);
    auto released =
        releases_the_issuer ? std::make_shared<Clock>(engine.clock) : std::make_shared<Clock>();
    released->set(engine.id, engine.epoch++);
    engine.fenced[u32(Scope::cluster)] = released;
    mbarriers_.update(word, scope, Order::relaxed, arrivals, -bytes);
  }

  Memory& memory_;
  Mbarriers& mbarriers_;
};

}  // namespace bl::host
