// The softmax of one long vector, which is read once and stays in registers while the blocks agree
// on its maximum and its sum of exponentials.
#pragma once

#include "fixed_sizes.cuh"
#include "softmax_slice.cuh"

namespace bl::apps {

// One kernel. Each block sends one partial result, and combines everyone's.
template <class Way, class Slice> struct Softmax {
  using Gather = typename Way::template Gather<Partial, 1, Slice::blocks, BlockOf<Slice::threads>>;
  using State = typename Gather::State;

  BL_DEVICE static void run(const Logits& logits, u32) {
    alignas(16) __shared__ Partial partials[Slice::blocks];
    Gather gather(static_cast<State*>(logits.state));
    gather.prepare();  // The state's loads travel with those of the input.
    sync_warp();  // It orders memory, so the compiler cannot put those loads off.
    const Slice slice(logits);
    slice.summarise([&](Partial partial) { gather.send(0, partial); });
    gather.flip();
    gather.receive(partials);
    slice.write(partials);
  }
};

// Two kernels. With dependent launch, the second reads its input while the first still runs.
template <class Way, class Slice> struct TwoKernelSoftmax {
  struct State { Partial partials[Slice::blocks]; };

  BL_DEVICE static void run(const Logits& logits, u32 kernel) {
    auto& partials = static_cast<State*>(logits.state)->partials;
    const bool is_first = kernel % 2 == 0;
    if (is_first) Way::start();
    const Slice slice(logits);
    if (is_first) {
      slice.summarise([&](Partial partial) { partials[blockIdx.x] = partial; });
    } else {
      Way::wait();
      slice.write(partials);
    }
  }
};

}  // namespace bl::apps
