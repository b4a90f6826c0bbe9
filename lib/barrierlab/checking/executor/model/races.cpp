// Data races, as PTX defines them: two accesses to one byte, at least one a write, that nothing
// orders and that are not both strong at scopes that hold each other.
#include "machine.h"

namespace bl {
namespace {

// How many of a long list of records a clock was found to know. A block's threads share a clock.
struct Verified { u64 records_identity, clock_identity, count; };
constexpr u32 verified_count = 1024, long_list = 32;
Verified verified[verified_count];
u64 last_records_identity = 0;

class Checker {
 public:
  explicit Checker(const Access& access) : access_(access), actor_(*gpu.actor) {
    kind_.strong_bytes = access.strong ? access.bytes : 0;
    kind_.writes = access.writes, kind_.in_async_proxy = access.in_async_proxy;
    kind_.by_copy = actor_.is_copy, kind_.scope = access.scope, kind_.reach = access.reach;
    // A fence restricted to a block's own shared memory misses its threads' accesses to a peer's.
    if (const Block* owner = access.place.region->owner; owner && access.reach == all_memory)
      kind_.reach =
          owner == actor_.block || actor_.is_copy ? own_shared_memory : cluster_shared_memory;
  }

  void check() {
    const u64 start = access_.place.offset, end = start + access_.bytes;
    for (u64 offset = start & ~3ull; offset < end; offset += 4) {
      at_ = {access_.place.region, std::max(offset, start)};
      kind_.byte_mask = low_bits(std::min(end - offset, 4ull)) & ~low_bits(at_.offset - offset);
      check(at_.region->cell(offset));
    }
  }

 private:
  void check(Cell& cell) {
    AccessGroup* alike = nullptr;
    for (auto* link = &cell.groups; *link;) {
      AccessGroup& group = **link;
      if (group.kind == kind_ && repeats(group)) {
        alike = &group, link = &group.next;
        continue;
      }
      const u8 common = group.kind.byte_mask & kind_.byte_mask;
      if (common != 0 && (kind_.writes || group.kind.writes)) compare(group);
      // A weak write races with all that the accesses before it could, so it stands in for them.
      const bool replaced = kind_.writes && !access_.strong && common == group.kind.byte_mask;
      if (group.kind == kind_) {
        alike = &group;
        if (replaced) forget(group);
      } else if (replaced) {
        *link = std::move(group.next);
        continue;
      }
      link = &group.next;
    }
    if (access_.is_remembered) remember(cell, alike);
  }

  void forget(AccessGroup& group) const {
    group.earlier.reset();
    group.latest.thread = actor_.id, group.block = actor_.block, group.spread = Scope::block;
  }

  // Threads that store the same bits by the same instruction leave the same result in any order,
  // and both Triton and cooperative groups rely on that. Zeros from different blocks may only be an
  // accident of zeroed inputs.
  bool repeats(const AccessGroup& group) const {
    if (!access_.changes_nothing || access_.strong || actor_.is_copy ||
        group.latest.site != actor_.site || group.block->grid != actor_.block->grid)
      return false;
    const u8* bytes = access_.place.data();
    return (group.block == actor_.block && group.spread == Scope::block) ||
           std::any_of(bytes, bytes + access_.bytes, [](u8 byte) { return byte != 0; });
  }

  bool morally_strong(const AccessKind& earlier, Scope apart) const {
    return access_.strong && earlier.strong_bytes != 0 && fits(earlier) &&
           apart <= std::min(earlier.scope, kind_.scope);
  }

  bool fits(const AccessKind& earlier) const {
    return earlier.strong_bytes == kind_.strong_bytes ||
           widths_may_mix(earlier.strong_bytes, kind_.strong_bytes);
  }

  bool needs_proxy_fence(const AccessKind& earlier) const {
    return kind_.in_async_proxy && !earlier.in_async_proxy;
  }

  bool clock_orders(const AccessKind& kind, const AccessRecord& earlier) const {
    if (!needs_proxy_fence(kind))
      return actor_.clock.knows(earlier.thread, earlier.time, kind.reach);
    Proxied accesses = to_own_shared;
    if (kind.reach == cluster_shared_memory || kind.by_copy) accesses = to_peers_shared;
    if (kind.reach == all_memory) accesses = to_global;
    return actor_.clock.async_proxy_knows(earlier.thread, earlier.time, accesses);
  }

  // A strong write is also ordered before whatever follows a read of it, or of a later one.
  bool was_observed(u32 serial) {
    if (serial == 0 || kind_.in_async_proxy) return false;
    return serial <= observed_serial(at_);
  }

  // Returns whether the clock alone orders them.
  bool compare(const AccessGroup& group, const AccessRecord& earlier) {
    const Grid& grid = *actor_.block->grid;
    if (access_.non_coherent && earlier.thread >= grid.first_id && earlier.thread < grid.end_id)
      report(group.kind, earlier);
    if (earlier.thread == actor_.id && !actor_.is_copy) return false;
    if (clock_orders(group.kind, earlier)) return true;
    if (!morally_strong(group.kind, distance(block_of(earlier.thread), *actor_.block)) &&
        !was_observed(earlier.serial))
      report(group.kind, earlier);
    return false;
  }

