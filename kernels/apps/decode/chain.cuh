// A chain of decode layers. Every block needs all of a layer's output before it can start the next,
// but it needs nothing in order to load the next weights.
#pragma once

#include "layer.cuh"

namespace bl::apps {

// One persistent kernel, with an all-gather between layers.
template <class Way, class Weights> struct Decode {
  using Vector = typename Weights::Vector;
  using Consumers = typename Weights::Consumers;
  using Gather = typename Way::template Gather<BFloat16, Weights::rows, Weights::blocks, Consumers>;
  using State = typename Gather::State;

  BL_DEVICE static void run(const Chain& chain, u32) {
    Weights weights(chain, 0, chain.layers);
    if (weights.run_producer()) return;
    Gather gather(static_cast<State*>(chain.state));
    gather.prepare();
    DecodeLayer layer(weights);
    layer.load_weights();
    Vector x = Vector::load(chain.input);
    const auto advance = [&] {
      layer.apply(x, [&](u32 row, BFloat16 y) { gather.send(row, y); });
      gather.flip();
      layer.load_weights();
      typename Gather::Piece pieces[Vector::pieces];
      gather.receive(pieces);
      copy_bytes(&x, pieces, sizeof x);
    };
    // The all-gather starts up in the first layer, so that the loop need not test for it.
    if (chain.layers > 1) {
      advance();
      for (u32 done = 2; done < chain.layers; ++done) advance();
    }
    BFloat16* output = static_cast<BFloat16*>(chain.output) + blockIdx.x * Weights::rows;
    layer.apply(x, [&](u32 row, BFloat16 y) { output[row] = y; });
  }
};

// One kernel per layer. With dependent launch, it loads its weights while those before it run.
template <class Way, class Weights> struct KernelPerLayer {
  struct State { alignas(16) BFloat16 vectors[2][Weights::width]; };

  BL_DEVICE static void run(const Chain& chain, u32 index) {
    Way::start();
    Weights weights(chain, index, index + 1);
    DecodeLayer layer(weights);
    layer.load_weights();
    auto& vectors = static_cast<State*>(chain.state)->vectors;
    const void* from = index == 0 ? chain.input : vectors[index % 2];
    void* to = index + 1 == chain.layers ? chain.output : vectors[(index + 1) % 2];
    BFloat16* output = pin_pointer(static_cast<BFloat16*>(to) + blockIdx.x * Weights::rows);
    if (index >= chain.layers) trap();  // The branch keeps ptxas from moving set-up past the wait.
    Way::wait();
    layer.apply(Weights::Vector::load(from), [&](u32 row, BFloat16 y) { output[row] = y; });
  }
};

}  // namespace bl::apps
