// A hardware barrier for some of a block's warps.
//   NamedBarrier consumers(UserId(constant<0>), constant<256>);
// Constants fold into the instruction. An id in a register makes ptxas reserve all 16.
#pragma once

#include "../platform/onchip.cuh"
#include "checked.cuh"

namespace bl {

// Id 0 is __syncthreads, and CUTLASS keeps 1 to 7 for itself. User ids count from past those.
constexpr u32 first_user_id = 8;

BL_CHECKED(UserId, n < 16 - first_user_id, "a user barrier id must be 0 to 7");
BL_CHECKED(ReservedId, n < 16, "a named barrier id must be 0 to 15");
BL_CHECKED(ThreadCount, n == 1 || (n % 32 == 0 && n >= 32 && n <= 1024),
           "a named barrier's thread count must be 1, or a multiple of 32 up to 1024");

class NamedBarrier {
 public:
  BL_DEVICE NamedBarrier(ReservedId id, ThreadCount threads)
      : id_(id.value), threads_(threads.value) {}
  BL_DEVICE NamedBarrier(UserId id, ThreadCount threads)
      : id_(first_user_id + id.value), threads_(threads.value) {}

  // A thread alone has nobody to meet. After `arrive`, a warp must not come to this id again
  // until the barrier has let its waiters go.
  BL_DEVICE void arrive() const {
    if (threads_ != 1) chip::barrier_arrive(id_, threads_);
  }
  BL_DEVICE void sync() const {
    if (threads_ != 1) chip::barrier_sync(id_, threads_);
  }

 private:
  u32 id_, threads_;
};

}  // namespace bl
