// An mbarrier's counting and phases in one 64-bit shared word, for cards that have no mbarrier.
// As with the hardware's, someone must see a phase end before anyone arrives for the next.
#pragma once

#include "checked.cuh"

namespace bl {

class alignas(8) SoftwareMbarrier {
 public:
  BL_DEVICE void init(ArrivalCount count) { arrivals_ = 0, count_ = count.value; }

  BL_DEVICE void arrive() {
    const u32 before = fetch_add<Scope::block, Order::release>(&arrivals_, 1);
    // An atomic add carries on every arrival's release, so it needs no fence of its own.
    if ((before & ~phase_bit) + 1 == count_) add<Scope::block>(&arrivals_, phase_bit - count_);
  }

  BL_DEVICE bool peek(u32 phase) {
    return load<Scope::block, Order::acquire>(&arrivals_) / phase_bit != phase % 2;
  }

  BL_DEVICE void wait(u32 phase) {
    for (Poll poll; !peek(phase);) poll.again(phase + 1, phase);
  }

 private:
  static constexpr u32 phase_bit = 1u << 31;
  // Two halves, because a 64-bit add in shared memory is a compare-and-swap loop.
  u32 arrivals_, count_;
};

}  // namespace bl
