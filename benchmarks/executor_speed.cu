// Grid barriers as users write them. In each round, every thread passes a word to another block.
#include <cooperative_groups.h>

template <class Meet> __device__ void rounds_of(unsigned* data, unsigned rounds, Meet meet) {
  const unsigned threads = gridDim.x * blockDim.x, me = blockIdx.x * blockDim.x + threadIdx.x;
  for (unsigned round = 0; round < rounds; ++round) {
    unsigned* words = data + round % 2 * threads;
    words[me] = round + me;
    meet((round + 1) * gridDim.x);
    const unsigned peer = (me + (round + 1) * blockDim.x) % threads;
    if (words[peer] != round + peer) __trap();
  }
}

#define KERNEL(name) \
  extern "C" __global__ void name(unsigned* data, unsigned* count, unsigned rounds)

KERNEL(grid_sync) {
  rounds_of(data, rounds, [](unsigned) { cooperative_groups::this_grid().sync(); });
}

KERNEL(every_thread_fences) {
  rounds_of(data, rounds, [=](unsigned goal) {
    __threadfence(), __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence(), atomicAdd(count, 1);
      while (*(volatile unsigned*)count < goal) {}
    }
    __syncthreads(), __threadfence();
    __syncthreads();
  });
}

KERNEL(every_thread_polls) {
  rounds_of(data, rounds, [=](unsigned goal) {
    __syncthreads();
    if (threadIdx.x == 0) __threadfence(), atomicAdd(count, 1);
    while (*(volatile unsigned*)count < goal) {}
    __threadfence();
  });
}

KERNEL(flag_per_block) {
  rounds_of(data, rounds, [=](unsigned goal) {
    volatile unsigned* flags = count;
    __syncthreads();
    if (threadIdx.x == 0) __threadfence(), flags[blockIdx.x] = goal;
    for (unsigned block = threadIdx.x; block < gridDim.x; block += blockDim.x)
      while (flags[block] < goal) {}
    __threadfence(), __syncthreads();
  });
}
