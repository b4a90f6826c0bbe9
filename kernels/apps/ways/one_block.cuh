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
    BL_DEVICE explicit Sum(State*) { fold_.set_up(); }

    BL_DEVICE T reduce(T mine) {
      fold_.put({{mine}});
      sync_block();
      const T total = fold_.total();
      sync_block();
      return total;
    }

   private:
    BlockFold<T, Plus> fold_;
  };

  static constexpr bool orders_memory = true;
};

}  // namespace bl::apps
