// summary: Every block gives a slice and gets the whole vector, with no fence: words carry rounds.
// type: bl::allgather::TunedByBytes
// orders: its own payload
// backends: cuda hip
// min_arch: sm_75
// participants: 1..256
// tunables: dtype=uint32|uint16|uint64, payload_bytes=16
#pragma once

#include "../support/packed.cuh"
#include "../support/vector_receiver.cuh"

// A round is: send(i, ...) for each element of the block's slice, by any threads; then flip() and
// receive(...), by every thread. The block receives all of the vector in every round, and that
// keeps the others from getting two rounds ahead.
//
// flip() ends the block's sends, with a barrier among the threads. Loads that do not depend on the
// vector belong after it, where they cannot hold up a send.
namespace bl::allgather {

template <class Vector, class T = typename Vector::Element>
using TaggedPiece = Tagged<typename Vector::Piece, If<sizeof(T) == 2, u32, u64>>;

// For a short slice. Each element leaves at once, with a tag of its own.
template <class Vector, class Threads, class Blocks, class Unit = TaggedPiece<Vector>>
class ByElement : public VectorReceiver<Vector, Unit, Unit, Threads, Blocks> {
  using Base = VectorReceiver<Vector, Unit, Unit, Threads, Blocks>;
  using Base::blocks_, Base::rounds_, Base::slots_, Base::threads_;
  using Slots = typename Base::Slots;
  using T = typename Vector::Element;
  using Slot = Tagged<T, If<sizeof(T) == 2, u32, u64>>;

 public:
  struct State {
    RoundsState<Vector::max_blocks> rounds;
    PollRouteState route;
    Slots slots;
  };

  BL_DEVICE explicit ByElement(State* state, Threads threads = {}, Blocks blocks = {})
      : Base(state, threads, blocks) {}

  BL_DEVICE void send(u32 element, const T& value) {
    if (rounds_.has_started()) {
      const u32 round = rounds_.current() + 1, offset = own_offset_ + Slot::offset(element);
      write(first_slot_ + (Slots::distance(offset) + distance_to_buffer_of(round)),
            Slot::of(value, round));
    } else {
      this->prepare();
      const u32 round = rounds_.next();
      write(own_slot(element, round), Slot::of(value, round));
    }
  }

  BL_DEVICE void flip() {
    if (threads_.rank() < padding())
      send(Vector::slice_length + threads_.rank(), from_pieces<T>(u64(0)));
    if (!rounds_.has_started()) start();
    threads_.sync();
    this->end_sends();
  }

 private:
  static constexpr u32 pause_sixteenths = 7;

  // The last block fills up the last piece.
  BL_DEVICE u32 padding() const {
    if (Vector::has_whole_pieces || blocks_.rank() + 1 != blocks_.size()) return 0;
    return this->pieces() * Vector::piece_length - blocks_.size() * Vector::slice_length;
  }

  BL_DEVICE unsigned char* own_slot(u32 element, u32 round) const {
    const u32 first = unhoisted(blocks_.rank()) * Vector::slice_length;
    return slots_->at(Slot::offset(first + element), round);
  }

  BL_DEVICE static void write(unsigned char* slot, const Slot& sent) {
    for (u32 partition = 0; partition < l2_partitions; ++partition)
      reinterpret_cast<Slot*>(in_partition(slot, partition))->write(sent);
  }

  BL_DEVICE void start() {
    // The sends of round 1 have already replaced the other buffer.
    const auto erase = [&] {
      const u32 length = Vector::slice_length + padding();
#pragma unroll 1
      for (u32 i = unhoisted(threads_.rank()); i < length; i += threads_.size())
        write(own_slot(i, 2), {});
    };
    Base::start(erase, pause_sixteenths);
    first_slot_ = pin_global(slots_->at(0, 0));
    own_offset_ = pin(Slot::offset(blocks_.rank() * Vector::slice_length));
  }

