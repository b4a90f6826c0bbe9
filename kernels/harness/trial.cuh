// What every family's trial is built from. A trial derives from Trial and adds:
//   using State = ...;                        global memory, zeroed
//   struct Axes { u32 name; ... };            the family's own run-time axes
//   XTrial(const Run&, const Axes&);          set-up, by every thread
//   template <Mode> void round(u32 round);    one use of the barrier, by every thread
// In a timed round, what is written depends on what was read, as in a real kernel.
#pragma once

#include "payload.cuh"
#include "run.cuh"
#include "workload.cuh"

namespace bl::harness {

BL_DEVICE u32 mix(u32 a, u32 b = 0, u32 c = 0) {
  u32 bits = a * 0x9e3779b1u + b * 0x85ebca6bu + c * 0xc2b2ae35u + 1;
  bits = (bits ^ bits >> 16) * 0x7feb352du;
  return bits ^ bits >> 15;
}

// For use in decltype alone.
template <class B> BL_DEVICE B& instance() { return *static_cast<B*>(nullptr); }

// A barrier splits if it has arrive() and wait(), or a wait that takes what arrive returns.
template <class B, class = void> constexpr bool waits_plainly = false;
template <class B>
constexpr bool waits_plainly<B, decltype(instance<B>().arrive(), instance<B>().wait(), void())> =
    true;

template <class B, class = void> constexpr bool waits_for_token = false;
template <class B>
constexpr bool waits_for_token<B, decltype(instance<B>().wait(instance<B>().arrive()), void())> =
    true;

template <class Barrier> constexpr bool splits = waits_plainly<Barrier> || waits_for_token<Barrier>;

class Trial {
 public:
  struct Axes { u32 none; };

  // More than 1 where a round is so short that the loop's own branch would show in its time.
  static constexpr u32 unrolled_rounds = 1;
  // True where warps have roles, and the trial has `timed_rounds(first, end)` with a loop for each.
  static constexpr bool has_roles = false;

  BL_DEVICE explicit Trial(const Run& run) : run(run) {}

  // The thread whose clock is read. It must take part in every round.
  BL_DEVICE bool is_timer() const { return block_rank() == 0 && thread_rank() == 0; }

  // Tear-down, by every thread.
  BL_DEVICE void finish() {
    if (mismatch_ != 0) report(wrong_timed_data, block_rank(), 0, 0, 0, mismatch_);
  }

 protected:
  const Run& run;
  // Timed rounds gather the bits of any wrong data here, because a report would need a branch.
  u32 mismatch_ = 0;

  // What a checked round writes.
  BL_DEVICE static u32 stamp(u32 writer, u32 round, u32 word) {
    return (round + 1) * 0x10001u + writer * 0x101u + word;
  }

  BL_DEVICE void report(Violation kind, u32 participant, u32 peer, u32 round, u64 expected,
                        u64 seen) const {
    if (swap<Scope::device>(&run.fault->claimed, 1) != 0) return;
    Fault& fault = *run.fault;
    fault.kind = kind;
    fault.participant = participant;
    fault.peer = peer;
    fault.round = round;
    fault.expected = expected;
    fault.seen = seen;
  }

  // The skew that a timed round asks of this participant.
  BL_DEVICE void skew(u32 participant, u32 round) const {
    if constexpr (!workload::skewed) return;
    if (run.skew_pattern == random_skew)
      spin_for(u32(u64(mix(run.seed, participant, round)) * run.skew_cycles >> 32));
    else if (participant == run.participants - 1 || run.skew_pattern == everyone)
      spin_for(run.skew_cycles);
  }

  // Meets, with work between arrive and wait where the barrier separates the two.
  template <class Barrier>
  BL_DEVICE static void meet_around_work(Barrier& barrier, u32 work_cycles) {
    if constexpr (waits_for_token<Barrier>) {
      auto token = barrier.arrive();
      spin_for(work_cycles);
      barrier.wait(static_cast<decltype(token)&&>(token));
    } else if constexpr (waits_plainly<Barrier>) {
      barrier.arrive();
      spin_for(work_cycles);
      barrier.wait();
    } else {
      spin_for(work_cycles);
      barrier.sync();
    }
  }

  // A timed round has the point's work. Half of the checked rounds take the split path, where the
  // next round's straggler stalls just after arriving.
  template <Mode mode, class Barrier>
  BL_DEVICE void meet(Barrier& barrier, u32 participant, u32 round) const {
    if (mode == Mode::loaded && workload::works) {
      meet_around_work(barrier, run.work_cycles);
    } else if (mode == Mode::checked && splits<Barrier> && round / 2 % 2 == 1) {
      meet_around_work(barrier, straggles(participant, round + 1) ? late_cycles : 1);
    } else {
      barrier.sync();
    }
  }

  // In two checked rounds of three, one participant is late; each takes its turn.
  static constexpr u32 late_cycles = 6000;
  BL_DEVICE bool straggles(u32 participant, u32 round) const {
    return (round + run.rounds) % 3 != 0 && mix(run.seed, round) % run.participants == participant;
  }

  // The witness of early release. It uses read-modify-writes, which are never stale and order
  // nothing, so it neither needs the barrier's fences nor stands in for them.
  BL_DEVICE void enter_round(u32 participant, u32 round) const {
    // Using the result makes the thread wait until the swap is done.
    const u32 entered = swap<Scope::device>(&run.progress[participant], round + 1);
    if (entered > round + 1) report(wrong_order, participant, participant, round, round, entered);
  }
  BL_DEVICE bool expect_entered(u32 participant, u32 peer, u32 round) const {
    const u32 entered = fetch_add<Scope::device>(&run.progress[peer], 0);
    if (entered <= round) report(early_release, participant, peer, round, round + 1, entered);
    return entered > round;
  }
};

}  // namespace bl::harness
