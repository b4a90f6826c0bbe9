// Its empty mark is a word of all ones, and data that equals it is awaited for ever.
// family: exchange
// participants: 1..1024
#include "support/halo.cuh"
struct Barrier {
  using Slot = unsigned;
  static constexpr unsigned items = 8;
  struct State { volatile Slot inverted[1024][2][2][items]; };
  State* state;
  unsigned turn = 0;
  __device__ explicit Barrier(State* state) : state(state) {}
  __device__ void send(unsigned item, unsigned to_before, unsigned to_after) {
    state->inverted[bl::block_before()][turn][1][item] = ~Slot(to_before);
    state->inverted[bl::block_after()][turn][0][item] = ~Slot(to_after);
  }
  __device__ void flip() { turn ^= 1; }
  __device__ unsigned take(unsigned side, unsigned item) {
    volatile Slot& slot = state->inverted[blockIdx.x][turn ^ 1][side][item];
    Slot seen;
    while ((seen = slot) == 0) {}
    slot = 0;
    __threadfence();
    return ~seen;
  }
  __device__ bl::Halo<unsigned> receive(unsigned item) { return {take(0, item), take(1, item)}; }
};
