// The rival that needs no grid barrier: one block does all the work.
#pragma once

#include "../../support/block_fold.cuh"

namespace bl::apps {

struct OnOneBlock {
  struct Grid {
    struct State {};
    BL_DEVICE explicit Grid(State*) {}
    BL_DEVICE void sync() { sync_block(); }
  };

  template <class T> class Sum {
   public:
    struct State {};
    BL_DEVICE explicit Sum(State*) { fold_.clear(), sync_block(); }

    BL_DEVICE T reduce(T mine) {
      fold_.give(FloatPartial<double>{mine, 0}.over_warp());
      sync_block();
      const double total = fold_.total().sum;
      sync_block();
      return T(total);
    }

   private:
    BlockFold<FloatPartial<double>, 0> fold_;
  };

  static constexpr bool orders_memory = true;
};

}  // namespace bl::apps
