// Threads that spin. One that reads nothing new polls ever more slowly, and is then parked until
// its word changes. When nobody can run, a few of them are let poll for a very long time, to tell a
// wait that gives up, or times out, from a deadlock.
#include "machine.h"

namespace bl {
namespace {

constexpr u32 free_polls = 2, long_wait = 4, most_soloists = 4;
// A loop over many words needs many polls to get round, so a repeated word weighs more.
constexpr u32 first_patience = 1024, repeat_weight = 128;
constexpr u64 solo_polls = 1 << 21, accompanists_per_poll = 8, solo_poll_cycles = 1 << 24;

// One thread that polls while all the others are parked, with those that it needs to go round.
struct Solo {
  u32 thread = none, first = 0, end = 0, site = 0;
  u64 budget = 0;
  std::vector<u64> registers;
  std::vector<u8> local;
};

struct Waits {
  u64 progress = 0, progress_at_standstill = 0;
  u32 patience = first_patience;
  std::vector<u32> parked, solo_sites;
  Solo solo;

  const Block* late_block = nullptr;
  u32 turns_until_late = 0, held = none, solos_while_held = 0;
  bool has_trapped = false;
} waits;

void release_the_held() {
  if (waits.held != none) resume(*resident_thread(std::exchange(waits.held, none)));
}

void unpark(Thread& thread) { thread.patience_used = 0, resume(thread); }

// A thread whose state is the same at two polls will never do anything else.
bool repeats_itself() {
  const Thread& self = *gpu.self;
  Solo& solo = waits.solo;
  if (self.site != solo.site) return false;
  const Function& function =
      self.frames.empty() ? *self.block->grid->kernel : *self.frames.back().callee;
  const u64* end = self.registers + function.registers;
  if (self.frames.empty() && self.local == solo.local &&
      std::equal(solo.registers.begin(), solo.registers.end(), static_cast<const u64*>(self.registers), end))
    return true;
  solo.registers.assign(static_cast<const u64*>(self.registers), end), solo.local = self.local;
  return false;
}

bool goes_on_with_solo() {
  Solo& solo = waits.solo;
  const u32 id = gpu.self->id;
  if (solo.budget == 0 || id < solo.first || id >= solo.end) return false;
  solo.budget -= std::min(solo.budget, id == solo.thread ? accompanists_per_poll : 1);
  if (id != solo.thread) return true;
  if (repeats_itself()) solo.budget = 0;
  pause(solo_poll_cycles);
  return true;
}

// A soloist that stands at a vote or a barrier needs its warp, and then its block.
bool widen_solo() {
  Solo& solo = waits.solo;
  if (solo.budget == 0) return false;
  const Thread* soloist = resident_thread(solo.thread);
  if (!soloist || soloist->status != Thread::meeting) return false;
  Block& block = *soloist->block;
  const u32 width = gpu.request.warp_size, threads = block.grid->threads;
  for (const u32 size : {width, threads}) {
    if (size <= solo.end - solo.first) continue;
    solo.first = block.first_id + soloist->rank / size * size;
    solo.end = std::min(solo.first + size, block.first_id + threads);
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
  if (waits.held != none && (gpu.has_raced || ++waits.solos_while_held > most_soloists))
    return false;
  for (const u32 id : waits.parked) {
    Thread* thread = resident_thread(id);
    if (!thread || thread->status != Thread::parked ||
        std::count(waits.solo_sites.begin(), waits.solo_sites.end(), thread->site))
      continue;
    waits.solo_sites.push_back(thread->site);
    waits.solo = {id, id, id + 1, thread->site, solo_polls * accompanists_per_poll, {}, {}};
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

bool hold_if_late() {
  Thread& self = *gpu.self;
  if (self.block != waits.late_block || --waits.turns_until_late != 0) return false;
  note({"is delayed for a very long time"});
  self.status = Thread::held, waits.held = self.id, waits.late_block = nullptr;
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
  if (waits.held == none && waits.patience < 1u << 30) waits.patience *= 2;
}

void note_idle_poll(u64 location, u64 seen, std::vector<u32>& watchers) {
  Thread& self = *gpu.self;
  self.patience_used += location == self.polled ? repeat_weight : 1;
  self.polled = location, self.seen = seen, self.poll_site = self.site;
  self.has_waited_long = ++self.idle_polls >= long_wait;
  if (self.idle_polls < free_polls || goes_on_with_solo()) return;
  if (watchers.empty() || watchers.back() != self.id) watchers.push_back(self.id);
  if (self.patience_used >= waits.patience) {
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
  const u64 spread = watchers.size() > 256 ? 16 * watchers.size() : 1;
  for (const u32 id : watchers) {
    Thread* thread = resident_thread(id);
    if (thread && (thread->status == Thread::polling || thread->status == Thread::parked))
      resume(*thread, random_below(spread));
  }
  watchers.clear();
}

void wake_the_parked() {
  for (const u32 id : std::exchange(waits.parked, {})) {
    Thread* thread = resident_thread(id);
    if (!thread) continue;
    thread->is_listed_as_parked = false;
    if (thread->status == Thread::parked) unpark(*thread);
  }
}

// A pause that is made of a clock or a sleep ends by itself, unless it is part of a poll.
void pass_time(u64 cycles) {
  if (gpu.self->idle_polls < long_wait) ++waits.progress;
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
  if (waits.held == none) stop_at_deadlock();
  release_the_held();
}

// A trap that ends a long wait is a time-out. It is a deadlock only if nobody else gets any further.
void trap(const char* kind, const std::string& deed) {
  Thread& self = *gpu.self;
  if (!self.has_waited_long) stop_here(kind, deed);
  note({"gives up waiting, and traps"});
  self.status = Thread::stuck, self.site = self.poll_site;
  waits.has_trapped = true, waits.solo = {};
  if (waits.held != none) gpu.has_timed_out = true, throw Stopped{};
}

}  // namespace bl
