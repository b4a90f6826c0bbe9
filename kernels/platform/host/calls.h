// How a barrier compiled for the host calls the model in model/. The model knows each call by its
// return address, which names the source line and lets a mutation pick one call out.
#pragma once

#include "../types.cuh"

namespace bl::host {

struct Dim3 { u32 x, y, z; };

struct Position {
  Dim3 thread, block, block_extent, grid_extent;
  u32 thread_rank, block_rank, block_threads, grid_blocks, cluster_blocks, warp_size;
};

// The accesses that a fence orders. Each takes in all that follow it.
enum Reach : u32 { all_memory, shared_memory, own_shared_memory, mbarrier_inits };

// An atomic's effect. `reduction` returns nothing, so it cannot begin an acquire pattern.
using Change = u64 (*)(u64 old, u64 operand, u64 other_operand);
// An `exchange` is as free as a store in where it lands, unless its result goes through `used`.
enum class Atomic { fetching, reduction, exchange };

constexpr u32 most_lanes = 64;

Position position();
void* block_shared(const void* key, u64 bytes, u64 alignment);
void* dynamic_shared();
void* peer_pointer(const void* shared, u32 rank);

u64 load(const void* word, u32 bytes, Scope, Order);
void store(void* word, u32 bytes, Scope, Order, u64 value);
u64 atomic(void* word, u32 bytes, Scope, Order, Atomic, Change, u64 operand, u64 other_operand = 0);
// Declared const, so that the compiler drops the call if nothing needs its result.
#ifndef BL_MODEL
__attribute__((const))
#endif
u64 used(u64 exchanged);
void fence(Scope, Order, Reach = all_memory, bool sequentially_consistent = false);
void fence_async_proxy(bool of_global_memory);

// `threads` of 0 is the whole block. Returns how many of those who met voted yes.
u32 barrier(u32 id, u32 threads, bool waits, bool vote = false);
// Meets the lanes of `mask` and fills `values` with what each brought. Returns those that came.
u64 meet_lanes(u64 mask, bool orders_memory, u64 value = 0, u64* values = nullptr);
void cluster_arrive(Order);
void cluster_wait();

void mbarrier_init(u64* word, u32 count);
void mbarrier_inval(u64* word);
void mbarrier_update(u64* word, Scope, Order, u32 arrivals, i32 bytes);
bool mbarrier_test(u64* word, Scope, Order, u32 parity, bool may_give_up);

void cp_async(void* to, const void* from, u32 bytes);
void cp_async_arrive(u64* word, bool counted_already);
void bulk_copy(void* to, const void* from, u32 bytes, u64* word);
void store_async(void* to, u64 value, u32 bytes, u64* word);

u64 clock();
void sleep(u64 cycles);
void note_awaited(u64 value);
int print(const char* format, ...);
[[noreturn]] void trap();

}  // namespace bl::host
