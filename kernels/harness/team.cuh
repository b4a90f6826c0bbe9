// The team family: the PEs of each team meet over a transport. transport/team.cuh has the contract.
#pragma once

#include "../transport/blocks.cuh"
#include "../transport/team.cuh"
#include "trial.cuh"

#if defined(BL_TRANSPORT_IPC) || defined(BL_TRANSPORT_NVSHMEM)
#include "team_ranks.cuh"
#endif

namespace bl::harness {

// How a trial comes by its link, and how many PEs keep their heaps in this GPU's State.
template <u32 most_pes> struct OnBlocks {
  using Link = transport::Blocks;
  static constexpr u32 heaps = most_pes;
  BL_DEVICE static Link connect(u32 heap_bytes) { return Link(heap_bytes); }
};

enum class Operation { sync, barrier };

// `participants` is the size of a team. Teams interleave, `stride` of them at a time.
template <class Barrier, class World, class Caller, Operation operation, u32 inbox_words>
class TeamTrial : public Trial {
  using Link = typename World::Link;

  // Rounds alternate between two inboxes, so that a fast writer cannot reach what a reader needs.
  struct Heap {
    Padded<typename Barrier::State> team, world;
    alignas(128) u32 inbox[2][inbox_words];
  };

 public:
  struct State { Heap heap[World::heaps]; };
  struct Axes {
    u32 first;
    u32 stride;
    u32 teams;
  };

  BL_DEVICE TeamTrial(const Run& run, const Axes& axes)
      : Trial(run),
        link_(World::connect(sizeof(Heap))),
        heap_(static_cast<State*>(run.state)->heap[block_rank()]),
        index_(team_of(link_.pe(), axes)),
        team_(index_ < axes.teams ? nth_team(index_, axes) : team::Team{link_.pe(), 1, 1}),
        rank_((link_.pe() - team_.first) / team_.stride),
        calls_(thread_rank() < caller_threads() && index_ < axes.teams),
        barrier_(link_, &heap_.team.value, team_) {}

  BL_DEVICE bool is_timer() const { return index_ == 0 && rank_ == 0 && thread_rank() == 0; }

  template <Mode mode> BL_DEVICE void round(u32 round) {
    checked_ = mode == Mode::checked;
    if (!calls_) return;
    if constexpr (mode == Mode::bare) meet_once(barrier_);
    if constexpr (mode == Mode::loaded) timed_round(round);
    if constexpr (mode == Mode::checked) checked_round(round);
  }

  // After a check the world meets too. PEs outside the teams wait there while the teams still run.
  BL_DEVICE void finish() {
    Trial::finish();
    if constexpr (!completes_puts) link_.quiet();  // the host is about to reuse this memory
    if (!checked_ || thread_rank() >= caller_threads()) return;
    Barrier everyone(link_, &heap_.world.value);
    meet_once(everyone);
  }

 private:
  BL_DEVICE team::Team nth_team(u32 index, const Axes& axes) const {
    const u32 span = axes.stride * run.participants;
    return {axes.first + index / axes.stride * span + index % axes.stride, axes.stride,
            run.participants};
  }

  BL_DEVICE u32 team_of(u32 pe, const Axes& axes) const {
    if (pe < axes.first) return axes.teams;
    const u32 offset = pe - axes.first;
    return offset / (axes.stride * run.participants) * axes.stride + offset % axes.stride;
  }

  // The callers are the workgroup's leading threads.
  BL_DEVICE static u32 caller_threads() {
    return thread_rank() == Caller::rank() ? Caller::size() : 0;
  }

  BL_DEVICE static void meet_once(Barrier& barrier) {
    if constexpr (operation == Operation::sync) barrier.sync();
    else barrier.barrier();
  }

  // Each PE writes the next one's inbox.
  BL_DEVICE void timed_round(u32 round) {
    skew(rank_, round);
    if constexpr (workload::payload_bytes != 0) send(round, timed_stamp(0, round) + mismatch_);
    meet_once(barrier_);
    if constexpr (workload::payload_bytes != 0 && completes_puts) {
      mismatch_ |= read_payload(heap_.inbox[round % 2], workload::payload_bytes, Caller::rank(),
                                timed_callers(Caller{}), timed_stamp(0, round));
    }
  }

