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

template <u32 laps, class Chunk>
BL_DEVICE void copy_at_once(Chunk* to, const Chunk* from, u32 first, u32 end, u32 stride) {
  Chunk chunks[laps];
#pragma unroll
  for (u32 lap = 0; lap < laps; ++lap)
    if (first + lap * stride < end) chunks[lap] = from[first + lap * stride];
#pragma unroll
  for (u32 lap = 0; lap < laps; ++lap)
    if (first + lap * stride < end) to[first + lap * stride] = chunks[lap];
}

// By `threads` threads, between places that are aligned to 16 bytes. A thread has up to four
// 16-byte loads in flight.
template <class T>
BL_DEVICE void copy_vector(T* to, const T* from, u32 length, u32 thread, u32 threads) {
  constexpr u32 per_chunk = 16 / sizeof(T);
  struct alignas(16) Chunk { T elements[per_chunk]; };
  Chunk* chunks_to = reinterpret_cast<Chunk*>(to);
  const Chunk* chunks_from = reinterpret_cast<const Chunk*>(from);
  const u32 chunks = length / per_chunk;
  if (chunks <= threads) {
    copy_at_once<1>(chunks_to, chunks_from, thread, chunks, threads);
  } else {
#pragma unroll 1
    for (u32 first = thread; first < chunks; first += 4 * threads)
      copy_at_once<4>(chunks_to, chunks_from, first, chunks, threads);
  }
  const u32 last = chunks * per_chunk + thread;
  if (last < length) to[last] = from[last];
}

}  // namespace bl
