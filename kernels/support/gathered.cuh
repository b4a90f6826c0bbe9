// An all-reduce in which every block sends its partial result, tagged with the round, and reads
// everyone's. All blocks combine them in one order, so all get the same bits.
//
// Reading everyone's takes time that grows with the square of the grid. So in a large grid, blocks
// send to their group's leader, and only the leaders' results are read by all.
#pragma once

#include "all_threads_present.cuh"
#include "block_fold.cuh"
#include "mirrored_slots.cuh"
#include "poll_route.cuh"
#include "rounds.cuh"
#include "tagged.cuh"

namespace bl {

template <class Partial, class Combine, u32 count, class Threads, class Blocks> class Gathered {
  using Slot = Tagged<Partial>;
  using Totals = ElementTotals<Partial, Combine, count, Threads>;

  static constexpr u32 slot_bytes = power_of_two_from<sizeof(Slot)>;
  // A warp reads one row of slots, each lane up to `loads` of them. An array has a warp for each
  // element. A single value has up to eight warps, each with a part of the blocks.
  static constexpr u32 loads = count == 1 ? 2 : 5, max_row = loads * stripe_lanes;
  static constexpr u32 max_ungrouped_blocks = Slot::size == 1 || !has_l2_partitions ? 512 : 320;
  // Each word of a slot has a lane, so that one instruction sends them all.
  static constexpr u32 lanes_per_slot = Slot::size < 4 ? power_of_two_from<Slot::size> : 4;
  // Polls slow the sends that they wait for, so readers are spread over copies of the public slots.
  // The groups' slots follow those.
  static constexpr u32 copies = count == 1 && has_l2_partitions ? 4 : 1;
  static constexpr u32 copy_slots = count == 1 ? 512 : 256;
  static constexpr u32 first_group_slot = copies * copy_slots;

 public:
  static constexpr u32 max_blocks = 8192;

 private:
  using Slots = MirroredSlots<(first_group_slot + max_blocks) * slot_bytes, count>;

 public:
  struct State {
    PollRouteState route;
    Slots slots;
    RoundsState<max_blocks> rounds;
  };

  BL_DEVICE Gathered(State* state, Threads threads, Blocks blocks)
      : slots_(&state->slots),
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

  // A round's bookkeeping comes straight after its send, while no poll could succeed.
  BL_DEVICE Array<Partial, count> combine(const Array<Partial, count>& mine) {
    if (!rounds_.has_started()) start();
    const u32 round = rounds_.advance();
    fold_.put(mine);
    threads_.sync();
    for_own_elements([&](u32 element) {
      send(own_word_, sends_, element, Slot::of(fold_.total(element), round), round);
    });
    sync_and_require_all(threads_);
    rounds_.save(warp_ == 0 && lane_rank() == 0);
    flip_buffer(own_word_);
    if (length_ == 0) totals_.put_nothing(warp_);
    if (length_ != 0) {
      if (duty_ != none) do_duty(round);
      else if (pause_ != 0) spin_for(pause_);
      for_own_rows([&](u32 element) {
        totals_.put(warp_ + element - first_element(), read_row(watched_, element, length_, round));
      });
    }
    threads_.sync();
    flip_buffer(watched_);
    return totals_.totals(readers_);
  }

 private:
  // What a reader has to do between the send and its first poll, besides the pause.
  enum Duty : u32 { none, find_partition, lead_group };

  BL_DEVICE static u32 lane() { return unhoisted(thread_rank()) % warp_size(); }
  BL_DEVICE u32 warps() const { return threads_.size() / warp_size(); }
  BL_DEVICE u32 max_readers() const { return least(warps(), Totals::max_warps); }
  BL_DEVICE u32 first_element() const { return count == 1 ? 0 : warp_; }

  BL_DEVICE bool has_groups(u32 blocks) const {
    return blocks > least(max_readers() * max_row, max_ungrouped_blocks);
  }

  // There are at most 64 groups, so that one warp can read all the leaders' slots.
  BL_DEVICE static u32 group_bits(u32 blocks) { return blocks <= 64 * 64 ? 6 : 7; }

  // The public slots are those of the blocks, or else of the groups.
  BL_DEVICE u32 senders(u32 blocks) const {
    return has_groups(blocks) ? ((blocks - 1) >> group_bits(blocks)) + 1 : blocks;
  }
  BL_DEVICE bool is_leader(u32 blocks) const {
    return has_groups(blocks) && blocks_.rank() < senders(blocks);
  }

  template <class Action> BL_DEVICE void for_own_elements(Action action) const {
    for_elements_of_warp<count>(warp_, warps(), action);
  }
  template <class Action> BL_DEVICE void for_own_rows(Action action) const {
    if constexpr (count == 1) action(0);
    else for_own_elements(action);
  }

  BL_DEVICE unsigned char* slot_at(u32 index, u32 round) const {
    return slots_->at(index * slot_bytes, round);
  }

  // The lanes of one slot are followed by those of the other partition, and then of another copy.
  BL_DEVICE static bool lane_sends(u32 to_copies) {
    return lane() < to_copies * l2_partitions * lanes_per_slot;
  }
  BL_DEVICE u64* word_to_send(u32 index, u32 round) const {
    const u32 sender = lane(), slot = sender / lanes_per_slot, copy = slot / l2_partitions % copies;
    u64* words = reinterpret_cast<u64*>(slot_at(copy * copy_slots + index, round));
    return in_partition(words, slot % l2_partitions) + sender % lanes_per_slot;
  }

  // An atomic maximum is not queued behind the polls, as a store is. The later round is the larger
  // word, except where the count has just wrapped.
  BL_DEVICE static void send(u64* to, bool sends, u32 element, const Slot& sent, u32 round) {
    to += element * Slots::plane_distance / sizeof(u64);
    const u32 own = lane_rank() % lanes_per_slot;
#pragma unroll
    for (u32 first = 0; first < Slot::size; first += lanes_per_slot) {
      u64 word = sent.words[first];
      for (u32 w = 1; w < lanes_per_slot && first + w < Slot::size; ++w)
        word = select(own == w, sent.words[first + w], word);
      const bool has_word = sends && first + own < Slot::size;
      const bool raises = has_word && round >= 2, stores = has_word && round < 2;
      if (raises) raise_to<Scope::device>(to + first, word);
      if (stores) store<Scope::device>(to + first, word);
    }
  }

  // The first round works out who sends and reads what, while it waits for the state.
  BL_DEVICE void start() {
    prepare();
    const u32 rank = unhoisted(blocks_.rank()), blocks = unhoisted(blocks_.size());
    warp_ = uniform(unhoisted(threads_.rank()) / warp_size());
    sends_ = lane_sends(has_groups(blocks) ? 1 : copies);
    own_word_ = word_to_send(has_groups(blocks) ? first_group_slot + rank : rank, 0);
    plan_row(rank % copies, senders(blocks));
    fold_.set_up();
    totals_.set_up();
    const auto erase_own_slots = [&] {
      erase(own_word_, sends_);
      erase(word_to_send(rank, 0), is_leader(blocks) && lane_sends(copies));
    };
    rounds_.start(erase_own_slots, has_groups(blocks));
    if (rounds_.current() % 2 == 0) {
      flip_buffer(own_word_);
      flip_buffer(watched_);
    }
    route_.share();
  }

  // Shorter rows for more warps are quicker.
  BL_DEVICE void plan_row(u32 copy, u32 senders) {
    u32 first = 0;
    length_ = warp_ < count ? senders : 0;
    if constexpr (count == 1) {
      const u32 row_bits = senders > 64 && senders <= max_readers() * 32 ? 5 : 6;
      first = least(warp_ << row_bits, senders);
      length_ = least(senders - first, 1u << row_bits);
      readers_ = ((senders - 1) >> row_bits) + 1;
    }
    watched_ = slot_at(copy * copy_slots + first + lane() % stripe_lanes, 0);
  }

  BL_DEVICE void erase(u64* word, bool sends) const {
    for_own_elements([&](u32 element) {
      send(word, sends, element, {}, 0);
      send(word + distance_to_buffer_of(1) / sizeof(u64), sends, element, {}, 0);
    });
  }

  BL_DEVICE unsigned char* near(unsigned char* slot, u32 element) const {
    return in_partition(slot, route_.near_partition_of(slot + element * Slots::plane_distance));
  }

  // In sixteenths of a round trip. The more words are polled, the more an early poll costs.
  BL_DEVICE u32 pause_sixteenths(u32 blocks) const {
    if (has_groups(blocks)) return 16;
    const u32 words = blocks * count * Slot::size;
    if (words <= 160) return 0;  // the bookkeeping is pause enough
    return words <= 224 ? 1 : 3;
  }

  BL_DEVICE void do_duty(u32 round) {
    const u32 blocks = unhoisted(blocks_.size());
    if (duty_ == find_partition) {
      pause_ = route_.take(pause_sixteenths(blocks));
      watched_ = near(watched_, first_element());
      if (warp_ == 0) totals_.fill_beyond(warps());
    }
    duty_ = warp_all(is_leader(blocks), warp_size()) ? lead_group : none;
    if (duty_ == none) return;
    for_own_rows([&](u32 element) {
      const Slot sent = Slot::of(read_group(element, blocks, round), round);
      send(word_to_send(blocks_.rank(), round), lane_sends(copies), element, sent, round);
    });
  }

  BL_DEVICE Partial read_group(u32 element, u32 blocks, u32 round) const {
    const u32 first = blocks_.rank() << group_bits(blocks);
    const u32 end = least(first + (1 << group_bits(blocks)), blocks);
    Partial total = padding_value<Partial, Combine>();
#pragma unroll 1
    for (u32 block = first; block < end; block += 64) {
      unsigned char* slot = slot_at(first_group_slot + block + lane() % stripe_lanes, round);
      const Partial row = read_row(near(slot, element), element, least(end - block, 64), round);
      total = block == first ? row : Combine{}(total, row);
    }
    return total;
  }

  // By a whole warp, each lane with its first slot. Waits for `length` consecutive slots, and
  // combines them.
  BL_DEVICE static Partial read_row(const unsigned char* slot, u32 element, u32 length, u32 round) {
    const auto slot_of = [&](u32 step) {
      const u32 distance = Slots::distance(step * stripe_lanes * slot_bytes);
      return reinterpret_cast<const Slot*>(slot + element * Slots::plane_distance + distance);
    };
    const auto wants = [&](u32 step) { return has_striped(step, length); };
    Arrivals<Partial, loads> arrivals;
    return fold_striped<Combine>(
        arrivals.poll_and_await(round, slot_of, wants, padding_value<Partial, Combine>()), length);
  }

  Slots* slots_;
  Threads threads_;
  Blocks blocks_;
  Rounds<max_blocks, Threads, Blocks> rounds_;
  PollRoute<Threads> route_;
  BlockFold<Partial, Combine, count, Threads> fold_;
  Totals totals_;
  // Both point into this round's buffer. A warp with no row to read has a `length_` of 0.
  u64* own_word_ = nullptr;
  unsigned char* watched_ = nullptr;
  u32 warp_ = 0, sends_ = 0, length_ = 0, readers_ = 1, pause_ = 0;
  Duty duty_ = find_partition;
};

}  // namespace bl
