// A program as people write it: host code, a template kernel in a namespace, and a main().
#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cuda_runtime.h>
#include <iostream>
#include <thrust/device_vector.h>
#include <vector>

using namespace std;

#define CHECK(call) \
  if ((call) != cudaSuccess) { std::cerr << "failed: " #call << '\n'; exit(1); }

struct Timer {
  cudaEvent_t start;
  Timer() { cudaEventCreate(&start); }
};

constexpr int half_of(int n) { return n / 2; }

namespace sums {
template <class T, int threads>
__global__ void __launch_bounds__(threads)
    block_sums(const T* __restrict__ values, T* sums, size_t count) {
  __shared__ T partial[threads];
  const uint32_t i = blockIdx.x * threads + threadIdx.x;
  assert(blockDim.x == threads);
  partial[threadIdx.x] = i < count ? std::abs(values[i]) : 0;
  for (int step = half_of(threads); step > 0; step /= 2) {
#ifndef FORGET_THE_BARRIER
    __syncthreads();
#endif
    if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}
}  // namespace sums

static void print(const std::vector<float>& values) {
  for (float value : values) std::cout << value << "}\n";
}

int main() {
  std::vector<float> host(2);
  float *values, *sums;
  CHECK(cudaMalloc(&values, 100 * sizeof(float)));
  CHECK(cudaMalloc(&sums, 2 * sizeof(float)));
  sums::block_sums<float, 64><<<2, 64>>>(values, sums, 100);
  CHECK(cudaMemcpy(host.data(), sums, 2 * sizeof(float), cudaMemcpyDeviceToHost));
  print(host);
}
