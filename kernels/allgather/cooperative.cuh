// summary: Every block gives a slice and gets the whole vector: write, grid.sync, read.
// type: bl::allgather::CooperativeByBytes
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..256
// tunables: dtype=uint32|uint16|uint64, payload_bytes=16
// launch: cooperative
#pragma once

#include "../grid/cooperative.cuh"
#include "../platform/pin.cuh"
#include "../support/slices.cuh"

namespace bl::allgather {

// It has the interface of allgather::Tuned, for whole blocks and the whole grid.
template <class T = u32, u32 slice_length = 4, u32 block_limit = 256>
class Cooperative : public Slices<T, slice_length, block_limit> {
  using Base = Slices<T, slice_length, block_limit>;

 public:
  using Piece = typename Base::Piece;
  // Two buffers, so that one grid.sync per round is enough.
  struct State { Padded<Array<T, Base::max_pieces * Base::piece_length>> buffers[2]; };

  BL_DEVICE explicit Cooperative(State* state) : state_(state), barrier_(nullptr) {}

  BL_DEVICE void prepare() {}

  BL_DEVICE void send(u32 element, const T& value) const {
    state_->buffers[buffer_ ^ 1].value[first_element_ + element] = value;
  }

  BL_DEVICE void flip() {
    buffer_ ^= 1;
    arrive(barrier_, 0);
  }

  BL_DEVICE void receive(T* vector) {
    const VectorCopy<T, slice_length> copy(vector, sent(), blocks_, thread_, threads_);
    wait(barrier_, 0);
    copy.run();
    sync_block();
  }

  template <u32 loads> BL_DEVICE void receive(Piece (&mine)[loads]) {
    wait(barrier_, 0);
#pragma unroll
    for (u32 step = 0; step < loads; ++step) {
      const u32 first = (step * block_threads() + thread_rank()) * Base::piece_length;
      mine[step] = from_pieces<Piece>(u64(0));
      if constexpr (Base::has_whole_pieces) {
        using Aligned = typename Base::template Aligned<Piece>;
        if (first < length()) mine[step] = reinterpret_cast<const Aligned*>(sent() + first)->unit;
      } else {
        for (u32 i = 0; i < Base::piece_length; ++i)
          if (first + i < length()) mine[step][i] = sent()[first + i];
      }
    }
  }

 private:
  BL_DEVICE const T* sent() const { return state_->buffers[buffer_].value.at; }
  BL_DEVICE static u32 length() { return grid_blocks() * slice_length; }

  // The first of each pair is chosen where the vendor's barrier can be split.
  template <class B> BL_DEVICE static auto arrive(B& b, int) -> decltype(b.arrive()) { b.arrive(); }
  template <class B> BL_DEVICE static void arrive(B&, long) {}
  template <class B> BL_DEVICE static auto wait(B& b, int) -> decltype(b.wait()) { b.wait(); }
  template <class B> BL_DEVICE static void wait(B& b, long) { b.sync(); }

  State* state_;
  grid::Cooperative barrier_;
  u32 thread_ = pin(thread_rank()), threads_ = uniform(block_threads());
  u32 blocks_ = uniform(grid_blocks());
  u32 buffer_ = 0, first_element_ = pin(block_rank() * slice_length);
};

template <class T, u32 slice_bytes>
using CooperativeByBytes = Cooperative<T, slice_bytes / sizeof(T)>;

}  // namespace bl::allgather
