// A small multi-stage job. Each PE is a stream of kernels, and only the stage barrier joins them.
// In each stage a PE steps every word of its shard and writes the result into the next PE's memory.
#pragma once

#include "../support/stage_barrier.cuh"
#include "../transport/peers.cuh"

namespace bl::harness {

// One PE's view. Every pointer but `offsets` and `starts_ns` is symmetric.
struct Stages {
  i64* offsets;
  u32* shards;     // two, which stages read in turn
  u32* queues;     // the stage flags: for each of two halves of a shard, the tiles taken so far
  u64* arrivals;
  u64* starts_ns;  // for each stage
  u32 pe;
  u32 pes;
  u32 words;       // in a shard; a multiple of two tiles
};

BL_DEVICE void run_stage(const Stages& job, u32 stage) {
  transport::Peers link(job.pe, job.pes, job.offsets);
  const u32* in = job.shards + stage % 2 * job.words;
  u32* out = job.shards + (stage + 1) % 2 * job.words;
  const u32 half = block_rank() % 2, tiles = job.words / 2 / block_threads();
  u32& tile = block_shared<u32>();
  if (block_rank() == 0 && thread_rank() == 0) job.starts_ns[stage] = nanoseconds();
  for (;; sync_block()) {
    if (thread_rank() == 0) tile = fetch_add<Scope::device>(&job.queues[half], 1);
    sync_block();
    if (tile >= tiles) return;
    const u32 word = (half * tiles + tile) * block_threads() + thread_rank();
    link.put_nbi(&out[word], in[word] * 3 + job.pe + 1, (job.pe + 1) % job.pes);
  }
}

}  // namespace bl::harness

extern "C" __global__ void bl_stage(const bl::harness::Stages job, bl::u32 stage) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  // In this order, or the whole chain would start at once and leave the other PEs no SMs.
  bl::wait_for_prior_grid();
  bl::launch_dependents();
#endif
  bl::harness::run_stage(job, stage);
}

extern "C" __global__ void bl_between(const bl::harness::Stages job) {
  const bl::team::StageFlags<bl::u32, 2> flags{{&job.queues[0], &job.queues[1]}};
  bl::team::between_stages(bl::transport::Peers(job.pe, job.pes, job.offsets), job.arrivals, flags);
}
