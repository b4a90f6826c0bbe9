// Every block posts its partial result, tagged with the round, and reads everyone's. Tag and data
// share a word, so no fence is needed; all blocks combine in one order, so all get the same bits.
#pragma once

#include "../platform/launch_id.cuh"
#include "block_fold.cuh"
#include "packet.cuh"
#include "sides.cuh"
#include "sized.cuh"

namespace bl {

template <class Partial> class Gathered {
  using Posting = Packet<Partial>;
  static constexpr u32 words = sizeof(Posting) / sizeof(u64);
  // Polls slow the postings that they wait for, so readers are spread over copies on each side.
  static constexpr u32 copies = 4;
  // What 32 lanes read lies together, on one side: [half][word][block]. Rounds alternate between
  // the halves, which is enough, since nobody can post round r + 2 before all have read round r.
  static constexpr u32 half_words = words * 32, chunk_words = 2 * half_words;

 public:
  static constexpr u32 max_blocks = 8192;
  struct Memo { u32 round, launch; unsigned char side_of_warp[32]; };
  struct Slots {
    Mirrored<max_blocks / 32 * copies * chunk_words * sizeof(u64)> board;
    Memo memos[max_blocks];
  };
  using State = Sized<Slots>;

  BL_DEVICE explicit Gathered(State* state)
      : slots_(state->for_this_grid()),
        reads_(uniform_warp_rank() * warp_size() < grid_blocks()),
        reads_more_(grid_blocks() > block_threads()),
        posts_(pin(thread_rank() < 2 * copies)),
        tag_mask_(pin(tag_mask(thread_rank()))) {
    sync_block();  // an earlier reduction may still be using the shared slots and the memo
    Memo& memo = slots_.memos[block_rank()];
    round_ = pin(memo.round);
    if (reads_ && memo.launch != launch_id()) probe_for(memo.side_of_warp[warp_rank()]);
    sync_block();
    side_ = memo.side_of_warp[warp_rank()];
    u64* own_slot = on_side(place(block_rank(), thread_rank() / 2 % copies), thread_rank() % 2);
    target_ = pin_global(own_slot + half(round_));
    watched_ = pin_global(slot_of(thread_rank()) + half(round_ + 1));
    for (u32 w = 0; posts_ && w < words; ++w) {
      to_add_.words[w] = tag(round_) - load<Scope::device>(target_ + 32 * w);
      last_.words[w] = load<Scope::device>(other_half(target_) + 32 * w);
    }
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
    own_.give(mine);
    sync_block();
    if (reads_) {
      post(Posting::of(own_.total()));
      watched_ = other_half(watched_);
      Partial read = await(watched_, tag(round_) & tag_mask_);
      if (__builtin_expect(reads_more_, false)) read = read + await_the_rest();
      all_.give(read);
      ++round_;
    }
    sync_block();
    return all_.total();
  }

 private:
  BL_DEVICE static u32 half(u32 round) { return round % 2 * half_words; }
  BL_DEVICE static u64* other_half(u64* slot) {
    return reinterpret_cast<u64*>(reinterpret_cast<u64>(slot) ^ half_words * sizeof(u64));
  }

  // A slot past the last block keeps the tag 0, and its zeros open as `none()`.
  BL_DEVICE static u32 tag(u32 round) { return (round / 2 + 1) % 4; }
  BL_DEVICE static u32 tag_mask(u32 block) { return block < grid_blocks() ? 3 : 0; }

  BL_DEVICE u64* place(u32 block, u32 copy) const {
    const u32 word = (block / 32 * copies + copy) * chunk_words + block % 32;
    return slots_.board.template at<u64>(word * sizeof(u64));
  }
  BL_DEVICE u64* slot_of(u32 block) const {
    return on_side(place(block, block_rank() % copies), side_);
  }

  // A warp keeps its side for the whole launch. A thread that reads a slot each time that it is
  // posted can never see it more than one posting old, which is why two bits of tag are enough.
  BL_DEVICE void probe_for(unsigned char& near_side) const {
    if (lane_rank() != block_rank() / copies % 32) return;
    SideFinder sides;
    for (u32 i = 0; i < SideFinder::enough_probes; ++i)
      sides.probe(place(thread_rank(), block_rank() % copies), i % 2);
    near_side = sides.near_side();
  }

  // Adds the difference from the slot's old word: an add gets past polls far sooner than a store.
  // All else is worked out afterwards, while the posting is on its way.
  BL_DEVICE void post(Posting posting) {
    for (u32 w = 0; posts_ && w < words; ++w)
      add<Scope::device>(target_ + 32 * w, posting.words[w] + to_add_.words[w]);
    target_ = other_half(target_);
    for (u32 w = 0; w < words; ++w) {
      to_add_.words[w] = tag(round_ + 1) - last_.words[w];
      last_.words[w] = posting.words[w] + tag(round_);
    }
  }

  // By a whole warp.
  BL_DEVICE static Partial await(const u64* slot, u32 awaited) {
    for (Poll poll;;) {
      Posting posting;
      u32 mismatch = 0;
      for (u32 w = 0; w < words; ++w) {
        posting.words[w] = load<Scope::device>(slot + 32 * w);
        mismatch |= (u32(posting.words[w]) ^ awaited) % 4;
      }
      if (warp_all(mismatch == 0, warp_size())) return posting.open();
      poll.again(awaited, awaited ^ mismatch);
    }
  }

  BL_DEVICE Partial await_the_rest() const {
    Partial read = Partial::none();
    const u32 step = block_threads();
#pragma unroll 1
    for (u32 first = uniform_warp_rank() * warp_size() + step; first < grid_blocks();
         first += step) {
      const u32 block = first + lane_rank();
      read = read + await(slot_of(block) + half(round_), tag(round_) & tag_mask(block));
    }
    return read;
  }

  Slots& slots_;
  bool reads_, reads_more_, posts_;
  u32 tag_mask_, side_, round_;
  u64 *target_, *watched_;
  BlockFold<Partial, 0> own_;
  BlockFold<Partial, 1> all_;
  Posting to_add_{}, last_{};
};

}  // namespace bl
