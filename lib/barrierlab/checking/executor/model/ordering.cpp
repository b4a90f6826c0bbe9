// Release and acquire patterns, and fences. Two threads synchronise only if the scope of each
// side's pattern holds the other thread.
#include "machine.h"

namespace bl {
namespace {

u32 key_of(const Block& block, Scope scope) { return u32(scope) << 28 | block.domain[u32(scope)]; }

}  // namespace

const Clock* Releases::find(u32 key) const {
  if (!table_) return nullptr;
  const auto found = std::partition_point(table_->entries.begin(), table_->entries.end(),
                                          [&](const Entry& entry) { return entry.first < key; });
  return found != table_->entries.end() && found->first == key ? &found->second : nullptr;
}

const Clock* Releases::within(const Block& reader, Scope scope) const {
  return find(key_of(reader, scope));
}

void Releases::add(u32 key, const Clock& clock) {
  Clock both = clock;
  if (const Clock* held = find(key)) {
    both.join(*held);
    if (both == *held) return;
  }
  if (!table_ || table_->references > 1) {
    Shared<Table> own(new Table);
    if (table_) {
      // Nobody is left to acquire what was released within a block that has exited.
      own->entries.reserve(table_->entries.size() + 1);
      for (const Entry& entry : table_->entries)
        if (entry.first >> 28 != 0 || !gpu.blocks[entry.first]->has_exited)
          own->entries.push_back(entry);
    }
    table_ = own;
  }
  std::vector<Entry>& entries = table_->entries;
  const auto at = std::partition_point(entries.begin(), entries.end(),
                                       [&](const Entry& entry) { return entry.first < key; });
  if (at != entries.end() && at->first == key) at->second = both;
  else entries.emplace(at, key, both);
}

void Releases::add(const Block& from, Scope scope, const Clock& clock) {
  for (const Scope level : gpu.distinct_scopes)
    if (level <= scope) add(key_of(from, level), clock);
}

void Releases::add(const Releases& other) {
  if (!other || other == *this) return;
  for (const Entry& entry : other.table_->entries) add(entry.first, entry.second);
}

// A thread knows its own accesses without being told. Others learn of them from this.
Clock& own_clock_until_now() {
  Actor& actor = *gpu.actor;
  actor.clock.raise(actor.id, actor.id + 1, gpu.time++);
  return actor.clock;
}

// Adds what a strong write releases: by earlier fences, and by its own order.
void release_into(Releases& sequence, Scope scope, Order order, Scope at_most) {
  Actor& actor = *gpu.actor;
  if (releases(order)) sequence.add(*actor.block, scope, own_clock_until_now());
  for (u32 level = 0; level < scope_count; ++level) {
    const Scope fence_scope = std::min(Scope(level), at_most);
    if (actor.fenced[level] && !(releases(order) && fence_scope <= scope))
      sequence.add(*actor.block, fence_scope, actor.fenced[level]);
  }
}

// Takes in what a strong read found: now if it acquires, or else at a later acquire fence.
void acquire_from(const Releases& sequence, Scope scope, Order order, Scope at_most) {
  if (!sequence) return;
  Thread& self = *gpu.self;
  for (const Scope level : gpu.distinct_scopes) {
    const Clock* released = level <= at_most ? sequence.within(*self.block, level) : nullptr;
    if (!released) continue;
    (acquires(order) && level <= scope ? self.clock : self.acquirable[u32(level)]).join(*released);
  }
}

void fence(const Instruction& instruction) {
  const Order order = instruction.order;
  const Scope scope = instruction.scope;
  const Reach reach = instruction.as<Reach>();
  if (order == Order::sc && !take_turn()) return;
  Thread& self = *gpu.self;
  static const char* const verbs[] = {"", "acquire fence", "release fence", "fence", "fence"};
  static const char* const limits[] = {nullptr, "shared memory only", "own shared memory only",
                                       "mbarrier inits only"};
  note({verbs[u32(order)], 0, 0, false, name_of(scope), limits[reach]});
  // The order in which these fences run is their Fence-SC order.
  if (order == Order::sc) acquire_from(gpu.sequential_fences, scope, Order::acquire, scope);
  for (u32 level = 0; acquires(order) && level <= u32(scope); ++level) {
    self.clock.join(self.acquirable[level].restricted_to(reach));
    if (reach == all_memory) self.acquirable[level] = {};
  }
  if (!releases(order)) return;
  const Clock released = own_clock_until_now().restricted_to(reach);
  if (reach == all_memory) self.fenced[u32(scope)] = released;
  else self.fenced[u32(scope)].join(released);
  if (order != Order::sc) return;
  gpu.sequential_fences.add(*self.block, scope, released);
  pause_after_sequential_fence();
}

void proxy_fence(const Instruction& instruction) {
  note({"proxy fence"});
  Clock& clock = own_clock_until_now();
  const Block& block = *gpu.self->block;
  if (instruction.space == Space::shared && block.grid->cluster_size > 1)
    return clock.pass_one_block_to_async_proxy(block.first_id,
                                               block.first_id + block.grid->threads);
  if (instruction.space <= Space::global) clock.pass_to_async_proxy(to_global);
  if (instruction.space == Space::global) return;
  clock.pass_to_async_proxy(to_own_shared), clock.pass_to_async_proxy(to_peers_shared);
}

}  // namespace bl
