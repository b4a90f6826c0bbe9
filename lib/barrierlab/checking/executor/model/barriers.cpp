// Where threads wait for each other in hardware: warps, named barriers and the cluster barrier.
// A thread that has exited counts as present, except where a barrier is given a thread count.
#include "machine.h"

namespace bl {
namespace {

const Instruction& instruction_of(const Thread& thread) { return gpu.code[thread.site]; }
u32 operand_of(const Thread& thread, u32 index) {
  return value_of(thread, instruction_of(thread).in[index]);
}
u64 lane_bit(const Thread& thread) { return 1ull << (thread.rank & (gpu.request.warp_size - 1)); }
u32 warp_rank(const Thread& thread) { return thread.rank / gpu.request.warp_size; }
Warp& warp_of(const Thread& thread) { return thread.block->resident->warps[warp_rank(thread)]; }
Thread* lanes_of(Block& block, u32 warp) {
  return &block.resident->threads[warp * gpu.request.warp_size];
}
Cluster& cluster_of(const Block& block) {
  return block.grid->clusters[block.index / block.grid->cluster_size];
}

u64 mask_of(const Thread& thread) {
  const Instruction& instruction = instruction_of(thread);
  if (instruction.op == Op::barrier || instruction.aligned) return ~0ull;
  return value_of(thread, instruction.in[0]);
}

// Adds runs of threads to a clock, as few and as long as they can be.
class Raiser {
 public:
  explicit Raiser(Clock& clock) : clock_(clock) {}
  ~Raiser() { flush(), ++gpu.time; }

  void add(const Thread* warp, u64 lanes) {
    while (lanes != 0) {
      const u32 first = __builtin_ctzll(lanes);
      const u32 length = ~(lanes >> first) == 0 ? 64 : __builtin_ctzll(~(lanes >> first));
      if (warp[first].id != end_) flush(), first_ = warp[first].id;
      end_ = warp[first].id + length;
      lanes &= ~(low_bits(length) << first);
    }
  }

 private:
  void flush() {
    if (first_ != end_) clock_.raise(first_, end_, gpu.time);
  }

