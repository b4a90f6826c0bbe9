// summary: The producers stage a tile, and a bulk copy takes it to the next block of the cluster.
// type: bl::pipeline::BulkPeer
// orders: its own payload
// backends: cuda
// min_arch: sm_90
// participants: 1..28
// tunables: cluster_blocks=2
#pragma once

#include "../support/stage_ring.cuh"

namespace bl::pipeline {

// A block's consumers get what the block before it pushed. So a block's `empty` barriers speak of
// the next block's stages: nobody can wait on a peer's barrier.
template <u32 cluster_blocks, u32 stages, u32 bytes>
class BulkPeer : public StageRing<stages, bytes> {
  using Ring = StageRing<stages, bytes>;
  static_assert(cluster_blocks >= 2 && cluster_blocks <= 16, "a cluster size must be 2 to 16");

 public:
  struct State : Ring::State {
    alignas(128) Vector outbox[stages][Ring::vectors];
    MbarrierArray<stages> staged;
  };

  BL_DEVICE BulkPeer(State* state, u32 consumer_warps)
      : Ring(state, Constant<1>{}, consumer_warps), own_(*state) {
    BL_REQUIRE(chip::cluster_blocks() == cluster_blocks, "the launch has another cluster size");
    if (thread_rank() == 0) own_.staged.init(Constant<producer_threads>{});
    publish_mbarriers();
  }

  BL_DEVICE void push(const Vector* global) {
    claim_remote();  // the peer has read the last copy, so the copy has read the outbox
    Vector* outbox = own_.outbox[this->stage];
    Mbarrier& staged = own_.staged[this->stage];
    this->copy_through_registers(outbox, global);
    chip::fence_async_proxy();  // the copy engine sees what this thread wrote
    staged.arrive();
    if (this->in_issuing_warp) {
      staged.wait(this->parity);
      const PeerMbarrier<> full = this->full().peer((chip::cluster_rank() + 1) % cluster_blocks);
      if (chip::elect_one()) {
        full.arrive_expect_tx<Scope::cluster, Order::relaxed>(Constant<bytes>{});
        full.bulk_copy(this->tile(), outbox, Constant<bytes>{});
      }
    }
    this->advance();
  }

  BL_DEVICE const Vector* front() {
    this->full().template wait<Scope::cluster, Order::acquire>(this->parity);
    return this->tile();
  }

  BL_DEVICE void pop() {
    chip::fence_async_proxy();  // this thread's reads end before the next copy overwrites them
    sync_warp();                // lane 0 speaks for the warp only once all of it has read
    // The arrival also says that the copy has read the sender's outbox. That is another block's
    // memory, which a release restricted to this block's own would not cover.
    const u32 previous = (chip::cluster_rank() + cluster_blocks - 1) % cluster_blocks;
    if (lane_rank() == 0)
      this->empty().peer(RankInCluster{previous}).template arrive<Scope::cluster, Order::release>();
    this->advance();
  }

  // Keeps the block alive until the peer's last arrival on it.
  BL_DEVICE void drain() {
    for (u32 i = 0; i < stages; ++i) claim_remote(), this->advance();
  }

 private:
  BL_DEVICE void claim_remote() {
    this->empty().template wait<Scope::cluster, Order::acquire>(this->parity ^ 1);
  }

  State& own_;
};

}  // namespace bl::pipeline
