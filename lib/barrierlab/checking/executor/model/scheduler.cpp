// Who runs next. Every step that others can observe takes a random time, and the thread that is
// due first goes on. Each run draws its own mix of slow blocks, slow warps, rare long stalls and
// stalls at a few instructions, so that runs differ in kind and not only in detail.
#include <unistd.h>

#include "machine.h"
#include "time_queue.h"

namespace bl {
namespace {

u64 scramble(u64 bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// One thread if `lanes` is 0, or some lanes of a warp; or a task, if there is no block.
struct Due {
  u64 time;
  Block* block;
  u64 lanes;
  u32 index, ticket;
};

struct Schedule {
  TimeQueue<Due> due;
  std::vector<std::function<void()>> tasks;
  std::vector<u32> free_tasks;
  u64 noise = 0, salt = 0, steps_at_last_look = 0, bytes_at_first_look = 0;
  u32 stall_one_in = 0, stalled_site_one_in = 0, stale_one_in = 0;
  bool slow_blocks = false, slow_warps = false, stalls_after_fences = false;
} schedule;

u64 stall() { return random_below(64ull << random_below(13)); }

void run(Thread& thread) {
  thread.status = Thread::running, thread.block->has_started = true;
  act_as(thread);
  interpret(thread);
}

void dispatch(const Due& next) {
  if (!next.block) {
    schedule.free_tasks.push_back(next.index);
    return std::exchange(schedule.tasks[next.index], nullptr)();
  }
  if (!next.block->resident) return;
  Thread* first = &next.block->resident->threads[next.index];
  if (next.lanes == 0 && first->ticket == next.ticket) run(*first);
  // Lanes never move in lockstep, and any may be the first.
  const u64 later = low_bits(next.ticket % gpu.request.warp_size);
  for (const u64 lanes : {next.lanes & ~later, next.lanes & later}) each_lane(first, lanes, run);
  if (next.block->has_exited) retire(*next.block);
}

u64 resident_bytes() {
  u64 pages = 0;
  if (FILE* file = fopen("/proc/self/statm", "r")) {
    if (fscanf(file, "%*u %llu", &pages) != 1) pages = 0;
    fclose(file);
  }
  return pages * sysconf(_SC_PAGESIZE);
}

// The record of accesses grows with the memory that a launch touches.
void require_room() {
  constexpr u64 steps_between_looks = 1 << 22, most_growth = 4ull << 30;
  if (gpu.steps < schedule.steps_at_last_look + steps_between_looks) return;
  schedule.steps_at_last_look = gpu.steps;
  const u64 bytes = resident_bytes();
  if (schedule.bytes_at_first_look == 0) schedule.bytes_at_first_look = bytes;
  if (bytes > schedule.bytes_at_first_look + most_growth)
    throw Refused{"following the launch's accesses takes over the limit of 4 GiB: make it smaller"};
}

[[noreturn]] void stop_at_step_limit() {
  if (gpu.has_raced) throw Stopped{};
  stop_here("step limit", text("is still running after %llu steps of the launch", gpu.most_steps));
}

}  // namespace

void start_schedule() {
  schedule = {};
  schedule.noise = schedule.salt = scramble(gpu.request.seed + 1);
  gpu.now = random_below(1ull << 32);  // %clock wraps too
  schedule.stall_one_in = random_below(4) == 0 ? 0 : 8 << random_below(5);
  schedule.stalled_site_one_in = random_below(2) == 0 ? 0 : 4 << random_below(3);
  schedule.stale_one_in = random_below(3) == 0 ? 0 : 2 << random_below(3);
  schedule.slow_blocks = random_below(2), schedule.slow_warps = random_below(2);
  schedule.stalls_after_fences = random_below(3) == 0;
}

void end_schedule() { schedule = {}; }
bool anyone_is_due() { return !schedule.due.empty(); }

u64 random_below(u64 limit) {
  return (unsigned __int128)scramble(schedule.noise += 0x9e3779b97f4a7c15) * limit >> 64;
}

bool goes_stale() { return schedule.stale_one_in && random_below(schedule.stale_one_in) == 0; }
u64 start_delay() { return stall(); }

u32 draw_slowness(bool of_block) {
  const bool varies = of_block ? schedule.slow_blocks : schedule.slow_warps;
  return varies && random_below(3) == 0 ? 1 << random_below(7) : 1;
}

// How long the running thread's present step takes.
u64 step_delay() {
  const Thread& self = *gpu.self;
  const u32 site_one_in = schedule.stalled_site_one_in;
  const bool stalls =
      (schedule.stall_one_in && random_below(schedule.stall_one_in) == 0) ||
      (site_one_in && (scramble(self.site + schedule.salt) & (site_one_in - 1)) == 0 &&
       scramble(self.block->domain[0] + schedule.salt + (gpu.now >> 18)) % 2 == 0);
  return (1 + random_below(64)) * self.slowness + (stalls ? stall() : 0);
}

void run_after(Thread& thread, u64 cycles) {
  schedule.due.push({gpu.now + cycles, thread.block, 0, thread.rank, ++thread.ticket});
}

void pause(u64 cycles) {
  if (schedule.due.empty() || gpu.now + cycles < schedule.due.earliest())
    return void(gpu.now += cycles);
  gpu.self->status = Thread::due;
  run_after(*gpu.self, cycles);
}

// Lets the others run before a step that they can observe. If this is false, the thread will run
// the same instruction again when its turn has come.
bool take_turn(bool promptly) {
  Thread& self = *gpu.self;
  if (std::exchange(self.has_turn, false)) return true;
  self.clock_reads = 0;
  if (promptly || !hold_if_late()) pause(promptly ? 1 : step_delay());
  if (self.status == Thread::running) return true;
  self.has_turn = true, self.next_site = self.site;
  return false;
}

// Sequentially consistent fences synchronise in the order in which they run. That hides the want
// of a later fence unless the steps after them come in another order.
void pause_after_sequential_fence() {
  if (schedule.stalls_after_fences && random_below(2) == 0) pause(random_below(1 << 19));
}

void resume(Thread& thread, u64 after) {
  thread.status = Thread::due;
  run_after(thread, after + random_below(64) * thread.slowness);
}

void resume_lanes(Block& block, u32 warp, u64 lanes, u64 after) {
  const u32 first = warp * gpu.request.warp_size;
  Thread* threads = &block.resident->threads[first];
  each_lane(threads, lanes, [](Thread& lane) { lane.status = Thread::due; });
  after += random_below(64) * threads->slowness;
  schedule.due.push({gpu.now + after, &block, lanes, first, u32(random_below(64))});
}

void run_at(u64 when, std::function<void()> task) {
  if (schedule.free_tasks.empty()) {
    schedule.free_tasks.push_back(schedule.tasks.size());
    schedule.tasks.emplace_back();
  }
  const u32 index = schedule.free_tasks.back();
  schedule.free_tasks.pop_back();
  schedule.tasks[index] = std::move(task);
  schedule.due.push({when, nullptr, 0, index, 0});
}

void run_to_the_end() {
  start_what_can_start();
  while (!schedule.due.empty() || gpu.live_threads != 0) {
    if (schedule.due.empty()) break_standstill();
    const Due next = schedule.due.pop();
    gpu.now = next.time;
    const u64 steps_before = gpu.steps;
    dispatch(next);
    account_for_steps(gpu.steps - steps_before);
    require_room();
    if (gpu.request.alarm && *gpu.request.alarm != 0) {
      file_finding("alarm", "the kernel reports a fault", latest_steps());
      throw Stopped{};
    }
    if (gpu.steps > gpu.most_steps && next.block && next.block->resident) {
      act_as(next.block->resident->threads[next.index]);
      stop_at_step_limit();
    }
  }
}

}  // namespace bl
