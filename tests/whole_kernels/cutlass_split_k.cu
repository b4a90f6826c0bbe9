// Serial split-K on CUTLASS's two inter-block primitives, called as its own GEMMs call them.
#include <cutlass/barrier.h>
#include <cutlass/semaphore.h>

__global__ void on_barrier(int* tile, int* flag) {
  cutlass::Barrier::wait_eq(flag, threadIdx.x, 0, blockIdx.x);
  tile[threadIdx.x] += blockIdx.x + 1;
  cutlass::Barrier::arrive_inc(flag, threadIdx.x, 0);
}

__global__ void on_semaphore(int* tile, int* flag) {
  cutlass::Semaphore semaphore(flag, threadIdx.x);
  semaphore.fetch();
  semaphore.wait(blockIdx.x);
  tile[threadIdx.x] += blockIdx.x + 1;
  semaphore.release(blockIdx.x + 1 == gridDim.x ? 0 : blockIdx.x + 1);
}
