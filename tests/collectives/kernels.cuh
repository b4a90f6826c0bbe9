// Kernels that use the collectives as a user would. `values` has a row for each round.
#pragma once

#include "platform/dependent_launch.cuh"
#include "support/counted_sum.cuh"
#include "support/warp_groups.cuh"

// Set-up comes first, and only then the wait for the kernel before.
__device__ inline void await_prior_kernel() {
#if __CUDA_ARCH__ >= 900
  bl::launch_dependents();
  bl::wait_for_prior_grid();
#endif
}

template <class T> __device__ T* own(T* values, int round) {
  return values + (round * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
}

template <class R> __device__ void reduce(typename R::State* state, void* values, int rounds) {
  R reduction(state);
  await_prior_kernel();
  for (int round = 0; round < rounds; ++round) {
    auto* mine = own(static_cast<typename R::Value*>(values), round);
    *mine = reduction.reduce(*mine);
  }
}

template <class R> __device__ void afresh(typename R::State* state, void* values, int rounds) {
  await_prior_kernel();
  for (int round = 0; round < rounds; ++round) {
    auto* mine = own(static_cast<typename R::Value*>(values), round);
    *mine = R(state).reduce(*mine);
  }
}

// Threads from the `threads`-th on return first.
template <class R> __device__ void cut_short(typename R::State* state, void* values, int threads) {
  if (blockIdx.x * blockDim.x + threadIdx.x >= threads) return;
  reduce<R>(state, values, 1);
}

template <class R> struct PerHead { struct State { typename R::State of_head[2]; }; };

// Even and odd blocks are two heads, and in each block only `Group` takes part.
template <class Heads, class R, class Group>
__device__ void in_heads(typename Heads::State* state, void* values, int rounds) {
  const Group group;
  if (!Group::contains_caller()) return;
  const unsigned head = blockIdx.x % 2;
  R reduction(&state->of_head[head], group, {blockIdx.x / 2, (gridDim.x + 1 - head) / 2});
  await_prior_kernel();
  for (int round = 0; round < rounds; ++round) {
    auto* mine = own(static_cast<typename R::Value*>(values), round);
    *mine = reduction.reduce(*mine);
  }
}

// The counted sum, split into shards from three blocks on.
template <class Bits, class, unsigned, class Threads, class Blocks>
using SoonSharded = bl::CountedSum<Bits, Threads, Blocks, 2>;

// x -> scale x + shift, modulo 2^32. Composing these is associative, and not commutative.
struct Affine { unsigned scale, shift; };
struct Compose {
  __device__ Affine operator()(Affine first, Affine then) const {
    return {first.scale * then.scale, first.shift * then.scale + then.shift};
  }
};

// Each block has a row of `values`. It sends the row's start, and the vector replaces the row.
template <class G, bool to_registers, class Threads = bl::WholeBlock>
__device__ void gather(typename G::State* state, void* values, int rounds) {
  using T = typename G::Element;
  if (Threads::rank() >= Threads::size()) return;
  G gather(state);
  await_prior_kernel();
  alignas(16) __shared__ T vector[G::max_blocks * G::slice_length];
  const unsigned length = gridDim.x * G::slice_length, thread = Threads::rank();
  for (int round = 0; round < rounds; ++round) {
    T* row = static_cast<T*>(values) + (round * gridDim.x + blockIdx.x) * length;
    for (unsigned i = thread; i < G::slice_length; i += Threads::size()) gather.send(i, row[i]);
    gather.flip();
    if constexpr (to_registers) {
      typename G::Piece mine[8];
      gather.receive(mine);
      for (unsigned i = 0; i < 8 * G::piece_length; ++i) {
        const unsigned lap = i / G::piece_length, element = i % G::piece_length;
        const unsigned at = (lap * Threads::size() + thread) * G::piece_length + element;
        if (at < length) row[at] = mine[lap][element];
      }
      Threads::sync();
    } else {
      gather.receive(vector);
      for (unsigned i = thread; i < length; i += Threads::size()) row[i] = vector[i];
    }
  }
}

// All blocks receive into the first block's row, in global memory.
template <class G> __device__ void gather_in_place(typename G::State* state, void* values, int) {
  G gather(state);
  unsigned* vector = static_cast<unsigned*>(values);
  if (threadIdx.x < G::slice_length) gather.send(threadIdx.x, blockIdx.x + 1);
  gather.flip();
  gather.receive(vector);
  for (unsigned i = threadIdx.x; i < gridDim.x * G::slice_length; i += blockDim.x)
    if (vector[i] != i / G::slice_length + 1) bl::trap();
}

// One object carries the slice and the other its complement, which must cancel.
template <class Both, class G>
__device__ void gather_twice(typename Both::State* state, void* values, int rounds) {
  G plain(&state->of_head[0]), inverted(&state->of_head[1]);
  await_prior_kernel();
  alignas(16) __shared__ unsigned vectors[2][G::max_blocks * G::slice_length];
  const unsigned length = gridDim.x * G::slice_length;
  for (int round = 0; round < rounds; ++round) {
    unsigned* row = static_cast<unsigned*>(values) + (round * gridDim.x + blockIdx.x) * length;
    if (threadIdx.x < G::slice_length) {
      plain.send(threadIdx.x, row[threadIdx.x]);
      inverted.send(threadIdx.x, ~row[threadIdx.x]);
    }
    plain.flip();
    inverted.flip();
    plain.receive(vectors[0]);
    inverted.receive(vectors[1]);
    for (unsigned i = threadIdx.x; i < length; i += blockDim.x)
      row[i] = vectors[0][i] + (vectors[0][i] ^ ~vectors[1][i]);
  }
}

// As `pass_on` below, but only the first 20 threads have an item, and those from 24 on return.
template <class X>
__device__ void pass_on_some(typename X::State* state, void* values, int rounds) {
  if (threadIdx.x >= 24) return;
  X ring(state);
  for (int round = 0; round < rounds; ++round) {
    if (threadIdx.x >= 20) {
      ring.flip();
    } else {
      double* mine = own(static_cast<double*>(values), round);
      ring.send(63 - threadIdx.x, 0.0, *mine);
      ring.flip();
      *mine = ring.receive(63 - threadIdx.x).before;
    }
  }
}

// In each round, a thread takes the value of the same thread in the block before.
template <class X> __device__ void pass_on(typename X::State* state, void* values, int rounds) {
  X ring(state);
  await_prior_kernel();
  for (int round = 0; round < rounds; ++round) {
    double* mine = own(static_cast<double*>(values), round);
    ring.send(threadIdx.x, 0.0, *mine);
    ring.flip();
    *mine = ring.receive(threadIdx.x).before;
  }
}
