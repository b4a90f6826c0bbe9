// The receiving half of an all-gather with no fence. Every block polls for the whole vector, in
// units that are their own signal: a `Slot` in global memory holds one, and gives it as a `Seen`.
#pragma once

#include "all_threads_present.cuh"
#include "collective.cuh"
#include "mirrored_slots.cuh"
#include "slices.cuh"
#include "tagged.cuh"

namespace bl {

template <class Vector, class Slot, class Seen, class Threads, class Blocks>
class VectorReceiver : public Vector, public Collective<Vector::max_blocks, Threads, Blocks> {
  using Base = Collective<Vector::max_blocks, Threads, Blocks>;
  using T = typename Vector::Element;
  using Unit = typename Seen::Value;

 public:
  using Piece = typename Vector::Piece;

  // Fills `vector`, which is aligned to 16 bytes, and ends with a barrier among the threads.
  BL_DEVICE void receive(T* vector) {
    const u32 threads = threads_.size();
    if (units() <= threads) fill<0, 1>(vector);
    else if (units() <= 2 * threads) fill<1, 2>(vector);
    else if (units() <= 3 * threads) fill<2, 3>(vector);
    else if (units() <= 4 * threads) fill<3, 4>(vector);
    else if (units() <= 5 * threads) fill<4, 5>(vector);
    else fill_in_batches(vector);
    threads_.sync();
  }

  // Instead, gives thread t pieces t, t + threads, and so on, which must cover the vector. Those
  // past its end are zeros. A barrier among the threads must come before the next send.
  template <u32 loads> BL_DEVICE void receive(Piece (&mine)[loads]) {
    const auto slot_of = [&](u32 step) {
      if (pieces_per_unit == 1 && step < max_loads) return watched(step);
      return near_slot(index(step) / pieces_per_unit, rounds_.current());
    };
    const auto wants = [&](u32 step) { return index(step) < pieces(); };
    const auto require_cover = [&] {
      if (loads * threads_.size() < pieces()) fail<Rule::pieces_cover>();
    };
    const auto seen = await<loads>(slot_of, wants, require_cover, [](const Array<Unit, loads>&) {});
    // Where a unit has two pieces, two neighbouring threads have read it, and keep one each.
    for (u32 step = 0; step < loads; ++step) {
      const auto halves = to_pieces<u64>(seen[step]);
      mine[step] = from_pieces<Piece>(thread_ % 2 == 0 ? halves[0] : halves[pieces_per_unit - 1]);
    }
  }

 protected:
  using Base::blocks_, Base::rounds_, Base::route_, Base::threads_;
  using Slots = MirroredSlots<Vector::max_pieces * 2 * sizeof(Piece)>;

  template <class State>
  BL_DEVICE VectorReceiver(State* state, Threads threads, Blocks blocks)
      : Base(state, threads, blocks), slots_(&state->slots) {}

  BL_DEVICE u32 pieces() const { return Vector::pieces_of(blocks_.size()); }

  // By every thread, in an object's first round. The pause is in sixteenths of a round trip.
  template <class Erase> BL_DEVICE void start(Erase erase, u32 pause) {
    this->prepare();
    rounds_.start(erase);
    route_.share();
    threads_.sync();
    pause_ = route_.take(blocks_.size() <= max_blocks_without_pause ? 0 : pause);
    thread_ = pin(threads_.rank());
    for (u32 step = 0; step < max_loads; ++step) watched_[step] = near_slot(index(step), 0);
  }

  // By every thread, after a barrier, once the block's slice is on its way.
  BL_DEVICE void end_sends() {
    sent_at_ = cycles();
    rounds_.advance();
    rounds_.save();
  }

  Slots* slots_;
  u32 thread_ = 0;

 private:
  static constexpr u32 pieces_per_unit = sizeof(Unit) / sizeof(Piece);
  // The most loads that a thread has in flight. A grid often has a few more blocks than a power of
  // two, hence five or nine. Nine take many registers, so they are for vectors that five would not
  // cover with a block of 256 threads on each of 160 SMs.
  static constexpr u32 usual_blocks = Vector::max_blocks < 160 ? Vector::max_blocks : 160;
  static constexpr u32 max_loads =
      usual_blocks * Vector::slice_length * sizeof(T) > 5 * 256 * sizeof(Unit) ? 9 : 5;

  BL_DEVICE u32 units() const { return pieces() / pieces_per_unit; }
  BL_DEVICE u32 index(u32 step) const { return step * threads_.size() + thread_; }
  BL_DEVICE static Unit empty() { return from_pieces<Unit>(PiecesOf<u32, Unit>{}); }

  BL_DEVICE const Slot* near_slot(u32 unit, u32 round) const {
    unsigned char* slot = slots_->at(Slot::offset(unhoisted(unit)), round);
    return reinterpret_cast<Slot*>(in_partition(slot, route_.near_partition_of(slot)));
  }

  BL_DEVICE const Slot* watched(u32 step) const {
    return in_buffer_of(rounds_.current(), watched_[step]);
  }

  // `meanwhile` is hidden by the first poll.
  template <u32 loads, class SlotOf, class Wants, class Meanwhile, class Take>
  BL_DEVICE Array<Unit, loads> await(SlotOf slot_of, Wants wants, Meanwhile meanwhile, Take take) {
    if (pause_ != 0)
      while (cycles() - sent_at_ < pause_) {}
    Arrivals<Seen, loads> arrivals;
    arrivals.poll(rounds_.current(), slot_of, wants, empty());
    meanwhile();
    return arrivals.await(rounds_.current(), slot_of, take);
  }

  template <u32 loads, class Wants>
  BL_DEVICE void put(T* vector, u32 first_step, Wants wants, const Array<Unit, loads>& seen) const {
#pragma unroll
    for (u32 step = 0; step < loads; ++step)
      if (wants(step)) Vector::put(vector, blocks_.size(), index(first_step + step), seen[step]);
  }

  // Every thread has a unit for the first `full_loads` of its `loads`.
  template <u32 full_loads, u32 loads> BL_DEVICE void fill(T* vector) {
    const auto wants = [&](u32 step) {
      return i32(step) < i32(full_loads) || index(step) < units();
    };
    // After this barrier, nobody still reads the last round's vector.
    const auto sync = [&] { sync_and_require_all(threads_); };
    // Where no other block can see it, a unit is stored before it is known to be this round's.
    const bool is_private = is_in_block_shared(vector);
    const auto put_early = [&](const Array<Unit, loads>& seen) {
      if (is_private) put(vector, 0, wants, seen);
    };
    const auto seen = await<loads>([&](u32 step) { return watched(step); }, wants, sync, put_early);
    if (!is_private) put(vector, 0, wants, seen);
  }

  BL_DEVICE void fill_in_batches(T* vector) {
    fill<5, max_loads>(vector);
    const u32 round = rounds_.current();
#pragma unroll 1
    for (u32 done = max_loads; done * threads_.size() < units(); done += 4) {
      const auto slot_of = [&](u32 step) { return near_slot(index(done + step), round); };
      const auto wants = [&](u32 step) { return index(done + step) < units(); };
      Arrivals<Seen, 4> arrivals;
      put(vector, done, wants, arrivals.poll_and_await(round, slot_of, wants, empty()));
    }
  }

  const Slot* watched_[max_loads] = {};  // in the even rounds' buffer
  u32 sent_at_ = 0, pause_ = 0;
};

}  // namespace bl
