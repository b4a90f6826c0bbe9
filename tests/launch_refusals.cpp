// Prints what each bad launch is told. With no GPU, only the first four get as far as their cause.
#include <cstdio>

#include "host/launch.cuh"

#ifdef __CUDACC__
#include "allreduce/tuned.cuh"
using Barrier = bl::allreduce::Tuned<float>;
__global__ void kernel(bl::StateOf<Barrier>) { printf("launched\n"); }
#else
struct Barrier {
  struct alignas(128) State { char bytes[256]; };
  static constexpr unsigned max_blocks = 8192;
  static constexpr bool needs_whole_warps = true;
};
void kernel(bl::StateOf<Barrier>) {}
#endif

template <class Launch> void attempt(Launch launch) {
  try {
    launch();
  } catch (const bl::LaunchError& error) {
    puts(error.what());
  }
}

int main() {
  static Barrier::State room[2];
  const size_t bytes = sizeof room[0];
  attempt([&] { bl::safe_launch(kernel, {2, 64}, {room, bytes - 1}); });
  attempt([&] { bl::safe_launch(kernel, {2, 64}, {nullptr, bytes}); });
  attempt([&] { bl::safe_launch(kernel, {2, 64}, {reinterpret_cast<char*>(room) + 4, bytes}); });
  attempt([&] { bl::safe_launch(kernel, {{128, 65}, 64}, {room, bytes}); });
  attempt([&] { bl::safe_launch(kernel, {2, {8, 5}}, bl::NewState<Barrier>()); });
  attempt([&] {
    bl::safe_launch(kernel, {bl::resident_blocks(kernel, 1024) + 1, 1024}, bl::NewState<Barrier>());
  });
}
