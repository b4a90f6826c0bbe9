// The modelled GPU: its threads, how far apart they are, and what each address belongs to.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <string>

#include "../../../harness/run.cuh"
#include "clock.h"
#include "fibers.h"
#include "launch.h"

namespace bl::host {

constexpr u32 scope_count = 4;
inline const char* name(Scope scope) {
  static const char* const names[] = {"block", "cluster", "device", "system"};
  return names[u32(scope)];
}

__attribute__((format(__printf__, 1, 2))) inline std::string text(const char* format, ...) {
  char buffer[512];
  va_list values;
  va_start(values, format);
  vsnprintf(buffer, sizeof buffer, format, values);
  va_end(values);
  return buffer;
}

inline std::string number(u64 value) { return text(value >> 16 ? "%#llx" : "%llu", value); }

struct Thread {
  enum Status { ready, meeting, polling, exited };

  u32 id, block, rank;  // a block's copy engine ranks after its threads
  Position position;
  Status status = ready;
  u64 site = 0;  // its latest call, as an offset into the subject's code
  u64 slowness = 1;

  i32 epoch = 1;
  Clock clock;
  std::shared_ptr<const Clock> fenced[scope_count];  // as of its release fences of each scope
  Clock acquirable[scope_count];                     // read already, by the releaser's distance
  std::vector<i32> epochs_after_acquire_fences;      // of cluster scope or wider
  u64 last_read = 0, last_atomic = 0;
  Releases last_read_carried;

  u32 idle_polls = 0;
  u64 polled = 0, seen = 0, awaited = 0;
  bool said_what_it_awaits = false;
  u64 copies_done_at = 0;

  // Accesses after this are not covered by what it has released so far.
  void next_epoch() { clock.set(id, ++epoch); }
};

struct Span {
  u64 start = 0, bytes = 0;
  bool holds(u64 address) const { return address - start < bytes; }
};

// The compiled barrier and its trial.
struct Subject {
  void* library = nullptr;
  void (*kernel)(const void* run, const void* axes) = nullptr;
  Span image = {}, device_variables = {}, shared_variables = {};
};

// `own` is the model's or a thread's own. The `witness` is the harness's record of who is where.
enum class Space { own, witness, global, shared, nowhere };

constexpr u64 shared_stride = 1 << 18;

struct Machine {
  Launch launch;
  const harness::Run* run;
  Subject subject;
  std::vector<Thread> threads;
  Thread* self = nullptr;
  Span state, payload, shared, progress;
  std::vector<u32> live_threads;  // of each block

  u32 thread_count() const { return launch.blocks * launch.threads; }
  u32 cluster_blocks() const { return launch.cluster ? launch.cluster : 1; }
  u32 block_warps() const { return (launch.threads + launch.warp_size - 1) / launch.warp_size; }
  Thread& engine(u32 block) { return threads[thread_count() + block]; }

  // The narrowest scope that holds both blocks.
  Scope distance(u32 block, u32 other) const {
    if (block == other) return Scope::block;
    if (block / cluster_blocks() == other / cluster_blocks()) return Scope::cluster;
    return launch.blocks_are_devices ? Scope::system : Scope::device;
  }

  Space space(u64 address) const {
    if (fibers.is_stack(address) || address - u64(run) < sizeof *run) return Space::own;
    if (state.holds(address) || payload.holds(address)) return Space::global;
    if (shared.holds(address) || subject.shared_variables.holds(address)) return Space::shared;
    if (progress.holds(address) || address - u64(run->fault) < sizeof *run->fault)
      return Space::witness;
    if (subject.image.holds(address)) return Space::global;
    return address - u64(launch.axes) < 256 ? Space::own : Space::nowhere;
  }

  // The block whose shared memory this is.
  u32 owner(u64 address) const {
    return shared.holds(address) ? (address - shared.start) / shared_stride : self->block;
  }

  // Tells apart the blocks' copies of a __shared__ variable, which have one address.
  u64 key(u64 address) const {
    return subject.shared_variables.holds(address) ? address + (u64(self->block) << 48) : address;
  }

  std::string place(u64 address) const {
    if (state.holds(address)) return text("state+%llu", address - state.start);
    if (payload.holds(address)) return text("payload+%llu", address - payload.start);
    if (shared.holds(address))
      return text("block %u's shared+%llu", owner(address),
                  (address - shared.start) % shared_stride);
    if (progress.holds(address))
      return text("participant %llu's progress", (address - progress.start) / 4);
    return subject.shared_variables.holds(address) ? "a __shared__ variable"
                                                   : "a __device__ variable";
  }

  std::string who(u32 id) const {
    const Thread& thread = threads[id];
    return id < thread_count() ? text("block %u thread %u", thread.block, thread.rank)
                               : text("block %u's copy", thread.block);
  }
};

inline Machine gpu;

}  // namespace bl::host
