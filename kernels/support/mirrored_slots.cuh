// Memory for signals, four times over: for even and odd rounds, and in each L2 partition.
#pragma once

#include "l2_partitions.cuh"

namespace bl {

// Even and odd rounds take half of a page each, so that one partition is near in every round.
constexpr u32 half_page_bytes = l2_page_bytes / 2;

BL_DEVICE u32 distance_to_buffer_of(u32 round) { return round % 2 * half_page_bytes; }

// Takes a pointer to a slot in the even rounds' buffer.
template <class T> BL_DEVICE T* in_buffer_of(u32 round, T* slot) {
  return reinterpret_cast<T*>(reinterpret_cast<u64>(slot) | distance_to_buffer_of(round));
}

// Moves a pointer to a slot from one round's buffer to the next round's.
template <class T> BL_DEVICE void flip_buffer(T*& slot) {
  slot = reinterpret_cast<T*>(reinterpret_cast<u64>(slot) ^ half_page_bytes);
}

// There are `planes` sets of slots, of `bytes` each, interleaved, so that all start close together.
template <u32 bytes, u32 planes = 1> struct MirroredSlots {
  static constexpr u32 plane_distance = 2 * l2_page_bytes;
  MirroredMemory<(bytes + half_page_bytes - 1) / half_page_bytes * planes * l2_page_bytes> memory;

  // How far the slot at `offset` lies from the first. Offsets with no bit in common add up.
  BL_DEVICE static u32 distance(u32 offset) {
    return offset / half_page_bytes * planes * plane_distance + offset % half_page_bytes;
  }

  // Returns the slot in the first plane and in partition 0.
  BL_DEVICE unsigned char* at(u32 offset, u32 round) {
    return memory.template at<unsigned char>(0) + (distance(offset) + distance_to_buffer_of(round));
  }
};

}  // namespace bl
