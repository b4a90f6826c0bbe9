// An all-reduce in which every block sends its partial result, tagged with the round, and reads
// everyone's. All blocks combine them in one order, so all get the same bits.
//
// Reading everyone's takes time that grows with the square of the grid. So in a large grid, blocks
// send to their group's leader, and only the leaders' results are read by all.
#pragma once

#include "attendance.cuh"
#include "block_fold.cuh"
#include "poll_route.cuh"
#include "rounds.cuh"
#include "slot_board.cuh"
#include "tagged.cuh"

namespace bl {

template <class Partial, class Combine, u32 count, class Threads, class Blocks> class Gathered {
  using Slot = Tagged<Partial>;
  using Totals = ElementTotals<Partial, Combine, count, Threads>;

  static constexpr u32 slot_bytes = power_of_two_from<sizeof(Slot)>;
  // A warp reads one row of slots, each lane up to `laps` of them. An array has a warp for each
  // element. A single value has up to eight warps, each with a part of the blocks.
  static constexpr u32 laps = count == 1 ? 4 : 5, group_blocks = 4 * dealt_lanes;
  static constexpr u32 max_ungrouped_blocks = Slot::size == 1 ? 640 : 320;
  // Polls slow the sends that they wait for, so readers are spread over copies of the public slots.
  // The groups' slots follow those.
  static constexpr u32 copies = count == 1 ? 4 : 1, copy_slots = count == 1 ? 1024 : 256;
  static constexpr u32 first_group_slot = copies * copy_slots;

 public:
  static constexpr u32 max_blocks = 8192;

 private:
  using Board = SlotBoard<(first_group_slot + max_blocks) * slot_bytes, count>;

 public:
  struct State {
    PollRouteState route;
    Board board;
    RoundsState<max_blocks> rounds;
  };

  BL_DEVICE Gathered(State* state, Threads threads, Blocks blocks)
      : board_(&state->board),
        threads_(threads),
        blocks_(blocks),
        rounds_(&state->rounds, threads, blocks),
        route_(&state->route, threads),
        fold_(threads) {}

  BL_DEVICE void prepare() {
    if (rounds_.is_prepared()) return;
    rounds_.prepare();
    route_.prepare();
  }

  // Between the send and the first poll there is only the pause. All else waits for that poll.
  BL_DEVICE Array<Partial, count> combine(const Array<Partial, count>& mine) {
    if (!rounds_.has_started()) start();
    const u32 round = rounds_.advance();
    fold_.give(mine);
    threads_.sync();
    for_own_elements([&](u32 element) {
      const Slot sent = Slot::of(fold_.total(element), round);
      of_element(own_slot_, element)->write_past_polls(sent, round, sends_);
    });
    Row row;
    if (length_ != 0) {
      pause();
      row.poll(of_element(watched_, first_element()), length_, round);
    }
    sync_and_require_all(threads_);
    rounds_.save();
    flip_buffer(own_slot_);
    if (length_ != 0) {
      if (is_leader_) {
        pass_on_group(round);
        row.poll(of_element(watched_, first_element()), length_, round);
      }
      give_totals(row, round);
      flip_buffer(watched_);
    } else {
      totals_.give_nothing(warp_);
    }
    threads_.sync();
    return totals_.totals(readers_);
  }

 private:
  // A warp's wait for `length` consecutive slots. Each lane names its first.
  class Row {
   public:
    BL_DEVICE void poll(const Slot* slot, u32 length, u32 round) {
      const i32 left = lane_rank() < dealt_lanes ? length - unhoisted(lane_rank()) : 0;
      const auto wants = [&](u32 lap) { return i32(lap * dealt_lanes) < left; };
      arrivals_.poll(round, Laps{slot}, wants, filler<Partial, Combine>());
    }

    BL_DEVICE Partial total(const Slot* slot, u32 length, u32 round) {
      return fold_dealt<Combine>(arrivals_.await(round, Laps{slot}), length);
    }

    BL_DEVICE static Partial read(const Slot* slot, u32 length, u32 round) {
      Row row;
      row.poll(slot, length, round);
      return row.total(slot, length, round);
    }

   private:
    struct Laps {
      const Slot* first;
      BL_DEVICE const Slot* operator()(u32 lap) const {
        const u32 distance = Board::distance(lap * dealt_lanes * slot_bytes);
        return reinterpret_cast<const Slot*>(reinterpret_cast<const char*>(first) + distance);
      }
    };

    Arrivals<Partial, laps> arrivals_;
  };

  BL_DEVICE static u32 lane() { return unhoisted(thread_rank()) % warp_size(); }
  BL_DEVICE u32 warps() const { return threads_.size() / warp_size(); }
  BL_DEVICE u32 max_readers() const { return least(warps(), Totals::max_givers); }
  BL_DEVICE u32 first_element() const { return count == 1 ? 0 : warp_; }

  BL_DEVICE bool has_groups(u32 blocks) const {
    return blocks > least(max_readers() * laps * dealt_lanes, max_ungrouped_blocks);
  }

  template <class Action> BL_DEVICE void for_own_elements(Action action) const {
    for_elements_of_warp<count>(warp_, warps(), action);
  }

  BL_DEVICE unsigned char* slot_at(u32 index, u32 round) const {
    return board_->at(index * slot_bytes, round);
  }

  BL_DEVICE static Slot* of_element(unsigned char* slot, u32 element) {
    return reinterpret_cast<Slot*>(slot + element * Board::plane_distance);
  }

  // Neighbouring lanes send to the two partitions, and each such pair to another copy.
  BL_DEVICE static bool lane_sends(u32 to_copies) { return lane() < to_copies * l2_partitions; }
  BL_DEVICE unsigned char* destination(u32 index, u32 round) const {
    const u32 copy = lane() / l2_partitions % copies;
    return in_partition(slot_at(copy * copy_slots + index, round), lane() % l2_partitions);
  }

  // The first round works out who sends and reads what, while it waits for the state.
  BL_DEVICE void start() {
    prepare();
    fold_.set_up();
    const u32 rank = unhoisted(blocks_.rank()), blocks = unhoisted(blocks_.size());
    const bool is_grouped = has_groups(blocks);
    const u32 senders = is_grouped ? divide_up(blocks, group_blocks) : blocks;
    const u32 thread = unhoisted(threads_.rank());
    totals_.set_up(thread, warps());
    warp_ = uniform(thread / warp_size());
    is_leader_ = is_grouped && rank < senders && warp_ < count;
    sends_ = lane_sends(is_grouped ? 1 : copies);
    own_slot_ = destination(is_grouped ? first_group_slot + rank : rank, 0);
    plan_row(rank % copies, senders, is_grouped);
    rounds_.start([&] {
      if (sends_) erase(own_slot_);
      if (is_leader_ && lane_sends(copies)) erase(destination(rank, 0));
    });
    own_slot_ += distance_to_buffer_of(rounds_.current() + 1);
    watched_ += distance_to_buffer_of(rounds_.current() + 1);
    route_.share();
  }

  // Shorter rows for more warps are quicker. One warp reads all the leaders' slots.
  BL_DEVICE void plan_row(u32 copy, u32 senders, bool is_grouped) {
    u32 first = 0;
    length_ = warp_ < count ? senders : 0;
    if constexpr (count == 1) {
      u32 row_bits = 7;
      if (!is_grouped && senders <= max_readers() * 64) row_bits = 6;
      if (!is_grouped && senders <= max_readers() * 32) row_bits = 5;
      first = least(warp_ << row_bits, senders);
      length_ = least(senders - first, 1u << row_bits);
      readers_ = ((senders - 1) >> row_bits) + 1;
    }
    watched_ = slot_at(copy * copy_slots + first + lane() % dealt_lanes, 0);
  }

  BL_DEVICE void erase(unsigned char* slot) const {
    for_own_elements([&](u32 element) {
      for (u32 round = 0; round < 2; ++round)
        of_element(slot + distance_to_buffer_of(round), element)->write({});
    });
  }

  BL_DEVICE unsigned char* near(unsigned char* slot, u32 element) const {
    return in_partition(slot, route_.near_partition_of(of_element(slot, element)));
  }

  // In sixteenths of a round trip. The more blocks poll, the more an early poll costs.
  BL_DEVICE u32 pause_sixteenths() const {
    const u32 blocks = unhoisted(blocks_.size());
    if (blocks <= max_blocks_without_pause || is_leader_) return 0;
    if (has_groups(blocks)) return 28;
    const u32 while_first_warp_folds = count == 1 && warp_ != 0 ? 4 : 0;
    return 4 + blocks / 64 + while_first_warp_folds;
  }

  // In the first round, finding the near partition takes the place of the pause.
  BL_DEVICE void pause() {
    if (pause_ == 0) return;
    if (pause_ != unplanned_pause) return spin_for(pause_);
    pause_ = route_.take(pause_sixteenths());
    watched_ = near(watched_, first_element());
  }

  BL_DEVICE void pass_on_group(u32 round) const {
    const u32 group = unhoisted(blocks_.rank()), first = group * group_blocks;
    const u32 members = least(blocks_.size() - first, group_blocks);
    unsigned char* slot = slot_at(first_group_slot + first + lane() % dealt_lanes, round);
    for_own_elements([&](u32 element) {
      const Partial total = Row::read(of_element(near(slot, element), element), members, round);
      of_element(destination(group, round), element)
          ->write_past_polls(Slot::of(total, round), round, lane_sends(copies));
    });
  }

  BL_DEVICE void give_totals(Row& polled, u32 round) const {
    const Slot* slot = of_element(watched_, first_element());
    totals_.give(warp_, polled.total(slot, length_, round));
    if constexpr (count != 1) {
#pragma unroll 1
      for (u32 element = warp_ + warps(); element < count; element += warps())
        totals_.give(element, Row::read(of_element(watched_, element), length_, round));
    }
  }

  Board* board_;
  Threads threads_;
  Blocks blocks_;
  Rounds<max_blocks, Threads, Blocks> rounds_;
  PollRoute<Threads> route_;
  BlockFold<Partial, Combine, count, Threads> fold_;
  Totals totals_;
  // Both point into this round's buffer. A warp with no row to read has a `length_` of 0.
  unsigned char *own_slot_ = nullptr, *watched_ = nullptr;
  u32 warp_ = 0, sends_ = 0, is_leader_ = 0, length_ = 0, readers_ = 1, pause_ = unplanned_pause;
};

}  // namespace bl
