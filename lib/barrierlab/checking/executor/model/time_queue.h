// A priority queue for times that never go back: a radix heap, which walks memory in order.
#pragma once

#include "../ptx/base.h"

namespace bl {

template <class Item> class TimeQueue {
 public:
  bool empty() const { return filled_ == 0; }
  u64 earliest() const { return earliest_[__builtin_ctzll(filled_)]; }

  void push(const Item& item) {
    const u32 index = item.time == last_ ? 0 : 64 - __builtin_clzll(item.time ^ last_);
    if (!(filled_ >> index & 1) || item.time < earliest_[index]) earliest_[index] = item.time;
    filled_ |= 1ull << index;
    buckets_[index].push_back(item);
  }

  Item pop() {
    u32 index = __builtin_ctzll(filled_);
    last_ = earliest_[index];
    if (index != 0 && buckets_[index].size() > 1) {
      filled_ ^= 1ull << index;
      for (const Item& item : buckets_[index]) push(item);
      buckets_[index].clear();
      index = 0;
    }
    const Item item = buckets_[index].back();
    buckets_[index].pop_back();
    if (buckets_[index].empty()) filled_ ^= 1ull << index;
    return item;
  }

 private:
  // An item's bucket is the highest bit in which its time differs from the last one taken.
  std::vector<Item> buckets_[64];
  u64 earliest_[64] = {};
  u64 filled_ = 0, last_ = 0;
};

}  // namespace bl
