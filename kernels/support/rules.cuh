// What a collective says before it traps.
#pragma once

#include "../platform/pin.cuh"
#include "checked.cuh"

namespace bl {

enum class Rule { all_threads_come, all_blocks_come, blocks_fit, pieces_cover };

template <Rule broken> BL_OUT_OF_LINE void explain_and_trap() {
  BL_REQUIRE(broken != Rule::all_threads_come,
             "a collective needs whole warps, and no thread may return before it");
  BL_REQUIRE(broken != Rule::all_blocks_come,
             "timed out: every block must be resident, and none may return before a collective");
  BL_REQUIRE(broken != Rule::blocks_fit, "more blocks take part than the state has room for");
  BL_REQUIRE(broken != Rule::pieces_cover, "the threads' pieces must cover the vector");
}

// The call is out of line and followed by an exit, so that it costs its caller no registers.
template <Rule broken> BL_DEVICE void fail() {
  explain_and_trap<broken>();
  end_of_thread();
}

}  // namespace bl
