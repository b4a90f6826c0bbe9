// The number of a collective's round, kept from launch to launch with no set-up or tear-down.
//
// Each block stores its own copy, and a later object reads it back. This constructor reads nothing,
// so it may run before the previous kernel has ended. If the number of blocks has changed, the
// copies disagree, and the count starts again.
#pragma once

#include "../platform/counting.cuh"
#include "../platform/pin.cuh"
#include "participants.cuh"
#include "tally.cuh"

namespace bl {

// Shares rare work among the lanes of the first warp. They must be its first lanes, as they are
// after `if (i >= n) return;`, but the other threads may have returned.
template <class Threads, class Action>
BL_DEVICE void share_in_first_warp(const Threads& threads, u32 first, u32 end, Action action) {
  const u32 rank = unhoisted(threads.rank());
  const u32 lanes = count_ones(u32(warp_ballot(true, warp_size())));
  if (rank >= lanes) return;
#pragma unroll 1
  for (u32 i = first + rank; i < end; i += lanes) action(i);
}

struct alignas(8) SavedRound {
  u32 round;
  u32 shape;  // how many blocks took part, or 0 where this one was not among the last to do so
};

template <u32 max_blocks> struct RoundsState {
  SavedRound of_block[max_blocks];
  alignas(128) u32 shape;
  u32 tally;
};

// An object calls start() in its first round, and advance() in every round. It calls save() after
// its last, or else in every round.
template <u32 max_blocks, class Threads, class Blocks> class Rounds {
 public:
  using State = RoundsState<max_blocks>;

  BL_DEVICE Rounds(State* state, Threads threads, Blocks blocks)
      : state_(state), threads_(threads), blocks_(blocks) {}
  Rounds(const Rounds&) = delete;  // a copy would count rounds of its own

  BL_DEVICE bool is_prepared() const { return stage_ != unread; }

  // By any thread. Starts the load, and does not wait for it.
  BL_DEVICE void prepare() const {
    if (stage_ != unread) return;
    const SavedRound saved = state_->of_block[unhoisted(blocks_.rank())];
    saved_ = {unhoisted(saved.round), unhoisted(saved.shape)};  // or the load would sink to its use
    stage_ = loading;
  }

  BL_DEVICE bool knows_round() const { return stage_ > loading; }
  BL_DEVICE bool has_started() const { return stage_ == started; }
  BL_DEVICE u32 current() const { return saved_.round; }

  // By any thread, for a send that may come before `start`.
  BL_DEVICE u32 next() const {
    if (!knows_round()) {
      prepare();
      if (saved_.shape != blocks_.size()) saved_.round = 0;
      stage_ = sending;
    }
    return saved_.round + 1;
  }

  // By every thread. If another number of blocks used the state last, or used it in another
  // layout, each block calls `erase` between two grid barriers, to remove what they left.
  template <class Erase> BL_DEVICE void start(Erase erase, u32 layout = 0) {
    prepare();
    stage_ = started;
    const u32 shape = blocks_.size() + layout * layout_step;
    // The votes tell ptxas that no warp diverges here, which it cannot see through every pointer.
    const bool is_unchanged = warp_all(saved_.shape == shape, warp_size());
    saved_.shape = shape;
    if (is_unchanged) return;
    const u32 blocks = unhoisted(blocks_.size()), rank = unhoisted(blocks_.rank());
    if (blocks > max_blocks) trap();  // the state has no room for them
    saved_.round = 0;
    const u32 shape_before = load<Scope::device>(&state_->shape);
    if (warp_all(shape_before != 0 && shape_before != shape, warp_size())) {
      sync_all(rank, blocks);  // all sends have landed, and everyone has seen the old shape
      erase();
      if (rank == 0) forget_absent(blocks, shape_before % layout_step);
      sync_all(rank, blocks);
    }
    if (threads_.rank() == 0) store<Scope::device>(&state_->shape, shape);
  }

  BL_DEVICE u32 advance() { return ++saved_.round; }

  // Block barriers must separate this from this object's `prepare`, and from the next one's.
  BL_DEVICE void save() const { save(threads_.rank() == 0); }
  BL_DEVICE void save(bool is_first_thread) const {
    if (!is_first_thread) return;
    state_->of_block[unhoisted(blocks_.rank())] = saved_;
  }

 private:
  static constexpr u32 layout_step = 1 << 28;  // a shape holds the layout above the blocks

  // An object is `sending` from a send that precedes `start`, until `start`.
  enum Stage : u32 { unread, loading, started, sending };

  BL_DEVICE void sync_all(u32 rank, u32 blocks) const {
    threads_.sync();
    if (threads_.rank() == 0) tally::arrive_and_wait<Scope::device>(&state_->tally, rank, blocks);
    threads_.sync();
  }

  // So that they, too, notice the change when a larger launch next includes them.
  BL_DEVICE void forget_absent(u32 first, u32 end) const {
    share_in_first_warp(threads_, first, end, [&](u32 block) { state_->of_block[block] = {}; });
  }

  State* state_;
  Threads threads_;
  Blocks blocks_;
  mutable SavedRound saved_{};
  mutable Stage stage_ = unread;
};

}  // namespace bl
