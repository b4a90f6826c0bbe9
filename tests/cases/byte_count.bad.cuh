// Arrivals and phase share a word, and the arrivals' eight bits overflow above 255 blocks.
#include <cuda/atomic>
namespace lib::sync {
template <int count_bits = 8> class Barrier {
 public:
  struct State { unsigned word; };
  __device__ explicit Barrier(State* state) : word_(state->word) {}
  __device__ void sync() {
    constexpr unsigned mask = (1u << count_bits) - 1;
    __syncthreads();
    if (threadIdx.x == 0) {
      const unsigned old = word_.fetch_add(1, cuda::memory_order_acq_rel);
      if ((old & mask) == gridDim.x - 1) word_.fetch_add(mask + 1 - gridDim.x);
      while ((word_.load(cuda::memory_order_acquire) ^ old) <= mask) {}
    }
    __syncthreads();
  }

 private:
  cuda::atomic_ref<unsigned, cuda::thread_scope_device> word_;
};
}  // namespace lib::sync
