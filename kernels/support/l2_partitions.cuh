// Large NVIDIA cards split their L2 in two partitions, and an SM reaches one much sooner than the
// other. Keeping a copy of a word in each lets every SM poll nearby. This affects speed alone: on a
// card with one partition, or another address hash, both copies are simply as good as each other.
#pragma once

#include "../platform/sm_id.cuh"

namespace bl {

// On Hopper, the two pages of an aligned 8 KiB lie in opposite partitions. Which of them is near
// differs from one such pair to the next.
constexpr u32 l2_page_bytes = 4096, l2_line_bytes = 128;

// So few blocks may all lie in one partition, where a pause before the first poll only costs time.
constexpr u32 max_blocks_without_pause = 64;

// `bytes` of memory, twice over.
template <u32 bytes> struct MirroredMemory {
  static constexpr u32 pair_bytes = 2 * l2_page_bytes;
  // One pair is spare, so that the state itself needs no unusual alignment.
  u64 storage[((bytes + l2_page_bytes - 1) / l2_page_bytes + 1) * pair_bytes / sizeof(u64)];

  // Returns the copy in partition 0.
  template <class Word> BL_DEVICE Word* at(u32 offset) {
    const u32 to_first_pair = -u32(reinterpret_cast<u64>(storage)) % pair_bytes;
    offset = to_first_pair + offset / l2_page_bytes * pair_bytes + offset % l2_page_bytes;
    return reinterpret_cast<Word*>(reinterpret_cast<unsigned char*>(storage) + offset);
  }
};

template <class Word> BL_DEVICE Word* in_partition(Word* word, u32 partition) {
  return word + partition * (l2_page_bytes / sizeof(Word));
}

// The quickest round trips that one SM has timed to one pair of pages. Zero has timed none.
struct L2Route {
  static constexpr u32 enough_probes = 4;
  static constexpr u32 max_cycles = 2047;  // slower than any idle L2

  // From the lowest: the near partition (1 bit), probes (3), near cycles (12) and far cycles (16).
  u32 bits = 0;

  BL_DEVICE u32 near_partition() const { return bits & 1; }
  BL_DEVICE u32 probes() const { return bits >> 1 & 7; }
  BL_DEVICE u32 near_cycles() const { return bits >> 4 & 0xfff; }
  BL_DEVICE u32 far_cycles() const { return bits >> 16; }
  BL_DEVICE bool settled() const { return l2_partitions == 1 || probes() >= enough_probes; }

  BL_DEVICE u32 cycles_to(u32 partition) const {
    if (probes() == 0) return max_cycles;
    return partition == near_partition() ? near_cycles() : far_cycles();
  }

  // Keeps the quickest times, because traffic can only make a probe slower.
  BL_DEVICE L2Route with_probe(u32 cycles_to_0, u32 cycles_to_1) const {
    const u32 to_0 = least(cycles_to_0, cycles_to(0)), to_1 = least(cycles_to_1, cycles_to(1));
    const u32 near = to_1 < to_0 ? 1 : 0, count = least(probes() + 1, enough_probes);
    return {near | count << 1 | least(to_0, to_1) << 4 | most(to_0, to_1) << 16};
  }
};

// Every SM's route to one pair of pages. It lives in a primitive's state, so that what one launch
// has learnt costs later ones a single load. Blocks that share an SM may overwrite each other.
struct L2PartitionProbe {
  static constexpr u32 max_sms = 256;  // further SMs share entries
  u32 route_of_sm[max_sms];

  BL_DEVICE L2Route route() const {
    if constexpr (l2_partitions == 1) return {};
    return {load<Scope::device>(&route_of_sm[sm_id() % max_sms])};
  }

  // Times both copies of `word` once more, without changing them. Choose a word with little
  // traffic, and call this while no poll could succeed yet.
  template <class Word> BL_DEVICE L2Route refine(L2Route known, Word* word) {
    if constexpr (l2_partitions == 1) return {};
    const u32 cycles_to_0 = round_trip_cycles(in_partition(word, 0));
    const L2Route better = known.with_probe(cycles_to_0, round_trip_cycles(in_partition(word, 1)));
    store<Scope::device>(&route_of_sm[sm_id() % max_sms], better.bits);
    return better;
  }

 private:
  // An atomic goes to the word's own partition. A load would not tell, since either may cache it.
  template <class Word> BL_DEVICE static u32 round_trip_cycles(Word* word) {
    const u32 start = cycles();
    // Testing the result makes the clock wait for it.
    if (fetch_add<Scope::device>(word, 0) == ~Word(0)) return L2Route::max_cycles;
    return cycles() - start;
  }
};

}  // namespace bl