  BL_DEVICE void send(u32 round, u32 stamp) {
    u32* inbox = heap_.inbox[round % 2];
    if constexpr (Link::puts_are_stores) {
      write_payload(link_.peer_pointer(inbox, next_pe_), workload::payload_bytes, Caller::rank(),
                    timed_callers(Caller{}), stamp);
    } else {
      for_each_share(workload::payload_bytes / 4, Caller::rank(), timed_callers(Caller{}),
                     [&](u32 word) { link_.put_nbi(&inbox[word], stamp, next_pe_); });
    }
  }

  // Caller::size(), as a constant.
  BL_DEVICE static u32 timed_callers(team::Thread) { return 1; }
  BL_DEVICE static u32 timed_callers(team::Wave) { return least(warp_size(), workload::threads); }
  BL_DEVICE static u32 timed_callers(team::Workgroup) { return workload::threads; }

  // Half of the rounds take the split path, where one PE stalls just after arriving. The halves are
  // those of sync, which completes no puts.
  BL_DEVICE void checked_round(u32 round) {
    enter_with_a_late_wave(round);
    send_checked(round);
    const bool is_split = splits<Barrier> && round / 2 % 2 == 1;
    if (!Link::puts_are_stores && (is_split || !completes_puts)) link_.quiet();
    if (is_split) meet_around_work(barrier_, straggles(rank_, round + 1) ? late_cycles : 1);
    else meet_once(barrier_);
    receive_checked(round);
  }

  // A check passes a word from every caller and to every member.
  BL_DEVICE u32 checked_words() const {
    const u32 enough = least(most(Caller::size(), team_.size), inbox_words);
    return run.orders_memory ? most(run.payload_bytes / 4, enough) : 0;
  }

  // How many ranks on a word travels.
  BL_DEVICE u32 distance(u32 word, u32 round) const { return (1 + word + round / 4) % team_.size; }

  BL_DEVICE void send_checked(u32 round) {
    for (u32 word = Caller::rank(); word < checked_words(); word += Caller::size()) {
      const u32 to = (rank_ + distance(word, round)) % team_.size;
      link_.put_nbi(&heap_.inbox[round % 2][word], stamp(link_.pe(), round, word), team_.pe(to));
    }
  }

  // Words are read in reverse, so that no thread can rely on its own part in the protocol.
  BL_DEVICE void receive_checked(u32 round) const {
    if (is_witnessed() && lane_rank() == 0)
      expect_entered(rank_, mix(run.seed, round) % team_.size, round);
    for (u32 i = Caller::rank(); i < checked_words(); i += Caller::size()) {
      const u32 word = checked_words() - 1 - i;
      const u32 from = (rank_ + team_.size - distance(word, round)) % team_.size;
      const u32 seen = heap_.inbox[round % 2][word], expected = stamp(team_.pe(from), round, word);
      if (seen == expected) continue;
      if (!is_witnessed() || expect_entered(rank_, from, round))
        report(stale_data, rank_, from, round, expected, seen);
    }
  }

  // One wave, each in turn, speaks for the PE; in a straggling PE it is the one that is late.
  BL_DEVICE void enter_with_a_late_wave(u32 round) const {
    const u32 waves = (Caller::size() + warp_size() - 1) / warp_size();
    if (warp_rank() != mix(run.seed, round, 1) % waves) return;
    if (straggles(rank_, round)) spin_for(late_cycles);
    if (lane_rank() == 0 && (index_ == 0 || World::heaps == 1)) enter_round(rank_, round);
  }

  // `progress` has room for one team, and only blocks share it. Elsewhere the payload witnesses.
  BL_DEVICE bool is_witnessed() const { return World::heaps > 1 && index_ == 0; }

  static constexpr bool completes_puts = operation == Operation::barrier || Link::puts_are_stores;

  Link link_;
  Heap& heap_;
  const u32 index_;
  const team::Team team_;
  const u32 rank_;
  const u32 next_pe_ = team_.pe((rank_ + 1) % team_.size);
  const bool calls_;
  bool checked_ = false;
  Barrier barrier_;
};

}  // namespace bl::harness
