// What a collective says before it traps. With any call in a kernel, ptxas makes each of its fences
// slower, so NDEBUG leaves the message out. The trap stays.
#pragma once

#include "../platform/pin.cuh"
#include "checked.cuh"

namespace bl {

enum class Rule { all_threads_come, all_blocks_come, pieces_cover };

template <Rule broken> BL_OUT_OF_LINE void explain_and_trap() {
  BL_REQUIRE(broken != Rule::all_threads_come,
             "a collective needs whole warps, and no thread may return before it");
  BL_REQUIRE(broken != Rule::all_blocks_come,
             "timed out: every block must be resident, and none may return before a collective");
  BL_REQUIRE(broken != Rule::pieces_cover, "the threads' pieces must cover the vector");
}

// The call is out of line and followed by an exit, so that it costs its caller no registers.
template <Rule broken> BL_DEVICE void fail() {
#ifdef NDEBUG
  trap();
#else
  explain_and_trap<broken>();
  end_of_thread();
#endif
}

}  // namespace bl
