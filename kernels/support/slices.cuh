// What the all-gathers share: a vector of one slice per block, which threads take in pieces.
#pragma once

#include "values.cuh"

namespace bl {

template <class T, u32 elements_per_block, u32 block_limit> struct Slices {
  static_assert(sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8,
                "an all-gather's element has 16, 32 or 64 bits");
  static_assert(elements_per_block >= 1 && u64(elements_per_block) * block_limit <= 1 << 24,
                "an all-gather's vector has 1 to 16,777,216 elements");

  using Element = T;
  static constexpr u32 slice_length = elements_per_block, max_blocks = block_limit;
  static constexpr u32 piece_length = 8 / sizeof(T);
  using Piece = Array<T, piece_length>;
  static constexpr bool needs_whole_warps = true;

 protected:
  template <class Unit> struct alignas(sizeof(Unit)) Aligned { Unit unit; };
  static constexpr u32 max_pieces = (slice_length * max_blocks + piece_length - 1) / piece_length;
  static constexpr bool has_whole_pieces = slice_length % piece_length == 0;

  BL_DEVICE static u32 pieces_of(u32 blocks) {
    return divide_up(blocks * slice_length, piece_length);
  }

  // Writes a piece or two, but no further than the vector's end, which may lie inside a piece.
  template <class Unit>
  BL_DEVICE static void put(T* vector, u32 blocks, u32 index, const Unit& unit) {
    if constexpr (has_whole_pieces) {
      reinterpret_cast<Aligned<Unit>*>(vector)[index] = {unit};
    } else {
      for (u32 i = 0; i < piece_length; ++i) {
        if (index * piece_length + i < blocks * slice_length)
          vector[index * piece_length + i] = unit[i];
      }
    }
  }
};

// A thread's share of copying a vector of slices, between places that are aligned to 16 bytes.
// The source is padded to a multiple of that, but the destination may end anywhere.
template <class T, u32 slice_length> class VectorCopy {
 public:
  BL_DEVICE VectorCopy(T* to, const T* from, u32 slices, u32 thread, u32 threads)
      : to_(reinterpret_cast<Chunk*>(to)),
        from_(reinterpret_cast<const Chunk*>(from)),
        length_(slices * slice_length),
        chunks_(divide_up(length_, per_chunk)),
        thread_(thread),
        threads_(threads) {}

  BL_DEVICE void run() const {
    if (chunks_ <= threads_) return copy<1>(thread_);
    if (chunks_ <= 3 * threads_) return copy<3>(thread_);
    copy<5>(thread_);
#pragma unroll 1
    for (u32 done = 5 * threads_; done < chunks_; done += 4 * threads_) copy<4>(done + thread_);
  }

 private:
  static constexpr u32 per_chunk = 16 / sizeof(T);
  struct alignas(16) Chunk { T elements[per_chunk]; };

  // No load is conditional, and the last is used first, so that ptxas keeps them all in flight.
  template <u32 loads> BL_DEVICE void copy(u32 first) const {
    Chunk chunks[loads];
#pragma unroll
    for (u32 step = 0; step < loads; ++step)
      chunks[step] = from_[least(first + step * threads_, chunks_ - 1)];
#pragma unroll
    for (u32 step = loads; step-- != 0;) put(first + step * threads_, chunks[step]);
  }

  BL_DEVICE void put(u32 index, const Chunk& chunk) const {
    if (index < length_ / per_chunk) {
      to_[index] = chunk;
    } else if constexpr (slice_length % per_chunk != 0) {
      for (u32 i = 0; i < per_chunk; ++i)
        if (index * per_chunk + i < length_) to_[index].elements[i] = chunk.elements[i];
    }
  }

  Chunk* to_;
  const Chunk* from_;
  u32 length_, chunks_, thread_, threads_;
};

}  // namespace bl
