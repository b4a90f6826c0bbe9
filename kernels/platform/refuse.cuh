// Ends a kernel that was given arguments with which it could only hang or corrupt memory.
#pragma once

#include "platform.cuh"

#ifdef BL_HOST
#include <stdio.h>
#endif

namespace bl {

BL_DEVICE void refuse(const char* why) {
  printf("barrierlab: %s\n", why);
  trap();
}

}  // namespace bl
