// Asynchronous copies. Each is made some time later, knowing only what its thread knew when it
// asked. Its completion releases the copy, and nothing that came before it.
#include "machine.h"

namespace bl {
namespace {

// An end of a copy. Its block may exit before the copy is made.
struct End {
  Place place;
  const Block* owner;

  End(Place place) : place(place), owner(place.region->owner) {}
  Place reach() const {
    if (owner) require_resident(*owner);
    return place;
  }
};

// What learns of a step of a copy may learn of earlier steps with the same id. A bulk copy's reads
// can be awaited apart from its writes, so the two never share one.
Actor new_copy() {
  const Thread& issuer = *gpu.self;
  Block& block = *issuer.block;
  Actor copy;
  copy.id = block.grid->first_copy_id + block.index * Grid::copy_ids +
            2 * block.resident->copies_made++ % Grid::copy_ids;
  copy.site = issuer.site, copy.block = &block, copy.is_copy = true;
  copy.clock = own_clock_until_now();
  return copy;
}

void run_as(Actor copy, u64 when, std::function<void()> work) {
  ++copy.block->grid->copies_in_flight;
  run_at(when, [copy, work]() mutable {
    gpu.actor = &copy, gpu.self = nullptr;
    work();
    if (--copy.block->grid->copies_in_flight == 0) complete_grids();
  });
}

Clock steps_so_far() {
  Clock done;
  done.raise(gpu.actor->id, gpu.actor->id + 1, gpu.time++);
  return done;
}

void signal(const End& mbarrier, Scope scope, const Clock& done, i32 arrivals, i64 bytes) {
  gpu.actor->fenced[u32(Scope::cluster)] = done;
  update_mbarrier(mbarrier.reach(), scope, Order::relaxed, arrivals, -bytes);
}

CopyQueue& queue_of(bool bulk) {
  if (!gpu.self->copies) gpu.self->copies = std::make_unique<CopyQueue[]>(2);
  CopyQueue& queue = gpu.self->copies[bulk];
  if (!queue.open) queue.open = Shared<CopyGroup>(new CopyGroup);
  return queue;
}

Place operand_place(const Instruction& instruction, u32 index, Space space, u64 bytes,
                    u64 alignment, bool writes) {
  const u64 address = input(instruction, index) + (index == 0 ? instruction.offset : 0);
  const Place place = resolve(address, space, bytes, alignment, writes);
  if (place.region->kind > Region::shared)
    stop_here("misuse", "copies to or from memory that is neither global nor shared");
  return place;
}

void cp_async(const Instruction& instruction) {
  const u32 bytes = input(instruction, 2), read = input(instruction, 3);
  if (read > bytes) stop_here("misuse", text("reads %u bytes for a copy of %u", read, bytes));
  const End to = operand_place(instruction, 0, instruction.space, bytes, bytes, true);
  const Place from =
      read == 0 ? Place{}
                : operand_place(instruction, 1, instruction.source_space, read, bytes, false);
  if (to.owner != gpu.self->block || (read != 0 && from.region->owner))
    stop_here("misuse", "gives cp.async other than global memory to read and its own to write");
  const Shared<CopyGroup> group = queue_of(false).open;
  const u64 when = gpu.now + step_delay();
  group->done_at = std::max(group->done_at, when);
  run_as(new_copy(), when, [=] {
    if (to.owner->has_exited) return;  // a prefetch that nobody waited for
    u8 data[16] = {};
    if (read != 0) check_for_races({from, read, false}), memcpy(data, from.data(), read);
    write_bytes({to.place, bytes, true}, data);
    note({"writes", to.place.location()});
    group->all.join(steps_so_far());
  });
}

void cp_async_arrive(const Instruction& instruction) {
  const End mbarrier = operand_place(instruction, 0, instruction.space, 8, 8, true);
  if (!instruction.counted) update_mbarrier(mbarrier.place, Scope::block, Order::relaxed, -1, 0);
  const CopyQueue& queue = queue_of(false);
  std::vector<Shared<CopyGroup>> groups = queue.committed;
  groups.push_back(queue.open);
  u64 when = gpu.now;
  for (const auto& group : groups) when = std::max(when, group->done_at);
  run_as(new_copy(), when + step_delay(), [=, done = queue.awaited]() mutable {
    for (const auto& group : groups) done.join(group->all);
    signal(mbarrier, Scope::block, done, 1, 0);
  });
}

void write_in_async_proxy(const Instruction& instruction, Place to, std::vector<u8>& data) {
  const u32 step = instruction.reduces ? instruction.type.bytes() : data.size();
  for (u32 offset = 0; offset < data.size(); offset += step) {
    Access write{to + offset, step, true, instruction.reduces};
    write.in_async_proxy = true;
    if (instruction.reduces) {
      u64 operand = 0;
      memcpy(&operand, &data[offset], step);
      const u64 sum = reduce(instruction.as<Reduction>(), instruction.type, false,
                             write.place.read(step), operand);
      memcpy(&data[offset], &sum, step);
      write.scope = Scope::device;
    }
    write_bytes(write, &data[offset]);
  }
  note({"writes", to.location()});
}

void bulk_copy(const Instruction& instruction, const End to, const End mbarrier) {
  const u32 bytes = input(instruction, 2);
  const End from = operand_place(instruction, 1, instruction.source_space, bytes, 16, false);
  const u64 read_at = gpu.now + step_delay(), done_at = read_at + step_delay();
  const Shared<CopyGroup> group =
      instruction.has_mbarrier ? Shared<CopyGroup>(new CopyGroup) : queue_of(true).open;
  group->read_at = std::max(group->read_at, read_at);
  group->done_at = std::max(group->done_at, done_at);
  const auto data = std::make_shared<std::vector<u8>>();
  Actor copy = new_copy();
  run_as(copy, read_at, [=] {
    Access read{from.reach(), bytes, false};
    read.in_async_proxy = true;
    check_for_races(read);
    data->assign(read.place.data(), read.place.data() + bytes);
    group->reads.join(steps_so_far());
  });
  ++copy.id;
  run_as(copy, done_at, [=, &instruction] {
    write_in_async_proxy(instruction, to.reach(), *data);
    group->all.join(group->reads), group->all.join(steps_so_far());
    if (instruction.has_mbarrier) signal(mbarrier, Scope::cluster, group->all, 0, bytes);
  });
}

void bulk_copies(const Instruction& instruction) {
  const u32 bytes = input(instruction, 2);
  if (bytes % 16 != 0)
    stop_here("misuse", text("copies %u bytes, which is no multiple of 16", bytes));
  const Place to = operand_place(instruction, 0, instruction.space, bytes, 16, true);
  if (!instruction.has_mbarrier) return bulk_copy(instruction, to, to);
  const Place mbarrier = operand_place(instruction, 3, instruction.space, 8, 8, true);
  if (mbarrier.region != to.region)
    stop_here("misuse", "signals an mbarrier that is not in the block that it copies to");
  if (!instruction.multicast) return bulk_copy(instruction, to, mbarrier);
  for (u32 rank = 0; rank < 16; ++rank) {
    if (!(input(instruction, 4) >> rank & 1)) continue;
    const auto in_peer = [&](Place own, u64 size) {
      return resolve((rank + 1) << rank_shift | own.offset, Space::shared_cluster, size, 1, true);
    };
    bulk_copy(instruction, in_peer(to, bytes), in_peer(mbarrier, 8));
  }
}

void store_async(const Instruction& instruction) {
  const u32 step = instruction.type.bytes(), bytes = step * instruction.count;
  const End to = operand_place(instruction, 0, instruction.space, bytes, bytes, true);
  const End mbarrier = operand_place(instruction, 1, instruction.space, 8, 8, true);
  if (mbarrier.place.region != to.place.region)
    stop_here("misuse", "signals an mbarrier that is not in the block that it stores to");
  std::vector<u64> values;
  for (u32 i = 0; i < instruction.count; ++i) values.push_back(input(instruction, 2 + i));
  run_as(new_copy(), gpu.now + step_delay(), [=, &instruction] {
    for (u32 i = 0; i < values.size(); ++i) {
      const Place place = to.reach() + i * step;
      if (instruction.reduces) reduce_in_place(place, instruction, Scope::cluster, values[i]);
      else write_bytes({place, step, true}, &values[i]);
    }
    signal(mbarrier, Scope::cluster, steps_so_far(), 0, bytes);
  });
}

void wait_for_groups(const Instruction& instruction) {
  Thread& self = *gpu.self;
  CopyQueue& queue = queue_of(instruction.bulk);
  const u64 left = std::min<u64>(input(instruction, 0), queue.committed.size());
  const auto first = queue.committed.begin(), end = queue.committed.end() - left;
  for (auto group = first; group != end; ++group) {
    const u64 ready_at = instruction.reads_only ? (*group)->read_at : (*group)->done_at;
    if (ready_at >= gpu.now) return self.next_site = self.site, pause(ready_at + 1 - gpu.now);
    queue.awaited.join(instruction.reads_only ? (*group)->reads : (*group)->all);
  }
  // Once its reads have been awaited, a group is kept only for its writes, which one group can
  // hold.
  if (instruction.reads_only) {
    auto unfinished = first;
    while (unfinished != end && (*unfinished)->done_at < gpu.now) ++unfinished;
    if (unfinished - first > 1) {
      for (auto group = first; group != unfinished - 1; ++group)
        unfinished[-1]->all.join((*group)->all);
      queue.committed.erase(first, unfinished - 1);
    }
  } else {
    queue.committed.erase(first, end);
  }
  self.clock.join(queue.awaited);
  note({"has waited for its copies"});
}

}  // namespace

void copy_operation(const Instruction& instruction) {
  switch (instruction.op) {
    case Op::cp_async: return cp_async(instruction);
    case Op::wait_group: return wait_for_groups(instruction);
    case Op::commit_group: {
      CopyQueue& queue = queue_of(instruction.bulk);
      return queue.committed.push_back(std::exchange(queue.open, {}));
    }
    default: break;
  }
  if (!take_turn()) return;
  if (instruction.op == Op::cp_async_arrive) cp_async_arrive(instruction);
  else if (instruction.op == Op::bulk_copy) bulk_copies(instruction);
  else store_async(instruction);
}

}  // namespace bl
