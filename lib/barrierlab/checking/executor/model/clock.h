// Vector clocks: for each thread, the time up to which its accesses happen before now.
//
// All threads stamp their accesses from one counter, so "the whole block up to this barrier" is a
// single entry. A clock is an immutable tree over thread ids, and clocks share what they agree on.
#pragma once

#include <utility>

#include "../ptx/program.h"

namespace bl {

// A counted pointer to something with a `references` field. The model has one host thread.
template <class T> class Shared {
 public:
  Shared() = default;
  explicit Shared(T* target) : pointer_(target) { ++target->references; }
  Shared(const Shared& other) : pointer_(other.pointer_) {
    if (pointer_) ++pointer_->references;
  }
  Shared(Shared&& other) noexcept : pointer_(std::exchange(other.pointer_, nullptr)) {}
  Shared& operator=(Shared other) noexcept { return std::swap(pointer_, other.pointer_), *this; }
  ~Shared() {
    if (pointer_ && --pointer_->references == 0) destroy(pointer_);
  }

  T* get() const { return pointer_; }
  T* operator->() const { return pointer_; }
  explicit operator bool() const { return pointer_; }
  bool operator==(const Shared& other) const { return pointer_ == other.pointer_; }

 private:
  __attribute__((noinline)) static void destroy(T* last) { delete last; }
  T* pointer_ = nullptr;
};

struct ClockNode;
using ClockTree = Shared<ClockNode>;

struct ClockNode {
  static constexpr u32 fan_out = 16, shift = 4;

  u32 references = 0, latest = 0;
  u64 identity = 0;
  // Each node of a lineage knows all that the earlier ones do, which makes many joins one test.
  u64 lineage = 0;
  bool has_heir = false;
  u32 floor[fan_out] = {};  // what is known of every thread under each slot
  ClockTree child[fan_out];
  // A join's result is kept in a hash table, so that no other join makes a copy of it.
  ClockNode *next_in_bucket = nullptr, **link = nullptr;

  ~ClockNode() {
    if (link && (*link = next_in_bucket)) next_in_bucket->link = link;
  }
};

// The accesses that a proxy fence passes to the async proxy.
enum Proxied : u8 { to_global, to_own_shared, to_peers_shared };

class Clock {
 public:
  // Sets the depth of all trees, so no clock may outlive a run.
  static void start_run(u32 thread_ids);
  static void end_run();

  // Whether an access that fences of this `reach`, or of a wider one, can order is known.
  bool knows(u32 thread, u32 time, Reach reach = all_memory) const {
    for (u32 view = all_memory; view <= reach; ++view)
      if (knows_in(view, thread, time)) return true;
    return false;
  }
  bool async_proxy_knows(u32 thread, u32 time, Proxied accesses) const {
    return knows_in(async_proxy + accesses, thread, time);
  }

  void join(const Clock& other) {
    if (other.views_ && !(other.views_ == views_)) join_distinct(other);
  }

  // Learns of the threads from `first` to before `end`, up to `time`.
  void raise(u32 first, u32 end, u32 time);

  // What it knows, but only of accesses within `reach`.
  Clock restricted_to(Reach reach) const;
  void pass_to_async_proxy(Proxied accesses);
  // Only the accesses to the shared memory of the block whose threads these are.
  void pass_one_block_to_async_proxy(u32 first, u32 end);

  explicit operator bool() const { return bool(views_); }
  bool operator==(const Clock& other) const { return views_ == other.views_; }
  u64 identity() const { return views_ ? views_->identity : 0; }

 private:
  static constexpr u32 async_proxy = mbarrier_inits + 1, view_count = async_proxy + 3;
  static inline u32 root_shift_ = 0;

  // Each Reach, and then each kind of access that the async proxy may rely on.
  struct Views {
    u32 references = 0;
    u64 identity = 0;
    ClockTree roots[view_count];
  };
  struct Joined;
  static Joined recent_joins_[];

  bool knows_in(u32 view, u32 thread, u32 time) const {
    if (!views_) return false;
    u32 shift = root_shift_;
    for (const ClockNode* node = views_->roots[view].get(); node; shift -= ClockNode::shift) {
      const u32 slot = thread >> shift & (ClockNode::fan_out - 1);
      if (node->floor[slot] >= time) return true;
      node = node->child[slot].get();
    }
    return false;
  }

  void join_distinct(const Clock& other);
  Views& edit();

  Shared<Views> views_;
};

}  // namespace bl
