// Race-free kernels for the instructions that move data or control. Each takes 4 blocks of 128
// threads, reads `in` and fills `out`, of 4,096 words each.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/ptx>

namespace cg = cooperative_groups;
namespace ptx = cuda::ptx;
using u32 = unsigned;
using u64 = unsigned long long;

#define KERNEL(name, ...) extern "C" __global__ void __VA_ARGS__ name(const u32* in, u32* out)

constexpr u32 threads = 128;
__device__ u32 global_rank() { return blockIdx.x * threads + threadIdx.x; }
__device__ u32 shared_address(const void* shared) { return __cvta_generic_to_shared(shared); }

struct Mixed { char small; short medium; u64 large; };
__constant__ u32 primes[5] = {2, 3, 5, 7, 11};
__device__ float halves[2] = {0.5f, -1.5f};
__device__ const float* second_half = &halves[1];

__noinline__ __device__ u32 fibonacci(u32 n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
__noinline__ __device__ u32 square(u32 n) { return n * n; }
__device__ u32 (*functions[2])(u32) = {fibonacci, square};
__noinline__ __device__ Mixed turned(Mixed m, const u32* anywhere) {
  return {char(m.medium), short(m.small), m.large + *anywhere};
}

KERNEL(calls) {
  __shared__ u32 own[threads];
  const u32 word = own[threadIdx.x] = in[global_rank()];
  u32 local[16];
  for (u32 i = 0; i < 16; ++i) local[i] = word >> i;
  const u32* spaces[] = {&local[word % 16], &own[threadIdx.x], &primes[word % 5], in + 7};
  const Mixed m = turned({char(word), short(word >> 8), u64(word) << 20}, spaces[word / 16 % 4]);
  out[global_rank()] = m.small + m.medium + m.large % 1000003 + functions[word & 1](word % 11);
  out[512 + global_rank()] = __float_as_uint(*second_half * word) + __isShared(spaces[word % 4]) +
                             2 * __isLocal(spaces[word % 4]) + 4 * __isGlobal(spaces[word % 4]);
}

KERNEL(vectors) {
  const uint4 words = reinterpret_cast<const uint4*>(in)[global_rank()];
  const char4 bytes = reinterpret_cast<const char4*>(in)[global_rank()];
  const short2 shorts = __ldg(reinterpret_cast<const short2*>(in) + global_rank());
  reinterpret_cast<uint4*>(out)[global_rank()] = {words.w + bytes.y, words.x + shorts.y, words.y,
                                                  words.z};
  reinterpret_cast<uchar2*>(out + 2048)[global_rank()] = make_uchar2(bytes.w, shorts.x);
}

KERNEL(atomics) {
  __shared__ u32 bins[8];
  const u32 word = in[global_rank()];
  if (threadIdx.x < 8) bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd_block(&bins[word % 8], word);
  atomicMax(&out[8], word), atomicXor(&out[9], word), atomicInc(&out[10], 99);
  cuda::atomic_ref<u64, cuda::thread_scope_device>(*reinterpret_cast<u64*>(out + 12))
      .fetch_add(word);
  for (u32 seen = 0, old;
       threadIdx.x < 4 && (old = atomicCAS(&out[11], seen, seen + word)) != seen;)
    seen = old;
  __syncthreads();
  if (threadIdx.x < 8) atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}

KERNEL(groups) {
  const auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  const u32 word = in[global_rank()];
  out[global_rank()] = cg::inclusive_scan(tile, word) + cg::reduce(tile, word, cg::greater<u32>());
  if (word & 1) {
    const auto active = cg::coalesced_threads();
    const u32 sum = cg::reduce(active, word, cg::plus<u32>());
    if (active.thread_rank() == 0) atomicAdd(&out[512], sum);
  }
}

KERNEL(copies) {
  __shared__ alignas(16) u32 tile[2][4 * threads];
  for (u32 stage = 0; stage < 2; ++stage) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2; cp.async.commit_group;" ::"r"(
                     shared_address(&tile[stage][4 * threadIdx.x])),
                 "l"(in + 4 * global_rank() + 2048 * stage), "r"(threadIdx.x % 5 * 4)
                 : "memory");
  }
  asm volatile("cp.async.wait_group 1;" ::: "memory");
  __syncthreads();
  out[global_rank()] = tile[0][3 * threadIdx.x];
  asm volatile("cp.async.wait_all;" ::: "memory");
  out[512 + global_rank()] = tile[1][4 * threadIdx.x + 1];
}

KERNEL(library_barrier) {
  __shared__ alignas(16) u32 tile[3][threads];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  const auto block = cg::this_thread_block();
  if (threadIdx.x == 0) init(&barrier, threads), ptx::fence_proxy_async();
  block.sync();
  cuda::memcpy_async(block, tile[0], in + blockIdx.x * threads, cuda::aligned_size_t<16>(512),
                     barrier);
  cuda::memcpy_async(block, tile[1], in + 512, cuda::aligned_size_t<4>(512), barrier);
  barrier.arrive_and_wait();
  tile[2][threadIdx.x] = tile[0][threadIdx.x ^ 37] + tile[1][threadIdx.x ^ 90];
  barrier.wait(barrier.arrive());
  out[global_rank()] = tile[2][threadIdx.x ^ 65];
}

KERNEL(bulk_stores) {
  __shared__ alignas(16) u32 tile[threads];
  tile[threadIdx.x] = in[global_rank()];
  ptx::fence_proxy_async(ptx::space_shared);
  __syncthreads();
  if (threadIdx.x != 0) return;
  ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out + blockIdx.x * threads, tile, 512);
  ptx::cp_reduce_async_bulk(ptx::space_global, ptx::space_shared, ptx::op_add, out + 512, tile,
                            512);
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
}

KERNEL(clusters, __cluster_dims__(2, 1, 1)) {
  __shared__ u32 plain[threads], sent[threads];
  __shared__ cuda::std::uint64_t arrived;
  const auto cluster = cg::this_cluster();
  const u32 peer = cluster.block_rank() ^ 1;
  plain[threadIdx.x] = in[global_rank()];
  if (threadIdx.x == 0) {
    ptx::mbarrier_init(&arrived, 1);
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cluster, ptx::space_shared,
                                   &arrived, sizeof sent);
  }
  cluster.sync();
  const u32 theirs = *cluster.map_shared_rank(&plain[threadIdx.x ^ 1], peer);
  ptx::st_async(cluster.map_shared_rank(&sent[threadIdx.x], peer), theirs + peer,
                cluster.map_shared_rank(&arrived, peer));
  while (!ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, &arrived, 0)) {}
  out[global_rank()] = sent[threadIdx.x ^ 64] + cluster.query_shared_rank(plain);
  cluster.sync();
}

KERNEL(matrices) {
  __shared__ alignas(16) u32 rows[4 * threads];
  for (u32 i = 0; i < 4; ++i) rows[4 * threadIdx.x + i] = in[4 * global_rank() + i];
  const u32 row = shared_address(&rows[4 * threadIdx.x]);
  u32 a, b, c, d;
  __syncwarp();
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(row) : "memory");
  __syncwarp();
  asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1, %2};" ::"r"(row), "r"(a + c),
               "r"(b - d) : "memory");
  __syncwarp();
  for (u32 i = 0; i < 4; ++i) out[4 * global_rank() + i] = rows[4 * threadIdx.x + i];
}
