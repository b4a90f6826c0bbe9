// Each family's loop as a user would write it, sharing no code with kernels/harness/. The file that
// includes this names the barrier's type as `Subject`, and the constants `bytes` (the payload),
// `threads` (per block), `count` (participants) and `work_cycles`.
// Every kernel takes (state, data, rounds, errors), with zeroed memory behind each pointer.
#pragma once

// A payload of `size` bytes that `sharers` threads write and read.
template <int size, int sharers> struct Tile {
  static constexpr bool is_wide = size >= 16 * sharers;
  static constexpr int per_thread = size / sharers / (is_wide ? 16 : 4);

  __device__ static void write(char* tile, int thread, unsigned value) {
#pragma unroll 8
    for (int i = 0; i < per_thread; ++i) {
      if (is_wide) ((uint4*)tile)[i * sharers + thread] = {value, value, value, value};
      else ((unsigned*)tile)[i * sharers + thread] = value;
    }
  }

  // Zero if every word holds `value`.
  __device__ static unsigned check(const char* tile, int thread, unsigned value) {
    unsigned sum = 0;
#pragma unroll 8
    for (int i = 0; i < per_thread; ++i) {
      if (is_wide) {
        const uint4 four = ((const uint4*)tile)[i * sharers + thread];
        sum += four.x + four.y + four.z + four.w;
      } else {
        sum += ((const unsigned*)tile)[i * sharers + thread];
      }
    }
    return sum - value * (size / sharers / 4);
  }
};

__device__ inline void work() {
  const unsigned start = clock();
  while (unsigned(clock()) - start < work_cycles) {}
}

// The work stands between arrive and wait if the barrier has them, and otherwise before sync.
template <class B> __device__ auto meet_around_work(B& barrier, int) -> decltype(barrier.arrive()) {
  barrier.arrive();
  work();
  barrier.wait();
}
template <class B> __device__ void meet_around_work(B& barrier, long) {
  work();
  barrier.sync();
}
template <class B> __device__ void meet(B& barrier) {
  if constexpr (work_cycles == 0) barrier.sync();
  else meet_around_work(barrier, 0);
}

alignas(128) extern __shared__ char shared[];

#define PLAIN_LOOP(attributes)           \
  extern "C" __global__ void attributes \
  plain(void* state, char* data, unsigned rounds, unsigned* errors)

#if defined(FAMILY_grid)
PLAIN_LOOP() {
  using Payload = Tile<bytes, threads>;
  Subject barrier((Subject::State*)state);
  const unsigned next = (blockIdx.x + 1) % count;
  unsigned wrong = 0;
  for (unsigned round = 1; round != rounds + 1; ++round) {
    char* half = data + round % 2 * count * bytes;
    Payload::write(half + blockIdx.x * bytes, threadIdx.x, round + wrong);
    meet(barrier);
    wrong |= Payload::check(half + next * bytes, threadIdx.x, round);
  }
  if (wrong) *errors = 1;
}

#elif defined(FAMILY_launch)
// One step of a chain, which `round` numbers from 0.
extern "C" __global__ void plain(void*, char* data, unsigned round, unsigned* errors) {
  using Payload = Tile<bytes, threads>;
  const char* from = data + (round % 2 * count + (blockIdx.x + 1) % count) * bytes;
  char* to = data + ((round + 1) % 2 * count + blockIdx.x) * bytes;
  Subject::begin_step();
  const unsigned wrong = Payload::check(from, threadIdx.x, round);
  Payload::write(to, threadIdx.x, round + 1 + wrong);
  if (wrong) *errors = 1;
}

