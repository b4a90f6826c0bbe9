// An all-reduce in which every block sends its partial result, tagged with the round, and reads
// everyone's. All blocks combine them in one order, so all get the same bits.
//
// Slots stand in rows, and a warp reads one row. An array has a warp for each element. A single
// value has up to eight warps, each with a part of the blocks.
//
// Reading everyone's takes time that grows with the square of the grid. So in a large grid, blocks
// send to their group's leader, and only the leaders' results are read by all.
#pragma once

#include "all_threads_present.cuh"
#include "block_fold.cuh"
#include "collective.cuh"
#include "mirrored_slots.cuh"
#include "tagged.cuh"

namespace bl {

template <class Partial, class Combine, u32 count, class Threads, class Blocks>
class Gathered : public Collective<8192, Threads, Blocks> {
  using Base = Collective<8192, Threads, Blocks>;
  using Base::blocks_, Base::rounds_, Base::route_, Base::threads_;
  using Slot = Tagged<Partial>;
  using Totals = ElementTotals<Partial, Combine, count, Threads>;

  static constexpr u32 slot_bytes = power_of_two_from<sizeof(Slot)>;
  static constexpr u32 loads = count == 1 ? 3 : 5, max_row = loads * stripe_lanes;
  static constexpr u32 row_stride = power_of_two_from<max_row>;
  // A group is one row, and so are the leaders of all groups.
  static constexpr u32 group_length = count == 1 ? max_row : row_stride / 2;
  static constexpr u32 group_stride = power_of_two_from<group_length>;
  static constexpr u32 max_ungrouped_blocks = Slot::size == 1 || !has_l2_partitions ? 640 : 320;
  // Each word of a slot has a lane, so that one instruction sends them all.
  static constexpr u32 lanes_per_slot = Slot::size < 4 ? power_of_two_from<Slot::size> : 4;
  // Polls slow the sends that they wait for, so readers are spread over copies of the public slots.
  // The groups' slots follow those.
  static constexpr u32 few_copies = !has_l2_partitions ? 1 : count == 1 ? 4 : 2;
  static constexpr u32 max_copies = has_l2_partitions && count * Slot::size == 1 ? 8 : few_copies;
  static constexpr u32 copy_stride = Totals::max_warps * row_stride;
  static constexpr u32 first_group_slot = max_copies * copy_stride;

 public:
  static constexpr u32 max_blocks = 8192;

 private:
  static constexpr u32 max_groups = (max_blocks + group_length - 1) / group_length;
  static_assert(max_groups <= max_row);
  using Slots = MirroredSlots<(first_group_slot + max_groups * group_stride) * slot_bytes, count>;

 public:
  struct State {
    PollRouteState route;
    Slots slots;
    RoundsState<max_blocks> rounds;
  };

  BL_DEVICE Gathered(State* state, Threads threads, Blocks blocks)
      : Base(state, threads, blocks), slots_(&state->slots), fold_(threads) {}

