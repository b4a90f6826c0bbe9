// Each kernel is right if `faulty` is 0, and otherwise has the one fault that its name says.
// They run as two blocks of 64 threads, on 1,024 zeroed words.
#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda/ptx>
#include <cuda/std/cassert>

namespace ptx = cuda::ptx;
using u32 = unsigned;
using Mbarrier = cuda::std::uint64_t;

#define KERNEL(name, ...) extern "C" __global__ void __VA_ARGS__ name(u32* words, u32 faulty)
#define CLUSTER __cluster_dims__(2, 1, 1)

__device__ u32 me() { return blockIdx.x * 64 + threadIdx.x; }
__device__ u32 peek(const u32* word) { return *static_cast<const volatile u32*>(word); }
__device__ u32 shared_address(const void* shared) { return __cvta_generic_to_shared(shared); }
__device__ void wait_for(Mbarrier* barrier, u32 parity) {
  while (!ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, barrier, parity)) {}
}
__device__ void expect_bytes(Mbarrier* barrier, u32 bytes) {
  ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, barrier,
                                 bytes);
}

KERNEL(no_block_barrier) {
  __shared__ u32 tile[64];
  tile[threadIdx.x] = me();
  if (!faulty) __syncthreads();
  words[me()] = tile[threadIdx.x ^ 32];
}

KERNEL(wrong_tile) {
  __shared__ u32 tile[64];
  const auto two_warps =
      cooperative_groups::tiled_partition<64>(cooperative_groups::this_thread_block());
  tile[threadIdx.x] = me();
  if (faulty) cooperative_groups::tiled_partition<32>(two_warps).sync();
  else two_warps.sync();
  words[me()] = tile[threadIdx.x ^ 32];
}

KERNEL(shuffle_for_warp_barrier) {
  __shared__ u32 tile[64];
  tile[threadIdx.x] = me();
  if (faulty) __shfl_sync(~0u, 0, 0);
  else __syncwarp();
  words[me()] = tile[threadIdx.x ^ 1];
}

KERNEL(neighbouring_bytes) { reinterpret_cast<char*>(words)[faulty ? me() / 2 : me()] = me(); }

KERNEL(unlike_values) { words[0] = 1 + faulty * threadIdx.x; }

KERNEL(block_scope_atomic) {
  if (faulty) atomicAdd_block(words, 1);
  else atomicAdd(words, 1);
}

KERNEL(narrow_atomics_order_nothing) {
  cuda::atomic_ref<unsigned char, cuda::thread_scope_device> arrived(
      *reinterpret_cast<unsigned char*>(words));
  words[1 + me()] = 1;
  arrived.fetch_add(1, faulty ? cuda::memory_order_relaxed : cuda::memory_order_release);
  while (arrived.load(cuda::memory_order_acquire) != 128) {}
  words[512 + me()] = words[128 - me()];
}

KERNEL(flag_and_data_in_one_vector) {
  u32 flag = 0, data;
  if (me() == 0) asm volatile("st.relaxed.gpu.b64 [%0], 0x100000001;" ::"l"(words + 2) : "memory");
  if (me() == 0) asm volatile("st.relaxed.gpu.v2.u32 [%0], {1, 1};" ::"l"(words) : "memory");
  while (flag == 0) {
    if (faulty)
      asm volatile("ld.relaxed.gpu.v2.u32 {%0, %1}, [%2];" : "=r"(flag), "=r"(data) : "l"(words));
    else flag = data = *reinterpret_cast<volatile unsigned long long*>(words + 2) >> 32;
  }
  if (data == 0) __trap();
}

KERNEL(non_coherent_load) {
  words[me()] = me();
  __syncthreads();
  words[128 + me()] = faulty ? __ldg(&words[me() ^ 1]) : __ldcg(&words[me() ^ 1]);
}

KERNEL(copy_not_awaited) {
  __shared__ u32 tile[2][64];
  for (auto& stage : tile)
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.commit_group;" ::"r"(
                     shared_address(&stage[threadIdx.x])), "l"(words + 512) : "memory");
  asm volatile("cp.async.wait_group 1;" ::: "memory");
  words[me()] = tile[faulty][threadIdx.x];
}

KERNEL(refill_overtakes_reads) {
  __shared__ alignas(16) u32 tile[64];
  __shared__ Mbarrier filled;
  if (threadIdx.x == 0) ptx::mbarrier_init(&filled, 1);
  for (u32 turn = 0; turn < 2; ++turn) {
    __syncthreads();
    if (threadIdx.x == 0) {
      expect_bytes(&filled, sizeof tile);
      ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile, words + 512, 256, &filled);
    }
    wait_for(&filled, turn);
    words[me()] += tile[threadIdx.x];
    if (!faulty) ptx::fence_proxy_async(ptx::space_shared);
  }
}

KERNEL(proxy_fence_in_the_wrong_block, CLUSTER) {
  __shared__ alignas(16) u32 tile[64];
  __shared__ Mbarrier filled;
  const auto cluster = cooperative_groups::this_cluster();
  tile[threadIdx.x] = 1;
  if (threadIdx.x == 0) ptx::mbarrier_init(&filled, 1), expect_bytes(&filled, sizeof tile);
  if (!faulty) ptx::fence_proxy_async(ptx::space_shared);
  cluster.sync();
  if (me() == 0) {
    ptx::fence_proxy_async(ptx::space_shared);
    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_shared, cluster.map_shared_rank(&tile[0], 1),
                       tile, sizeof tile, cluster.map_shared_rank(&filled, 1));
  }
  if (blockIdx.x == 1) wait_for(&filled, 0);
  cluster.sync();
}

