// Mends a narrow count with sixteen bits. Its type is a template in a namespace.
namespace lib::sync {
template <int count_bits = 16> class Barrier {
 public:
  struct State { unsigned word; };
  __device__ explicit Barrier(State* state) : word_(&state->word) {}
  __device__ void sync() {
    constexpr unsigned mask = (1u << count_bits) - 1;
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      const unsigned old = atomicAdd(word_, 1);
      if ((old & mask) == gridDim.x - 1) atomicAdd(word_, mask + 1 - gridDim.x);
      while ((*(volatile unsigned*)word_ ^ old) <= mask) {}
      __threadfence();
    }
    __syncthreads();
  }

 private:
  unsigned* word_;
};
}  // namespace lib::sync
