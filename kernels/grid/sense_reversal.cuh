// summary: Sense reversal: the last block to arrive resets the count and flips a flag.
// type: bl::grid::SenseReversal
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..65535
// tunables: backoff_ns=0, padding_bytes=128
#pragma once

#include "../platform/platform.cuh"

namespace bl::grid {

template <int backoff_ns = 0, int padding_bytes = 128> class SenseReversal {
 public:
  struct State { Padded<u32, padding_bytes> count, sense; };

  BL_DEVICE explicit SenseReversal(State* state) : state_(state) {}
  SenseReversal(const SenseReversal&) = delete;  // a copy would count rounds of its own

  BL_DEVICE void arrive() {
    sync_block();  // thread 0 speaks for the block only once all of it has written
    if (thread_rank() != 0) return;
    // The sense cannot flip until this block has arrived.
    if (!started_) sense_ = load<Scope::device>(&state_->sense.value);
    started_ = true;
    sense_ ^= 1;
    fence<Scope::device, Order::release>();  // the block's writes land before its arrival does
    if (fetch_add<Scope::device>(&state_->count.value, 1) != grid_blocks() - 1) return;
    store<Scope::device>(&state_->count.value, 0);
    fence<Scope::device>();  // takes in every arrival, and passes them on with the reset
    store<Scope::device>(&state_->sense.value, sense_);
  }

  BL_DEVICE void wait() {
    if (thread_rank() == 0) {
      wait_until<Scope::device>(&state_->sense.value, Equals{}, sense_, backoff_ns);
      fence<Scope::device, Order::acquire>();  // later reads skip lines cached before the round
    }
    sync_block();
  }

  BL_DEVICE void sync() { arrive(), wait(); }

 private:
  State* state_;
  u32 sense_ = 0;
  bool started_ = false;
};

}  // namespace bl::grid
