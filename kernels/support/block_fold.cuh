// Combining the values of a block's threads through shared memory, in a fixed order.
// Objects of one type share their slots, so groups of warps that work at once need distinct types.
#pragma once

#include "../platform/pin.cuh"
#include "lane_fold.cuh"
#include "participants.cuh"

namespace bl {

// Every thread gives `count` values. After a block barrier, any warp may take the total of each.
// Another block barrier must come before the next `put`.
template <class T, class Combine, u32 count = 1, class Threads = WholeBlock> class BlockFold {
 public:
  BL_DEVICE explicit BlockFold(Threads threads = {}) : threads_(threads) {}

  // By every thread, before its first `put`. Slots that nobody gives to hold the padding for good.
  BL_DEVICE void set_up() {
    const u32 rank = unhoisted(threads_.rank());
    put_at_ = pin_shared(slots() + rank / threads_per_value());
    read_at_ = pin_shared(slots() + rank % warp_size() * per_load);
    if constexpr (stores_every_value) {
#pragma unroll 1
      for (u32 slot = stored_values() + rank; slot < capacity; slot += threads_.size())
        for (u32 i = 0; i < count; ++i) slots()[i * capacity + slot] = padding_value<T, Combine>();
    }
  }

  BL_DEVICE void put(Array<T, count> values) const {
    if constexpr (!stores_every_value) {
      for (T& value : values.at) value = fold_into_first_lane<Combine>(value);
      if (lane_rank() == 0) store_all(values);
    } else {
      const bool folds_four = threads_.size() > capacity;
      if (folds_four)
        for (T& value : values.at) value = four_lane_fold(value, Combine{}, 1);
      if (!folds_four || threads_.rank() % 4 == 0) store_all(values);
    }
  }

  BL_DEVICE T total(u32 element = 0) const {
    const T* first = read_at_ + element * capacity;
    if constexpr (stores_every_value) {
      constexpr u32 loads = capacity / per_load / least_warp_size;
      Array<T, loads> totals;
#pragma unroll
      for (u32 step = 0; step < loads; ++step) {
        const u32 offset = step * warp_size() * per_load;
        const Vector vector = *reinterpret_cast<const Vector*>(first + offset % capacity);
        totals[step] = fold_array<Combine>(vector.values);
        if (offset >= capacity) totals[step] = padding_value<T, Combine>();  // a wave of 64
      }
      return warp_fold(fold_array<Combine>(totals), Combine{});
    } else {
      const bool is_stored = lane_rank() < stored_values();
      return fold_lanes<Combine>(is_stored ? *first : padding_value<T, Combine>(), stored_values());
    }
  }

 private:
  // With few bytes and a cheap operator, it is quicker for one warp to read everyone's values than
  // for every warp to fold its own first.
  static constexpr bool stores_every_value =
      is_built_in<Combine> && sizeof(T) <= 8 && count * sizeof(T) <= 32;
  static constexpr u32 capacity = stores_every_value ? 256 : 1024 / least_warp_size;
  static constexpr u32 per_load = stores_every_value ? 16 / sizeof(T) : 1;
  struct alignas(16) Vector { Array<T, per_load> values; };
  struct alignas(16) Slots { T values[count * capacity]; };

  BL_DEVICE u32 threads_per_value() const {
    if constexpr (!stores_every_value) return warp_size();
    return threads_.size() > capacity ? 4 : 1;
  }
  BL_DEVICE u32 stored_values() const { return threads_.size() / threads_per_value(); }
  BL_DEVICE static T* slots() { return block_shared<Slots>().values; }

  BL_DEVICE void store_all(const Array<T, count>& values) const {
    for (u32 i = 0; i < count; ++i) put_at_[i * capacity] = values[i];
  }

  Threads threads_;
  T* put_at_ = slots();
  const T* read_at_ = slots();
};

// Shares the elements among a block's warps.
template <u32 count, class Action>
BL_DEVICE void for_elements_of_warp(u32 warp, u32 warps, Action action) {
  if constexpr (count == 1) {
    if (warp == 0) action(0);
  } else {
#pragma unroll 1
    for (u32 element = warp; element < count; element += warps) action(element);
  }
}

// Hands the totals of a block's first few warps to all its threads, which combine them.
// A block barrier comes between `put` and `total`, and another before the next `put`.
template <class T, class Combine, class Threads = WholeBlock> class WarpTotals {
 public:
  static constexpr u32 max_warps = 8;

  // By every thread, before its first `put`.
  BL_DEVICE void set_up() { slots_ = pin_shared(slots_); }

  // By the first warp, along with its first `put`. Fills the places that have no warp, for good.
  BL_DEVICE void fill_beyond(u32 warps) const {
    const u32 lane = unhoisted(lane_rank());
    if (is_built_in<Combine> && lane >= warps && lane < max_warps)
      slots_->values[lane] = padding_value<T, Combine>();
  }

  // By each warp that has a total.
  BL_DEVICE void put(u32 warp, const T& value) const {
    if (lane_rank() == 0) slots_->values[warp] = value;
  }

  // By each of the others.
  BL_DEVICE void put_nothing(u32 warp) const {
    if (is_built_in<Combine> && warp < max_warps) put(warp, padding_value<T, Combine>());
  }

  BL_DEVICE T total(u32 warps) const {
    if constexpr (is_built_in<Combine>) {
      const Slots slots = *slots_;
      return fold_array<Combine>(slots.values);
    } else {
      const u32 lane = lane_rank();
      return fold_lanes<Combine>(lane < warps ? slots_->values[lane] : padding_value<T, Combine>(),
                                 warps);
    }
  }

 private:
  struct alignas(16) Slots { Array<T, max_warps> values; };
  Slots* slots_ = &block_shared<Slots>();
};

// The same for `count` elements. Each element of an array has one warp, so nothing is combined.
template <class T, class Combine, u32 count, class Threads> class ElementTotals {
 public:
  static constexpr u32 max_warps = 1;

  BL_DEVICE void set_up() { slots_ = pin_shared(slots_); }
  BL_DEVICE void fill_beyond(u32) const {}
  BL_DEVICE void put_nothing(u32) const {}
  BL_DEVICE void put(u32 element, const T& value) const {
    if (lane_rank() == 0) slots_->values[element] = value;
  }
  BL_DEVICE Array<T, count> totals(u32) const { return slots_->values; }

 private:
  struct alignas(16) Slots { Array<T, count> values; };
  Slots* slots_ = &block_shared<Slots>();
};

template <class T, class Combine, class Threads>
struct ElementTotals<T, Combine, 1, Threads> : WarpTotals<T, Combine, Threads> {
  BL_DEVICE Array<T, 1> totals(u32 warps) const { return {{this->total(warps)}}; }
};

}  // namespace bl