  Clock& clock_;
  u32 first_ = 0, end_ = 0;
};

void give_votes(Thread& lane, const NamedBarrier& barrier) {
  const Instruction& instruction = instruction_of(lane);
  u64 result = barrier.votes;
  if (instruction.as<BarrierMode>() == BarrierMode::all) result = barrier.votes == barrier.voters;
  if (instruction.as<BarrierMode>() == BarrierMode::any) result = barrier.votes != 0;
  lane.registers[instruction.out[0]] = result;
}

void try_to_open(Block& block, NamedBarrier& barrier) {
  const u32 warps = block.grid->warps;
  const u32 needed = barrier.threads ? barrier.threads / gpu.request.warp_size
                                     : warps - block.resident->exited_warps;
  if (barrier.warps == 0 || u32(__builtin_popcountll(barrier.warps)) < needed) return;
  {
    Raiser raiser(barrier.clock);
    for (u32 warp = 0; warp < warps; ++warp)
      raiser.add(lanes_of(block, warp), barrier.waiting[warp]);
  }
  for (u32 warp = 0; warp < warps; ++warp) {
    if (barrier.waiting[warp] == 0) continue;
    each_lane(lanes_of(block, warp), barrier.waiting[warp], [&](Thread& lane) {
      lane.clock = barrier.clock;
      if (barrier.reduces) give_votes(lane, barrier);
    });
    resume_lanes(block, warp, barrier.waiting[warp], step_delay());
  }
  barrier = {};
}

Event arrival_at(u32 id, const NamedBarrier& barrier) {
  Event arrival{"arrives with its warp at barrier", 0, id, true};
  if (barrier.threads == 0) arrival = {"reaches the block barrier"};
  arrival.thread = barrier.last_thread, arrival.site = barrier.last_site;
  return arrival;
}

// A warp arrives as one, once all of its threads have come.
void arrive(Thread& leader, u64 lanes) {
  Block& block = *leader.block;
  const u32 id = operand_of(leader, 0), threads = operand_of(leader, 1), warp = warp_rank(leader);
  const u32 width = gpu.request.warp_size, whole_block = block.grid->warps * width;
  const BarrierMode mode = instruction_of(leader).as<BarrierMode>();
  if (id >= 16) stop_here("misuse", text("uses barrier id %u; ids are 0 to 15", id));
  if (threads % width != 0 || threads > whole_block ||
      (mode == BarrierMode::arrive && threads == 0))
    stop_here(
        "misuse",
        text("gives barrier %u a count of %u, which is not whole warps of its block", id, threads));
  if (!block.resident->barriers[id])
    block.resident->barriers[id] = std::make_unique<NamedBarrier>();
  NamedBarrier& barrier = *block.resident->barriers[id];
  const bool reduces = mode >= BarrierMode::count;
  if (barrier.warps >> warp & 1)
    stop_here("leftover arrival",
              text("arrives at barrier %u, where its warp's last arrival still stands", id));
  const auto count = [&](u32 given) { return given ? given : whole_block; };
  if (barrier.warps != 0 && count(barrier.threads) != count(threads))
    stop_here("misuse", text("gives barrier %u a count of %u while others wait there with %u", id,
                             count(threads), count(barrier.threads)));
  if (barrier.warps != 0 && barrier.reduces != reduces)
    stop_here("misuse", text("mixes a reduction with a plain arrival at barrier %u", id));
  barrier.warps |= 1ull << warp, barrier.threads = threads, barrier.reduces = reduces;
  barrier.last_thread = leader.id, barrier.last_site = leader.site;
  note(arrival_at(id, barrier));
  u64 passing = 0;
  each_lane(lanes_of(block, warp), lanes, [&](Thread& lane) {
    barrier.clock.join(lane.clock);
    if (reduces) ++barrier.voters, barrier.votes += operand_of(lane, 2) & 1;
    if (instruction_of(lane).as<BarrierMode>() == BarrierMode::arrive) passing |= lane_bit(lane);
  });
  barrier.waiting[warp] = lanes & ~passing;
  if (passing != 0) {
    Raiser(barrier.clock).add(lanes_of(block, warp), passing);
    resume_lanes(block, warp, passing, step_delay());
  }
  try_to_open(block, barrier);
}

void order_among(Thread* warp, u64 lanes) {
  Clock all;
  each_lane(warp, lanes, [&](Thread& lane) { all.join(lane.clock); });
  Raiser(all).add(warp, lanes);
  each_lane(warp, lanes, [&](Thread& lane) { lane.clock = all; });
  note({"meets its warp"});
}

bool are_alike(const Thread& a, const Thread& b, u64 live) {
  const Instruction &ours = instruction_of(a), &theirs = instruction_of(b);
  if (ours.op != theirs.op || ((mask_of(a) ^ mask_of(b)) & live) != 0) return false;
  if (a.site != b.site && (ours.aligned || theirs.aligned))
    stop_here("misuse",
              "and another lane of its warp are at different copies of an instruction that "
              "the whole warp must run together");
  if (ours.op != Op::barrier) return ours.mode == theirs.mode;
  return operand_of(a, 0) == operand_of(b, 0) && operand_of(a, 1) == operand_of(b, 1) &&
         ours.outputs == theirs.outputs;
}

void try_to_meet(Thread& member) {
  Warp& warp = warp_of(member);
  const u64 lanes = mask_of(member) & warp.live;
  if ((warp.waiting & lanes) != lanes) return;
  Thread* threads = lanes_of(*member.block, warp_rank(member));
  act_as(member);
  bool alike = true;
  each_lane(threads, lanes, [&](Thread& lane) { alike &= are_alike(member, lane, warp.live); });
  if (!alike) return;
  warp.waiting &= ~lanes;
  const Op op = instruction_of(member).op;
  share_long_wait(threads, lanes);
  if (op == Op::barrier) return arrive(member, lanes);
  if (op == Op::warp_sync) order_among(threads, lanes);
  else exchange_among_lanes(threads, lanes);
  resume_lanes(*member.block, warp_rank(member), lanes, step_delay());
}

void try_to_open(Cluster& cluster, const Grid& grid) {
  if (cluster.arrived == 0 || cluster.arrived + cluster.exited < grid.cluster_size * grid.threads)
    return;
  cluster.released = std::exchange(cluster.gathered, {});
  cluster.arrived = 0, ++cluster.phase;
  for (const u32 id : std::exchange(cluster.waiting, {})) resume(*resident_thread(id));
}

void require_no_leftover_arrival(const Block& block) {
  for (u32 id = 0; id < 16; ++id) {
    const NamedBarrier* barrier = block.resident->barriers[id].get();
    if (!barrier || barrier->warps == 0) continue;
    std::string steps = latest_steps(0, &block);
    append_item(steps, step_of(arrival_at(id, *barrier)));
    file_finding("leftover arrival",
                 text("%s ends with %u of %u threads arrived at barrier %u", who_is(block).c_str(),
                      __builtin_popcountll(barrier->warps) * gpu.request.warp_size,
                      barrier->threads, id),
                 steps);
    throw Stopped{};
  }
}

}  // namespace

void meet_warp() {
  Thread& self = *gpu.self;
  if (!(mask_of(self) & lane_bit(self)))
    stop_here("misuse", "is not among the lanes that its warp operation names");
  self.status = Thread::at_barrier, self.clock_reads = 0;
  warp_of(self).waiting |= lane_bit(self);
  try_to_meet(self);
}

// PTX promises no convergence, so the active lanes are those that come within a short time.
void meet_active_lanes() {
  Thread& self = *gpu.self;
  Warp& warp = warp_of(self);
  self.status = Thread::at_barrier;
  const bool is_first = warp.converging == 0;
  warp.converging |= lane_bit(self);
  if (!is_first) return;
  run_at(gpu.now + step_delay(), [&warp, &block = *self.block, rank = warp_rank(self)] {
    Thread* threads = lanes_of(block, rank);
    const u64 come = std::exchange(warp.converging, 0);
    each_lane(threads, come, [&](Thread& lane) {
      u64 active = 0;
      each_lane(threads, come, [&](Thread& other) {
        if (other.site == lane.site) active |= lane_bit(other);
      });
      lane.registers[instruction_of(lane).out[0]] = active;
    });
    resume_lanes(block, rank, come, 0);
  });
}

void cluster_arrive(const Instruction& instruction) {
  if (!take_turn()) return;
  Thread& self = *gpu.self;
  Cluster& cluster = cluster_of(*self.block);
  if (std::exchange(self.cluster_phase, cluster.phase) != none)
    stop_here("misuse", "arrives at the cluster barrier again before it has waited");
  note({releases(instruction.order) ? "arrives at the cluster barrier"
                                    : "arrives at the cluster barrier, relaxed"});
  release_into(cluster.gathered, Scope::cluster, instruction.order, Scope::cluster);
  ++cluster.arrived;
  try_to_open(cluster, *self.block->grid);
}

void cluster_wait() {
  Thread& self = *gpu.self;
  Cluster& cluster = cluster_of(*self.block);
  if (self.cluster_phase == none)
    stop_here("misuse", "waits at the cluster barrier without having arrived");
  if (self.cluster_phase == cluster.phase) {
    cluster.waiting.push_back(self.id);
    self.status = Thread::at_barrier, self.next_site = self.site;
    return;
  }
  self.cluster_phase = none;
  note({"leaves the cluster barrier"});
  acquire_from(cluster.released, Scope::cluster, Order::acquire, Scope::cluster);
}

void leave_barriers() {
  Thread& self = *gpu.self;
  Block& block = *self.block;
  Warp& warp = warp_of(self);
  note_progress();
  self.status = Thread::exited, --gpu.live_threads;
  warp.live &= ~lane_bit(self);
  each_lane(lanes_of(block, warp_rank(self)), warp.waiting, [&](Thread& lane) {
    if (warp.waiting & lane_bit(lane)) try_to_meet(lane);
  });
  act_as(self);
  if (warp.live == 0) {
    ++block.resident->exited_warps;
    for (const auto& barrier : block.resident->barriers)
      if (barrier) try_to_open(block, *barrier);
  }
  Cluster& cluster = cluster_of(block);
  if (self.cluster_phase == cluster.phase) --cluster.arrived;
  ++cluster.exited;
  try_to_open(cluster, *block.grid);
  if (--block.live_threads != 0) return;
  block.has_exited = true;
  note({"is the last of its block to exit"});
  require_no_leftover_arrival(block);
}

}  // namespace bl
