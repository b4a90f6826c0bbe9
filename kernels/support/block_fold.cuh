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
  // `total` will count elements from `first_element`.
  BL_DEVICE void set_up(u32 first_element = 0) {
    const u32 rank = unhoisted(threads_.rank());
    put_at_ = pin_shared(slots() + (rank >> folds()));
    read_at_ = pin_shared(slots() + first_element * capacity + rank % warp_size() * per_load);
    if constexpr (stores_every_value) {
      stores_ = pin(rank % (1 << folds()) == 0);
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
      if (threads_.size() > capacity) {
        for (T& value : values.at) value = fold_across<2>(value, Combine{}, 1);
        if (threads_.size() > 2 * capacity)
          for (T& value : values.at) value = fold_across<2>(value, Combine{}, 2);
      }
      if (stores_) store_all(values);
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

  // How many times a warp halves its values before it stores them.
  BL_DEVICE u32 folds() const {
    if constexpr (!stores_every_value) return warp_size() == 64 ? 6 : 5;
    return (threads_.size() > capacity) + (threads_.size() > 2 * capacity);
  }
  BL_DEVICE u32 stored_values() const { return threads_.size() >> folds(); }
  BL_DEVICE static T* slots() { return block_shared<Slots>().values; }

  BL_DEVICE void store_all(const Array<T, count>& values) const {
    for (u32 i = 0; i < count; ++i) put_at_[i * capacity] = values[i];
  }

  Threads threads_;
  T* put_at_ = slots();
  const T* read_at_ = slots();
  u32 stores_ = 0;
};

// Shares the elements among a block's warps. A warp's first element is often its only one, so it
// stands outside the loop.
template <u32 count, class Action>
BL_DEVICE void for_elements_of_warp(u32 warp, u32 warps, Action action) {
  if constexpr (count == 1) {
    if (warp == 0) action(0);
  } else if (warp < count) {
    action(warp);
#pragma unroll 1
    for (u32 element = warp + warps; element < count; element += warps) action(element);
  }
}

// Hands the totals of a block's first few warps to all its threads, which combine them.
// A block barrier comes between `put` and `total`, and another before the next `put`.
template <class T, class Combine, class Threads = WholeBlock> class WarpTotals {
 public:
  static constexpr u32 max_warps = 8, few_warps = 2;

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
      // Every warp of the block does this, so in a large block each instruction shows.
      Few few = *reinterpret_cast<const Few*>(slots_);
      if (warps > few_warps) {
        const Slots slots = *slots_;
        Array<T, max_warps - few_warps + 1> rest;
        for (u32 i = few_warps - 1; i < max_warps; ++i) rest[i - few_warps + 1] = slots.values[i];
        few.values[few_warps - 1] = fold_array<Combine>(rest);
      }
      return fold_array<Combine>(few.values);
    } else {
      const u32 lane = lane_rank();
      return fold_lanes<Combine>(lane < warps ? slots_->values[lane] : padding_value<T, Combine>(),
                                 warps);
    }
  }

 private:
  struct alignas(16) Slots { Array<T, max_warps> values; };
  struct alignas(few_warps * alignof(T)) Few { Array<T, few_warps> values; };
  Slots* slots_ = &block_shared<Slots>();
};

// The same for `count` elements. Each element of an array has one warp, so nothing is combined.
template <class T, class Combine, u32 count, class Threads> class ElementTotals {
 public:
  static constexpr u32 max_warps = 1, few_warps = 1;

  BL_DEVICE void set_up() { slots_ = pin_shared(slots_); }
  BL_DEVICE void fill_beyond(u32) const {}
  BL_DEVICE void put_nothing(u32) const {}
  BL_DEVICE void put(u32 element, const T& value) const {
    if (lane_rank() == 0) slots_->values[element] = value;
  }
  BL_DEVICE Array<T, count> totals(u32) const {
    const Slots slots = *slots_;  // with its alignment, so that the loads are vectors
    return slots.values;
  }

 private:
  struct alignas(16) Slots { Array<T, count> values; };
  Slots* slots_ = &block_shared<Slots>();
};

template <class T, class Combine, class Threads>
struct ElementTotals<T, Combine, 1, Threads> : WarpTotals<T, Combine, Threads> {
  BL_DEVICE Array<T, 1> totals(u32 warps) const { return {{this->total(warps)}}; }
};

}  // namespace bl
