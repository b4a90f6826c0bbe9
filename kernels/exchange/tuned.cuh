// summary: Halo words to and from both neighbours with no fence: each word carries its round.
// type: bl::exchange::Tuned
// orders: its own payload
// backends: cuda hip host
// min_arch: sm_75
// participants: 1..2048
// tunables: payload_bytes=4
#pragma once

#include "../support/halo.cuh"
#include "../support/sized.cuh"

namespace bl::exchange {

// A round is: send(i, ...) for each item, flip() by every thread, receive(i) for each item.
// Every item in use is sent and received in every round, by one thread or with a block barrier
// between. That is the flow control: it keeps a neighbour from getting two rounds ahead.
template <u32 payload_bytes = 4, class T = u32, u32 most_blocks = 2048> class Tuned {
  static_assert(sizeof(T) % 4 == 0, "an item is made of 32-bit words");
  static_assert(payload_bytes != 0 && payload_bytes % sizeof(T) == 0, "a halo is whole items");
  static constexpr u32 words = sizeof(T) / 4;
  struct Words { u32 at[words]; };

 public:
  static constexpr u32 items = payload_bytes / sizeof(T), max_blocks = most_blocks;

 private:
  struct alignas(128) Inbox { u64 at[words][items]; };
  struct Slots {
    Halo<Inbox> inboxes[max_blocks][2];
    u32 rounds[max_blocks];
  };

 public:
  using State = Sized<Slots>;

  BL_DEVICE explicit Tuned(State* state) : slots_(state->for_this_grid()) {
    sync_block();  // an earlier exchange in this launch has put its round back
    round_ = slots_.rounds[block_rank()];
    sync_block();  // every thread has read it before thread 0 can write it again
  }
  Tuned(const Tuned&) = delete;
  BL_DEVICE ~Tuned() { if (thread_rank() == 0) slots_.rounds[block_rank()] = round_; }

  BL_DEVICE void send(u32 item, T to_before, T to_after) const {
    post(slots_.inboxes[block_before()][(round_ + 1) % 2].after, item, to_before);
    post(slots_.inboxes[block_after()][(round_ + 1) % 2].before, item, to_after);
  }

  BL_DEVICE void flip() { ++round_; }

  // Starts the loads and waits for nothing, so that other work or other items can hide them.
  struct Peek { Halo<u64> at[words]; };
  BL_DEVICE Peek peek(u32 item) const {
    const Halo<Inbox>& inbox = slots_.inboxes[block_rank()][round_ % 2];
    Peek seen;
    for (u32 w = 0; w < words; ++w)
      seen.at[w] = {load<Scope::device>(&inbox.before.at[w][item]),
                    load<Scope::device>(&inbox.after.at[w][item])};
    return seen;
  }

  // Polls both neighbours' words at once, unless this round's peek already found them.
  BL_DEVICE Halo<T> receive(u32 item) const { return receive(item, peek(item)); }
  BL_DEVICE Halo<T> receive(u32 item, Peek seen) const {
    for (Poll poll;; seen = peek(item)) {
      Words before, after;
      u32 mismatch = 0;
      for (u32 w = 0; w < words; ++w) {
        const auto [a, b] = seen.at[w];
        before.at[w] = u32(a), after.at[w] = u32(b);
        mismatch |= (u32(a >> 32) ^ round_) | (u32(b >> 32) ^ round_);
      }
      if (mismatch == 0) return {bit_cast<T>(before), bit_cast<T>(after)};
      poll.again(round_, round_ ^ mismatch);
    }
  }

 private:
  // Round and data share one 64-bit store, which is the most that is atomic as a whole.
  BL_DEVICE void post(Inbox& inbox, u32 item, T value) const {
    const Words data = bit_cast<Words>(value);
    for (u32 w = 0; w < words; ++w)
      store<Scope::device>(&inbox.at[w][item], u64(round_ + 1) << 32 | data.at[w]);
  }

  Slots& slots_;
  u32 round_;
};

}  // namespace bl::exchange
