#include "clock.h"

namespace bl {
namespace {

u64 last_identity = 0;

// Completes a node that knows all that its parents do.
ClockTree born_of(ClockNode* node, ClockNode* parent, ClockNode* other_parent = nullptr) {
  if (!parent || parent->has_heir) parent = other_parent;
  if (parent && !parent->has_heir) {
    node->lineage = parent->lineage, node->generation = parent->generation + 1;
    parent->has_heir = true;
  } else {
    node->lineage = ++last_identity;
  }
  node->has_heir = false;
  return ClockTree(node);
}

ClockTree joined(const ClockTree& a, const ClockTree& b) {
  if (!b || a == b) return a;
  if (!a) return b;
  if (a->lineage == b->lineage) return a->generation >= b->generation ? a : b;
  static const ClockTree nothing;
  ClockNode both;
  bool is_a = true, is_b = true;
  for (u32 slot = 0; slot < ClockNode::fan_out; ++slot) {
    const u32 floor = both.floor[slot] = std::max(a->floor[slot], b->floor[slot]);
    is_a &= floor == a->floor[slot], is_b &= floor == b->floor[slot];
    const auto above_floor = [&](const ClockTree& tree) -> const ClockTree& {
      return tree && tree->latest > floor ? tree : nothing;
    };
    const ClockTree &ours = above_floor(a->child[slot]), &theirs = above_floor(b->child[slot]);
    if (!ours && !theirs) continue;
    both.child[slot] = joined(ours, theirs);
    is_a &= both.child[slot] == ours, is_b &= both.child[slot] == theirs;
  }
  if (is_a) return a;
  if (is_b) return b;
  both.latest = std::max(a->latest, b->latest);
  return born_of(new ClockNode(std::move(both)), a.get(), b.get());
}

// `time` is the present, so it is later than all that the tree holds.
ClockTree raised(const ClockTree& tree, u32 shift, u64 first, u64 end, u32 time) {
  ClockNode* node = tree ? new ClockNode(*tree.get()) : new ClockNode;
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

constexpr u32 joins_remembered = 64;

}  // namespace

// A block's threads mostly make the same join, and should share its result.
struct Clock::Joined { u64 ours = 0, theirs = 0; Clock result; };
Clock::Joined Clock::recent_joins_[joins_remembered];

void Clock::start_run(u32 thread_ids) {
  for (root_shift_ = 0; u64(ClockNode::fan_out) << root_shift_ < thread_ids;)
    root_shift_ += ClockNode::shift;
}

void Clock::end_run() {
  for (Joined& entry : recent_joins_) entry = {};
}

Clock::Views& Clock::edit() {
  if (!views_) views_ = Shared<Views>(new Views);
  else if (views_->references > 1) views_ = Shared<Views>(new Views(*views_.get()));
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
    roots[view] = joined(other.views_->roots[view], views_->roots[view]);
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

void Clock::pass_to_async_proxy(bool global) {
  ClockTree* roots = edit().roots;
  for (u32 view = all_memory; view <= (global ? all_memory : own_shared_memory); ++view)
    roots[async_proxy + global] = joined(roots[view], roots[async_proxy + global]);
}

}  // namespace bl
