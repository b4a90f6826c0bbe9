// Vector clocks: for each thread, the last of its epochs that is known to happen before now.
#pragma once

#include <memory>
#include <vector>

#include "../calls.h"

namespace bl::host {

class Clock {
 public:
  static inline u64 entries_joined = 0;  // most of what a large launch costs

  // Whether an access that fences of this `reach` or a wider one can order is known.
  bool knows(u32 thread, i32 epoch, Reach reach = all_memory) const {
    for (u32 view = all_memory; view <= reach; ++view)
      if (at(view, thread) >= epoch) return true;
    return false;
  }
  bool async_proxy_knows(u32 thread, i32 epoch, bool global) const {
    return at(async_proxy + global, thread) >= epoch;
  }

  void set(u32 thread, i32 epoch) {
    if (views_[all_memory].size() <= thread) views_[all_memory].resize(thread + 1);
    views_[all_memory][thread] = epoch;
  }

  // Learns what `other` knows, but only of accesses within `reach`.
  void join(const Clock& other, Reach reach = all_memory) {
    for (u32 view = 0; view < view_count; ++view)
      if (!other.views_[view].empty())
        join(views_[view < reach ? reach : view], other.views_[view]);
  }

  void pass_to_async_proxy(bool global) {
    for (u32 view = all_memory; view <= (global ? all_memory : own_shared_memory); ++view)
      join(views_[async_proxy + global], views_[view]);
  }

  void clear() {
    for (auto& view : views_) view.clear();
  }

 private:
  using View = std::vector<i32>;
  static constexpr u32 async_proxy = mbarrier_inits + 1, view_count = async_proxy + 2;

  i32 at(u32 view, u32 thread) const {
    return thread < views_[view].size() ? views_[view][thread] : 0;
  }

  __attribute__((optimize("O3"))) static void join(View& into, const View& from) {
    if (into.size() < from.size()) into.resize(from.size());
    entries_joined += from.size();
    i32* __restrict ours = into.data();
    const i32* __restrict theirs = from.data();
    for (u64 i = 0, count = from.size(); i < count; ++i)
      ours[i] = ours[i] < theirs[i] ? theirs[i] : ours[i];
  }

  View views_[view_count];  // each Reach, then the shared and the global memory of bulk copies
};

// What the threads of one block have released at one scope.
struct Release {
  u32 block;
  Scope scope;
  std::shared_ptr<const Clock> clock;
};

// A release sequence: all that a reader of one value may acquire.
class Releases {
 public:
  void add(const Release& release) {
    for (Release& held : releases_) {
      if (held.block != release.block || held.scope != release.scope) continue;
      if (held.clock == release.clock) return;
      auto both = std::make_shared<Clock>(*held.clock);
      both->join(*release.clock);
      held.clock = std::move(both);
      return;
    }
    releases_.push_back(release);
  }

  // Each poll of a counter finds mostly what the last one did.
  Releases without(const Releases& earlier) const {
    Releases rest;
    for (u64 i = 0; i < releases_.size(); ++i) {
      const bool known = i < earlier.releases_.size() &&
                         earlier.releases_[i].clock == releases_[i].clock &&
                         earlier.releases_[i].scope == releases_[i].scope;
      if (!known) rest.releases_.push_back(releases_[i]);
    }
    return rest;
  }

  auto begin() const { return releases_.begin(); }
  auto end() const { return releases_.end(); }

 private:
  std::vector<Release> releases_;
};

}  // namespace bl::host
