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
#include "../support/slot_board.cuh"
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
  using TaggedPiece = Tagged<typename Base::Piece, Word>;
  using Board = SlotBoard<Base::max_pieces * Base::piece_length * sizeof(Slot)>;

 public:
  using Piece = typename Base::Piece;
  struct State {
    RoundsState<block_limit> rounds;
    PollRouteState route;
    Board board;
  };

  BL_DEVICE explicit Tuned(State* state, Threads threads = {}, Blocks blocks = {})
      : board_(&state->board),
        threads_(threads),
        blocks_(blocks),
        rounds_(&state->rounds, threads, blocks),
        route_(&state->route, threads) {}

  // Optional, once the previous kernel has ended. Starts the loads of the state that the first
  // round needs, so that other work can hide them.
  BL_DEVICE void prepare() {
    if (rounds_.is_prepared()) return;
    rounds_.prepare();
    route_.prepare();
  }

  BL_DEVICE void send(u32 element, const T& value) {
    if (!rounds_.knows_round()) prepare();
    const u32 round = rounds_.next();
    write(element, Slot::of(value, round), round);
  }

  // Ends the block's sends, with a barrier among the threads. Loads that do not depend on the
  // vector belong after it, where they cannot hold up a send.
  BL_DEVICE void flip() {
    if (threads_.rank() < padding()) send(slice_length + threads_.rank(), filler());
    if (!rounds_.has_started()) start();
    threads_.sync();
    flipped_at_ = cycles();
    rounds_.advance();
    rounds_.save();
  }

  // Fills `vector`, which is aligned to 16 bytes, and ends with a barrier among the threads.
  BL_DEVICE void receive(T* vector) {
    const u32 threads = threads_.size();
    if (pieces() <= threads) fill<0, 1>(vector);
    else if (pieces() <= 2 * threads) fill<1, 2>(vector);
    else if (pieces() <= 3 * threads) fill<2, 3>(vector);
    else if (max_laps == 5 || pieces() <= 5 * threads) fill<3, 5>(vector);
    else fill<5, max_laps>(vector);
    threads_.sync();
  }

  // Instead, gives thread t pieces t, t + threads, and so on, which must cover the vector. Those
  // past its end are zeros. A barrier among the threads must come before the next send.
  template <u32 laps> BL_DEVICE void receive(Piece (&mine)[laps]) {
    const auto received = await_first<0, laps>([&] {
      if (laps * threads_.size() < pieces()) fail<Rule::pieces_cover>();
    });
    for (u32 lap = 0; lap < laps; ++lap) mine[lap] = received[lap];
  }

 private:
  // The most loads that a thread has in flight. A grid often has a few more blocks than a power of
  // two, and so each count is one more than a power of two.
  static constexpr u32 max_laps = Base::max_pieces > 5 * 256 ? 9 : 5;

  BL_DEVICE u32 pieces() const { return Base::pieces_of(blocks_.size()); }
  BL_DEVICE static Piece empty_piece() { return from_pieces<Piece>(u64(0)); }
  BL_DEVICE static T filler() { return from_pieces<T>(u64(0)); }

  // The last block fills up the last piece.
  BL_DEVICE u32 padding() const {
    if (Base::has_whole_pieces || blocks_.rank() + 1 != blocks_.size()) return 0;
    return pieces() * Base::piece_length - blocks_.size() * slice_length;
  }

  BL_DEVICE void write(u32 element, const Slot& sent, u32 round) const {
    unsigned char* slot = board_->at((blocks_.rank() * slice_length + element) * sizeof(Slot), round);
    for (u32 partition = 0; partition < l2_partitions; ++partition)
      reinterpret_cast<Slot*>(in_partition(slot, partition))->write(sent);
  }

  BL_DEVICE void start() {
    prepare();
    // The sends of round 1 have already replaced the other buffer.
    rounds_.start([&] {
#pragma unroll 1
      for (u32 i = unhoisted(threads_.rank()); i < slice_length + padding(); i += threads_.size())
        write(i, {}, 2);
    });
    route_.share();
    threads_.sync();
    pause_ = route_.take(blocks_.size() <= max_blocks_without_pause ? 0 : 6);
    for (u32 lap = 0; lap < max_laps; ++lap) watched_[lap] = near_piece(lap, rounds_.current() + 1);
  }

  BL_DEVICE u32 piece_index(u32 lap) const { return lap * threads_.size() + threads_.rank(); }
  BL_DEVICE bool has_piece(u32 lap) const { return piece_index(lap) < pieces(); }

  BL_DEVICE const TaggedPiece* near_piece(u32 lap, u32 round) const {
    unsigned char* slot = board_->at(unhoisted(piece_index(lap)) * sizeof(TaggedPiece), round);
    return reinterpret_cast<TaggedPiece*>(in_partition(slot, route_.near_partition_of(slot)));
  }

  // Waits for a thread's first `laps` pieces. Every thread has the first `full_laps` of them.
  // `meanwhile` is hidden by the first poll.
  template <u32 full_laps, u32 laps, class Meanwhile>
  BL_DEVICE Array<Piece, laps> await_first(Meanwhile meanwhile) {
    const u32 round = rounds_.current();
    const auto slot_of = [&](u32 lap) {
      return lap < max_laps ? watched_[lap] : near_piece(lap, round);
    };
    const auto wants = [&](u32 lap) { return i32(lap) < i32(full_laps) || has_piece(lap); };
    if (pause_ != 0)
      while (cycles() - flipped_at_ < pause_) {}
    Arrivals<Piece, laps, Word> arrivals;
    arrivals.poll(round, slot_of, wants, empty_piece());
    meanwhile();
    const auto received = arrivals.await(round, slot_of);
    for (const TaggedPiece*& slot : watched_) flip_buffer(slot);
    return received;
  }

  template <u32 full_laps, u32 laps>
  BL_DEVICE void put_pieces(T* vector, u32 first_lap, const Array<Piece, laps>& received) const {
#pragma unroll
    for (u32 lap = 0; lap < laps; ++lap) {
      if (i32(lap) < i32(full_laps) || has_piece(first_lap + lap))
        Base::put(vector, blocks_.size(), piece_index(first_lap + lap), received[lap]);
    }
  }

  template <u32 full_laps, u32 laps> BL_DEVICE void fill(T* vector) {
    // After this barrier, nobody still reads the last round's vector.
    const auto sync = [&] { sync_and_require_all(threads_); };
    put_pieces<full_laps>(vector, 0, await_first<full_laps, laps>(sync));
    if constexpr (laps == max_laps) {
#pragma unroll 1
      for (u32 done = laps; done * threads_.size() < pieces(); done += 4) {
        const u32 round = rounds_.current();
        const auto slot_of = [&](u32 lap) { return near_piece(done + lap, round); };
        const auto wants = [&](u32 lap) { return has_piece(done + lap); };
        Arrivals<Piece, 4, Word> arrivals;
        put_pieces<0>(vector, done, arrivals.poll_and_await(round, slot_of, wants, empty_piece()));
      }
    }
  }

  Board* board_;
  Threads threads_;
  Blocks blocks_;
  Rounds<block_limit, Threads, Blocks> rounds_;
  PollRoute<Threads> route_;
  const TaggedPiece* watched_[max_laps] = {};  // in this round's buffer
  u32 flipped_at_ = 0, pause_ = 0;
};

template <class T, u32 slice_bytes> using TunedByBytes = Tuned<T, slice_bytes / sizeof(T)>;

}  // namespace bl::allgather