  void compare(const AccessGroup& group) {
    if (morally_strong(group.kind, std::max(group.spread, distance(*group.block, *actor_.block))))
      return;
    compare(group, group.latest);
    if (!group.earlier || was_observed(group.earlier->highest_serial)) return;
    const std::vector<AccessRecord>& records = group.earlier->records;
    const u64 list = group.earlier->identity, clock = actor_.clock.identity();
    Verified unshared = {}, &known = records.size() >= long_list && !actor_.is_copy
                                         ? verified[(list * 61 + clock) % verified_count]
                                         : unshared;
    if (known.records_identity != list || known.clock_identity != clock) known = {list, clock, 0};
    for (u64 i = known.count; i < records.size() && !gpu.has_raced; ++i) {
      const bool is_known = compare(group, records[i]) || clock_orders(group.kind, records[i]);
      if (is_known && known.count == i) ++known.count;
    }
  }

  // A read stands in for the reads that happen before it.
  bool stands_in_for(const AccessRecord& earlier) const {
    return earlier.thread == actor_.id ||
           (!kind_.writes && actor_.clock.knows(earlier.thread, earlier.time, kind_.reach));
  }

  void remember(Cell& cell, AccessGroup* group) {
    if (!group) {
      group = new AccessGroup{std::move(cell.groups), kind_, Scope::block, actor_.block, {}, {}};
      cell.groups.reset(group);
    } else if (!stands_in_for(group->latest)) {
      keep_latest(*group);
    }
    group->spread = std::max(group->spread, distance(*group->block, *actor_.block));
    group->latest = {actor_.id, gpu.time, actor_.site, access_.serial};
  }

  void keep_latest(AccessGroup& group) {
    if (!group.earlier) {
      group.earlier = std::make_unique<AccessGroup::Earlier>();
      group.earlier->identity = ++last_records_identity;
    }
    AccessGroup::Earlier& earlier = *group.earlier;
    earlier.records.push_back(group.latest);
    earlier.highest_serial = std::max(earlier.highest_serial, group.latest.serial);
    if (earlier.records.size() >= earlier.thin_at) thin(earlier);
  }

  // Keeps each thread's last record, so that polls do not fill the list.
  void thin(AccessGroup::Earlier& earlier) {
    std::vector<AccessRecord>& records = earlier.records;
    std::sort(records.begin(), records.end(), [](const AccessRecord& a, const AccessRecord& b) {
      return std::tie(a.thread, a.time, a.serial) < std::tie(b.thread, b.time, b.serial);
    });
    u64 kept = 0;
    for (u64 i = 0; i < records.size(); ++i) {
      const bool is_last = i + 1 == records.size() || records[i + 1].thread != records[i].thread;
      if (is_last && !stands_in_for(records[i])) records[kept++] = records[i];
    }
    records.resize(kept);
    earlier.thin_at = 16 + 3 * kept, earlier.identity = ++last_records_identity;
  }

  std::string reason(const AccessKind& kind, const AccessRecord& earlier) const {
    const char* apart = name_of(distance(block_of(earlier.thread), *actor_.block));
    if (knows(earlier.thread, earlier.time, kind.reach))
      return access_.non_coherent ? "a non-coherent load may not read what its own grid writes"
                                  : "no proxy fence stands between them";
    if (access_.strong && kind.strong_bytes != 0)
      return fits(kind) ? text("both need %s scope", apart) : "they differ in width";
    if (block_of(earlier.thread).grid != actor_.block->grid)
      return "nothing makes the one grid wait for the other";
    if (kind.by_copy) return "nothing waits for that copy";
    return text("no release and acquire at %s scope or wider orders them", apart);
  }

  std::string step(const AccessKind& kind, u32 thread, u32 site, const char* remark) const {
    return step_of({kind.writes ? "writes" : "reads", at_.location(), 0, false,
                    kind.strong_bytes ? name_of(kind.scope) : nullptr, remark, false, thread,
                    site});
  }

  // The run goes on for a while, since an early release or a deadlock would say more.
  __attribute__((cold)) void report(const AccessKind& kind, const AccessRecord& earlier) {
    if (std::exchange(gpu.has_raced, true)) return;
    std::string steps = step(kind, earlier.thread, earlier.site, "first of the race");
    const std::string between = latest_steps(earlier.time, &block_of(earlier.thread), actor_.block);
    if (!between.empty()) append_item(steps, between);
    append_item(steps, step(kind_, actor_.id, actor_.site, "second of the race"));
    file_finding("data race",
                 text("%s %s %s, which %s %s, and %s", who(actor_.id).c_str(),
                      kind_.writes ? "writes" : "reads", name_of_location(at_.location()).c_str(),
                      who(earlier.thread).c_str(), kind.writes ? "wrote" : "read",
                      reason(kind, earlier).c_str()),
                 steps);
    gpu.most_steps = std::min(gpu.most_steps, 2 * gpu.steps + (1 << 22));
  }

  const Access& access_;
  const Actor& actor_;
  AccessKind kind_;
  Place at_ = {};
};

}  // namespace

void check_for_races(const Access& access) {
  if (!gpu.has_raced && access.place.region->kind <= Region::shared) Checker(access).check();
}

}  // namespace bl
