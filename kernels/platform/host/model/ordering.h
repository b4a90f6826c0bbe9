// Release and acquire patterns, and fences. Two threads synchronise only if the scope of each
// side's pattern holds the other thread.
#pragma once

#include <optional>

#include "scheduler.h"

namespace bl::host {

inline bool acquires(Order order) { return order == Order::acquire || order == Order::acq_rel; }
inline bool releases(Order order) { return order == Order::release || order == Order::acq_rel; }

// Adds what a strong write by the running thread releases: by earlier fences, and by its own
// order. Returns the latter.
inline std::optional<Release> release_into(Releases& sequence, Scope scope, Order order,
                                           Scope at_most = Scope::system) {
  Thread& self = *gpu.self;
  for (u32 level = 0; level < scope_count; ++level)
    if (self.fenced[level])
      sequence.add({self.block, std::min(Scope(level), at_most), self.fenced[level]});
  if (!releases(order)) return {};
  const Release own{self.block, scope, std::make_shared<Clock>(self.clock)};
  sequence.add(own);
  self.next_epoch();
  return own;
}

// Takes in what a strong read found: now if it acquires, or else at a later acquire fence.
inline void acquire_from(const Releases& sequence, Scope scope, Order order,
                         Scope at_most = Scope::system) {
  Thread& self = *gpu.self;
  for (const Release& release : sequence) {
    const Scope distance = gpu.distance(self.block, release.block);
    if (distance > release.scope || distance > at_most) continue;
    (acquires(order) && distance <= scope ? self.clock : self.acquirable[u32(distance)])
        .join(*release.clock);
  }
}

class Fences {
 public:
  void fence(Scope scope, Order order, Reach reach, bool sequentially_consistent) {
    if (order == Order::relaxed) return;
    Thread& self = *gpu.self;
    const char* verb = !acquires(order)  ? "release fence"
                       : releases(order) ? "fence"
                                         : "acquire fence";
    const char* limit = reach == all_memory       ? nullptr
                        : reach == mbarrier_inits ? "mbarrier inits only"
                                                  : "shared memory only";
    trace.add({verb, self.id, self.site, 0, 0, false, name(scope), limit});
    // The order in which these fences run is their Fence-SC order.
    if (sequentially_consistent) acquire_from(sequential_, scope, Order::acquire, scope);
    for (u32 level = 0; acquires(order) && level <= u32(scope); ++level) {
      self.clock.join(self.acquirable[level], reach);
      if (reach == all_memory) self.acquirable[level].clear();
    }
    if (acquires(order) && scope >= Scope::cluster)
      self.next_epoch(), self.epochs_after_acquire_fences.push_back(self.epoch);
    if (!releases(order)) return;
    auto released = std::make_shared<Clock>();
    released->join(self.clock, reach);
    if (self.fenced[u32(scope)]) released->join(*self.fenced[u32(scope)]);
    self.fenced[u32(scope)] = released;
    self.next_epoch();
    if (sequentially_consistent) sequential_.add({self.block, scope, released});
  }

 private:
  Releases sequential_;
};

}  // namespace bl::host
