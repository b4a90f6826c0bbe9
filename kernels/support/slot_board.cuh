// Memory for signals, four times over: for even and odd rounds, and in each L2 partition.
#pragma once

#include "l2_partitions.cuh"

namespace bl {

// Even and odd rounds take half of a page each, so that one partition is near in every round.
constexpr u32 half_page_bytes = l2_page_bytes / 2;

BL_DEVICE u32 distance_to_buffer_of(u32 round) { return round % 2 * half_page_bytes; }

// How far the slot at `offset` lies from the first. Offsets with no bit in common add up.
BL_DEVICE u32 distance_to_slot(u32 offset) {
  return offset / half_page_bytes * 2 * l2_page_bytes + offset % half_page_bytes;
}

template <u32 bytes> struct SlotBoard {
  MirroredMemory<(bytes + half_page_bytes - 1) / half_page_bytes * l2_page_bytes> memory;

  // Returns the slot for even rounds, in partition 0.
  BL_DEVICE unsigned char* at(u32 offset) {
    return memory.template at<unsigned char>(0) + distance_to_slot(offset);
  }
};

}  // namespace bl
