// Kernels that note what each on-chip operation did. test_gpu_onchip.py holds the notes expected.
// They peek where they can, so that an operation that did nothing gives a wrong note and no hang.
#pragma once

#include "support/mbarrier_array.cuh"
#include "support/named_barrier.cuh"

using namespace bl;

#define TEST(name) extern "C" __global__ void name(u32* notes, const u32* numbers)

BL_DEVICE void note(u32* notes, u32 value) { notes[++notes[0]] = value; }
BL_DEVICE void dawdle(u32 duration = 100000) { spin_until(cycles() + duration); }

using Barrier = MbarrierArray<3>::Barrier;

struct Shared {
  alignas(16) u32 data[16];
  MbarrierArray<3> barriers;
};

BL_DEVICE Shared& fresh(u32 count) {
  Shared& shared = block_shared<Shared>();
  if (thread_rank() == 0) {
    for (u32& word : shared.data) word = 0;
    shared.barriers.init(count);
  }
  sync_block();
  return shared;
}

// Warp 1 writes 7 late and signals. Warp 0 waits and notes what it reads: 0, had it not waited.
template <class Signal, class Wait>
BL_DEVICE void late_write(u32* notes, Signal signal, Wait wait) {
  Shared& shared = fresh(32);
  if (warp_rank() == 1) {
    dawdle();
    if (lane_rank() == 0) shared.data[0] = 7;
    signal(shared.barriers[1]);
  } else {
    wait(shared.barriers[1]);
    if (lane_rank() == 0) note(notes, shared.data[0]);
  }
}

#define TEST_WAIT(name, signal, wait)                                                    \
  TEST(name) {                                                                           \
    late_write(notes, [](Barrier& barrier) { signal; }, [](Barrier& barrier) { wait; }); \
  }

BL_DEVICE NamedBarrier named() { return {UserId(constant<3>), constant<64>}; }

TEST_WAIT(named_arrive_and_sync, named().arrive(), named().sync())
TEST_WAIT(user_id_is_past_the_reserved,
          NamedBarrier(ReservedId(constant<11>), constant<64>).arrive(), named().sync())
TEST_WAIT(blocking_wait, barrier.arrive(), barrier.wait(0))

// Arriving does not wait, and a barrier of one neither waits nor counts as an arrival.
TEST(named_arrive_goes_on) {
  Shared& shared = fresh(1);
  if (warp_rank() == 1) {
    NamedBarrier(UserId(constant<3>), constant<1>).arrive();
    NamedBarrier(UserId(constant<3>), constant<1>).sync();
    named().arrive();
    store<Scope::block>(&shared.data[0], 7);
  } else {
    dawdle();
    if (lane_rank() == 0) note(notes, load<Scope::block>(&shared.data[0]));
    named().sync();
  }
}

TEST(counts_and_phases) {
  auto& barriers = fresh(2).barriers;
  if (thread_rank() != 0) return;
  note(notes, barriers[2].peek(1));
  for (u32 arrival = 0; arrival < 6; ++arrival) {
    barriers[2].arrive();
    note(notes, barriers[2].peek(arrival / 2));
  }
  note(notes, barriers[0].peek(0)), note(notes, barriers[1].peek(0));
}

#if __CUDA_ARCH__ >= 800

TEST_WAIT(spinning_wait, barrier.arrive(), barrier.spin(0))

TEST(init_again) {
  Mbarrier& barrier = fresh(2).barriers[0];
  if (thread_rank() != 0) return;
  barrier.inval(), barrier.init(constant<1>), barrier.arrive();
  note(notes, barrier.peek(0));
}

// numbers[i] is i, which the compiler cannot know.
TEST(predicated) {
  Mbarrier& barrier = fresh(1).barriers[0];
  if (thread_rank() != 0) return;
  note(notes, barrier.peek_if(numbers[0], 0)), note(notes, barrier.peek_if(numbers[1], 0));
  barrier.arrive_if(numbers[0]), note(notes, barrier.peek(0));
  barrier.arrive_if(numbers[1]), note(notes, barrier.peek(0));
}

TEST(cp_async_counts_as_an_arrival) {
  Shared& shared = fresh(1);
  if (thread_rank() != 0) return;
  chip::cp_async_16(shared.data, numbers + 4), shared.barriers[0].arrive_after_copies();
  dawdle();
  note(notes, shared.barriers[0].peek(0)), note(notes, shared.data[3]);
}

// A copy takes far longer than the peek that follows it.
TEST(cp_async_holds_the_phase) {
  Shared& shared = fresh(1);
  if (thread_rank() != 0) return;
  chip::cp_async_16(shared.data, numbers + 4), shared.barriers[0].hold_for_copies();
  shared.barriers[0].arrive();
  shared.barriers[0].spin(0);
  note(notes, shared.data[3]);
}

#endif
#if __CUDA_ARCH__ >= 900

TEST_WAIT(suspended_wait, barrier.arrive(), barrier.wait(0, 1000000))

