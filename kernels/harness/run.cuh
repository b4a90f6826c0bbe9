// What one launch of the harness is given, and what it gives back.
// The lib reads the plain structs below from this text: keep to one `type name;` per line.
#pragma once

#include "../platform/platform.cuh"

namespace bl::harness {

// The first violation that any thread saw. `kind` is a Violation, or 0.
struct Fault {
  u32 claimed;
  u32 kind;
  u32 participant;
  u32 peer;
  u32 round;
  u64 expected;
  u64 seen;
};

enum Violation : u32 { early_release = 1, stale_data, wrong_result, wrong_order, wrong_timed_data };

// The timer thread's readings at both ends of the timed rounds.
struct Sample {
  u64 start_ns;
  u64 end_ns;
  u64 start_traffic;
  u64 end_traffic;
  u32 start_cycles;
  u32 end_cycles;
  u32 setup_cycles;
};

// Shared with the kernel that makes background traffic.
struct TrafficControl {
  u64 done;         // bytes, or atomics, so far
  u64 target_line;  // where the atomics go
  u32 stop;
};

// What every timed launch reads comes first, because a short launch waits for each line of constant
// memory that it touches.
struct Run {
  void* state;                 // the trial's State: zeroed once, then kept from launch to launch
  void* payload;               // as many zeroed bytes as the family asks for
  u32 first_round;             // rounds run by earlier launches on this state
  u32 rounds;
  u32 participants;
  u32 seed;
  u32* progress;               // for each participant, the rounds that it has entered; zeroed
  Fault* fault;
  Sample* sample;
  u32* round_ends;             // clock readings, for the per-round tail
  TrafficControl* traffic;     // null on an idle card
  u32 payload_bytes;
  u32 skew_cycles;
  u32 skew_pattern;            // a SkewPattern
  u32 work_cycles;
  u32 orders_memory;           // 0 where the header declares that it orders nothing
  u32 orders_only_shared;      // 1 where it declares that it orders shared memory
};

enum SkewPattern : u32 { straggler, random_skew, everyone };

// A bare round holds the barrier and nothing else, and serves to count its registers. A loaded one
// is timed, and adds the point's workload. A checked one tries to make the barrier fail.
enum class Mode { bare, loaded, checked };

}  // namespace bl::harness
