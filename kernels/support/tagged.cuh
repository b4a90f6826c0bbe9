// Data that is its own signal. Half of each word holds data, and the other half the round that sent
// it. A word is stored and loaded atomically, so a reader that finds the round has the data too,
// and no fence is needed. A vector access is atomic only word by word, so every word has a tag.
//
// Rounds alternate between two buffers. That is enough wherever a block cannot send round r + 2
// before it has received round r + 1 from all who read its round r.
#pragma once

#include "rules.cuh"
#include "values.cuh"

namespace bl {

// `Word` is u64, or u32 where two bytes are sent at a time. Zeroed memory holds round 0.
template <class T, class Word = u64> class Tagged {
  using Half = If<sizeof(Word) == 8, u32, uint16>;
  static constexpr u32 half_bits = 8 * sizeof(Half), words_per_vector = 16 / sizeof(Word);

 public:
  using Value = T;
  static constexpr u32 size = sizeof(PiecesOf<Half, T>) / sizeof(Half);
  static constexpr bool fills_vectors = size % words_per_vector == 0;
  alignas(fills_vectors ? 16 : sizeof(Word)) Word words[size];

  BL_DEVICE static Tagged of(const T& value, u32 round) {
    const auto data = to_pieces<Half>(value);
    Tagged tagged;
    for (u32 w = 0; w < size; ++w) tagged.words[w] = Word(round) << half_bits | data[w];
    return tagged;
  }

  BL_DEVICE T value() const {
    PiecesOf<Half, T> data;
    for (u32 w = 0; w < size; ++w) data[w] = Half(words[w]);
    return from_pieces<T>(data);
  }

  // Returns 0 if every word is from this round.
  BL_DEVICE u32 mismatch(u32 round) const {
    u32 differing = 0;
    for (const Word word : words) differing |= u32(word >> half_bits) ^ round;
    return Half(differing);
  }

  // The rest are for a slot in global memory.
  BL_DEVICE static u32 offset(u32 index) { return index * sizeof(Tagged); }

  BL_DEVICE Tagged read() const {
    Tagged seen;
    if constexpr (fills_vectors) {
      for (u32 first = 0; first < size; first += words_per_vector) {
        Word vector[words_per_vector];
        load_words<Scope::device>(words + first, vector);
        for (u32 w = 0; w < words_per_vector; ++w) seen.words[first + w] = vector[w];
      }
    } else {
      for (u32 w = 0; w < size; ++w) seen.words[w] = load<Scope::device>(words + w);
    }
    return seen;
  }

  BL_DEVICE void write(const Tagged& sent) {
    if constexpr (fills_vectors && sizeof(Word) == 8) {
      for (u32 w = 0; w < size; w += 2)
        store_words<Scope::device>(words + w, {sent.words[w], sent.words[w + 1]});
    } else {
      for (u32 w = 0; w < size; ++w) store<Scope::device>(words + w, sent.words[w]);
    }
  }
};

// Counts a poll of a collective, and names the likely cause if the wait has timed out.
BL_DEVICE void count_poll(Poll& poll) {
  poll.count([] { fail<Rule::all_blocks_come>(); });
}

// A lane's wait for up to `slots` slots. `slot_of(i)` returns the address of each. Whatever comes
// between `poll` and `await` is hidden by the loads.
template <class Seen, u32 slots> class Arrivals {
  using T = typename Seen::Value;

 public:
  // Starts a load of each slot that the lane wants. The others count as holding `unwanted`.
  template <class SlotOf, class Wants>
  BL_DEVICE void poll(u32 round, SlotOf slot_of, Wants wants, const T& unwanted) {
#pragma unroll
    for (u32 i = 0; i < slots; ++i) {
      seen_[i] = Seen::of(unwanted, round);
      if (wants(i)) seen_[i] = slot_of(i)->read();
    }
  }

  // By a whole warp. Polls again for what is missing, until every slot is from this round.
  // `take` gets the values after every poll, right or not, so that it need not wait for the vote.
  template <class SlotOf, class Take>
  BL_DEVICE Array<T, slots> await(u32 round, SlotOf slot_of, Take take) {
    for (Poll poll;;) {
      take(values());
      if (warp_all(mismatch(round) == 0, warp_size())) return values();
      poll.failed(round, round ^ mismatch(round));
#pragma unroll
      for (u32 i = 0; i < slots; ++i)
        if (seen_[i].mismatch(round) != 0) seen_[i] = slot_of(i)->read();
      count_poll(poll);
    }
  }

  // Both at once, where there is nothing to hide. It is quicker, since it takes no branch.
  template <class SlotOf, class Wants>
  BL_DEVICE Array<T, slots> poll_and_await(u32 round, SlotOf slot_of, Wants wants,
                                           const T& unwanted) {
    for (Seen& seen : seen_.at) seen = Seen::of(unwanted, round);
    for (Poll poll;;) {
#pragma unroll
      for (u32 i = 0; i < slots; ++i)
        if (wants(i)) seen_[i] = slot_of(i)->read();
      count_poll(poll);
      if (warp_all(mismatch(round) == 0, warp_size())) return values();
      poll.failed(round, round ^ mismatch(round));
    }
  }

 private:
  BL_DEVICE Array<T, slots> values() const {
    Array<T, slots> values;
    for (u32 i = 0; i < slots; ++i) values[i] = seen_[i].value();
    return values;
  }

  BL_DEVICE u32 mismatch(u32 round) const {
    u32 differing = 0;
    for (const Seen& seen : seen_.at) differing |= seen.mismatch(round);
    return differing;
  }

  Array<Seen, slots> seen_;
};

}  // namespace bl