#elif defined(FAMILY_team)
PLAIN_LOOP() {
  using Payload = Tile<bytes, threads>;
  struct Heap {
    Subject::State barrier;
    alignas(128) char inbox[2][bytes == 0 ? 16 : bytes];
  };
  Heap* heaps = (Heap*)state;
  Subject barrier(bl::transport::Blocks(sizeof(Heap)), &heaps[blockIdx.x].barrier);
  const unsigned next = (blockIdx.x + 1) % count;
  unsigned wrong = 0;
  for (unsigned round = 1; round != rounds + 1; ++round) {
    Payload::write(heaps[next].inbox[round % 2], threadIdx.x, round + wrong);
    barrier.sync();
    wrong |= Payload::check(heaps[blockIdx.x].inbox[round % 2], threadIdx.x, round);
  }
  if (wrong) *errors = 1;
}

#elif defined(FAMILY_block)
PLAIN_LOOP() {
  using Payload = Tile<bytes * threads, threads>;
  Subject barrier(&bl::block_shared<Subject::State>(), bl::Group{0, threads, threadIdx.x});
  unsigned wrong = 0;
#pragma unroll 8
  for (unsigned round = 1; round != rounds + 1; ++round) {
    char* half = shared + round % 2 * threads * bytes;
    Payload::write(half, threadIdx.x, round + wrong);
    meet(barrier);
    wrong |= Payload::check(half, threads - 1 - threadIdx.x, round);
  }
  if (wrong) *errors = 1;
}

#elif defined(FAMILY_cluster)
PLAIN_LOOP(__cluster_dims__()) {
  using Payload = Tile<bytes, threads>;
  Subject barrier(&bl::block_shared<Subject::State>());
  const char* next = (char*)__cluster_map_shared_rank(shared, (blockIdx.x + 1) % count);
  unsigned wrong = 0;
#pragma unroll 8
  for (unsigned round = 1; round != rounds + 1; ++round) {
    Payload::write(shared + round % 2 * bytes, threadIdx.x, round + wrong);
    meet(barrier);
    wrong |= Payload::check(next + round % 2 * bytes, threadIdx.x, round);
  }
  barrier.sync();  // a peer may still be reading this block
  if (wrong) *errors = 1;
}

#elif defined(FAMILY_handoff)
PLAIN_LOOP() {
  using Payload = Tile<bytes, 128>;
  const unsigned group = __shfl_sync(~0u, threadIdx.x / 128, 0), thread = threadIdx.x % 128;
  Subject turns(&bl::block_shared<Subject::State>(), group);
  const char* previous = shared + (group + count - 1) % count * bytes;
  Payload::write(shared + group * bytes, thread, 0);
  __syncthreads();
  turns.set_up();
  unsigned wrong = 0;
#pragma unroll(bytes == 0 ? 8 : 4)
  for (unsigned turn = group; turn < rounds; turn += count) {
    turns.enter();
    wrong |= Payload::check(previous, thread, turn);
    Payload::write(shared + group * bytes, thread, turn + 1 + wrong);
    turns.leave();
  }
  turns.drain();
  if (wrong) *errors = 1;
}

#elif defined(FAMILY_pipeline)
// Each block cycles through 512 KiB, which the L2 holds and the L1 does not.
PLAIN_LOOP() {
  constexpr unsigned source_bytes = 1 << 19, consumer_threads = 32 * count, value = 0x9e3779b1;
  char* source = data + blockIdx.x * source_bytes;
  Tile<source_bytes, threads>::write(source, threadIdx.x, value);
  if constexpr (bl::sm >= 90) bl::chip::fence_async_proxy_global();
  Subject ring((Subject::State*)shared, count);
  if (__shfl_sync(~0u, threadIdx.x, 0) < 128) {
    for (unsigned tile = 0; tile < rounds; ++tile)
      ring.push((const bl::Vector*)(source + tile * bytes % source_bytes));
    ring.drain();
    return;
  }
  unsigned wrong = 0;
  for (unsigned tile = 0; tile < rounds; ++tile) {
    const char* front = (const char*)ring.front();
    wrong |= Tile<bytes, consumer_threads>::check(front, threadIdx.x - 128, value);
    ring.pop();
  }
  if (wrong) *errors = 1;
}
#endif
