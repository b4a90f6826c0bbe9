// A word that one block counts up and others watch.
#pragma once

#include "sized.cuh"

namespace bl {

template <int padding_bytes> struct BlockFlags {
  Padded<u32, padding_bytes> flags[8192];

  BL_DEVICE u32* of(u32 block) { return &flags[block].value; }
};

// Each fence carries on all that the calling thread has seen, its own block's writes included.
BL_DEVICE void raise_flag(u32* flag, u32 round) {
  store<Scope::device, Order::release>(flag, round);
}

BL_DEVICE void await_flag(const u32* flag, u32 round, u32 backoff_ns) {
  wait_until<Scope::device>(flag, Reached{}, round, backoff_ns);
  fence<Scope::device, Order::acquire>();
}

}  // namespace bl
