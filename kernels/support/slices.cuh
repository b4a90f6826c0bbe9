// What the all-gathers share: a vector of one slice per block, which threads take in pieces.
#pragma once

#include "../platform/pin.cuh"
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
  struct alignas(8) AlignedPiece { Piece piece; };
  static constexpr u32 max_pieces = (slice_length * max_blocks + piece_length - 1) / piece_length;
  static constexpr bool has_whole_pieces = slice_length % piece_length == 0;

  BL_DEVICE static u32 pieces_of(u32 blocks) {
    return divide_up(blocks * slice_length, piece_length);
  }

  // Writes no further than the vector's end, which may lie inside its last piece.
  BL_DEVICE static void put(T* vector, u32 blocks, u32 index, const Piece& piece) {
    if constexpr (has_whole_pieces) {
      reinterpret_cast<AlignedPiece*>(vector)[index] = {piece};
    } else {
      for (u32 i = 0; i < piece_length; ++i) {
        if (index * piece_length + i < blocks * slice_length)
          vector[index * piece_length + i] = piece[i];
      }
    }
  }
};

// A thread's share of copying a vector of slices, between places that are aligned to 16 bytes.
// It is planned before the vector is ready, so that only loads and stores remain.
template <class T, u32 slice_length> class VectorCopy {
 public:
  // By whole warps.
  BL_DEVICE VectorCopy(T* to, const T* from, u32 slices, u32 thread, u32 threads)
      : to_(reinterpret_cast<Chunk*>(to) + thread),
        from_(pin_global(reinterpret_cast<const Chunk*>(from) + thread)),
        left_(pin(slices * slice_length - thread * per_chunk)),
        threads_(threads),
        needs_batches_(slices * slice_length > threads * per_chunk) {}

  BL_DEVICE void run() const {
    if (!needs_batches_) return copy<1>(0);
#pragma unroll 1
    for (u32 first = 0; i32(first * per_chunk) < left_; first += 4 * threads_) copy<4>(first);
  }

 private:
  static constexpr u32 per_chunk = 16 / sizeof(T);
  struct alignas(16) Chunk { T elements[per_chunk]; };

  // The source is padded to whole chunks, but the destination may end inside one.
  template <u32 laps> BL_DEVICE void copy(u32 first) const {
    const auto left_at = [&](u32 lap) { return left_ - i32((first + lap * threads_) * per_chunk); };
    Chunk chunks[laps];
#pragma unroll
    for (u32 lap = 0; lap < laps; ++lap)
      if (left_at(lap) > 0) chunks[lap] = from_[first + lap * threads_];
#pragma unroll
    for (u32 lap = 0; lap < laps; ++lap) {
      Chunk& to = to_[first + lap * threads_];
      if (left_at(lap) >= i32(per_chunk)) {
        to = chunks[lap];
      } else if constexpr (slice_length % per_chunk != 0) {
        for (u32 i = 0; i < per_chunk; ++i)
          if (i32(i) < left_at(lap)) to.elements[i] = chunks[lap].elements[i];
      }
    }
  }

  Chunk* to_;
  const Chunk* from_;
  i32 left_;
  u32 threads_;
  bool needs_batches_;
};

}  // namespace bl
