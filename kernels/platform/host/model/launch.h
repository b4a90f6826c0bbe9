// What the lib gives the model for one launch.
// The lib reads the plain structs below from this text: keep to one `type name;` a line.
#pragma once

#include "../calls.h"

namespace bl::host {

struct Launch {
  u64 seed;
  void* run;  // the harness's Run
  void* axes;
  u64 state_bytes;
  u64 payload_bytes;
  void* mutated_sites;  // u64 offsets into the subject's code
  u32 mutated_site_count;
  u32 mutant_scope;
  u32 mutant_order;     // a relaxed fence is no fence
  u32 blocks;
  u32 grid_y;
  u32 grid_z;
  u32 threads;
  u32 block_y;
  u32 block_z;
  u32 cluster;
  u32 shared_bytes;
  u32 warp_size;
  u32 blocks_are_devices;
};

}  // namespace bl::host
