// A block's rows of each layer's weights, and the plain way to bring them into registers.
#pragma once

#include "../../platform/pin.cuh"
#include "../fixed_sizes.cuh"
#include "../product.cuh"

namespace bl::apps {

// The lib reads this struct from the text.
struct Chain {
  void* state;
  void* weights;  // a row-major matrix for each layer
  void* input;
  void* output;
  u32 layers;
};

// A tile is as many of a block's rows as its threads hold in registers at once.
// A small one may be `widened` to floats during the wait, which takes that work out of the layer.
template <u32 width_, u32 blocks_, u32 threads_, u32 tile_rows_, bool widened> struct Tiling {
  static constexpr u32 width = width_, blocks = blocks_, threads = threads_, tile_rows = tile_rows_;
  static constexpr u32 rows = width / blocks, row_bytes = width * sizeof(BFloat16);
  using Vector = Share<BFloat16, width, threads>;
  using Row = If<widened, Widened<Vector>, Vector>;
  using Tile = Row[tile_rows];

  BL_DEVICE static Row keep(const Vector& loaded) {
    Row row = loaded;
    if constexpr (widened)  // The compiler must not move the conversions to where they are used.
      for (float& weight : row.at) weight = bit_cast<float>(unhoisted(bit_cast<u32>(weight)));
    return row;
  }

  // The block numbers its rows on from one layer to the next.
  BL_DEVICE static const BFloat16* address(const Chain& chain, u32 row) {
    const u32 among_all = row / rows * width + blockIdx.x * rows + row % rows;
    return static_cast<const BFloat16*>(chain.weights) + u64(among_all) * width;
  }
};

// Loads each tile from global memory, and prefetches into the L2 the one `tiles_ahead` after it.
template <class Tiles, u32 tiles_ahead> class DirectWeights : public Tiles {
 public:
  using Consumers = BlockOf<Tiles::threads>;

  BL_DEVICE DirectWeights(const Chain& chain, u32 first_layer, u32 end_layer)
      : chain_(chain), row_(first_layer * Tiles::rows) {}

  BL_DEVICE static bool run_producer() { return false; }

  // Issues the loads, and does not wait for them.
  BL_DEVICE void load_next(typename Tiles::Tile& tile) {
    const BFloat16* first = Tiles::address(chain_, row_);
    BL_EACH(r, 0, Tiles::tile_rows)
      tile[r] = Tiles::keep(Tiles::Vector::load_streamed(first + r * Tiles::width));
    const u32 ahead = row_ + tiles_ahead * Tiles::tile_rows;
    if (tiles_ahead > 0 && ahead < chain_.layers * Tiles::rows)
      prefetch_to_l2(Tiles::address(chain_, ahead), Tiles::tile_rows * Tiles::row_bytes);
    row_ += Tiles::tile_rows;
  }

 private:
  const Chain& chain_;
  u32 row_;
};

}  // namespace bl::apps
