// One block's slice of a softmax, and the partial results of the online algorithm.
#pragma once

#include "../support/lane_fold.cuh"
#include "unrolled.cuh"

namespace bl::apps {

// The lib reads this struct from the text.
struct Logits {
  void* state;
  void* input;
  void* output;
  u32 length;
};

// The largest of some values, and the sum of exp(value - max) over them. `max` is never below the
// lowest finite float, so a masked value of minus infinity adds 0.
struct alignas(8) Partial { float max, sum; };
constexpr float lowest = -3.402823466e38f;

// Unsigned integers have a one-instruction maximum. Flipping these bits puts floats in their order.
BL_DEVICE float warp_max(float value) {
  const auto flip_negative = [](u32 bits) { return bits ^ u32(i32(bits) >> 31) >> 1; };
  const u32 sign = 1u << 31, key = flip_negative(bit_cast<u32>(value)) ^ sign;
  return bit_cast<float>(flip_negative(warp_fold(key, Larger{}) ^ sign));
}

// By a whole warp. With the maximum found first, each partial is scaled only once.
template <u32 room> BL_DEVICE Partial combine(const Partial (&list)[room], u32 length = room) {
  constexpr u32 laps = (room + least_warp_size - 1) / least_warp_size;
  Partial mine[laps], all{lowest, 0};
  BL_EACH(lap, 0, laps) {
    const u32 index = lap * warp_size() + threadIdx.x % warp_size();
    mine[lap] = index < length ? list[index] : Partial{lowest, 0};
    all.max = fmaxf(all.max, mine[lap].max);
  }
  all.max = warp_max(all.max);
  BL_EACH(lap, 0, laps) all.sum += mine[lap].sum * __expf(mine[lap].max - all.max);
  return {all.max, warp_fold(all.sum, Plus{})};
}

template <u32 blocks_, u32 threads_, u32 items> class SoftmaxSlice {
 public:
  static constexpr u32 blocks = blocks_, threads = threads_;

  BL_DEVICE explicit SoftmaxSlice(const Logits& logits) : logits_(logits) {
    const float minus_infinity = bit_cast<float>(0xff800000u);
    const float* input = static_cast<const float*>(logits.input);
    BL_EACH(i, 0, items) powers_[i] = has(i) ? input[index(i)] : minus_infinity;
    BL_EACH(i, 0, items) max_ = fmaxf(max_, powers_[i]);
    max_ = warp_max(max_);
    BL_EACH(i, 0, items) powers_[i] = __expf(powers_[i] - max_);
  }

  // One thread calls `emit` with the block's partial result.
  template <class Emit> BL_DEVICE void summarise(Emit emit) const {
    __shared__ Partial of_warps[threads / least_warp_size];
    const Partial of_warp{max_, warp_fold(fold_array<Plus>(powers_), Plus{})};
    if (threadIdx.x % warp_size() == 0) of_warps[threadIdx.x / warp_size()] = of_warp;
    sync_block();
    if (threadIdx.x >= warp_size()) return;
    const Partial of_block = combine(of_warps, threads / warp_size());
    if (threadIdx.x == 0) emit(of_block);
  }

  BL_DEVICE void write(const Partial (&of_blocks)[blocks]) const {
    const Partial all = combine(of_blocks);
    const float scale = __fdividef(__expf(max_ - all.max), all.sum);
    float* output = static_cast<float*>(logits_.output);
    BL_EACH(i, 0, items) if (has(i)) output[index(i)] = powers_[i] * scale;
  }

 private:
  BL_DEVICE static u32 index(u32 i) { return (blockIdx.x * items + i) * threads + threadIdx.x; }
  BL_DEVICE bool has(u32 i) const { return index(i) < logits_.length; }

  const Logits& logits_;
  float max_ = lowest;  // of the warp
  Array<float, items> powers_;  // exp(value - max_)
};

}  // namespace bl::apps
