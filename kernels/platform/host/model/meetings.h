// Where threads wait for each other in hardware: warps, named barriers and the cluster barrier.
// A thread that has exited counts as present, except where a barrier is given a thread count.
#pragma once

#include "ordering.h"

namespace bl::host {

class Meetings {
 public:
  void restart() {
    const Launch& launch = gpu.launch;
    warps_.resize(launch.blocks * gpu.block_warps());
    blocks_.resize(launch.blocks);
    clusters_.resize(launch.blocks / gpu.cluster_blocks());
    guests_.resize(gpu.thread_count());
    for (u32 id = 0; id < gpu.thread_count(); ++id)
      warp_of(gpu.threads[id]).live |= bit(gpu.threads[id]);
  }

  u64 meet_lanes(u64 mask, bool orders_memory, u64 value, u64* values) {
    Thread& self = *gpu.self;
    if (!(mask & bit(self)))
      stop_here("misuse", "is not among the lanes that its warp operation names");
    Warp& warp = warp_of(self);
    guests_[self.id] = {mask, lanes_only, 0, orders_memory, false, value, values};
    gather(warp);
    return guests_[self.id].result;
  }

  // A warp arrives as one, once all of its threads have come.
  u32 barrier(u32 id, u32 threads, bool waits, bool vote) {
    Thread& self = *gpu.self;
    if (id >= 16) stop_here("misuse", text("uses barrier id %u; ids are 0 to 15", id));
    if (threads % gpu.launch.warp_size != 0 || threads > gpu.block_warps() * gpu.launch.warp_size ||
        (!waits && threads == 0))
      stop_here("misuse",
                text("gives barrier %u a count of %u, which is not whole warps of this block", id,
                     threads));
    guests_[self.id] = {~0ull, id, threads, true, waits, vote};
    gather(warp_of(self));
    return guests_[self.id].result;
  }

  void cluster_arrive(Order order) {
    Thread& self = *gpu.self;
    Cluster& cluster = clusters_[self.block / gpu.cluster_blocks()];
    if (!cluster.awaited.emplace(self.id, cluster.phase).second)
      stop_here("misuse", "arrives at the cluster barrier again before it has waited");
    note(releases(order) ? "arrives at the cluster barrier"
                         : "arrives at the cluster barrier, relaxed");
    release_into(cluster.gathered, Scope::cluster, order);
    ++cluster.arrived;
    try_to_open(cluster);
  }

  void cluster_wait() {
    Thread& self = *gpu.self;
    Cluster& cluster = clusters_[self.block / gpu.cluster_blocks()];
    const auto arrival = cluster.awaited.find(self.id);
    if (arrival == cluster.awaited.end())
      stop_here("misuse", "waits at the cluster barrier without having arrived");
    if (arrival->second == cluster.phase)
      cluster.waiting.push_back(self.id), scheduler.suspend(Thread::meeting);
    cluster.awaited.erase(self.id);
    note("leaves the cluster barrier");
    acquire_from(cluster.released, Scope::cluster, Order::acquire);
  }

  void exit() {
    const Thread& self = *gpu.self;
    Warp& warp = warp_of(self);
    Block& block = blocks_[self.block];
    warp.live &= ~bit(self);
    for (u32 lane = 0; lane < most_lanes; ++lane)
      if (warp.waiting >> lane & 1) try_to_open(warp, first_of(self) + lane);
    if (warp.live == 0) {
      ++block.exited_warps;
      for (Named& named : block.named) try_to_open(block, named);
    }
    Cluster& cluster = clusters_[self.block / gpu.cluster_blocks()];
    const auto arrival = cluster.awaited.find(self.id);
    if (arrival != cluster.awaited.end() && arrival->second == cluster.phase) --cluster.arrived;
    ++cluster.exited;
    try_to_open(cluster);
    for (u32 id = 0; id < 16 && gpu.live_threads[self.block] == 0; ++id) {
      if (const Named& named = block.named[id]; named.warps != 0)
        stop("leftover arrival",
             text("block %u ends with %d of %u threads arrived at barrier %u", self.block,
                  __builtin_popcountll(named.warps) * gpu.launch.warp_size, named.threads, id),
             trace.latest(0, self.block) + Trace::line(named.last_arrival));
    }
  }

 private:
  static constexpr u32 lanes_only = ~0u;

  struct Guest {
    u64 mask;
    u32 id, threads;
    bool orders_memory, waits;
    u64 value, *values = nullptr, result = 0;
  };
  struct Warp { u64 live = 0, waiting = 0; };
  struct Named {
    u64 warps = 0;
    u32 threads = 0, votes = 0;
    Clock clock;
    std::vector<u32> waiting;
    Event last_arrival;
  };
  struct Block {
    Named named[16];
    u32 exited_warps = 0;
  };
  struct Cluster {
    u32 arrived = 0, exited = 0, phase = 0;
    Releases gathered, released;
    std::unordered_map<u32, u32> awaited;  // by thread, the phase that it arrived in
    std::vector<u32> waiting;
  };

