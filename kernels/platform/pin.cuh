// Keeping a value in a register. To save one, ptxas would rather compute the value again at each
// use, even between a fence and the signal after it; it cannot do that with a shuffle's result.
#pragma once

#include "platform.cuh"

// Code that is spliced into another language's kernel cannot make calls, and defines this itself.
#ifndef BL_OUT_OF_LINE
#define BL_OUT_OF_LINE __device__ __attribute__((noinline))
#endif

namespace bl {

// The pins are called by whole warps. Any thread may call `unhoisted`, which hides where a value
// came from, so that a rare branch computes what it needs itself and takes no registers before.
#if BL_PTX
BL_DEVICE u32 pin(u32 value) { return shuffle(value, lane_rank()); }

template <class T> BL_DEVICE T* pin_pointer(T* pointer) {
  return reinterpret_cast<T*>(shuffle(reinterpret_cast<u64>(pointer), lane_rank()));
}

// The same for a pointer to global memory, which the compiler could no longer tell by itself.
template <class T> BL_DEVICE T* pin_global(T* pointer) {
  return static_cast<T*>(
      __cvta_global_to_generic(shuffle(u64(__cvta_generic_to_global(pointer)), lane_rank())));
}

template <class T> BL_DEVICE T* pin_shared(T* pointer) {
  return static_cast<T*>(__cvta_shared_to_generic(pin(u32(__cvta_generic_to_shared(pointer)))));
}

BL_DEVICE u32 unhoisted(u32 value) {
  asm volatile("" : "+r"(value));
  return value;
}

// Follows a call that traps. ptxas takes a trap to fall through, and would keep registers alive.
BL_DEVICE void end_of_thread() { asm volatile("exit;"); }
#else
BL_DEVICE void end_of_thread() {}
BL_DEVICE u32 unhoisted(u32 value) { return value; }
BL_DEVICE u32 pin(u32 value) { return value; }
template <class T> BL_DEVICE T* pin_pointer(T* pointer) { return pointer; }
template <class T> BL_DEVICE T* pin_global(T* pointer) { return pointer; }
template <class T> BL_DEVICE T* pin_shared(T* pointer) { return pointer; }
#endif

}  // namespace bl
