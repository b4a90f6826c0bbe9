// Launches: which blocks are resident, when a grid may start, and what its threads know of where
// they are.
#include <numeric>

#include "machine.h"

namespace bl {
namespace {

// As many as an H100 holds. Blocks past them start as others exit.
constexpr u32 most_resident_threads = 132 * 2048, most_shared_bytes = 227 << 10;
constexpr u64 most_register_bytes = 1ull << 30;

u32 volume(const u32 (&extent)[3]) { return extent[0] * extent[1] * extent[2]; }

u32 coordinate(u32 rank, const u32 (&extent)[3], u32 dimension) {
  for (u32 lower = 0; lower < dimension; ++lower) rank /= extent[lower];
  return rank % extent[dimension];
}

u32 cluster_coordinate(const Block& block, u32 dimension) {
  const LaunchRequest& launch = block.grid->launch;
  u32 clusters[3];
  for (u32 i = 0; i < 3; ++i) clusters[i] = launch.grid[i] / launch.cluster[i];
  return coordinate(block.index / block.grid->cluster_size, clusters, dimension);
}

std::vector<bool> shared_variables_of(u32 kernel) {
  const Module& module = *gpu.module;
  std::vector<bool> used(module.shared_variables.size()), reached(module.functions.size());
  for (std::vector<u32> next = {kernel}; !next.empty();) {
    const u32 index = next.back();
    next.pop_back();
    if (reached[index]) continue;
    reached[index] = true;
    const Function& function = module.functions[index];
    for (const u32 variable : function.shared_variables) used[variable] = true;
    next.insert(next.end(), function.callees.begin(), function.callees.end());
    for (u32 any = 0; function.calls_indirectly && any < reached.size(); ++any)
      if (!module.functions[any].is_kernel) next.push_back(any);
  }
  return used;
}

// Every `extern` array begins where the launch's dynamic shared memory does.
void lay_out_shared_memory(Grid& grid) {
  const std::vector<Variable>& variables = gpu.module->shared_variables;
  const std::vector<bool> used = shared_variables_of(grid.launch.kernel);
  u64 end = first_shared_offset - shared_gap, total = grid.launch.shared_bytes;
  u32 dynamic_start = 0;
  for (const bool dynamic : {false, true}) {
    for (u32 index = 0; index < variables.size(); ++index) {
      const Variable& variable = variables[index];
      if (!used[index] || variable.is_extern != dynamic) continue;
      if (dynamic_start == 0) {
        const u32 start = round_up(end + shared_gap, dynamic ? 1024 : variable.alignment);
        end = start + (dynamic ? grid.launch.shared_bytes : variable.bytes);
        grid.shared_spans.push_back({start, u32(end), index});
        if (dynamic) dynamic_start = start;
        else if (index != reserved_shared_variable) total += variable.bytes;
      }
      grid.constants.end()[variable.address] = grid.shared_spans.back().start;
    }
  }
  if (total > most_shared_bytes || end >> rank_shift != 0)
    throw Refused{text("a block has %llu bytes of shared memory; the limit is %u", total,
                       most_shared_bytes)};
  grid.shared_end = end, grid.shared_total = total;
}

void make_blocks(Grid& grid) {
  const u32 count = volume(grid.launch.grid), per_device = grid.launch.blocks_per_device;
  grid.blocks.resize(count), grid.clusters.resize(count / grid.cluster_size);
  grid.live_blocks = grid.blocks_holding_dependents = count;
  for (u32 index = 0; index < count; ++index) {
    Block& block = grid.blocks[index];
    const u32 number = gpu.blocks.size();
    block.grid = &grid, block.index = index,
    block.first_id = grid.first_id + index * grid.id_stride;
    block.domain[u32(Scope::block)] = number;
    block.domain[u32(Scope::cluster)] = number - index % grid.cluster_size;
    block.domain[u32(Scope::device)] = per_device ? index / per_device : 0;
    gpu.blocks.push_back(&block);
  }
  std::vector<u32>& order = grid.clusters_to_start;
  order.resize(grid.clusters.size());
  std::iota(order.rbegin(), order.rend(), 0);
  for (u64 i = order.size(); gpu.request.shuffles_blocks && i > 1; --i)
    std::swap(order[i - 1], order[random_below(i)]);
}

void start_block(Block& block, u64 after) {
  const Grid& grid = *block.grid;
  const Function& kernel = *grid.kernel;
  const u32 width = gpu.request.warp_size, block_slowness = draw_slowness(true);
  block.resident = std::make_unique<Residence>();
  Residence& resident = *block.resident;
  resident.threads.resize(grid.threads), resident.warps.resize(grid.warps);
  resident.registers.resize(u64(grid.threads) * kernel.registers);
  resident.shared_bytes.assign(grid.shared_end, 0xa5);
  for (const SharedSpan& span : grid.shared_spans)
    if (span.variable == reserved_shared_variable)
      memset(&resident.shared_bytes[span.start], 0, span.end - span.start);
  resident.shared = {Region::shared, resident.shared_bytes.data(), grid.shared_end,
                     shared_location | u64(block.domain[0]) << rank_shift, &block};
  block.live_threads = grid.threads;
  gpu.live_threads += grid.threads, ++gpu.resident_blocks;
  for (u32 warp = 0; warp < grid.warps; ++warp) {
    const u32 slowness = block_slowness * draw_slowness(false);
    const u32 first = warp * width, lanes = std::min(width, grid.threads - first);
    for (u32 rank = first; rank < first + lanes; ++rank) {
      Thread& thread = resident.threads[rank];
      thread.id = block.first_id + rank, thread.rank = rank, thread.block = &block;
      thread.site = thread.next_site = kernel.first, thread.slowness = slowness;
      thread.registers = &resident.registers[u64(rank) * kernel.registers];
      thread.frame_end = kernel.frame_bytes, thread.clock = grid.at_start;
    }
    resident.warps[warp].live = low_bits(lanes);
    resume_lanes(block, warp, low_bits(lanes), after);
  }
}

bool has_room_for_cluster(const Grid& grid) {
  const u32 limit = gpu.request.resident_blocks;
  if (limit != 0) return gpu.resident_blocks + grid.cluster_size <= limit;
  return gpu.live_threads + grid.cluster_size * grid.threads <= most_resident_threads;
}

bool may_start(const Grid& grid) {
  if (grid.number == 0) return true;
  const Grid& before = gpu.grids[grid.number - 1];
  if (grid.launch.start == Start::concurrent) return before.has_started;
  if (grid.launch.start == Start::dependent) return before.blocks_holding_dependents == 0;
  return before.is_complete;
}

}  // namespace

void make_grids() {
  bool has_clusters = false, has_devices = false;
  u32 ids = 0;
  gpu.grids.resize(gpu.request.launch_count);
  for (u32 number = 0; number < gpu.grids.size(); ++number) {
    Grid& grid = gpu.grids[number];
    grid.launch = gpu.request.launches[number], grid.number = number;
    grid.kernel = &gpu.module->functions[grid.launch.kernel];
    grid.threads = volume(grid.launch.block), grid.cluster_size = volume(grid.launch.cluster);
    grid.warps = round_up(grid.threads, gpu.request.warp_size) / gpu.request.warp_size;
    const u32 blocks = volume(grid.launch.grid);
    const u64 resident = std::min<u64>(u64(blocks) * grid.threads, most_resident_threads);
    if (resident * (grid.kernel->registers * sizeof(u64) + grid.kernel->frame_bytes) >
        most_register_bytes)
      throw Refused{"the resident threads' registers and local memory are over the limit of 1 GiB"};
    grid.first_id = ids, grid.id_stride = round_up(grid.threads, ClockNode::fan_out);
    grid.first_copy_id = ids + blocks * grid.id_stride;
    ids = grid.end_id = round_up(grid.first_copy_id + blocks * Grid::copy_ids, 256);
    grid.constants.assign(gpu.module->constants.rbegin(), gpu.module->constants.rend());
    grid.parameters = {Region::unshared, grid.launch.parameters, grid.kernel->parameter_bytes};
    lay_out_shared_memory(grid);
    make_blocks(grid);
    has_clusters |= grid.cluster_size > 1, has_devices |= grid.launch.blocks_per_device != 0;
  }
  gpu.distinct_scopes = {Scope::block};
  if (has_clusters) gpu.distinct_scopes.push_back(Scope::cluster);
  gpu.distinct_scopes.push_back(Scope::device);
  if (has_devices) gpu.distinct_scopes.push_back(Scope::system);
  Clock::start_run(ids);
}

void start_what_can_start() {
  for (Grid& grid : gpu.grids) {
    if (!grid.has_started) {
      if (!may_start(grid)) return;
      grid.has_started = true;
      if (grid.number != 0) {
        // It knows of every grid that had to be complete before it could start.
        const Grid& before = gpu.grids[grid.number - 1];
        const bool waited = grid.launch.start == Start::after_completion;
        grid.at_start = waited ? before.at_completion : before.at_start;
      }
    }
    while (!grid.clusters_to_start.empty() && has_room_for_cluster(grid)) {
      const u32 cluster = grid.clusters_to_start.back();
      grid.clusters_to_start.pop_back();
      for (u32 rank = 0; rank < grid.cluster_size; ++rank)
        start_block(grid.blocks[cluster * grid.cluster_size + rank], start_delay());
    }
  }
}

void complete_grids() {
  for (Grid& grid : gpu.grids) {
    if (grid.is_complete) continue;
    if (grid.live_blocks != 0 || grid.copies_in_flight != 0) break;
    grid.is_complete = true;
    grid.at_completion.raise(0, grid.end_id, gpu.time++);
    grid.at_completion.pass_to_async_proxy(to_global);
    for (const u32 id : grid.awaiting_completion) resume(*resident_thread(id));
  }
  start_what_can_start();
}

void let_dependents_start(Block& block) {
  if (std::exchange(block.lets_dependents_start, true)) return;
  if (--block.grid->blocks_holding_dependents == 0) start_what_can_start();
}

void retire(Block& block) {
  block.resident.reset();
  --gpu.resident_blocks, --block.grid->live_blocks;
  let_dependents_start(block);
  complete_grids();
}

void await_prerequisites() {
  Thread& self = *gpu.self;
  const Grid& grid = *self.block->grid;
  if (grid.launch.start != Start::dependent || grid.number == 0) return;
  Grid& before = gpu.grids[grid.number - 1];
  if (before.is_complete) {
    note({"has waited for the grid before"});
    return self.clock.join(before.at_completion);
  }
  before.awaiting_completion.push_back(self.id);
  self.status = Thread::at_barrier, self.next_site = self.site;
}

Block& block_of(u32 id) {
  Grid& grid = *std::partition_point(gpu.grids.begin(), gpu.grids.end(),
                                     [&](const Grid& each) { return each.end_id <= id; });
  if (id >= grid.first_copy_id) return grid.blocks[(id - grid.first_copy_id) / Grid::copy_ids];
  return grid.blocks[(id - grid.first_id) / grid.id_stride];
}

Thread* resident_thread(u32 id) {
  Block& block = block_of(id);
  return block.resident ? &block.resident->threads[id - block.first_id] : nullptr;
}

u32 block_coordinate(const Block& block, u32 dimension) {
  const LaunchRequest& launch = block.grid->launch;
  return cluster_coordinate(block, dimension) * launch.cluster[dimension] +
         coordinate(block.index % block.grid->cluster_size, launch.cluster, dimension);
}

u64 read_special(const Instruction& instruction) {
  constexpr u32 sm_count = 132, cycles_per_ns = 2;
  const Thread& self = *gpu.self;
  const Block& block = *self.block;
  const Grid& grid = *block.grid;
  const LaunchRequest& launch = grid.launch;
  const u32 dimension = instruction.offset, width = gpu.request.warp_size, lane = self.rank % width;
  switch (instruction.as<Special>()) {
    case Special::tid: return coordinate(self.rank, launch.block, dimension);
    case Special::ntid: return launch.block[dimension];
    case Special::ctaid: return block_coordinate(block, dimension);
    case Special::nctaid: return launch.grid[dimension];
    case Special::clusterid: return cluster_coordinate(block, dimension);
    case Special::nclusterid: return launch.grid[dimension] / launch.cluster[dimension];
    case Special::cluster_ctaid:
      return coordinate(block.index % grid.cluster_size, launch.cluster, dimension);
    case Special::cluster_nctaid: return launch.cluster[dimension];
    case Special::cluster_ctarank: return block.index % grid.cluster_size;
    case Special::cluster_nctarank: return grid.cluster_size;
    case Special::is_explicit_cluster: return launch.has_clusters;
    case Special::laneid: return lane;
    case Special::warpid: return self.rank / width;
    case Special::nwarpid: return 2048 / width;
    case Special::smid: return block.domain[0] % sm_count;
    case Special::nsmid: return sm_count;
    case Special::gridid: return gpu.request.first_grid_id + grid.number;
    case Special::lanemask_eq: return 1ull << lane;
    case Special::lanemask_lt: return low_bits(lane);
    case Special::lanemask_le: return low_bits(lane + 1);
    case Special::lanemask_gt: return low_bits(width) & ~low_bits(lane + 1);
    case Special::lanemask_ge: return low_bits(width) & ~low_bits(lane);
    case Special::clock: return gpu.now;
    case Special::clock_hi: return gpu.now >> 32;
    case Special::globaltimer: return gpu.now / cycles_per_ns;
    case Special::globaltimer_hi: return gpu.now / cycles_per_ns >> 32;
    case Special::dynamic_smem_size: return launch.shared_bytes;
    case Special::total_smem_size: return grid.shared_total;
    case Special::workspace_hi: return launch.workspace >> 32;
    case Special::workspace_lo: return u32(launch.workspace);
    default: return width;
  }
}

}  // namespace bl
