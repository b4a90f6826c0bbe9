// The record of what threads did, and the findings that are cut from it, as JSON.
#include "machine.h"

namespace bl {
namespace {

constexpr u64 event_capacity = 1 << 14, most_steps_shown = 12, most_waiters_shown = 6;
std::vector<Event> events(event_capacity);
u64 event_count = 0;

std::string number(u64 value) { return text(value >> 16 ? "%#llx" : "%llu", value); }

std::string step_at(u32 site, u32 thread, const std::string& what) {
  return text("[%u,", gpu.module->origins[site].ptx_line) + json_string(who(thread)) + "," +
         json_string(what) + "]";
}

// The latest events that pass the filter: one for each instruction of each block, or for each
// value.
std::string cut(bool each_value, const std::function<bool(const Event&)>& filter) {
  std::vector<const Event*> kept;
  for (u64 i = event_count; i > 0 && event_count - i < event_capacity; --i) {
    const Event& event = events[(i - 1) % event_capacity];
    bool wanted = kept.size() < most_steps_shown && filter(event);
    for (const Event* later : kept)
      wanted =
          wanted && (later->site != event.site || (each_value && later->value != event.value) ||
                     &block_of(later->thread) != &block_of(event.thread));
    if (wanted) kept.push_back(&event);
  }
  std::string steps;
  for (u64 i = kept.size(); i > 0; --i) append_item(steps, step_of(*kept[i - 1]));
  return steps;
}

std::string describe_wait(const Thread& thread) {
  const Op op = gpu.code[thread.site].op;
  if (op == Op::await_prerequisites) return "waits for ever for the grid before";
  if (op == Op::barrier || op == Op::cluster_wait) return "waits for ever at a barrier";
  if (thread.status == Thread::at_barrier) return "waits for ever for the other lanes of its warp";
  if (thread.polled == 0) return "loops for ever, with no volatile or atomic access in the loop";
  const std::string seen = number(thread.seen);
  return "waits for ever on " + name_of_location(thread.polled) + ": " +
         (op == Op::mbarrier_wait ? seen + " phases have ended" : "sees " + seen);
}

// Pollers come first, and then one thread at each other place where a block waits.
std::vector<const Thread*> waiters_to_show() {
  std::vector<const Thread*> shown;
  for (const bool pollers : {true, false}) {
    for (const Block* block : gpu.blocks) {
      if (!block->resident) continue;
      for (const Thread& thread : block->resident->threads) {
        bool wanted = shown.size() < most_waiters_shown && thread.status != Thread::exited &&
                      (thread.status != Thread::at_barrier) == pollers;
        for (const Thread* other : shown)
          wanted &= other->block != block ||
                    (other->site != thread.site &&
                     pollers == (other->status != Thread::at_barrier));
        if (wanted) shown.push_back(&thread);
      }
    }
  }
  return shown;
}

}  // namespace

void start_trace() { event_count = 0; }

void note(Event event) {
  // A long spin would push out the steps that led to it.
  if (gpu.self && gpu.self->idle_polls >= 2 && gpu.self->poll_site == gpu.self->site &&
      event.value == gpu.self->seen)
    return;
  if (event.thread == none) event.thread = gpu.actor->id, event.site = gpu.actor->site;
  event.time = gpu.time;
  events[event_count++ % event_capacity] = event;
}

const char* name_of(Scope scope) {
  static const char* const names[] = {"block", "cluster", "device", "system"};
  return names[u32(scope)];
}

std::string who_is(const Block& block) {
  const u32* extent = block.grid->launch.grid;
  const u32 rank =
      block_coordinate(block, 0) +
      extent[0] * (block_coordinate(block, 1) + extent[1] * block_coordinate(block, 2));
  if (gpu.grids.size() == 1) return text("block %u", rank);
  return text("launch %u block %u", block.grid->number + 1, rank);
}

std::string who(u32 id) {
  const Block& block = block_of(id);
  if (id >= block.grid->first_copy_id) return who_is(block) + "'s copy";
  return who_is(block) + text(" thread %u", id - block.first_id);
}

std::string step_of(const Event& event) {
  std::string what = event.verb;
  if (event.location) what += " " + name_of_location(event.location);
  if (event.has_value && !event.remark_counts)
    what += (event.location ? " = " : " ") + number(event.value);
  if (event.scope) what += text(", %s scope", event.scope);
  if (event.remark_counts) what += text(" (%llu %s)", event.value, event.remark);
  else if (event.remark) what += text(" (%s)", event.remark);
  return step_at(event.site, event.thread, what);
}

std::string latest_steps(u32 since, const Block* block, const Block* other) {
  return cut(false, [&](const Event& event) {
    const Block* its = &block_of(event.thread);
    return event.time >= since && (!block || its == block || its == other);
  });
}

void file_finding(const char* kind, const std::string& message, const std::string& steps) {
  append_item(gpu.findings,
              "[" + json_string(kind) + "," + json_string(message) + ",[" + steps + "]]");
}

void stop_here(const char* kind, const std::string& deed) {
  const bool is_unmodelled = strcmp(kind, "unmodelled") == 0;
  std::string steps = is_unmodelled ? "" : latest_steps();
  append_item(steps, step_at(gpu.actor->site, gpu.actor->id, deed));
  file_finding(kind, is_unmodelled ? deed : who(gpu.actor->id) + " " + deed, steps);
  throw Stopped{};
}

void stop_at_deadlock() {
  const std::vector<const Thread*> shown = waiters_to_show();
  // The latest values written and read are all that a stuck poll can depend on.
  std::string steps = shown[0]->status == Thread::at_barrier
                          ? latest_steps()
                          : cut(true, [](const Event& event) { return event.has_value; });
  for (const Thread* thread : shown)
    append_item(steps, step_at(thread->site, thread->id, describe_wait(*thread)));
  std::string message = who(shown[0]->id) + " " + describe_wait(*shown[0]);
  u64 waiting_for_room = 0;
  for (const Grid& grid : gpu.grids)
    if (grid.has_started) waiting_for_room += grid.clusters_to_start.size() * grid.cluster_size;
  if (waiting_for_room != 0)
    message += text(", while %llu blocks wait for one of the %u resident ones to exit",
                    waiting_for_room, gpu.resident_blocks);
  file_finding("deadlock", message, steps);
  throw Stopped{};
}

}  // namespace bl