  // A round's bookkeeping comes straight after its send, while no poll could succeed.
  BL_DEVICE Array<Partial, count> combine(const Array<Partial, count>& mine) {
    if (!rounds_.has_started()) start();
    const u32 round = rounds_.advance();
    fold_.put(mine);
    threads_.sync();
    for_own_elements([&](u32 further) {
      send(own_word_, sends_, further, Slot::of(fold_.total(further), round), round);
    });
    sync_and_require_all(threads_);
    rounds_.save(warp_ == 0 && lane_rank() == 0);
    flip_buffer(own_word_);
    if (length_ == 0) totals_.put_nothing(warp_);
    if (length_ != 0) {
      if (duty_ != none) do_duty(round);
      else if (pause_ != 0) spin_for(pause_);
      for_own_rows([&](u32 further) {
        totals_.put(warp_ + further, read_row(watched_, further, length_, round));
      });
      flip_buffer(watched_);
    }
    threads_.sync();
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
  BL_DEVICE bool is_leader(u32 blocks) const {
    return has_groups(blocks) && blocks_.rank() * group_length < blocks;
  }
  BL_DEVICE u32 copies(u32 blocks) const { return blocks > 288 ? max_copies : few_copies; }

  // Pointers are to a warp's first element, and actions are told how much further theirs is.
  template <class Action> BL_DEVICE void for_own_elements(Action action) const {
    for_elements_of_warp<count>(warp_, warps(), [&](u32 i) { action(i - first_element()); });
  }
  template <class Action> BL_DEVICE void for_own_rows(Action action) const {
    if constexpr (count == 1) action(0);
    else for_own_elements(action);
  }

  BL_DEVICE unsigned char* slot_at(u32 index, u32 round) const {
    return slots_->at(index * slot_bytes, round) + first_element() * Slots::plane_distance;
  }

  // The lanes of one slot are followed by those of the other partition, and then of another copy.
  BL_DEVICE static bool lane_sends(u32 to_copies) {
    return lane() < to_copies * l2_partitions * lanes_per_slot;
  }
  BL_DEVICE u64* word_to_send(u32 index, u32 round) const {
    const u32 sender = lane(), slot = sender / lanes_per_slot;
    const u32 copy = slot / l2_partitions % max_copies;
    u64* words = reinterpret_cast<u64*>(slot_at(copy * copy_stride + index, round));
    return in_partition(words, slot % l2_partitions) + sender % lanes_per_slot;
  }

  // An atomic maximum is not queued behind the polls, as a store is. The later round is the larger
  // word, except where the count has just wrapped.
  BL_DEVICE static void send(u64* to, bool sends, u32 further, const Slot& sent, u32 round) {
    to += further * Slots::plane_distance / sizeof(u64);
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
    this->prepare();
    const u32 rank = unhoisted(blocks_.rank()), blocks = unhoisted(blocks_.size());
    warp_ = uniform(unhoisted(threads_.rank()) / warp_size());
    const bool is_grouped = has_groups(blocks);
    const u32 stripes = is_grouped ? loads : stripes_per_row(blocks);
    sends_ = lane_sends(is_grouped ? 1 : copies(blocks));
    own_word_ = word_to_send(is_grouped ? slot_in_group(rank) : slot_in_row(rank, stripes), 0);
    plan_row(rank & (copies(blocks) - 1), is_grouped ? divide_up(blocks, group_length) : blocks,
             stripes);
    fold_.set_up(first_element());
    totals_.set_up();
    const auto erase_own_slots = [&] {
      erase(own_word_, sends_);
      erase(word_to_send(rank, 0), is_leader(blocks) && lane_sends(copies(blocks)));
    };
    const u32 layout = is_grouped ? loads : stripes - 1;  // each puts the slots in other places
    rounds_.start(erase_own_slots, layout);
    if (rounds_.current() % 2 == 0) {
      flip_buffer(own_word_);
      flip_buffer(watched_);
    }
    route_.share();
  }

  // Shorter rows for more warps are quicker to read, but every thread combines the warps' totals.
  BL_DEVICE u32 stripes_per_row(u32 blocks) const {
    if (count != 1) return loads;
    const u32 readers = is_built_in<Combine> && blocks <= Totals::few_warps * max_row
                            ? least(warps(), Totals::few_warps)
                            : max_readers();
    return 1 + (blocks > readers * stripe_lanes) + (blocks > 2 * readers * stripe_lanes);
  }

  // Choosing among constant divisors spares the first round a division.
  BL_DEVICE static u32 row_of(u32 sender, u32 stripes) {
    if (count != 1) return 0;
    return stripes == loads ? sender / max_row : sender / stripe_lanes >> (stripes - 1);
  }
  BL_DEVICE static u32 slot_in_row(u32 sender, u32 stripes) {
    return sender + row_of(sender, stripes) * (row_stride - stripes * stripe_lanes);
  }
  BL_DEVICE static u32 slot_in_group(u32 block) {
    return first_group_slot + block / group_length * group_stride + block % group_length;
  }

  BL_DEVICE void plan_row(u32 copy, u32 senders, u32 stripes) {
    const u32 row = count == 1 ? warp_ : 0, full_length = stripes * stripe_lanes;
    readers_ = row_of(senders - 1, stripes) + 1;
    const bool reads = warp_ < (count == 1 ? readers_ : count);
    length_ = reads ? least(senders - row * full_length, full_length) : 0;
    watched_ = slot_at(copy * copy_stride + row * row_stride + lane() % stripe_lanes, 0);
  }

  BL_DEVICE void erase(u64* word, bool sends) const {
    for_own_elements([&](u32 further) {
      send(word, sends, further, {}, 0);
      send(word + distance_to_buffer_of(1) / sizeof(u64), sends, further, {}, 0);
    });
  }

  BL_DEVICE unsigned char* near(unsigned char* slot, u32 further) const {
    return in_partition(slot, route_.near_partition_of(slot + further * Slots::plane_distance));
  }

  // In sixteenths of a round trip. The more words are polled, the more an early poll costs.
  BL_DEVICE u32 pause_sixteenths(u32 blocks) const {
    if (has_groups(blocks)) return 16;
    const u32 words = blocks * count * Slot::size;
    if (words <= 160) return 0;  // the bookkeeping is pause enough
    return count != 1 || words <= 288 ? 3 : most(blocks / 46, 5);
  }

  BL_DEVICE void do_duty(u32 round) {
    const u32 blocks = unhoisted(blocks_.size());
    if (duty_ == find_partition) {
      pause_ = route_.take(pause_sixteenths(blocks));
      watched_ = near(watched_, 0);
      if (warp_ == 0) totals_.fill_beyond(warps());
    }
    duty_ = warp_all(is_leader(blocks), warp_size()) ? lead_group : none;
    if (duty_ == none) return;
    const u32 group = unhoisted(blocks_.rank());
    const u32 members = least(blocks - group * group_length, group_length);
    for_own_rows([&](u32 further) {
      const u32 first = first_group_slot + group * group_stride + lane() % stripe_lanes;
      const Partial total = read_row(near(slot_at(first, round), further), further, members, round);
      send(word_to_send(group, round), lane_sends(copies(blocks)), further, Slot::of(total, round),
           round);
    });
  }

  // By a whole warp, each lane with its first slot. Waits for `length` consecutive slots, and
  // combines them.
  BL_DEVICE static Partial read_row(const unsigned char* slot, u32 further, u32 length, u32 round) {
    const auto slot_of = [&](u32 step) {
      const u32 distance = Slots::distance(step * stripe_lanes * slot_bytes);
      return reinterpret_cast<const Slot*>(slot + further * Slots::plane_distance + distance);
    };
    const auto wants = [&](u32 step) { return has_striped(step, length); };
    Arrivals<Slot, loads> arrivals;
    return fold_striped<Combine>(
        arrivals.poll_and_await(round, slot_of, wants, padding_value<Partial, Combine>()), length);
  }

  Slots* slots_;
  BlockFold<Partial, Combine, count, Threads> fold_;
  Totals totals_;
  // Both point into this round's buffer. A warp with no row to read has a `length_` of 0.
  u64* own_word_ = nullptr;
  unsigned char* watched_ = nullptr;
  u32 warp_ = 0, sends_ = 0, length_ = 0, readers_ = 1, pause_ = 0;
  Duty duty_ = find_partition;
};

}  // namespace bl
