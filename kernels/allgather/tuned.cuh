// summary: Every block gives a slice and gets the whole vector, with no fence: words carry rounds.
// type: bl::allgather::TunedByBytes
// orders: its own payload
// backends: cuda hip
// min_arch: sm_75
// participants: 1..256
// tunables: dtype=uint32|uint16|uint64, payload_bytes=16
#pragma once

#include "../support/attendance.cuh"
#include "../support/poll_route.cuh"
#include "../support/rounds.cuh"
#include "../support/slices.cuh"
#include "../support/tagged.cuh"

namespace bl::allgather {

// A round is: send(i, ...) for each element of the block's slice, by any threads; then flip() and
// receive(...), by every thread. The block receives all of the vector in every round, and that
// keeps the others from getting two rounds ahead.
template <class T = u32, u32 slice_length = 4, u32 block_limit = 256, class Threads = WholeBlock,
          class Blocks = WholeGrid>
class Tuned : public Slices<T, slice_length, block_limit> {
  using Base = Slices<T, slice_length, block_limit>;
  using Word = If<sizeof(T) == 2, u32, u64>;
  using Slot = Tagged<T, Word>;

 public:
  using Piece = typename Base::Piece;
  struct State {
    Padded<Array<Slot, Base::max_pieces * Base::piece_length>> buffers[2];
    RoundsState<block_limit> rounds;
    u32 poll_cycles[block_limit];  // how long each block's last poll took
  };

  BL_DEVICE explicit Tuned(State* state, Threads threads = {}, Blocks blocks = {})
      : state_(state),
        threads_(threads),
        blocks_(blocks),
        rounds_(&state->rounds, threads, blocks) {}

  // Optional, by every thread, once the previous kernel has ended. Starts the loads of the state
  // that the first round needs, so that other work can hide them.
  BL_DEVICE void prepare() {
    if (rounds_.has_started()) return;
    rounds_.prepare();
    poll_cycles_ = state_->poll_cycles[blocks_.rank()];
  }

  BL_DEVICE void send(u32 element, const T& value) const {
    const u32 round = rounds_.next();
    own_slots(round)[element].write(Slot::of(value, round));
  }

  // Ends the block's sends, with a barrier among the threads. Loads that do not depend on the
  // vector belong after it, where they cannot hold up a send.
  BL_DEVICE void flip() {
    if (threads_.rank() < padding()) send(slice_length + threads_.rank(), filler());
    if (!rounds_.has_started()) {
      prepare();
      rounds_.start([&] { erase_old_sends(); });
    }
    sync_and_require_all(threads_);
    flipped_at_ = cycles();
    rounds_.advance();
    rounds_.save();
    if (threads_.rank() == 0) state_->poll_cycles[blocks_.rank()] = poll_cycles_;
  }

  // Fills `vector`, which is aligned to 16 bytes, and ends with a barrier among the threads.
  BL_DEVICE void receive(T* vector) {
    threads_.sync();  // nobody still reads the last round's vector
    pause();
    if (pieces() <= threads_.size()) receive_in_batches<1>(vector);
    else if (pieces() <= 2 * threads_.size()) receive_in_batches<2>(vector);
    else receive_in_batches<max_laps>(vector);
    threads_.sync();
  }

  // Instead, gives thread t pieces t, t + threads, and so on, which must cover the vector. Those
  // past its end are zeros. A barrier among the threads must come before the next send.
  template <u32 laps> BL_DEVICE void receive(Piece (&mine)[laps]) {
    BL_REQUIRE(laps * threads_.size() >= pieces(), "the threads' pieces must cover the vector");
    pause();
    const auto received = await_pieces<laps>(threads_.rank());
    for (u32 lap = 0; lap < laps; ++lap) mine[lap] = received[lap];
  }

 private:
  // The loads that a thread has in flight: enough for the longest vector and 256 threads, up to 8.
  static constexpr u32 max_laps = Base::max_pieces > 1024 ? 8 : 4;
  static constexpr u32 max_poll_cycles = 2048;

  BL_DEVICE u32 pieces() const { return Base::pieces_of(blocks_.size()); }
  BL_DEVICE static T filler() { return from_pieces<T>(u64(0)); }

  // The last block fills up the last piece.
  BL_DEVICE u32 padding() const {
    if (Base::has_whole_pieces || blocks_.rank() + 1 != blocks_.size()) return 0;
    return pieces() * Base::piece_length - blocks_.size() * slice_length;
  }

  BL_DEVICE Slot* slots(u32 round) const { return state_->buffers[round % 2].value.at; }
  BL_DEVICE Slot* own_slots(u32 round) const {
    return slots(round) + blocks_.rank() * slice_length;
  }

  // The sends of round 1 have already replaced the other buffer.
  BL_DEVICE void erase_old_sends() const {
#pragma unroll 1
    for (u32 i = unhoisted(threads_.rank()); i < slice_length + padding(); i += threads_.size())
      own_slots(2)[i].write({});
  }

  // An early poll costs a round trip, and slows the sends that it waits for. They take about half
  // as long as a poll, and both are slower beside other traffic: so the last poll sets the pause.
  BL_DEVICE void pause() const {
    if (l2_partitions == 1 || blocks_.size() <= max_blocks_without_pause) return;
    pause_since(flipped_at_, uniform(least(poll_cycles_, max_poll_cycles) * 8 / 16));
  }

  template <u32 laps> BL_DEVICE Array<Piece, laps> await_pieces(u32 first) {
    const auto* tagged = reinterpret_cast<const Tagged<Piece, Word>*>(slots(rounds_.current()));
    const auto index = [&](u32 lap) { return first + lap * threads_.size(); };
    u32 polled_at;
    const auto received = await_round<laps, Word>(
        rounds_.current(), [&](u32 lap) { return tagged + index(lap); },
        [&](u32 lap) { return index(lap) < pieces(); }, from_pieces<Piece>(u64(0)),
        [&] { polled_at = cycles(); });
    poll_cycles_ = cycles() - polled_at;
    return received;
  }

  template <u32 laps> BL_DEVICE void receive_in_batches(T* vector) {
    u32 batch = 0;
    do {
      const u32 first = unhoisted(batch + threads_.rank());
      const auto received = await_pieces<laps>(first);
#pragma unroll
      for (u32 lap = 0; lap < laps; ++lap) {
        const u32 index = first + lap * threads_.size();
        if (index < pieces()) Base::put(vector, blocks_.size(), index, received[lap]);
      }
      batch += laps * threads_.size();
    } while (laps == max_laps && batch < pieces());
  }

  State* state_;
  Threads threads_;
  Blocks blocks_;
  Rounds<block_limit, Threads, Blocks> rounds_;
  u32 flipped_at_ = 0, poll_cycles_ = 0;
};

template <class T, u32 slice_bytes> using TunedByBytes = Tuned<T, slice_bytes / sizeof(T)>;

}  // namespace bl::allgather
