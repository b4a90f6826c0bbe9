// All that one launch builds up.
#pragma once

#include <map>

#include "copies.h"
#include "meetings.h"

namespace bl::host {

struct Model {
  Memory memory;
  Fences fences;
  Meetings meetings;
  Mbarriers mbarriers{memory};
  Copies copies{memory, mbarriers};
  std::unordered_map<const void*, u64> shared_offsets;
  u64 shared_used = 0;
  std::string printed;

  // A volatile access is made by the subject's own code, after its hook has returned.
  struct Unsettled { u64 address = 0, latest; u32 bytes; bool writes; } unsettled;
};

inline std::unique_ptr<Model> model;

// Each call that fences, acquires or releases, with its description, for the lib to mutate.
inline std::map<u64, std::string> ordering_sites;

}  // namespace bl::host
