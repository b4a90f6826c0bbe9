// The primitives for Python kernels, each as a coroutine: it constructs its object, and then does
// one round each time it is resumed. Neither kernel is launched. inline_ptx.py splices their PTX
// into the user's kernel, so the compiler optimises a round just as it does in a C++ loop.

// Inline PTX cannot declare a function, so a broken rule traps without its message.
#define NDEBUG
#define printf(...) void()
#define BL_OUT_OF_LINE BL_DEVICE

#include "allreduce/tuned.cuh"
#include "grid/tuned.cuh"

using Grid = bl::grid::Tuned;
using Sum = bl::allreduce::Tuned<float>;
static_assert(__has_trivial_destructor(Grid) && __has_trivial_destructor(Sum),
              "a Python kernel would never run a destructor");

struct State {
  Grid::State grid;
  Sum::State sum;
};

// Marks where the user's kernel runs. It gets `result`, and resumes the coroutine with an argument.
BL_DEVICE float yield(float result) {
  float argument;
  asm volatile("/* yield %1 %0 */" : "=f"(argument) : "f"(result) : "memory");
  return argument;
}

extern "C" {

__device__ bl::u32 state_bytes = sizeof(State);
__device__ bl::u32 max_blocks = Sum::max_blocks;
static_assert(Sum::max_blocks <= Grid::max_blocks);

__global__ void grid_sync(State* state) {
  Grid grid(&state->grid);
#pragma unroll 1
  while (true) {
    yield(0);
    grid.sync();
  }
}

__global__ void grid_sum(State* state) {
  Sum sum(&state->sum);
  float total = 0;
#pragma unroll 1
  while (true) total = sum.reduce(yield(total));
}

}  // extern "C"
