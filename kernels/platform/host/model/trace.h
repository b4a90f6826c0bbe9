// The record of what threads did, and the report that is cut from it.
// A report is `kind <tab> message`, then a `site <tab> who <tab> what` line for each step.
#pragma once

#include "machine.h"

namespace bl::host {

struct Event {
  const char* verb;
  u32 thread;
  u64 site;
  u64 address = 0, value = 0;
  bool has_value = false;
  const char* scope = nullptr;
  const char* remark = nullptr;
  bool remark_counts = false;  // the value is the number that the remark begins with
};

class Trace {
 public:
  std::string report;

  void restart() { count_ = 0, report.clear(); }
  u64 now() const { return count_; }
  // A long spin would push out the steps that led to it.
  void add(const Event& event) {
    if (gpu.self->idle_polls < 16 || event.site != gpu.self->site || event.value != gpu.self->seen)
      events_[count_++ % capacity] = event;
  }

  static std::string line(const Event& event) {
    std::string what = event.verb;
    if (event.address) what += " " + gpu.place(event.address);
    if (event.has_value && !event.remark_counts)
      what += (event.address ? " = " : " ") + number(event.value);
    if (event.scope) what += text(", %s scope", event.scope);
    if (event.remark_counts) what += text(" (%llu %s)", event.value, event.remark);
    else if (event.remark) what += text(" (%s)", event.remark);
    return line(event.site, gpu.who(event.thread), what);
  }
  static std::string line(u64 site, const std::string& who, const std::string& what) {
    return text("%llu\t%s\t%s\n", site, who.c_str(), what.c_str());
  }

  // The latest steps since `first`, of two blocks or of all: one for each line of each block.
  std::string latest(u64 first = 0, u32 block = ~0u, u32 other_block = ~0u) const {
    return cut(first, false, [&](const Event& event) {
      return block == ~0u || block_of(event) == block || block_of(event) == other_block;
    });
  }

  // The latest values written and read, which is all that a stuck poll can depend on.
  std::string latest_values() const {
    return cut(0, true, [](const Event& event) { return event.has_value; });
  }

  void file(const char* kind, const std::string& message, const std::string& steps) {
    report = kind + ("\t" + message) + "\n" + steps;
  }

 private:
  static u32 block_of(const Event& event) { return gpu.threads[event.thread].block; }

  template <class Filter> std::string cut(u64 first, bool each_value, Filter filter) const {
    std::vector<const Event*> kept;
    for (u64 i = count_; i > first && count_ - i < capacity && kept.size() < most_steps; --i) {
      const Event& event = events_[(i - 1) % capacity];
      bool wanted = filter(event);
      for (const Event* later : kept)
        wanted &= later->site != event.site || block_of(*later) != block_of(event) ||
                  (each_value && later->value != event.value);
      if (wanted) kept.push_back(&event);
    }
    std::string lines;
    for (u64 i = kept.size(); i > 0; --i) lines += line(*kept[i - 1]);
    return lines;
  }

  static constexpr u64 capacity = 1 << 16, most_steps = 12;
  static inline Event events_[capacity];
  u64 count_ = 0;
};

inline Trace trace;

inline void note(const char* verb, u64 address = 0) {
  trace.add({verb, gpu.self->id, gpu.self->site, address});
}

[[noreturn]] inline void stop(const char* kind, const std::string& message,
                              const std::string& steps) {
  trace.file(kind, message, steps);
  fibers.abandon();
}

// Stops at the running thread's present call.
[[noreturn]] inline void stop_here(const char* kind, const std::string& deed) {
  const std::string who = gpu.who(gpu.self->id);
  stop(kind, who + " " + deed, trace.latest() + Trace::line(gpu.self->site, who, deed));
}

}  // namespace bl::host
