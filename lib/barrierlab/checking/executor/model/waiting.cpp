// Threads that spin. One that reads nothing new polls ever more slowly, and is then parked until
// its word changes. When nobody can run, a few of them are let poll for a very long time, to tell a
// wait that gives up, or times out, from a deadlock.
#include "machine.h"

namespace bl {
namespace {

constexpr u32 free_polls = 2, long_wait = 4, most_soloists = 4;
// A loop over many words needs many polls to get round, so a repeated word weighs more.
constexpr u32 first_patience = 1024, repeat_weight = 128;
// With more threads than this, polls are most of a run's cost, and one repeat is enough.
constexpr u32 many_threads = 4096;
constexpr u64 solo_polls = 1 << 21, accompanists_per_poll = 8, solo_poll_cycles = 1 << 24;
constexpr u64 polls_between_looks = 4096;
constexpr u64 most_solo_steps = 1 << 29;  // that do not count towards the run's limit

// One thread that polls while all the others are parked, with those that it needs to go round.
struct Solo {
  u32 thread = none, first = 0, end = 0, site = 0;
  u64 budget = 0, polls = 0, skipped = 0, steps = 0, most_steps = 1 << 23;
  std::vector<u64> registers = {};
  std::vector<u8> local = {};
};

struct Waits {
  u64 progress = 0, progress_at_standstill = 0, busy_steps = 0, solo_steps = 0;
  u32 patience = first_patience;
  std::vector<u32> parked, solo_sites;
  Solo solo;

