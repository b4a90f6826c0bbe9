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
  // A warp reads one row of slots, each lane up to `max_laps` of them. An array has a warp for each
  // element. A single value has up to eight warps, each with a part of the blocks.
  static constexpr u32 max_laps = count == 1 ? 3 : 5;
  static constexpr u32 full_row = max_laps * dealt_lanes;
  static constexpr u32 row_bytes = power_of_two_from<full_row> * slot_bytes;
  // Polls slow the sends that they wait for, so readers are spread over copies.
  static constexpr u32 copies = count == 1 ? 4 : 1;
  static constexpr u32 public_rows = copies * Totals::max_givers;
  static constexpr u32 max_direct_blocks = Slot::size == 1 ? 768 : 320;

 public:
  static constexpr u32 max_blocks = 8192;

 private:
  static constexpr u32 max_groups = (max_blocks + full_row - 1) / full_row;
  // The elements of an array lie in different pages, and the rows of one element share pages.
  static constexpr u32 element_bytes = row_bytes < half_page_bytes ? half_page_bytes : row_bytes;
  using Board = SlotBoard<((public_rows + max_groups) * row_bytes + element_bytes) * count>;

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

  BL_DEVICE Array<Partial, count> combine(const Array<Partial, count>& mine) {
    const bool is_first = !rounds_.has_started();
    if (is_first) plan_sends();
    const u32 round = rounds_.advance();
    unsigned char* slot = own_slot_ + distance_to_buffer_of(round);
    fold_.give(mine);
    threads_.sync();
    for_own_elements([&](u32 element) {
      const Slot sent = Slot::of(fold_.total(element), round);
      if (sends_) slot_of_element(slot, element)->write_past_polls(sent);
    });
    sync_and_require_all(threads_);
    const u32 sent_at = cycles();
    if (is_first) plan_reads();
    rounds_.save();
    if (__builtin_expect(is_leader_, false)) pass_on_group(round);
    if (length_ != 0) read_public_row(round, sent_at);
    threads_.sync();
    return totals_.totals(readers_);
  }

 private:
  // How the blocks share the rows. Only an object's first round, and group leaders, work it out.
  struct Layout {
    u32 rank, blocks, max_readers;

    BL_DEVICE bool has_groups() const {
      return blocks > least(max_readers * full_row, max_direct_blocks);
    }
    BL_DEVICE u32 groups() const { return divide_up(blocks, full_row); }
    BL_DEVICE bool is_leader() const { return has_groups() && rank < groups(); }

    // The public rows hold a slot for each of these. Short rows are quicker, if they are enough.
    BL_DEVICE u32 senders() const { return has_groups() ? groups() : blocks; }
    BL_DEVICE bool has_short_rows() const { return senders() <= max_readers * dealt_lanes; }
    BL_DEVICE u32 row_length() const { return has_short_rows() ? dealt_lanes : full_row; }
    BL_DEVICE u32 row_of(u32 sender) const {
      return has_short_rows() ? sender / dealt_lanes : sender / full_row;
    }

    // In sixteenths of a round trip. The more blocks poll, the more an early poll costs.
    BL_DEVICE u32 pause() const {
      if (blocks <= max_blocks_without_pause || is_leader()) return 0;
      if (has_groups()) return 28;
      return has_short_rows() ? 8 : 12;
    }
  };

  BL_DEVICE u32 warps() const { return threads_.size() / warp_size(); }
  BL_DEVICE Layout layout() const {
    return {unhoisted(blocks_.rank()), unhoisted(blocks_.size()),
            least(warps(), Totals::max_givers)};
  }

  template <class Action> BL_DEVICE void for_own_elements(Action action) const {
    for_elements_of_warp<count>(warp_, warps(), action);
  }

  // Returns the first element's slot, for even rounds, in partition 0.
  BL_DEVICE unsigned char* slot_at(u32 row, u32 index) const {
    const u32 offset = row * row_bytes + index * slot_bytes;
    return board_->at(offset / element_bytes * count * element_bytes + offset % element_bytes);
  }

  BL_DEVICE static Slot* slot_of_element(unsigned char* first, u32 element) {
    return reinterpret_cast<Slot*>(first + element * distance_to_slot(element_bytes));
  }

  // Neighbouring lanes send to the two partitions, and each such pair to another copy.
  BL_DEVICE static bool lane_sends(u32 row_copies) {
    return lane_rank() < row_copies * l2_partitions;
  }
  BL_DEVICE unsigned char* destination(u32 row, u32 index) const {
    const u32 copy = lane_rank() / l2_partitions % copies;
    return in_partition(slot_at(row + copy * Totals::max_givers, index),
                        lane_rank() % l2_partitions);
  }

  BL_DEVICE unsigned char* leader_slot(u32 group) const { return destination(0, group); }

  BL_DEVICE void plan_sends() {
    prepare();
    const Layout layout = this->layout();
    u32 row = layout.row_of(layout.rank), index = layout.rank - row * layout.row_length();
    if (layout.has_groups()) {
      row = public_rows + layout.rank / full_row;
      index = layout.rank % full_row;
    }
    own_slot_ = destination(row, index);
    sends_ = lane_sends(layout.has_groups() ? 1 : copies);
    is_leader_ = uniform(layout.is_leader());
    rounds_.start([&] {
      if (sends_) erase(own_slot_);
      if (is_leader_ && lane_sends(copies)) erase(leader_slot(layout.rank));
    });
  }

  BL_DEVICE void erase(unsigned char* slot) const {
    for_own_elements([&](u32 element) {
      for (u32 round = 0; round < 2; ++round)
        slot_of_element(slot + distance_to_buffer_of(round), element)->write({});
    });
  }

  BL_DEVICE void plan_reads() {
    const Layout layout = this->layout();
    const u32 row = count == 1 ? warp_ : 0;
    const u32 row_length = layout.has_groups() ? full_row : layout.row_length();
    const u32 first = least(row * row_length, layout.senders());
    length_ = uniform(least(layout.senders() - first, row_length));
    readers_ = layout.has_groups() ? 1 : layout.row_of(layout.blocks - 1) + 1;
    const u32 copy = layout.rank % copies;
    unsigned char* slot = slot_at(copy * Totals::max_givers + row, lane_rank() % dealt_lanes);
    route_.settle();
    watched_ = near(slot, count == 1 ? 0 : warp_);
    pause_ = uniform(route_.pause_cycles(layout.pause()));
  }

  // Moves a slot to the partition in which this element's copy is near.
  BL_DEVICE unsigned char* near(unsigned char* slot, u32 element) const {
    return in_partition(slot, route_.near_partition_of(slot_of_element(slot, element)));
  }

  // By a whole warp, each lane from its first slot. Waits for a row's first `length` slots, and
  // combines them.
  BL_DEVICE static Partial read_row(unsigned char* slot, u32 element, u32 length, u32 round) {
    const auto slot_of = [&](u32 lap) {
      return slot_of_element(slot + distance_to_slot(lap * dealt_lanes * slot_bytes), element);
    };
    const auto wants = [&](u32 lap) { return is_dealt(lap, length); };
    return fold_dealt<Combine>(
        await_round<max_laps>(round, slot_of, wants, filler<Partial, Combine>(), [] {}), length);
  }

  BL_DEVICE void pass_on_group(u32 round) const {
    const u32 group = unhoisted(blocks_.rank()), buffer = distance_to_buffer_of(round);
    const u32 members = least(blocks_.size() - group * full_row, full_row);
    for_own_elements([&](u32 element) {
      unsigned char* first = slot_at(public_rows + group, lane_rank() % dealt_lanes) + buffer;
      const Slot sent = Slot::of(read_row(near(first, element), element, members, round), round);
      if (lane_sends(copies))
        slot_of_element(leader_slot(group) + buffer, element)->write_past_polls(sent);
    });
  }

  BL_DEVICE void read_public_row(u32 round, u32 sent_at) const {
    unsigned char* slot = watched_ + distance_to_buffer_of(round);
    pause_since(sent_at, pause_);
    if constexpr (count == 1) {
      totals_.give(warp_, readers_, read_row(slot, 0, length_, round));
    } else {
      for_own_elements(
          [&](u32 element) { totals_.give(element, 1, read_row(slot, element, length_, round)); });
    }
  }

  Board* board_;
  Threads threads_;
  Blocks blocks_;
  Rounds<max_blocks, Threads, Blocks> rounds_;
  PollRoute<Threads> route_;
  BlockFold<Partial, Combine, count, Threads> fold_;
  Totals totals_;
  u32 warp_ = uniform(threads_.rank() / warp_size());
  // The first round works these out while it waits for its loads.
  unsigned char *own_slot_ = nullptr, *watched_ = nullptr;
  u32 sends_ = 0, is_leader_ = 0, length_ = 0, readers_ = 0, pause_ = 0;
};

}  // namespace bl
