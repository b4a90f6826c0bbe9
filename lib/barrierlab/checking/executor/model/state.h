// The parts of the modelled GPU: its memory, threads, blocks and grids.
#pragma once

#include <memory>
#include <unordered_map>

#include "clock.h"
#include "request.h"

namespace bl {

constexpr u32 scope_count = 4;
struct Block;

// A release sequence: all that a reader of one value may acquire. For each block, cluster and
// device, it has what was released from inside it at that scope or a wider one.
class Releases {
 public:
  void add(const Block& from, Scope scope, const Clock& clock);
  void add(const Releases& other);
  const Clock* within(const Block& reader, Scope scope) const;

  explicit operator bool() const { return bool(table_); }
  bool operator==(const Releases& other) const { return table_ == other.table_; }

 private:
  using Entry = std::pair<u32, Clock>;
  struct Table {
    u32 references = 0;
    std::vector<Entry> entries;
  };

  const Clock* find(u32 key) const;
  void add(u32 key, const Clock& clock);

  Shared<Table> table_;
};

struct Stamp { u32 thread, time; };

struct Value {
  u64 bits = 0;
  Releases carried = {};
  u32 serial = 0;  // its place in its word's coherence order
  const Block* writer = nullptr;
  Scope scope = Scope::system;
  bool strong = true;
  bool bound_to_predecessor = false;  // written by an atomic that made use of what it read
  bool atomic = false, seen_by_many = false;
  std::vector<Stamp> seen_by = {};  // its writer, and then those that observed it
  Clock writers_clock = {};         // kept only where weak writes have a history too
};

// A word that has had strong accesses, with its latest few values in coherence order.
struct Word {
  struct Release { Scope scope; Clock clock; };

  std::unique_ptr<Word> next;  // that begins in the same 8 bytes
  u32 start = 0, bytes = 0, writes = 0;
  std::vector<Value> values;
  std::vector<u32> readers;  // since it last changed, sorted
  std::vector<u32> watchers;
  std::unordered_map<u32, Release> last_release;  // by each thread
};

// What decides whether two accesses to a cell can race, apart from who made them and when.
struct AccessKind {
  u8 byte_mask = 0, strong_bytes = 0;  // 0 for a weak access
  bool writes = false, in_async_proxy = false, by_copy = false;
  Scope scope = Scope::block;
  Reach reach = all_memory;

  bool operator==(const AccessKind& other) const { return !memcmp(this, &other, sizeof other); }
};

struct AccessRecord { u32 thread, time, site, serial; };

// The accesses of one kind to one cell that a later access may still race with.
struct AccessGroup {
  struct Earlier {
    u64 identity = 0;  // changes when the records are thinned
    u32 thin_at = 16, highest_serial = 0;
    std::vector<AccessRecord> records;
  };

  std::unique_ptr<AccessGroup> next;
  AccessKind kind;
  Scope spread = Scope::block;  // the narrowest scope around `block` that holds them all
  const Block* block = nullptr;
  AccessRecord latest = {};
  std::unique_ptr<Earlier> earlier;
};

// What the model knows of four bytes.
struct Cell {
  std::unique_ptr<AccessGroup> groups;
  std::unique_ptr<Word> words;
};

struct Region {
  // A witness is the harness's record of who is where. It never races, lags or orders anything.
  enum Kind { global, shared, witness, unshared };
  static constexpr u64 page_cells = 64;

  Kind kind = unshared;
  u8* data = nullptr;
  u64 bytes = 0;
  u64 location = 0;  // of its first byte, as traces name it
  Block* owner = nullptr;
  std::vector<std::unique_ptr<Cell[]>> pages = {};

  Cell& cell(u64 offset) {
    if (pages.empty()) pages.resize(bytes / 4 / page_cells + 1);
    auto& page = pages[offset / 4 / page_cells];
    if (!page) page = std::make_unique<Cell[]>(page_cells);
    return page[offset / 4 % page_cells];
  }
};

struct Place {
  Region* region;
  u64 offset;

  u8* data() const { return region->data + offset; }
  u64 location() const { return region->location + offset; }
  Place operator+(u64 bytes) const { return {region, offset + bytes}; }