  const Block* late_block = nullptr;
  u32 turns_until_late = 0, late_first = 0, late_end = 0, solos_while_held = 0;
  std::vector<u32> held;
  bool has_trapped = false;
} waits;

void release_the_held() {
  if (waits.held.empty()) return;
  for (const u32 id : std::exchange(waits.held, {})) resume(*resident_thread(id));
  waits.late_block = nullptr;
}

void unpark(Thread& thread) { thread.patience_used = 0, resume(thread); }

void wake_the_parked() {
  for (const u32 id : std::exchange(waits.parked, {})) {
    Thread* thread = resident_thread(id);
    if (!thread) continue;
    thread->is_listed_as_parked = false;
    if (thread->status == Thread::parked) unpark(*thread);
  }
}

// A thread whose state is the same at two polls will never do anything else.
bool repeats_itself() {
  const Thread& self = *gpu.self;
  Solo& solo = waits.solo;
  if (self.site != solo.site) return false;
  std::vector<u64> registers(self.registers, self.registers + function_of(self).registers);
  const bool is_same =
      self.frames.empty() && registers == solo.registers && self.local == solo.local;
  solo.registers = std::move(registers), solo.local = self.local;
  return is_same;
}

bool goes_on_with_solo() {
  Solo& solo = waits.solo;
  const u32 id = gpu.self->id;
  if (solo.budget == 0 || id < solo.first || id >= solo.end) return false;
  solo.budget -= std::min(solo.budget, id == solo.thread ? accompanists_per_poll : 1);
  if (id != solo.thread) return true;
  // Looking is slow, so it is done for a few polls now and then.
  const u64 poll = solo.polls++ % polls_between_looks;
  if (poll < 64 && repeats_itself()) solo.budget = 0;
  if (poll == 64 && (solo.skipped += skip_counted_polls()) >= for_ever) solo.budget = 0;
  pause(solo_poll_cycles);
  return true;
}

// A soloist that stands at a vote or a barrier needs its warp, and then its block.
bool widen_solo() {
  Solo& solo = waits.solo;
  if (solo.budget == 0) return false;
  const Thread* soloist = resident_thread(solo.thread);
  if (!soloist || soloist->status != Thread::at_barrier) return false;
  Block& block = *soloist->block;
  const u32 width = gpu.request.warp_size, threads = block.grid->threads;
  for (const u32 size : {width, threads}) {
    if (size <= solo.end - solo.first) continue;
    solo.first = block.first_id + soloist->rank / size * size;
    solo.end = std::min(solo.first + size, block.first_id + threads);
    solo.most_steps = 1 << 26;
    bool any = false;
    for (u32 id = solo.first; id < solo.end; ++id)
      if (Thread& thread = *resident_thread(id); thread.status == Thread::parked)
        unpark(thread), any = true;
    if (any) return true;
  }
  return false;
}

bool start_solo() {
  if (waits.solo_sites.size() == most_soloists || waits.has_trapped) return false;
  if (!waits.held.empty() && (gpu.has_raced || ++waits.solos_while_held > most_soloists))
    return false;
  for (const u32 id : waits.parked) {
    Thread* thread = resident_thread(id);
    if (!thread || thread->status != Thread::parked ||
        std::count(waits.solo_sites.begin(), waits.solo_sites.end(), thread->site))
      continue;
    waits.solo_sites.push_back(thread->site);
    waits.solo = {id, id, id + 1, thread->site, solo_polls * accompanists_per_poll};
    unpark(*thread);
    return true;
  }
  return false;
}

}  // namespace

void start_waits() {
  waits = {};
  if (!gpu.request.has_late_peer) return;
  waits.late_block = gpu.blocks[random_below(gpu.grids[0].blocks.size())];
  waits.turns_until_late = 1 + random_below(1 << random_below(4));
}

// The late peer is a whole block or one warp, since a single thread may have no part in the wait.
bool hold_if_late() {
  Thread& self = *gpu.self;
  if (self.block != waits.late_block) return false;
  if (waits.held.empty()) {
    if (--waits.turns_until_late != 0) return false;
    const bool whole_block = gpu.blocks.size() > 1 && random_below(4) != 0;
    const u32 size = whole_block ? self.block->grid->threads : gpu.request.warp_size;
    waits.late_first = self.rank / size * size, waits.late_end = waits.late_first + size;
    waits.busy_steps = 0;
    note({"is delayed for a very long time"});
  }
  if (self.rank < waits.late_first || self.rank >= waits.late_end) return false;
  self.status = Thread::held;
  waits.held.push_back(self.id);
  return true;
}

void note_progress() {
  // The thread that trapped might have been served after all, so that was only a time-out.
  if (waits.has_trapped) gpu.has_timed_out = true, throw Stopped{};
  ++waits.progress;
  if (gpu.actor->is_copy) return;
  gpu.self->idle_polls = gpu.self->patience_used = 0;
  if (waits.solo.budget == 0 || gpu.self->id != waits.solo.thread) return;
  // It was only counting, as others may be.
  waits.solo.budget = 0;
  if (waits.held.empty() && waits.patience < 1u << 30) waits.patience *= 2;
}

void note_idle_poll(u64 location, u64 seen, std::vector<u32>& watchers) {
  Thread& self = *gpu.self;
  const u32 weight = gpu.live_threads > many_threads ? first_patience : repeat_weight;
  self.patience_used += location == self.polled ? weight : 1;
  self.polled = location, self.seen = seen, self.poll_site = self.site;
  self.has_waited_long = ++self.idle_polls >= long_wait;
  const bool parks = self.patience_used >= waits.patience;
  if ((self.idle_polls < free_polls && !parks) || goes_on_with_solo()) return;
  if (watchers.empty() || watchers.back() != self.id) watchers.push_back(self.id);
  if (parks) {
    self.status = Thread::parked;
    if (!std::exchange(self.is_listed_as_parked, true)) waits.parked.push_back(self.id);
  } else {
    self.status = Thread::polling;
    run_after(self, random_below(16ull << std::min(3 * self.idle_polls, 15u)));
  }
}

// Many watchers of one word are woken over a longer time, or each change would cost a poll of each.
void wake(std::vector<u32>& watchers) {
  note_progress();
  const u64 spread = watchers.size() > 256 ? 64 * watchers.size() : 1;
  for (const u32 id : watchers) {
    Thread* thread = resident_thread(id);
    if (thread && (thread->status == Thread::polling || thread->status == Thread::parked))
      resume(*thread, random_below(spread));
  }
  watchers.clear();
}

// Lanes that go round a loop with one that polls are waiting too, though they may read nothing.
void share_long_wait(Thread* warp, u64 lanes) {
  const Thread* waiter = nullptr;
  each_lane(warp, lanes, [&](const Thread& lane) {
    if (lane.has_waited_long) waiter = &lane;
  });
  each_lane(warp, lanes, [&](Thread& lane) {
    lane.accompanies_long_wait = waiter;
    if (waiter && !lane.has_waited_long)
      lane.polled = waiter->polled, lane.seen = waiter->seen, lane.poll_site = waiter->poll_site;
  });
}

// A spin that writes looks like work and never comes to a standstill, so those that it may be
// waiting for are let go from time to time.
void account_for_steps(u64 steps) {
  if (waits.solo.budget != 0 && waits.solo_steps < most_solo_steps) {
    waits.solo_steps += steps;
    gpu.most_steps += steps;
    // A long loop gets fewer polls, so that no solo takes more than a fraction of a second.
    if ((waits.solo.steps += steps) > waits.solo.most_steps)
      waits.solo.budget = 0;
  } else if ((waits.busy_steps += steps) > (1 << 20) + 1024ull * gpu.live_threads) {
    waits.busy_steps = 0;
    release_the_held(), wake_the_parked();
  }
}

// A pause that is made of a clock or a sleep ends by itself, unless it is part of a poll.
void pass_time(u64 cycles) {
  if (gpu.self->idle_polls < long_wait && !gpu.self->accompanies_long_wait) ++waits.progress;
  pause(cycles);
}

void break_standstill() {
  if (std::exchange(waits.progress_at_standstill, waits.progress) != waits.progress) {
    waits.solo = {}, waits.solo_sites.clear();
    wake_the_parked();
    if (anyone_is_due()) return;
  }
  if (widen_solo() || start_solo()) return;
  waits.solo = {};
  if (waits.held.empty()) stop_at_deadlock();
  release_the_held();
}

// A trap that ends a long wait is a time-out. It is a deadlock only if nobody else gets any
// further.
void trap(const char* kind, const std::string& deed) {
  Thread& self = *gpu.self;
  if (!self.has_waited_long && !self.accompanies_long_wait) stop_here(kind, deed);
  note({"gives up waiting, and traps"});
  self.status = Thread::stuck, self.site = self.poll_site;
  waits.has_trapped = true, waits.solo = {};
  if (!waits.held.empty()) gpu.has_timed_out = true, throw Stopped{};
}

}  // namespace bl
