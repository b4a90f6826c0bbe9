// What each address belongs to. A shared address is an offset, with one more than a block's rank
// in its cluster above it if `mapa` made it.
#include "machine.h"

namespace bl {
namespace {

[[noreturn]] void out_of_bounds(bool writes, u64 bytes, const std::string& where) {
  stop_here("out of bounds",
            text("%s %llu bytes at %s", writes ? "writes" : "reads", bytes, where.c_str()));
}

Place resolve_local(u64 offset, u64 bytes, bool writes) {
  static Region local;
  Thread& self = *gpu.self;
  if (offset + bytes > self.frame_end)
    out_of_bounds(writes, bytes, text("local+%llu, past its %llu bytes", offset, self.frame_end));
  if (self.local.size() < self.frame_end) self.local.resize(self.frame_end, 0xa5);
  local.data = self.local.data();
  return {&local, offset};
}

Place resolve_shared(u32 address, Space space, u64 bytes, bool writes) {
  Block* owner = gpu.actor->block;
  Grid& grid = *owner->grid;
  const u32 window = address >> rank_shift, offset = address & low_bits(rank_shift);
  const auto is_inside = [&](const SharedSpan& span) {
    return offset >= span.start && offset + bytes <= span.end;
  };
  if (window > grid.cluster_size ||
      std::none_of(grid.shared_spans.begin(), grid.shared_spans.end(), is_inside)) {
    const u64 location = shared_location | u64(owner->domain[0]) << rank_shift | offset;
    out_of_bounds(writes, bytes,
                  window > grid.cluster_size
                      ? text("shared address %#x, which no block has", address)
                      : name_of_location(location) + ", outside every shared variable");
  }
  if (window != 0)
    owner = &grid.blocks[owner->index - owner->index % grid.cluster_size + window - 1];
  if (owner != gpu.actor->block && space == Space::shared)
    stop_here("misuse", "gives a peer's address to an instruction for its own shared memory");
  if (owner->has_exited) require_resident(*owner);
  return {&owner->resident->shared, offset};
}

Place resolve_global(u64 address, u64 bytes, bool writes) {
  const u64 index = (address >> region_shift) - first_buffer_region;
  if (index >= gpu.buffers.size())
    out_of_bounds(writes, bytes, text("%#llx, which is in no buffer", address));
  Region& buffer = gpu.buffers[index];
  const u64 offset = address - buffer.location;
  if (offset > buffer.bytes || bytes > buffer.bytes - offset)
    out_of_bounds(writes, bytes,
                  name_of_location(address) + text(", a buffer of %llu bytes", buffer.bytes));
  if (writes && buffer.kind == Region::unshared)
    stop_here("misuse", "writes " + name_of_location(address) + ", which is constant");
  return {&buffer, offset};
}

Place resolve_parameter(u64 address, u64 bytes, bool writes) {
  Region& parameters = gpu.actor->block->grid->parameters;
  const u64 offset = address - region_base(param_region);
  if (writes) stop_here("misuse", "writes a parameter of its kernel");
  if (offset + bytes > parameters.bytes)
    out_of_bounds(writes, bytes, text("parameters+%llu, past their end", offset));
  return {&parameters, offset};
}

}  // namespace

Place resolve(u64 address, Space space, u64 bytes, u64 alignment, bool writes) {
  const u64 region = address >> region_shift;
  if ((address & (alignment - 1)) != 0)
    stop_here("misaligned",
              text("%s %llu bytes at an address that is %llu past a multiple of %llu",
                   writes ? "writes" : "reads", bytes, address % alignment, alignment));
  if (space == Space::shared || space == Space::shared_cluster ||
      (space == Space::generic && region == shared_region))
    return resolve_shared(address, space, bytes, writes);
  if (space == Space::local || (space == Space::param && region == 0) ||
      (space == Space::generic && region == local_region))
    return resolve_local(u32(address), bytes, writes);
  if (region == param_region && space != Space::global)
    return resolve_parameter(address, bytes, writes);
  return resolve_global(address, bytes, writes);
}

void require_resident(const Block& owner) {
  if (owner.has_started && !owner.has_exited) return;
  const std::string deed = "reaches the shared memory of " + who_is(owner);
  if (owner.has_exited) stop_here("early exit", deed + " after that block has exited");
  stop_here("misuse", deed + " before that block has started");
}

u64 convert_address(const Instruction& instruction) {
  const u64 address = input(instruction, 0), region = address >> region_shift;
  const Block& block = *gpu.self->block;
  const u32 cluster_size = block.grid->cluster_size, window = u32(address) >> rank_shift;
  const u32 own_rank = block.index % cluster_size, rank = window == 0 ? own_rank : window - 1;
  if (instruction.op == Op::rank_of_address) return rank;
  if (instruction.op == Op::to_generic)
    return region_base(instruction.space == Space::local ? local_region : shared_region) |
           u32(address);
  if (instruction.op == Op::map_to_rank) {
    // Code often maps a rank that it then never reaches, so only an access is refused.
    const u64 peer = std::min<u32>(input(instruction, 1), 254);
    const u64 offset = address & low_bits(rank_shift);
    const u64 mapped = peer == own_rank ? offset : (peer + 1) << rank_shift | offset;
    return instruction.space == Space::generic ? region_base(shared_region) | mapped : mapped;
  }
  const u64 buffer = region - first_buffer_region;
  const bool is_constant =
      buffer < gpu.buffers.size() && gpu.buffers[buffer].kind == Region::unshared;
  switch (instruction.space) {
    case Space::shared: return region == shared_region && rank == own_rank;
    case Space::shared_cluster: return region == shared_region;
    case Space::local: return region == local_region;
    case Space::param: return region == param_region;
    case Space::constant: return is_constant;
    default: return region != shared_region && region != local_region && !is_constant;
  }
}

std::string name_of_location(u64 location) {
  if (location & shared_location) {
    const Block& owner = *gpu.blocks[(location ^ shared_location) >> rank_shift];
    const u32 offset = location & low_bits(rank_shift);
    const SharedSpan* nearest = nullptr;
    for (const SharedSpan& span : owner.grid->shared_spans)
      if (!nearest || span.start <= offset + shared_gap / 2) nearest = &span;
    if (!nearest) return who_is(owner) + text("'s shared+%u", offset);
    return who_is(owner) + "'s " + gpu.module->shared_variables[nearest->variable].name +
           text("%+d", i32(offset - nearest->start));
  }
  const u64 index = (location >> region_shift) - first_buffer_region;
  return gpu.request.buffers[index].name +
         text("%+lld", i64(location - gpu.buffers[index].location));
}

}  // namespace bl
