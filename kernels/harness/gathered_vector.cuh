// Rounds in which each block makes a slice from the last round's whole vector, as a layer of a
// network does. The vector takes `participants * payload_bytes` of dynamic shared memory.
#pragma once

#include "awkward_bits.cuh"
#include "blocks.cuh"

namespace bl::harness {

template <class Element, u32 slice_length> class VectorTrial : public BlocksTrial {
 protected:
  using BlocksTrial::BlocksTrial;

  BL_DEVICE static Element* vector() { return reinterpret_cast<Element*>(dynamic_shared()); }

  // Calls `send(element, value)` for this thread's share of the slice.
  template <Mode mode, class Send> BL_DEVICE void make_slice(u32 round, Send send) const {
    if constexpr (mode == Mode::checked) {
      enter_with_a_late_warp(round);
      for (u32 i = thread_; i < slice_length; i += block_threads())
        send(i, Element(awkward_bits(block_rank(), round, i)));
    } else {
      if constexpr (mode == Mode::loaded) skew(block_rank(), round);
      const Element value = Element(timed_stamp(block_rank(), round) + mismatch_);
      for_each_share(slice_length, thread_, workload::threads, [&](u32 i) { send(i, value); });
    }
  }

  // In a timed round, each thread reads one element that another has received.
  template <Mode mode> BL_DEVICE void use_vector(u32 round) {
    if constexpr (mode == Mode::checked) {
      for (u32 i = thread_; i < run.participants * slice_length; i += block_threads()) {
        const u32 peer = i / slice_length;
        const Element sent = Element(awkward_bits(peer, round, i % slice_length));
        if (vector()[i] != sent) report(stale_data, block_rank(), peer, round, sent, vector()[i]);
      }
    } else {
      mismatch_ |= u32(*read_ ^ Element(timed_stamp(peer_, round)));
    }
  }

 private:
  const u32 thread_ = thread_rank();
  const u32 peer_ = thread_ < run.participants ? thread_ : 0;
  const Element* read_ = vector() + peer_ * slice_length + thread_ % slice_length;
};

}  // namespace bl::harness
