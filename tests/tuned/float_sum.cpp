// Runs support/float_sum.cuh on the CPU, with each term as a block of its own.
// Terms cannot wait for each other here, so each is run again for every exchange.
#include <vector>

#include "support/float_sum.cuh"
#include "support/packet.cuh"

template <class Float> struct Replay {
  using Partial = bl::FloatPartial<Float>;
  const std::vector<Partial>& past;
  bl::u32 count, next = 0;

  bl::u32 terms() const { return count; }
  Partial combine(Partial mine) {
    if (next == past.size()) throw mine;
    return past[next++];
  }
};

template <class Float> Float sum(const Float* terms, bl::u32 count) {
  using Partial = bl::FloatPartial<Float>;
  for (std::vector<Partial> past;;) {
    Partial all = Partial::none();
    for (bl::u32 i = 0; i < count; ++i) try {
        Replay<Float> everyone{past, count};
        return bl::float_sum::of(terms[i], everyone);
      } catch (Partial given) {
        all = all + bl::Packet<Partial>::of(given).open();
      }
    past.push_back(all);
  }
}

extern "C" void sum_float32(const float* terms, bl::u32 count, float* out) {
  *out = sum(terms, count);
}
extern "C" void sum_float64(const double* terms, bl::u32 count, double* out) {
  *out = sum(terms, count);
}
