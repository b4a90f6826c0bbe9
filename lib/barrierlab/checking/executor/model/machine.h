// The modelled GPU during one run, and what each part of the model offers the others.
#pragma once

#include <functional>

#include "register_operations.h"
#include "state.h"

namespace bl {

// Thrown to end a run, once the reason has been filed.
struct Stopped {};

struct Machine {
  const Module* module = nullptr;
  RunRequest request = {};
  const Instruction* code = nullptr;
  std::vector<Region> buffers;
  std::vector<Grid> grids;
  std::vector<Block*> blocks;  // of all grids, by number
  std::vector<Scope> distinct_scopes;  // those that hold more than the next narrower one does

  Actor* actor = nullptr;
  Thread* self = nullptr;  // the actor, unless that is a copy
  u64 now = 0, steps = 0, most_steps = 0;
  u32 time = 1;  // what accesses are stamped with; each release moves it on
  u32 live_threads = 0, resident_blocks = 0;
  Releases sequential_fences;

  bool has_raced = false, has_timed_out = false;
  std::string findings, printed;
  std::vector<bool> orderings_run;
};

inline Machine gpu;

inline Registers registers_of(const Thread& thread) {
  const std::vector<u64>& constants = thread.block->grid->constants;
  return {thread.registers, constants.data() + constants.size()};
}
inline u64 value_of(const Thread& thread, Operand operand) { return registers_of(thread)[operand]; }
inline const Function& function_of(const Thread& thread) {
  return thread.frames.empty() ? *thread.block->grid->kernel : *thread.frames.back().callee;
}
inline u64 input(const Instruction& instruction, u32 index) {
  return value_of(*gpu.self, instruction.in[index]);
}
inline void set_output(const Instruction& instruction, u32 index, u64 value) {
  gpu.self->registers[instruction.out[index]] = value;
}
inline void act_as(Thread& thread) { gpu.actor = gpu.self = &thread; }

// The narrowest scope that holds both blocks.
inline Scope distance(const Block& a, const Block& b) {
  u32 scope = 0;
  while (a.domain[scope] != b.domain[scope]) ++scope;
  return Scope(scope);
}

inline bool knows(u32 thread, u32 time, Reach reach) {
  const Actor& actor = *gpu.actor;
  return (thread == actor.id && !actor.is_copy) || actor.clock.knows(thread, time, reach);
}

// grids.cpp: launches, residency and dependent launch.
void make_grids();
void start_what_can_start();
void retire(Block& block);
void complete_grids();
void let_dependents_start(Block& block);
void await_prerequisites();
Block& block_of(u32 id);
Thread* resident_thread(u32 id);
u32 block_coordinate(const Block& block, u32 dimension);
u64 read_special(const Instruction& instruction);

// scheduler.cpp: who runs next.
void start_schedule();
void pause_after_sequential_fence();
void run_to_the_end();
void end_schedule();
u64 random_below(u64 limit);
bool goes_stale();
u64 step_delay();
u64 start_delay();
u32 draw_slowness(bool of_block);
bool take_turn(bool promptly = false);
void pause(u64 cycles);
void resume(Thread& thread, u64 after = 0);
void resume_lanes(Block& block, u32 warp, u64 lanes, u64 after);
void run_at(u64 when, std::function<void()> task);
void run_after(Thread& thread, u64 cycles);
bool anyone_is_due();

// waiting.cpp and counted_polls.cpp: threads that spin, a very late peer, and deadlock.
void start_waits();
bool hold_if_late();
void note_progress();
void note_idle_poll(u64 location, u64 seen, std::vector<u32>& watchers);
void wake(std::vector<u32>& watchers);
void share_long_wait(Thread* warp, u64 lanes);
void account_for_steps(u64 steps);
void pass_time(u64 cycles);
void break_standstill();
u64 skip_counted_polls();
constexpr u64 for_ever = 1ull << 36;  // polls, which would take a card most of a day
void trap(const char* kind, const std::string& deed);

// interpreter.cpp and calls.cpp.
void interpret(Thread& thread);
void call(const Instruction& instruction);
void return_from_call();

// addresses.cpp.
constexpr u32 rank_shift = 24, first_shared_offset = 1024;
constexpr u32 shared_gap = 256;  // between variables, so that a stray access is in none of them
constexpr u64 shared_location = 1ull << 63;
Place resolve(u64 address, Space space, u64 bytes, u64 alignment, bool writes);
void require_resident(const Block& owner);
u64 convert_address(const Instruction& instruction);
std::string name_of_location(u64 location);

// ordering.cpp: release and acquire patterns, and fences.
Clock& own_clock_until_now();
void release_into(Releases& sequence, Scope scope, Order order, Scope at_most = Scope::system);
void acquire_from(const Releases& sequence, Scope scope, Order order,
                  Scope at_most = Scope::system);
void fence(const Instruction& instruction);
void proxy_fence(const Instruction& instruction);

// races.cpp.
// PTX leaves strong accesses of unlike widths undefined. Within 32 bits they are let be, because
// that is how libcu++ makes atomics of one and two bytes.
inline bool widths_may_mix(u32 bytes, u32 other_bytes) { return bytes <= 4 && other_bytes <= 4; }

struct Access {
  Place place;
  u32 bytes;
  bool writes;
  bool strong = false;
  Scope scope = Scope::block;
  bool in_async_proxy = false, non_coherent = false, is_remembered = true;
  Reach reach = all_memory;
  u32 serial = 0;
  bool changes_nothing = false;
};
void check_for_races(const Access& access);

// memory.cpp.
u32 observed_serial(Place place);
void write_bytes(Access access, const void* bytes);
void reduce_in_place(Place place, const Instruction& instruction, Scope scope, u64 operand);
void load(const Instruction& instruction);
void store(const Instruction& instruction);
void atomic(const Instruction& instruction);

// barriers.cpp and warps.cpp.
void meet_warp();
void meet_active_lanes();
void leave_barriers();
void exchange_among_lanes(Thread* warp, u64 lanes);
void cluster_arrive(const Instruction& instruction);
void cluster_wait();

template <class Visit> void each_lane(Thread* warp, u64 lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(warp[__builtin_ctzll(lanes)]);
}

// mbarriers.cpp and copies.cpp.
void mbarrier_operation(const Instruction& instruction);
void update_mbarrier(Place place, Scope scope, Order order, i32 arrivals, i64 bytes);
void copy_operation(const Instruction& instruction);

// trace.cpp: the record of what threads did, and the findings that are cut from it.
struct Event {
  const char* verb;
  u64 location = 0, value = 0;
  bool has_value = false;
  const char* scope = nullptr;
  const char* remark = nullptr;
  bool remark_counts = false;  // the value is the number that the remark begins with
  u32 thread = none, site = 0, time = 0;
};
void start_trace();
void note(Event event);
const char* name_of(Scope scope);
std::string who(u32 id);
std::string who_is(const Block& block);
std::string step_of(const Event& event);
std::string latest_steps(u32 since = 0, const Block* block = nullptr, const Block* other = nullptr);
void file_finding(const char* kind, const std::string& message, const std::string& steps);
[[noreturn]] void stop_here(const char* kind, const std::string& deed);
[[noreturn]] void stop_at_deadlock();

}  // namespace bl