  static u64 bit(const Thread& thread) { return 1ull << thread.rank % gpu.launch.warp_size; }
  static u32 first_of(const Thread& thread) {
    return thread.id - thread.rank % gpu.launch.warp_size;
  }
  Warp& warp_of(const Thread& thread) {
    return warps_[thread.block * gpu.block_warps() + thread.rank / gpu.launch.warp_size];
  }

  template <class Visit> static void each_lane(u64 lanes, u32 first, Visit visit) {
    for (; lanes != 0; lanes &= lanes - 1) visit(gpu.threads[first + __builtin_ctzll(lanes)]);
  }

  void gather(Warp& warp) {
    Thread& self = *gpu.self;
    self.status = Thread::meeting;
    warp.waiting |= bit(self);
    try_to_open(warp, self.id);
    scheduler.run_next();
  }

  void try_to_open(Warp& warp, u32 member) {
    const Guest first = guests_[member];
    const u64 lanes = first.mask & warp.live;
    if ((warp.waiting & lanes) != lanes) return;
    const u32 base = first_of(gpu.threads[member]);
    bool alike = true;
    each_lane(lanes, base, [&](Thread& lane) {
      const Guest& guest = guests_[lane.id];
      alike &= guest.id == first.id && (guest.mask & warp.live) == lanes &&
               guest.threads == first.threads && guest.orders_memory == first.orders_memory;
    });
    if (!alike) return;
    warp.waiting &= ~lanes;
    if (first.id == lanes_only) return exchange(lanes, base, first.orders_memory);
    arrive(lanes, base, first.id, first.threads);
  }

  void exchange(u64 lanes, u32 base, bool orders_memory) {
    u64 values[most_lanes];
    scratch_.clear();
    each_lane(lanes, base, [&](Thread& lane) {
      values[lane.id - base] = guests_[lane.id].value;
      if (orders_memory) scratch_.join(lane.clock), lane.next_epoch();
    });
    if (orders_memory) note("meets its warp");
    const u64 delay = scheduler.delay();
    each_lane(lanes, base, [&](Thread& lane) {
      Guest& guest = guests_[lane.id];
      if (guest.values) memcpy(guest.values, values, gpu.launch.warp_size * sizeof(u64));
      guest.result = lanes;
      lane.clock.join(scratch_);
      scheduler.resume(lane, delay);
    });
  }

  void arrive(u64 lanes, u32 base, u32 id, u32 threads) {
    const Thread& leader = gpu.threads[base + __builtin_ctzll(lanes)];
    Block& block = blocks_[leader.block];
    Named& named = block.named[id];
    const u64 warp = 1ull << leader.rank / gpu.launch.warp_size;
    const u32 whole_block = gpu.block_warps() * gpu.launch.warp_size;
    if (named.warps & warp)
      stop_here("leftover arrival",
                text("arrives at barrier %u, where its warp's last arrival still stands", id));
    if (named.warps != 0 &&
        (named.threads ? named.threads : whole_block) != (threads ? threads : whole_block))
      stop_here("misuse", text("gives barrier %u a count of %u while others wait there with %u", id,
                               threads, named.threads));
    named.warps |= warp, named.threads = threads;
    named.last_arrival = {"arrives with its warp at barrier", leader.id, leader.site, 0, id, true};
    if (threads == 0) named.last_arrival = {"reaches the block barrier", leader.id, leader.site};
    trace.add(named.last_arrival);
    const u64 delay = scheduler.delay();
    each_lane(lanes, base, [&](Thread& lane) {
      named.clock.join(lane.clock), lane.next_epoch();
      named.votes += guests_[lane.id].value;
      if (guests_[lane.id].waits) named.waiting.push_back(lane.id);
      else scheduler.resume(lane, delay);
    });
    try_to_open(block, named);
  }

  void try_to_open(const Block& block, Named& named) {
    const u32 needed = named.threads ? named.threads / gpu.launch.warp_size
                                     : gpu.block_warps() - block.exited_warps;
    if (named.warps == 0 || u32(__builtin_popcountll(named.warps)) < needed) return;
    u64 delay = 0;
    for (u64 i = 0; i < named.waiting.size(); ++i) {
      Thread& thread = gpu.threads[named.waiting[i]];
      if (i % gpu.launch.warp_size == 0) delay = scheduler.delay();
      thread.clock.join(named.clock);
      guests_[thread.id].result = named.votes;
      scheduler.resume(thread, delay);
    }
    named.warps = named.votes = 0;
    named.clock.clear(), named.waiting.clear();
  }

  static void try_to_open(Cluster& cluster) {
    if (cluster.arrived == 0 ||
        cluster.arrived + cluster.exited < gpu.cluster_blocks() * gpu.launch.threads)
      return;
    cluster.released = std::move(cluster.gathered), cluster.gathered = {};
    cluster.arrived = 0, ++cluster.phase;
    for (u32 id : cluster.waiting) scheduler.resume(gpu.threads[id]);
    cluster.waiting.clear();
  }

  std::vector<Warp> warps_;
  std::vector<Block> blocks_;
  std::vector<Cluster> clusters_;
  std::vector<Guest> guests_;
  Clock scratch_;
};

}  // namespace bl::host
