// summary: Halo words to and from both neighbours with no fence: each word carries its round.
// type: bl::exchange::Tuned
// orders: its own payload
// backends: cuda hip
// min_arch: sm_75
// participants: 1..2048
// tunables: payload_bytes=4
#pragma once

#include "../platform/dependent_launch.cuh"
#include "../support/halo.cuh"
#include "../support/rounds.cuh"
#include "../support/tagged.cuh"

namespace bl::exchange {

// A round is: send(i, ...) for each item, flip() by every thread, receive(i) for each item.
// Every item in use is sent and received in every round, by one thread or with a block barrier
// between. That is the flow control: it keeps a neighbour from getting two rounds ahead.
template <u32 payload_bytes = 4, class T = u32, u32 block_limit = 2048, class Threads = WholeBlock,
          class Blocks = WholeGrid>
class Tuned {
  static_assert(sizeof(T) % 4 == 0, "an item is made of 32-bit words");
  static_assert(payload_bytes != 0 && payload_bytes % sizeof(T) == 0, "a halo is whole items");
  using Slot = Tagged<T>;

 public:
  static constexpr u32 items = payload_bytes / sizeof(T), max_blocks = block_limit;

 private:
  struct alignas(128) Inbox { Slot slots[items]; };

 public:
  struct State {
    Halo<Inbox> inboxes[max_blocks][2];  // [receiver][round % 2]
    RoundsState<max_blocks> rounds;
  };

  // Sends and flips may stand in divergent code, so it is the constructor that reads the round.
  // Under dependent launch it therefore waits for the previous kernel.
  BL_DEVICE explicit Tuned(State* state, Threads threads = {}, Blocks blocks = {})
      : rounds_(&state->rounds, threads, blocks),
        inboxes_(pin_global(state->inboxes[blocks.rank()])),
        before_(pin_global(state->inboxes[block_before(blocks)])),
        after_(pin_global(state->inboxes[block_after(blocks)])) {
    const bool takes_part = threads.rank() < threads.size() && blocks.rank() < blocks.size();
    if (!takes_part) return;
    wait_for_any_prior_grid();
    threads.sync();  // an earlier object in this launch has stored its last round
    rounds_.start([&] { erase_old_sends(threads); });
    threads.sync();  // every thread has read it before this object can store another
  }

  BL_DEVICE ~Tuned() {
    if (rounds_.has_started()) rounds_.save();
  }

  BL_DEVICE void send(u32 item, T to_before, T to_after) const {
    const u32 round = rounds_.current() + 1;
    outbox_before(round).slots[item].write(Slot::of(to_before, round));
    outbox_after(round).slots[item].write(Slot::of(to_after, round));
  }

  BL_DEVICE void flip() { rounds_.advance(); }

  // Starts the loads and waits for nothing, so that other work or other items can hide them.
  using Peek = Halo<Slot>;
  BL_DEVICE Peek peek(u32 item) const {
    const Halo<Inbox>& inbox = inboxes_[rounds_.current() % 2];
    return {inbox.before.slots[item].read(), inbox.after.slots[item].read()};
  }

  // Polls both neighbours' words at once, unless this round's peek already found them.
  BL_DEVICE Halo<T> receive(u32 item) const { return receive(item, peek(item)); }
  BL_DEVICE Halo<T> receive(u32 item, Peek seen) const {
    const u32 round = rounds_.current();
    for (Poll poll;; seen = peek(item)) {
      const u32 mismatch = seen.before.mismatch(round) | seen.after.mismatch(round);
      if (mismatch == 0) return {seen.before.value(), seen.after.value()};
      poll.again(round, round ^ mismatch);
    }
  }

 private:
  BL_DEVICE Inbox& outbox_before(u32 round) const { return before_[round % 2].after; }
  BL_DEVICE Inbox& outbox_after(u32 round) const { return after_[round % 2].before; }

  BL_DEVICE void erase_old_sends(const Threads& threads) const {
    share_in_first_warp(threads, 0, 2 * items, [&](u32 i) {
      outbox_before(i).slots[i / 2].write({});
      outbox_after(i).slots[i / 2].write({});
    });
  }

  Rounds<max_blocks, Threads, Blocks> rounds_;
  Halo<Inbox> *inboxes_, *before_, *after_;  // those of this block, and of its neighbours
};

}  // namespace bl::exchange
