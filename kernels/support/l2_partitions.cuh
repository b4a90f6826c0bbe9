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

// These two take a word in either partition.
template <class Word> BL_DEVICE Word* in_other_partition(Word* word) {
  return reinterpret_cast<Word*>(reinterpret_cast<u64>(word) ^ l2_page_bytes);
}
template <class Word> BL_DEVICE Word* in_first_partition(Word* word) {
  return reinterpret_cast<Word*>(reinterpret_cast<u64>(word) & ~u64(l2_page_bytes));
}

// The quickest round trips that one SM has timed to one pair of pages. Zero has timed none.
struct L2Route {
  static constexpr u32 enough_probes = 8;
  static constexpr u32 max_cycles = 2047;  // slower than any idle L2
  static constexpr u32 field_bits = 12;

  // For each partition, by how many cycles it has beaten `max_cycles`; above them, the probes made.
  u32 bits = 0;

  BL_DEVICE u32 lead(u32 partition) const { return bits >> partition * field_bits & max_cycles; }
  BL_DEVICE u32 probes() const { return bits >> 2 * field_bits; }
  BL_DEVICE bool settled() const { return l2_partitions == 1 || probes() >= enough_probes; }
  BL_DEVICE u32 near_partition() const { return lead(1) > lead(0) ? 1 : 0; }

  // A round trip to the far partition on an idle card, or 0 while that is not known.
  BL_DEVICE u32 far_cycles() const {
    const u32 far_lead = least(lead(0), lead(1));
    return far_lead == 0 ? 0 : max_cycles - far_lead;
  }

  BL_DEVICE u32 next_to_probe() const { return probes() % 2; }

  // Keeps the quickest time, because traffic can only make a round trip slower.
  BL_DEVICE void record(u32 round_trip_cycles) {
    const u32 partition = next_to_probe(), best = max_cycles - lead(partition);
    if (round_trip_cycles < best) bits += (best - round_trip_cycles) << partition * field_bits;
    // Once there are enough, the count only keeps the partitions taking turns.
    if (probes() > enough_probes) bits -= 1 << 2 * field_bits;
    else bits += 1 << 2 * field_bits;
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

  // Times one copy of `word` without changing it. Successive calls take the partitions in turn, so
  // that what delays a call delays both alike. Choose a word with little traffic, in partition 0.
  template <class Word> BL_DEVICE L2Route refine(L2Route known, Word* word) {
    if constexpr (l2_partitions == 1) return {};
    known.record(round_trip_cycles(in_partition(word, known.next_to_probe())));
    store<Scope::device>(&route_of_sm[sm_id() % max_sms], known.bits);
    return known;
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
