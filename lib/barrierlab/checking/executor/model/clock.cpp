#include "clock.h"

namespace bl {
namespace {

u64 last_identity = 0;

struct NodeJoin { u64 first = 0, second = 0; ClockTree result; };
std::vector<ClockNode*> buckets;
std::vector<NodeJoin> node_joins;

u64 mixed(u64 hash, u64 word) { return (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + word; }
template <class T> T& entry_for(std::vector<T>& table, u64 hash) {
  return table[mixed(hash, 0) >> 32 & (table.size() - 1)];
}

// Completes a node that knows all that its parents do.
ClockTree born_of(ClockNode* node, ClockNode* parent, ClockNode* other_parent = nullptr) {
  if (!parent || parent->has_heir) parent = other_parent;
  node->lineage = node->identity = ++last_identity;
  if (parent && !parent->has_heir) node->lineage = parent->lineage, parent->has_heir = true;
  return ClockTree(node);
}

ClockTree interned(ClockNode& content, ClockNode* parent, ClockNode* other_parent) {
  u64 hash = 0;
  for (u32 slot = 0; slot < ClockNode::fan_out; ++slot)
    hash = mixed(hash, u64(content.child[slot].get()) + content.floor[slot]);
  ClockNode*& bucket = entry_for(buckets, hash);
  for (ClockNode* node = bucket; node; node = node->next_in_bucket)
    if (node->latest == content.latest &&
        memcmp(node->floor, content.floor, sizeof node->floor) == 0 &&
        std::equal(node->child, node->child + ClockNode::fan_out, content.child))
      return ClockTree(node);
  ClockNode* node = new ClockNode;
  node->latest = content.latest;
  memcpy(node->floor, content.floor, sizeof node->floor);
  std::move(content.child, content.child + ClockNode::fan_out, node->child);
  if ((node->next_in_bucket = bucket)) bucket->link = &node->next_in_bucket;
  node->link = &bucket, bucket = node;
  return born_of(node, parent, other_parent);
}

ClockTree joined(const ClockTree& a, const ClockTree& b);

ClockTree joined_slot_by_slot(const ClockTree& a, const ClockTree& b) {
  static const ClockTree nothing;
  ClockNode both;
  for (u32 slot = 0; slot < ClockNode::fan_out; ++slot)
    both.floor[slot] = std::max(a->floor[slot], b->floor[slot]);
  bool is_a = memcmp(both.floor, a->floor, sizeof both.floor) == 0;
  bool is_b = memcmp(both.floor, b->floor, sizeof both.floor) == 0;
  for (u32 slot = 0; slot < ClockNode::fan_out; ++slot) {
    if (!a->child[slot] && !b->child[slot]) continue;
    const auto above_floor = [&](const ClockTree& node) -> const ClockTree& {
      const ClockTree& child = node->child[slot];
      const bool is_covered =
          child && both.floor[slot] > node->floor[slot] && child->latest <= both.floor[slot];
      return is_covered ? nothing : child;
    };
    const ClockTree &ours = above_floor(a), &theirs = above_floor(b);
    both.child[slot] = joined(ours, theirs);
    is_a &= both.child[slot] == ours, is_b &= both.child[slot] == theirs;
  }
  // Of two that are equal, all keep the same one.
  if (is_a && is_b) return a->identity < b->identity ? a : b;
  if (is_a || is_b) return is_a ? a : b;
  both.latest = std::max(a->latest, b->latest);
  return interned(both, a.get(), b.get());
}

ClockTree joined(const ClockTree& a, const ClockTree& b) {
  if (!b || a == b) return a;
  if (!a) return b;
  if (a->lineage == b->lineage) return a->identity > b->identity ? a : b;
  const auto [first, second] = std::minmax(a->identity, b->identity);
  NodeJoin& recent = entry_for(node_joins, mixed(first, second));
  if (recent.first != first || recent.second != second)
    recent = {first, second, joined_slot_by_slot(a, b)};
  return recent.result;
}

// A clock that is absorbed by one node of a lineage is known to all the later ones. That spares
// each thread of a block the walk when it meets an ever newer release.
ClockTree joined_roots(const ClockTree& incoming, const ClockTree& own) {
  if (!incoming || !own || incoming->lineage == own->lineage) return joined(incoming, own);
  struct Absorbed { u64 lineage, own, since; };
  static Absorbed absorbed[4096];
  Absorbed& entry = absorbed[own->identity % std::size(absorbed)];
  if (entry.own == own->identity && entry.lineage == incoming->lineage &&
      entry.since <= incoming->identity)
    return incoming;
  ClockTree both = joined(incoming, own);
  entry = {both->lineage, own->identity, both->identity};
  return both;
}

// `time` is the present, so it is later than all that the tree holds.
ClockTree raised(const ClockTree& tree, u32 shift, u64 first, u64 end, u32 time) {
  ClockNode* node = new ClockNode;
  if (tree) {
    memcpy(node->floor, tree->floor, sizeof node->floor);
    std::copy(tree->child, tree->child + ClockNode::fan_out, node->child);
  }
  const u64 width = 1ull << shift;
  node->latest = time;
  for (u64 slot = first >> shift; slot * width < end; ++slot) {
    const u64 from = std::max(first, slot * width) - slot * width;
    const u64 to = std::min(end - slot * width, width);
    if (to - from == width) node->floor[slot] = time, node->child[slot] = {};
    else node->child[slot] = raised(node->child[slot], shift - ClockNode::shift, from, to, time);
  }
  return born_of(node, tree.get());
}

// Keeps only the threads from `first` to before `end`, or only the others.
ClockTree clipped(const ClockTree& tree, u32 floor, u32 shift, i64 first, i64 end, bool inside) {
  if (!tree && floor == 0) return {};
  ClockNode part;
  const i64 width = 1ll << shift;
  for (u32 slot = 0; slot < ClockNode::fan_out; ++slot, first -= width, end -= width) {
    const u32 own_floor = std::max(floor, tree ? tree->floor[slot] : 0);
    const ClockTree child = tree ? tree->child[slot] : ClockTree();
    const bool is_inside = first <= 0 && end >= width, is_outside = first >= width || end <= 0;
    if (!is_inside && !is_outside)
      part.child[slot] = clipped(child, own_floor, shift - ClockNode::shift, first, end, inside);
    else if (is_inside == inside) part.floor[slot] = own_floor, part.child[slot] = child;
    part.latest =
        std::max({part.latest, part.floor[slot], part.child[slot] ? part.child[slot]->latest : 0});
  }
  return part.latest == 0 ? ClockTree() : interned(part, nullptr, nullptr);
}

constexpr u32 joins_remembered = 64;

}  // namespace

// A block's threads mostly make the same join, and should share its result.
struct Clock::Joined { u64 ours = 0, theirs = 0; Clock result; };
Clock::Joined Clock::recent_joins_[joins_remembered];

void Clock::start_run(u32 thread_ids) {
  for (root_shift_ = 0; u64(ClockNode::fan_out) << root_shift_ < thread_ids;)
    root_shift_ += ClockNode::shift;
  const u64 size = 2ull << (31 - __builtin_clz(std::min(thread_ids, 1u << 19)));
  buckets.assign(2 * size, nullptr), node_joins.resize(std::min(size, 1ull << 16));
}

void Clock::end_run() {
  for (Joined& entry : recent_joins_) entry = {};
  node_joins.clear();
}

Clock::Views& Clock::edit() {
  if (!views_) views_ = Shared<Views>(new Views);
  if (views_->references > 1) {
    Shared<Views> own(new Views);
    std::copy(views_->roots, views_->roots + view_count, own->roots);
    views_ = own;
  }
  views_->identity = ++last_identity;
  return *views_.get();
}

void Clock::join_distinct(const Clock& other) {
  if (!views_) return void(*this = other);
  const u64 ours = identity(), theirs = other.identity();
  Joined& recent = recent_joins_[(ours * 31 + theirs) % joins_remembered];
  if (recent.ours == ours && recent.theirs == theirs) return void(*this = recent.result);
  ClockTree roots[view_count];
  bool is_ours = true, is_theirs = true;
  for (u32 view = 0; view < view_count; ++view) {
    roots[view] = joined_roots(other.views_->roots[view], views_->roots[view]);
    is_ours &= roots[view] == views_->roots[view];
    is_theirs &= roots[view] == other.views_->roots[view];
  }
  if (is_theirs) *this = other;
  else if (!is_ours) std::move(roots, roots + view_count, edit().roots);
  recent = {ours, theirs, *this};
}

void Clock::raise(u32 first, u32 end, u32 time) {
  ClockTree& root = edit().roots[all_memory];
  root = raised(root, root_shift_, first, end, time);
}

Clock Clock::restricted_to(Reach reach) const {
  Clock narrow = *this;
  if (reach == all_memory || !views_) return narrow;
  ClockTree* roots = narrow.edit().roots;
  for (u32 view = all_memory; view < reach; ++view)
    roots[reach] = joined(std::exchange(roots[view], {}), roots[reach]);
  return narrow;
}

void Clock::pass_to_async_proxy(Proxied accesses) {
  static const Reach narrowest[] = {all_memory, own_shared_memory, own_shared_memory};
  ClockTree* roots = edit().roots;
  for (u32 view = all_memory; view <= narrowest[accesses]; ++view)
    roots[async_proxy + accesses] = joined(roots[view], roots[async_proxy + accesses]);
}

void Clock::pass_one_block_to_async_proxy(u32 first, u32 end) {
  ClockTree* roots = edit().roots;
  for (const Proxied accesses : {to_own_shared, to_peers_shared}) {
    ClockTree& passed = roots[async_proxy + accesses];
    for (u32 view = all_memory; view <= own_shared_memory; ++view)
      passed = joined(clipped(roots[view], 0, root_shift_, first, end, accesses == to_own_shared),
                      passed);
  }
}

}  // namespace bl