  u64 read(u32 bytes) const {
    u64 bits = 0;
    if (bytes == 4) memcpy(&bits, data(), 4);
    else if (bytes == 8) memcpy(&bits, data(), 8);
    else memcpy(&bits, data(), bytes);
    return bits;
  }
};

// A thread, or an asynchronous copy.
struct Actor {
  u32 id = 0, site = 0;
  Block* block = nullptr;
  bool is_copy = false;
  Clock clock;
  Clock fenced[scope_count];  // as of its release fences of each scope
};

// Copies that are waited for together.
struct CopyGroup {
  u32 references = 0;
  u64 read_at = 0, done_at = 0;
  Clock reads, all;
};

struct CopyQueue {
  std::vector<Shared<CopyGroup>> committed;
  Shared<CopyGroup> open;
  Clock awaited;
};

struct Frame {
  u32 return_site;
  u64* callers_registers;
  u64 callers_frame_end;
  const Function* callee;
  std::unique_ptr<u64[]> registers;
};

struct Thread : Actor {
  // A `polling` thread will poll again by itself, and a `parked` one only if it is woken.
  enum Status : u8 { running, due, at_barrier, polling, parked, held, stuck, exited };

  Status status = due;
  bool has_turn = false, is_listed_as_parked = false;
  bool has_waited_long = false, accompanies_long_wait = false;  // the latter for a lane of its warp
  u32 rank = 0, next_site = 0, ticket = 0, slowness = 1;
  u64* registers = nullptr;
  u64 frame_end = 0;

  u32 idle_polls = 0, patience_used = 0, poll_site = none, clock_reads = 0;
  u64 polled = 0, seen = 0;
  u32 cluster_phase = none;  // in which it has arrived and not yet waited

  Clock acquirable[scope_count];  // read already, by the scope that an acquire fence needs for it
  u64 last_read = 0;
  Releases last_read_carried;

  std::vector<u8> local;
  std::vector<Frame> frames;
  std::unique_ptr<CopyQueue[]> copies;  // of cp.async, and of bulk copies

  void end_wait() { has_waited_long = accompanies_long_wait = false; }
};

struct Warp {
  u64 live = 0, waiting = 0, converging = 0;  // the last are at `activemask`
};

struct NamedBarrier {
  u64 warps = 0;
  u32 threads = 0, voters = 0, votes = 0, last_site = 0, last_thread = 0;
  bool reduces = false;
  Clock clock;
  u64 waiting[32] = {};  // the lanes of each warp
};

struct Mbarrier {
  i32 expected = 0, pending = 0;
  i64 bytes = 0;
  u32 phase = 0;
  bool is_valid = false, last_phase_was_seen = true;
  Releases gathered, released;
  std::vector<u32> watchers;
};

struct Cluster {
  u32 arrived = 0, exited = 0, phase = 0;
  Releases gathered, released;
  std::vector<u32> waiting;
};

// What a block has only while it is resident.
struct Residence {
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  std::vector<u64> registers;
  std::vector<u8> shared_bytes;
  Region shared;
  std::unique_ptr<NamedBarrier> barriers[16];
  std::unordered_map<u32, Mbarrier> mbarriers;
  u32 exited_warps = 0, copies_made = 0;
};

struct Grid;

struct Block {
  Grid* grid = nullptr;
  u32 index = 0;  // in its grid, cluster by cluster
  u32 domain[scope_count] = {};  // its number, and those of its cluster, device and system
  u32 first_id = 0, live_threads = 0;
  bool has_started = false, has_exited = false, lets_dependents_start = false;
  std::unique_ptr<Residence> resident;
};

struct SharedSpan { u32 start, end, variable; };

struct Grid {
  // Each block has ids for its copies, which are dealt out in turn.
  static constexpr u32 copy_ids = 16;

  LaunchRequest launch;
  const Function* kernel = nullptr;
  u32 number = 0, threads = 0, warps = 0, cluster_size = 1;
  u32 first_id = 0, id_stride = 0, first_copy_id = 0, end_id = 0;
  std::vector<u64> constants;  // backwards, since an operand counts down from their end
  std::vector<SharedSpan> shared_spans;
  u32 shared_end = 0, shared_total = 0;
  Region parameters;

  std::vector<Block> blocks;
  std::vector<Cluster> clusters;
  std::vector<u32> clusters_to_start;  // the last is next
  u32 live_blocks = 0, blocks_holding_dependents = 0, copies_in_flight = 0;
  bool has_started = false, is_complete = false;
  Clock at_start, at_completion;
  std::vector<u32> awaiting_completion;
};

}  // namespace bl