KERNEL(bulk_store_only_read) {
  __shared__ alignas(16) u32 tile[4];
  if (threadIdx.x != 0) return;
  ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, words + me(), tile, 16);
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
  if (!faulty) ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
  words[512 + me()] = words[me()];
}

KERNEL(async_store_as_release, CLUSTER) {
  __shared__ u32 sent;
  __shared__ Mbarrier arrived;
  const auto cluster = cooperative_groups::this_cluster();
  const u32 peer = blockIdx.x ^ 1;
  if (threadIdx.x == 0) ptx::mbarrier_init(&arrived, 1), expect_bytes(&arrived, 4);
  if (!faulty) words[me()] = 1;
  cluster.sync();
  if (faulty) words[me()] = 1;
  if (threadIdx.x == 0) {
    ptx::st_async(cluster.map_shared_rank(&sent, peer), 1u,
                  cluster.map_shared_rank(&arrived, peer));
    wait_for(&arrived, 0);
    words[512 + me()] = sent + words[peer * 64];
  }
  cluster.sync();
}

KERNEL(restricted_release_of_remote_reads, CLUSTER) {
  __shared__ u32 tile[64];
  const auto cluster = cooperative_groups::this_cluster();
  tile[threadIdx.x] = 1;
  cluster.sync();
  words[me()] = *cluster.map_shared_rank(&tile[threadIdx.x], blockIdx.x ^ 1);
  asm volatile("fence.acquire.sync_restrict::shared::cluster.cluster;" ::: "memory");
  if (faulty) asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
  else asm volatile("fence.release.cluster;" ::: "memory");
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
  *static_cast<volatile u32*>(&tile[threadIdx.x]) = 2;
}

KERNEL(peer_has_exited, CLUSTER) {
  __shared__ u32 word;
  const auto cluster = cooperative_groups::this_cluster();
  if (threadIdx.x == 0) word = 1;
  cluster.sync();
  words[me()] = *cluster.map_shared_rank(&word, blockIdx.x ^ 1);
  if (!faulty) cluster.sync();
}

KERNEL(divergent_barrier) {
  if (faulty && threadIdx.x % 2) asm volatile("bar.sync 0; // one" ::: "memory");
  else asm volatile("bar.sync 0; // another" ::: "memory");
}

KERNEL(counted_barrier_after_exit) {
  if (threadIdx.x >= 32) return;
  if (faulty) asm volatile("bar.sync 1, 64;" ::: "memory");
  else __syncthreads();
}

KERNEL(unmatched_arrival) {
  if (threadIdx.x < 32) asm volatile("bar.arrive 1, 64;" ::: "memory");
  else if (!faulty) asm volatile("bar.sync 1, 64;" ::: "memory");
}

KERNEL(past_the_buffer) { words[896 + me() + faulty] = 1; }

KERNEL(past_a_shared_array) {
  __shared__ volatile u32 first[64], second[64];
  first[threadIdx.x + faulty] = second[threadIdx.x] = 1;
}

KERNEL(misaligned_vector) { reinterpret_cast<uint2*>(words + faulty)[me()] = {1, 2}; }
KERNEL(assertion) { assert(faulty == 0); }

KERNEL(trap_after_a_wait) {
  atomicAdd(words, 1);
  while (peek(words) != 128) {}
  if (faulty) __trap();
}

// A late peer must outlast each of these three waits.
KERNEL(gives_up_by_count) {
  if (threadIdx.x != 0) return;
  words[1 + blockIdx.x] = 1;
  __threadfence(), atomicAdd(words, 1);
  for (u32 polls = 0; (!faulty || polls < 3'000'000'000) && peek(words) != 2;) ++polls;
  __threadfence();
  words[3 + blockIdx.x] = words[2 - blockIdx.x];
}

KERNEL(warp_gives_up) {
  if (threadIdx.x >= 32) return;
  if (threadIdx.x == 0) words[1 + blockIdx.x] = 1, __threadfence(), atomicAdd(words, 1);
  for (u32 polls = 0; !__all_sync(~0u, peek(words) == 2);)
    if (faulty && ++polls == 20'000) break;
  __threadfence();
  words[512 + me()] = words[2 - blockIdx.x];
}

KERNEL(gives_up_by_clock) {
  if (threadIdx.x != 0) return;
  words[1 + blockIdx.x] = 1;
  __threadfence(), atomicAdd(words, 1);
  for (const auto start = clock64(); peek(words) != 2;) {
    if (clock64() - start < 100'000'000'000) continue;
    if (faulty) break;
    __trap();
  }
  __threadfence();
  words[3 + blockIdx.x] = words[2 - blockIdx.x];
}

// One lane polls, and any may be the one that times out.
KERNEL(watchdog_in_a_deadlock) {
  if (threadIdx.x == 0) atomicAdd(words, 1);
  const auto start = clock64();
  while (!__all_sync(~0u, threadIdx.x % 32 != 7 || peek(words) == 2 + faulty))
    if (clock64() - start > 100'000'000'000) __trap();
}

KERNEL(lock_never_freed) {
  if (threadIdx.x % 16 != 0) return;
  while (atomicCAS(words, 0, 1) != 0) {}
  __threadfence();
  ++words[1];
  __threadfence();
  if (!faulty) atomicExch(words, 0);
}

// Reading one unchanging word many times is no deadlock.
KERNEL(long_loop_then_wait) {
  u32 sum = 0;
  for (u32 i = 0; i < 300; ++i) sum = 3 * sum + peek(words) + i;
  words[1 + me()] = sum;
  while (peek(words) < faulty) {}
}

KERNEL(prints) {
  if (me() == 0) printf("%s %5.2f %d %llx%%\n", "text", 1.5f, -3, 1ull << 40);
  if (faulty) asm volatile("pmevent 1;");
}
