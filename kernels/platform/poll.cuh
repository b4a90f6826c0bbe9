// The one bounded poll. Every software wait goes through it, in every build.
#pragma once

// A wait longer than this traps, so that a deadlock ends as an error and not as a stuck card.
#ifndef BL_TIMEOUT_MS
#define BL_TIMEOUT_MS 60000
#endif

namespace bl {

// for (Poll poll; !done; poll.again(awaited, seen)) { ... }
class Poll {
 public:
  BL_DEVICE void again(u64 awaited, u64 seen) {
    count();
    failed(awaited, seen);
  }

  // The same in two halves, for the quickest loops: the first fits in while a load is on its way.
  BL_DEVICE void count() { count([] {}); }

  // `explain` is called before the trap, if the wait has timed out.
  template <class Explain> BL_DEVICE void count(Explain explain) {
    if (++polls_ % polls_between_clock_reads != 0) return;
    const u32 about_ms = u32(nanoseconds() >> 20);
    if (polls_ == polls_between_clock_reads) since_ms_ = about_ms;
    if (about_ms - since_ms_ <= u32(BL_TIMEOUT_MS)) return;
    explain();
    trap();
  }

  // The two values serve the hang report alone.
  BL_DEVICE void failed(u64 awaited, u64 seen) const { note_failed_poll(awaited, seen, polls_); }

 private:
  static constexpr u32 polls_between_clock_reads = 1024;
  u32 polls_ = 0, since_ms_ = 0;
};

struct Equals {
  template <class T> BL_DEVICE bool operator()(T seen, T awaited) const { return seen == awaited; }
};

struct Differs {
  template <class T> BL_DEVICE bool operator()(T seen, T old) const { return seen != old; }
};

// "At least", for counters that wrap: right while the two are less than half the range apart.
struct Reached {
  BL_DEVICE bool operator()(u32 seen, u32 awaited) const { return i32(seen - awaited) >= 0; }
  BL_DEVICE bool operator()(u64 seen, u64 awaited) const { return i64(seen - awaited) >= 0; }
};

// The cheapest way to acquire what a poll sees is one acquire fence after relaxed loads. Where that
// would be a two-way fence, the loads themselves acquire.
template <Order order>
constexpr Order poll_load_order = has_one_way_fences ? Order::relaxed : order;

template <Scope scope, Order order> BL_DEVICE void finish_poll() {
  static_assert(order == Order::relaxed || order == Order::acquire, "a poll cannot release");
  if constexpr (order != poll_load_order<order>) fence<scope, order>();
}

// Polls, and returns what it saw. Name Order::acquire to read the data that the word announces.
template <Scope scope, Order order = Order::relaxed, class Condition, class T>
BL_DEVICE T wait_until(const T* word, Condition done, Same<T> awaited, u32 backoff_ns = 0) {
  for (Poll poll;;) {
    const T seen = load<scope, poll_load_order<order>>(word);
    if (done(seen, awaited)) {
      finish_poll<scope, order>();
      return seen;
    }
    poll.again(awaited, seen);
    if (backoff_ns != 0) sleep_ns(backoff_ns);
  }
}

// The same by a whole warp, a word for each lane. The warp stays converged, so the compiler needs
// no code to reconverge it, and that shortens a round by about a tenth.
template <Scope scope, Order order = Order::relaxed, class Condition, class T>
BL_DEVICE T warp_wait_until(const T* word, Condition done, Same<T> awaited) {
  for (Poll poll;;) {
    const T seen = load<scope, poll_load_order<order>>(word);
    poll.count();
    if (warp_all(done(seen, awaited), warp_size())) {
      finish_poll<scope, order>();
      return seen;
    }
    poll.failed(awaited, seen);
  }
}

// The same, but a lane that has seen its word done loads it no more.
template <Scope scope, Order order = Order::relaxed, class Condition, class T>
BL_DEVICE T lanes_wait_until(const T* word, Condition done, Same<T> awaited) {
  T seen = load<scope, poll_load_order<order>>(word);
  for (Poll poll; !warp_all(done(seen, awaited), warp_size()); poll.again(awaited, seen))
    if (!done(seen, awaited)) seen = load<scope, poll_load_order<order>>(word);
  finish_poll<scope, order>();
  return seen;
}

}  // namespace bl