TEST(try_wait) {
  Mbarrier& barrier = fresh(1).barriers[0];
  if (thread_rank() != 0) return;
  note(notes, barrier.try_wait(0)), note(notes, barrier.try_wait(0, 100));
  note(notes, barrier.try_wait_if(numbers[0], 0)), note(notes, barrier.try_wait_if(numbers[1], 0));
  barrier.arrive();
  note(notes, barrier.try_wait(0)), note(notes, barrier.try_wait(0, 100));
  note(notes, barrier.try_wait_if(numbers[1], 0));
}

TEST(arrive_with_a_count) {
  Mbarrier& barrier = fresh(5).barriers[0];
  if (thread_rank() != 0) return;
  barrier.arrive(constant<3>), note(notes, barrier.peek(0));
  barrier.arrive(numbers[2]), note(notes, barrier.peek(0));
}

TEST(transactions) {
  auto& barriers = fresh(1).barriers;
  if (thread_rank() != 0) return;
  barriers[0].expect_tx(constant<48>), barriers[0].arrive(), note(notes, barriers[0].peek(0));
  barriers[0].complete_tx(constant<32>), note(notes, barriers[0].peek(0));
  barriers[0].complete_tx(constant<16>), note(notes, barriers[0].peek(0));

  barriers[1].arrive_expect_tx_if(numbers[0], constant<8>);
  barriers[1].arrive_expect_tx_if(numbers[1], constant<16>), note(notes, barriers[1].peek(0));
  barriers[1].complete_tx(constant<16>), note(notes, barriers[1].peek(0));
}

TEST(bulk_copy) {
  Shared& shared = fresh(1);
  if (thread_rank() != 0) return;
  chip::fence_async_proxy();
  shared.barriers[0].arrive_expect_tx(constant<64>), note(notes, shared.barriers[0].peek(0));
  shared.barriers[0].bulk_copy(shared.data, numbers, constant<64>);
  dawdle();
  note(notes, shared.barriers[0].peek(0)), note(notes, shared.data[15]);
}

BL_DEVICE void sync_cluster() { chip::cluster_arrive(), chip::cluster_wait(); }

// In a cluster of three, block 1 acts on block 2's barrier. After each step block 2 notes whether
// its phase has ended, and block 0 checks that nothing has reached its own.
template <class Step> BL_DEVICE void take(Step step, u32* notes, Shared& shared) {
  Mbarrier& barrier = shared.barriers[1];
  const u32 role = thread_rank() == 0 ? chip::cluster_rank() : 3;
  if (role == 1) step(barrier.peer(constant<2>), shared);
  sync_cluster(), dawdle();
  if (role == 2) note(notes, barrier.peek<Scope::cluster>(0));
  if (role < 2 && barrier.peek(0)) trap();
  sync_cluster();
}

template <class... Steps> BL_DEVICE Shared& act_on_a_peer(u32* notes, u32 count, Steps... steps) {
  Shared& shared = fresh(count);
  publish_mbarriers();
  (take(steps, notes, shared), ...);
  return shared;
}

#define STEP(action) [&](PeerMbarrier<> peer, Shared& shared) { action; }

TEST(peer_arrive) {
  act_on_a_peer(notes, 5, STEP(peer.arrive()), STEP(peer.arrive(constant<3>)),
                STEP(peer.arrive_if(numbers[0])), STEP(peer.arrive_if(numbers[1])));
}

TEST(peer_expect_tx) {
  act_on_a_peer(notes, 1, STEP((peer.expect_tx(constant<24>), peer.arrive())),
                STEP(peer.complete_tx(constant<24>)));
}

TEST(peer_store) {
  Shared& own = act_on_a_peer(
      notes, 1, STEP(peer.arrive_expect_tx(constant<12>)), STEP(peer.store(shared.data, 5)),
      STEP(peer.store(reinterpret_cast<u64*>(shared.data + 2), 9ull << 32 | 8)));
  if (chip::cluster_rank() == 2 && thread_rank() == 0)
    for (u32 i = 0; i < 4; ++i) note(notes, own.data[i]);
}

TEST(peer_bulk_copy) {
  Shared& own = act_on_a_peer(notes, 1, STEP(peer.arrive_expect_tx(constant<16>)),
                              STEP((shared.data[7] = 6, chip::fence_async_proxy(),
                                    peer.bulk_copy(shared.data, shared.data + 4, constant<16>))));
  if (chip::cluster_rank() == 2 && thread_rank() == 0) note(notes, own.data[3]);
}

TEST(peer_barrier_and_pointer) {
  Shared& shared = fresh(1);
  if (chip::cluster_rank() == 1) dawdle();
  if (thread_rank() == 0) shared.data[0] = 10 + chip::cluster_rank();
  sync_cluster();
  if (block_rank() == 0 && thread_rank() == 0)
    note(notes, chip::cluster_blocks()), note(notes, *chip::peer_pointer(shared.data, 1));
  sync_cluster();
}

// Each breaks one rule with a value that is known only at run time.
TEST(bad_count) { block_shared<Mbarrier>().init(numbers[0]); }
TEST(bad_rank) { fresh(1).barriers[0].peer(numbers[3]).arrive(); }

#endif
