// Every block posts its partial result, tagged with the round, and reads everyone's. Tag and data
// share a word, so no fence is needed; all blocks combine in one order, so all get the same bits.
#pragma once

#include "../platform/launch_id.cuh"
#include "block_fold.cuh"
#include "sides.cuh"
#include "sized.cuh"
#include "slot_writer.cuh"

namespace bl {

template <class Partial> class Gathered {
  using Posting = Packet<Partial>;
  // Polls slow the postings that they wait for, so readers are spread over copies on each side.
  static constexpr u32 copies = 4, most_readers = 8;
  // What 32 lanes read lies together, on one side: [half][block][word]. Rounds alternate between
  // the halves, which is enough, since nobody can post round r + 2 before all have read round r.
  static constexpr u32 half_words = 32 * Posting::size, chunk_words = 2 * half_words;

 public:
  static constexpr u32 max_blocks = 8192;
  struct Route { unsigned short side, far_cycles; };
  struct Memo { u32 round, launch; Route of_warp[most_readers]; };
  struct Slots {
    Mirrored<max_blocks / 32 * copies * chunk_words * sizeof(u64)> board;
    Memo memos[max_blocks];
  };
  using State = Sized<Slots>;

  BL_DEVICE explicit Gathered(State* state) : slots_(state->for_this_grid()) {
    sync_block();  // an earlier reduction may still be using the shared slots and the memo
    Memo& memo = slots_.memos[block_rank()];
    round_ = pin(memo.round);
    if (reads_ && memo.launch != launch_id()) probe_for(memo.of_warp[warp_]);
    sync_block();
    const Route route = memo.of_warp[warp_ % most_readers];
    side_ = route.side;
    // A poll that leaves too early costs a round trip. The first warp spends some time on posting.
    pause_ = uniform(grid_blocks() > few_blocks ? route.far_cycles * (warp_ == 0 ? 2 : 3) / 4 : 0);
    watched_ = pin_pointer(slot_of(thread_rank()) + half(round_ + 1));
    const u32 group_lanes = warp_size() / (2 * copies), group = lane_rank() / group_lanes;
    u64* own_slot = on_side(place(block_rank(), group / 2), group % 2);
    writer_.aim(own_slot + half(round_), lane_rank() % group_lanes, round_, warp_ == 0);
    own_.clear(), all_.clear();
    sync_block();
  }
  Gathered(const Gathered&) = delete;
  BL_DEVICE ~Gathered() {
    Memo& memo = slots_.memos[block_rank()];
    if (thread_rank() == 0) memo.round = round_, memo.launch = launch_id();
  }

  BL_DEVICE u32 terms() const { return grid_blocks() * block_threads(); }

  BL_DEVICE Partial combine(Partial mine) {
    own_.give(mine.over_warp());
    sync_block();
    if (warp_ == 0) writer_.post(Posting::of(own_.total()), round_);
    if (reads_) {
      const u32 round = round_++;
      watched_ = flipped(watched_, half_words);
      if (pause_ != 0) spin_until(cycles() + pause_);
      const Partial rest = reads_more_ ? await_the_rest(round) : Partial::none();
      all_.give((await(watched_, tag_of(round) & tag_mask_) + rest).over_warp());
    }
    sync_block();
    return all_.total();
  }

 private:
  BL_DEVICE static u32 half(u32 round) { return round % 2 * half_words; }
  BL_DEVICE static u32 reading_threads() {
    return least(block_threads(), most_readers * warp_size());
  }

  // A slot past the last block keeps the tag 0, and its zeros open as `none()`.
  BL_DEVICE static u32 tag_mask(u32 block) { return block < grid_blocks() ? 3 : 0; }

  BL_DEVICE u64* place(u32 block, u32 copy) const {
    const u32 word = (block / 32 * copies + copy) * chunk_words + block % 32 * Posting::size;
    return slots_.board.template at<u64>(word * sizeof(u64));
  }
  BL_DEVICE u64* slot_of(u32 block) const {
    return on_side(place(block, block_rank() % copies), side_);
  }

  // A warp keeps its side for the whole launch, so that it sees every posting to its slots.
  BL_DEVICE void probe_for(Route& route) const {
    if (lane_rank() != block_rank() / copies % 32) return;
    SideFinder sides;
    for (u32 i = 0; i < SideFinder::enough_probes; ++i)
      sides.probe(place(thread_rank(), block_rank() % copies), i % 2);
    route.side = sides.near_side(), route.far_cycles = sides.far_cycles();
  }

  // By a whole warp.
  BL_DEVICE static Partial await(const u64* slot, u32 awaited) {
    for (Poll poll;;) {
      Posting posting;
      load_words<Scope::device>(slot, posting.words);
      poll.count();
      const u32 mismatch = mismatch_of(posting, awaited);
      if (warp_all(mismatch == 0, warp_size())) return posting.open();
      poll.failed(awaited, awaited ^ mismatch);
    }
  }

  BL_DEVICE Partial await_the_rest(u32 round) const {
    Partial read = Partial::none();
    const u32 step = reading_threads();
#pragma unroll 1
    for (u32 first = warp_ * warp_size() + step; first < grid_blocks(); first += step) {
      const u32 block = first + lane_rank();
      read = read + await(slot_of(block) + half(round), tag_of(round) & tag_mask(block));
    }
    return read;
  }

  Slots& slots_;
  u32 warp_ = uniform_warp_rank(), tag_mask_ = pin(tag_mask(thread_rank()));
  bool reads_ = warp_ < uniform((least(reading_threads(), grid_blocks()) - 1) / warp_size() + 1);
  bool reads_more_ = uniform(grid_blocks() > reading_threads());
  u32 side_, pause_, round_;
  u64* watched_;
  SlotWriter<Posting, half_words> writer_;
  BlockFold<Partial, 0> own_;
  BlockFold<Partial, 1, most_readers> all_;
};

}  // namespace bl
