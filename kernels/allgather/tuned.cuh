// summary: Every block gives a slice and gets the whole vector, with no fence: words carry rounds.
// type: bl::allgather::TunedByBytes
// orders: its own payload
// backends: cuda hip
// min_arch: sm_75
// participants: 1..256
// tunables: dtype=uint32|uint16|uint64, payload_bytes=16
#pragma once

#include "../support/all_threads_present.cuh"
#include "../support/mirrored_slots.cuh"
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
  using TaggedPiece = Tagged<typename Base::Piece, Word>;
  using Slots = MirroredSlots<Base::max_pieces * Base::piece_length * sizeof(Slot)>;

 public:
  using Piece = typename Base::Piece;
  struct State {
    RoundsState<block_limit> rounds;
    PollRouteState route;
    Slots slots;
  };

  BL_DEVICE explicit Tuned(State* state, Threads threads = {}, Blocks blocks = {})
      : slots_(&state->slots),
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
    if (threads_.rank() < padding()) send(slice_length + threads_.rank(), padding_value());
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
    else if (max_loads == 5 || pieces() <= 5 * threads) fill<3, 5>(vector);
    else fill<5, max_loads>(vector);
    threads_.sync();
  }

  // Instead, gives thread t pieces t, t + threads, and so on, which must cover the vector. Those
  // past its end are zeros. A barrier among the threads must come before the next send.
  template <u32 loads> BL_DEVICE void receive(Piece (&mine)[loads]) {
    const auto received = await_first<0, loads>([&] {
      if (loads * threads_.size() < pieces()) fail<Rule::pieces_cover>();
    });
    for (u32 step = 0; step < loads; ++step) mine[step] = received[step];
  }

 private:
  // The most loads that a thread has in flight. A grid often has a few more blocks than a power of
  // two, and so each count is one more than a power of two.
  static constexpr u32 max_loads = Base::max_pieces > 5 * 256 ? 9 : 5;

  BL_DEVICE u32 pieces() const { return Base::pieces_of(blocks_.size()); }
  BL_DEVICE static Piece empty_piece() { return from_pieces<Piece>(u64(0)); }
  BL_DEVICE static T padding_value() { return from_pieces<T>(u64(0)); }

  // The last block fills up the last piece.
  BL_DEVICE u32 padding() const {
    if (Base::has_whole_pieces || blocks_.rank() + 1 != blocks_.size()) return 0;
    return pieces() * Base::piece_length - blocks_.size() * slice_length;
  }

  BL_DEVICE void write(u32 element, const Slot& sent, u32 round) const {
    const u32 index = blocks_.rank() * slice_length + element;
    unsigned char* slot = slots_->at(index * sizeof(Slot), round);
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
    for (u32 step = 0; step < max_loads; ++step)
      watched_[step] = near_piece(step, rounds_.current() + 1);
  }

  BL_DEVICE u32 piece_index(u32 step) const { return step * threads_.size() + threads_.rank(); }
  BL_DEVICE bool has_piece(u32 step) const { return piece_index(step) < pieces(); }

  BL_DEVICE const TaggedPiece* near_piece(u32 step, u32 round) const {
    unsigned char* slot = slots_->at(unhoisted(piece_index(step)) * sizeof(TaggedPiece), round);
    return reinterpret_cast<TaggedPiece*>(in_partition(slot, route_.near_partition_of(slot)));
  }

  // Waits for a thread's first `loads` pieces. Every thread has the first `full_loads` of them.
  // `meanwhile` is hidden by the first poll.
  template <u32 full_loads, u32 loads, class Meanwhile>
  BL_DEVICE Array<Piece, loads> await_first(Meanwhile meanwhile) {
    const u32 round = rounds_.current();
    const auto slot_of = [&](u32 step) {
      return step < max_loads ? watched_[step] : near_piece(step, round);
    };
    const auto wants = [&](u32 step) { return i32(step) < i32(full_loads) || has_piece(step); };
    if (pause_ != 0)
      while (cycles() - flipped_at_ < pause_) {}
    Arrivals<Piece, loads, Word> arrivals;
    arrivals.poll(round, slot_of, wants, empty_piece());
    meanwhile();
    const auto received = arrivals.await(round, slot_of);
    for (const TaggedPiece*& slot : watched_) flip_buffer(slot);
    return received;
  }

  template <u32 full_loads, u32 loads>
  BL_DEVICE void put_pieces(T* vector, u32 first_step, const Array<Piece, loads>& received) const {
#pragma unroll
    for (u32 step = 0; step < loads; ++step) {
      if (i32(step) < i32(full_loads) || has_piece(first_step + step))
        Base::put(vector, blocks_.size(), piece_index(first_step + step), received[step]);
    }
  }

  template <u32 full_loads, u32 loads> BL_DEVICE void fill(T* vector) {
    // After this barrier, nobody still reads the last round's vector.
    const auto sync = [&] { sync_and_require_all(threads_); };
    put_pieces<full_loads>(vector, 0, await_first<full_loads, loads>(sync));
    if constexpr (loads == max_loads) {
#pragma unroll 1
      for (u32 done = loads; done * threads_.size() < pieces(); done += 4) {
        const u32 round = rounds_.current();
        const auto slot_of = [&](u32 step) { return near_piece(done + step, round); };
        const auto wants = [&](u32 step) { return has_piece(done + step); };
        Arrivals<Piece, 4, Word> arrivals;
        put_pieces<0>(vector, done, arrivals.poll_and_await(round, slot_of, wants, empty_piece()));
      }
    }
  }

  Slots* slots_;
  Threads threads_;
  Blocks blocks_;
  Rounds<block_limit, Threads, Blocks> rounds_;
  PollRoute<Threads> route_;
  const TaggedPiece* watched_[max_loads] = {};  // in this round's buffer
  u32 flipped_at_ = 0, pause_ = 0;
};

template <class T, u32 slice_bytes> using TunedByBytes = Tuned<T, slice_bytes / sizeof(T)>;

}  // namespace bl::allgather
