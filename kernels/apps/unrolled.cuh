// A loop that is always unrolled, so that the arrays that it indexes stay in registers.
#pragma once

#define BL_EACH(index, first, end) \
  _Pragma("unroll") for (int index = first; index < int(end); ++index)
