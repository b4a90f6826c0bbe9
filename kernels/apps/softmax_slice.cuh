// One block's slice of a softmax, and the partial results of the online algorithm.
#pragma once

#include "../platform/arithmetic.cuh"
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

// Combines `count` partials from each lane. With the maximum found first, each is scaled only once.
template <u32 count, class PartialAt> BL_DEVICE Partial combine_in_warp(PartialAt partial_at) {
  Partial mine[count], all{lowest, 0};
  BL_EACH(i, 0, count) mine[i] = partial_at(i);
  BL_EACH(i, 0, count) all.max = fmaxf(all.max, mine[i].max);
  all.max = warp_max(all.max);
  BL_EACH(i, 0, count) all.sum += mine[i].sum * __expf(mine[i].max - all.max);
  return {all.max, warp_fold(all.sum, Plus{})};
}

// The same for a list in memory.
template <u32 room> BL_DEVICE Partial combine_list(const Partial (&list)[room], u32 length = room) {
  return combine_in_warp<(room + least_warp_size - 1) / least_warp_size>([&](u32 i) {
    const u32 index = i * warp_size() + threadIdx.x % warp_size();
    return index < length ? list[index] : Partial{lowest, 0};
  });
}

template <u32 blocks_, u32 threads_, u32 items> class SoftmaxSlice {
 public:
  static constexpr u32 blocks = blocks_, threads = threads_;

  BL_DEVICE explicit SoftmaxSlice(const Logits& logits) : logits_(logits) {
    const float* input = static_cast<const float*>(logits.input);
    BL_EACH(i, 0, items) values_[i] = has(i) ? input[index(i)] : lowest;
  }

  // One thread calls `emit` with the block's partial result.
  template <class Emit> BL_DEVICE void summarise(Emit emit) const {
    __shared__ Partial of_warps[threads / least_warp_size];
    const Partial of_warp =
        combine_in_warp<items>([&](u32 i) { return Partial{values_[i], has(i) ? 1.0f : 0.0f}; });
    if (threadIdx.x % warp_size() == 0) of_warps[threadIdx.x / warp_size()] = of_warp;
    sync_block();
    if (threadIdx.x >= warp_size()) return;
    const Partial of_block = combine_list(of_warps, threads / warp_size());
    if (threadIdx.x == 0) emit(of_block);
  }

  BL_DEVICE void write(const Partial (&of_blocks)[blocks]) const {
    const Partial all = combine_list(of_blocks);
    const float scale = __fdividef(1, all.sum);
    float* output = static_cast<float*>(logits_.output);
    float results[items];
    BL_EACH(i, 0, items) results[i] = __expf(values_[i] - all.max) * scale;
    BL_EACH(i, 0, items) if (has(i)) output[index(i)] = results[i];
  }

 private:
  BL_DEVICE static u32 index(u32 i) { return (blockIdx.x * items + i) * threads + threadIdx.x; }
  BL_DEVICE bool has(u32 i) const { return index(i) < logits_.length; }

  const Logits& logits_;
  float values_[items];
};

}  // namespace bl::apps
