// The kernels that the CPU checker launches. One program holds many trials, because reading
// NVIDIA's libraries takes far longer than compiling a trial.
#pragma once

namespace bl::harness {

// Set-up stands before the wait for the previous grid, which a plain launch passes at once.
template <class T> BL_DEVICE void check_rounds(const Run& run, const typename T::Axes& axes) {
#if BL_IS_KERNEL_BOUNDARY
  T(run).template step<Mode::checked>();
#else
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
  T trial(run, axes);
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
#pragma unroll 1
  for (u32 i = 0; i < run.rounds; ++i) trial.template round<Mode::checked>(run.first_round + i);
  trial.finish();
#endif
}

// How counters move on in mid-launch. The lib reads this struct from the text.
struct Move {
  u32* objects;    // what to add to each word of each thread's trial; then, those words at the end
  u64* additions;  // pairs: the address of a word of global memory, and what to add to it
  u32* paused;     // how many threads are; one more when the additions are made
  u32 addition_count;
  u32 at_round;
};

template <class T> constexpr u32 object_words = (sizeof(T) + 3) / 4;

// All threads stop between two rounds, and the last to come moves the words of global memory.
BL_DEVICE void move_global_counters(const Move& move) {
  const u32 threads = grid_blocks() * block_threads();
  if (fetch_add<Scope::system, Order::acq_rel>(move.paused, 1) == threads - 1) {
    for (u32 i = 0; i < move.addition_count; ++i)
      *reinterpret_cast<u32*>(move.additions[2 * i]) += move.additions[2 * i + 1];
    add<Scope::system, Order::release>(move.paused, 1);
  }
  while (load<Scope::system, Order::acquire>(move.paused) <= threads) {}
}

// A barrier's registers are the members of its object, so its counters are among these words.
template <class T>
BL_DEVICE void check_moved(const Run& run, const typename T::Axes& axes, const Move& move) {
  constexpr u32 count = object_words<T>;
  u32* const mine = move.objects + (block_rank() * block_threads() + thread_rank()) * count;
  u32 words[count] = {};
  T trial(run, axes);
#pragma unroll 1
  for (u32 round = 0; round < run.rounds; ++round) {
    if (round == move.at_round) {
      move_global_counters(move);
      memcpy(words, &trial, sizeof trial);
      for (u32 i = 0; i < count; ++i) words[i] += mine[i];
      memcpy(static_cast<void*>(&trial), words, sizeof trial);
    }
    trial.template round<Mode::checked>(round);
  }
  memcpy(words, &trial, sizeof trial);
  for (u32 i = 0; i < count; ++i) mine[i] = words[i];
  trial.finish();
}

// Its mangled name tells the lib which type the compiler took for the barrier.
template <class> __global__ void bl_subject() {}
template __global__ void bl_subject<Subject>();

}  // namespace bl::harness

#define BL_CHECK(number, T)                                                                     \
  __device__ bl::u64 bl_layout_##number[] = {sizeof(T::State), alignof(T::State),               \
                                             bl::harness::object_words<T>};                     \
  extern "C" __global__ void bl_check_##number(const bl::harness::Run run, const T::Axes axes) { \
    bl::harness::check_rounds<T>(run, axes);                                                    \
  }

#define BL_CHECK_MOVED(number, T)                                                             \
  extern "C" __global__ void bl_moved_##number(const bl::harness::Run run, const T::Axes axes, \
                                               const bl::harness::Move move) {                \
    bl::harness::check_moved<T>(run, axes, move);                                             \
  }
