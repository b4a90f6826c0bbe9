// What the lib gives the model for one run. library.py declares the same structs.
#pragma once

#include "../ptx/base.h"

namespace bl {

struct BufferRequest {
  const char* name;
  u8* data;
  u64 bytes;
  u64 offset;  // of its first byte from buffer_address()
  u32 is_witness, is_read_only;
};

enum class Start : u32 { after_completion, dependent, concurrent };

struct LaunchRequest {
  u8* parameters;
  u64 workspace;  // of a cooperative launch
  u32 kernel, grid[3], block[3], cluster[3];
  u32 has_clusters, shared_bytes, blocks_per_device;
  Start start;
};

struct RunRequest {
  const BufferRequest* buffers;
  const LaunchRequest* launches;
  const u32* alarm;  // the run stops once this word is not 0
  u64 seed, most_steps, first_grid_id;
  u32 buffer_count, launch_count;
  u32 warp_size, resident_blocks, shuffles_blocks, has_late_peer, has_weak_values,
      has_whole_vectors;
};

}  // namespace bl