  unsigned char* first_slot_ = nullptr;
  u32 own_offset_ = 0;
};

// For a long slice, where the bytes that every block reads count for more than a late start. The
// elements collect in the state, and leave in packed chunks after the barrier.
template <class Vector, class Threads, class Blocks>
class ByChunk : public VectorReceiver<Vector, PackedSlot, Packed, Threads, Blocks> {
  using Base = VectorReceiver<Vector, PackedSlot, Packed, Threads, Blocks>;
  using Base::blocks_, Base::rounds_, Base::slots_, Base::thread_, Base::threads_;
  using T = typename Vector::Element;
  static constexpr u32 chunk_length = 16 / sizeof(T), chunks = Vector::slice_length / chunk_length;
  // Each element has a whole word, because narrower stores are slow to read back.
  using Bits = If<sizeof(T) == 2, uint16, BitsOf<T>>;
  struct alignas(16) Chunk { Array<If<sizeof(T) == 2, u32, Bits>, chunk_length> elements; };

 public:
  struct State {
    RoundsState<Vector::max_blocks> rounds;
    PollRouteState route;
    typename Base::Slots slots;
    // These stay in the L1. In shared memory, two objects of one type would share one buffer.
    Padded<Array<Chunk, chunks>> slices[Vector::max_blocks];
  };

  BL_DEVICE explicit ByChunk(State* state, Threads threads = {}, Blocks blocks = {})
      : Base(state, threads, blocks), slice_(pin_global(state->slices[blocks.rank()].value.at)) {}

  BL_DEVICE void send(u32 element, const T& value) const {
    slice_[element / chunk_length].elements[element % chunk_length] = bit_cast<Bits>(value);
  }

  BL_DEVICE void flip() {
    if (!rounds_.has_started()) start();
    threads_.sync();
    const u32 round = rounds_.current() + 1;
    if (thread_ < copies) own_slot_->write(packed(own_chunk_, round));
    flip_buffer(own_slot_);
    if constexpr (copies > least_warp_size) {
#pragma unroll 1
      for (u32 i = thread_ + threads_.size(); i < copies; i += threads_.size())
        slot_of(i, round)->write(packed(chunk_of(i), round));
    }
    this->end_sends();
  }

 private:
  static constexpr u32 pause_sixteenths = 11;
  // Every chunk is written once to each partition.
  static constexpr u32 copies = chunks * l2_partitions;

  BL_DEVICE const Chunk* chunk_of(u32 copy) const { return slice_ + copy % chunks; }

  BL_DEVICE PackedSlot* slot_of(u32 copy, u32 round) const {
    const u32 offset = PackedSlot::offset(unhoisted(blocks_.rank()) * chunks + copy % chunks);
    return reinterpret_cast<PackedSlot*>(in_partition(slots_->at(offset, round), copy / chunks));
  }

  BL_DEVICE static Packed packed(const Chunk* in_slice, u32 round) {
    const Chunk chunk = *in_slice;
    Array<Bits, chunk_length> elements;
    for (u32 i = 0; i < chunk_length; ++i) elements[i] = Bits(chunk.elements[i]);
    return Packed::of(to_pieces<u32>(elements), round);
  }

  BL_DEVICE void start() {
    const auto erase = [&] {
#pragma unroll 1
      for (u32 i = unhoisted(threads_.rank()); i < 2 * copies; i += threads_.size())
        slot_of(i % copies, i / copies)->write({});
    };
    Base::start(erase, pause_sixteenths);
    own_chunk_ = pin_global(chunk_of(thread_));
    own_slot_ = pin_global(slot_of(thread_ % copies, rounds_.current() + 1));
  }

  Chunk* slice_;
  const Chunk* own_chunk_ = nullptr;
  PackedSlot* own_slot_ = nullptr;  // in the next round's buffer
};

template <class T = u32, u32 slice_length = 4, u32 block_limit = 256, class Threads = WholeBlock,
          class Blocks = WholeGrid>
using Tuned = If<(slice_length * sizeof(T) > 64 && slice_length * sizeof(T) % 16 == 0),
                 ByChunk<Slices<T, slice_length, block_limit>, Threads, Blocks>,
                 ByElement<Slices<T, slice_length, block_limit>, Threads, Blocks>>;

template <class T, u32 slice_bytes> using TunedByBytes = Tuned<T, slice_bytes / sizeof(T)>;

}  // namespace bl::allgather
