// A field that stays in registers. A block holds a strip of whole rows, and its threads hold the
// strip's patches, side by side. These are the ways in which a patch's halo is filled.
#pragma once

#include "../../support/halo.cuh"
#include "patch.cuh"

namespace bl::apps {

// Takes 4 * rows * 258 values of dynamic shared memory.
template <class Way, class T, int rows, int columns> class Strip {
  static constexpr u32 max_threads = 256, max_blocks = 256;
  using Values = Patch<T, rows, columns>;
  using Exchange =
      typename Way::template Exchange<max_threads * columns * sizeof(T), T, max_blocks>;

 public:
  using State = typename Exchange::State;
  struct Peeks { typename Exchange::Peek at[columns]; };

  BL_DEVICE Strip(State* state, const Problem& problem)
      : exchange(state), corner(blockIdx.x * rows * problem.pitch + threadIdx.x * columns) {
    if (threadIdx.x == 0)
      for (u32 edge = 0; edge < 4 * rows; ++edge) edges(edge)[-1] = edges(edge)[blockDim.x] = 0;
  }

  // Left and right, through shared memory. Steps alternate, so one block barrier is enough.
  BL_DEVICE void share_columns(Values& u, u32 step) const {
    const u32 first = step % 2 * 2 * rows, last = first + (columns > 1) * rows;
    BL_EACH(i, 0, rows) {
      edges(first + i)[0] = u(i, 0);
      if (columns > 1) edges(last + i)[0] = u(i, columns - 1);
    }
    sync_block();
    BL_EACH(i, 0, rows) u(i, -1) = edges(last + i)[-1], u(i, columns) = edges(first + i)[1];
  }

  // Above and below: send, flip the exchange, perhaps peek, and receive.
  BL_DEVICE void send(const Values& u) const {
    BL_EACH(j, 0, columns) exchange.send(item(j), u(0, j), u(rows - 1, j));
  }

  BL_DEVICE Peeks peek(int count = columns) const {
    Peeks peeks;
    BL_EACH(j, 0, count) peeks.at[j] = exchange.peek(item(j));
    return peeks;
  }

  BL_DEVICE void receive(Values& u, const Peeks& peeks, int count = columns) const {
    BL_EACH(j, 0, count) put(u, j, exchange.receive(item(j), peeks.at[j]));
    sync_warp();  // lanes leave a poll one by one
  }

  // Waits for the column that was sent last, so that one look is likely to find all the others.
  BL_DEVICE void receive(Values& u) const {
    put(u, columns - 1, exchange.receive(item(columns - 1)));
    receive(u, peek(columns - 1), columns - 1);
  }

  Exchange exchange;
  const u32 corner;

 private:
  // The exchange is a ring, but beyond the first and last strips lie zeros.
  BL_DEVICE static void put(Values& u, int column, Halo<T> halo) {
    u(-1, column) = blockIdx.x == 0 ? 0 : halo.before;
    u(rows, column) = blockIdx.x + 1 == gridDim.x ? 0 : halo.after;
  }

  BL_DEVICE static u32 item(int column) { return column * max_threads + threadIdx.x; }
  BL_DEVICE static T* edges(u32 edge) {
    return reinterpret_cast<T*>(dynamic_shared()) + edge * (max_threads + 2) + 1 + threadIdx.x;
  }
};

}  // namespace bl::apps
