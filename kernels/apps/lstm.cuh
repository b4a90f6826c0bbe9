// An LSTM layer at batch 1, with its weights in registers. Each warp computes one unit, and the
// blocks all-gather the hidden state once per step.
#pragma once

#include "fixed_sizes.cuh"
#include "product.cuh"

namespace bl::apps {

// The lib reads this struct from the text. The arrays are of Half, and are laid out as PyTorch's.
struct Sequence {
  void* state;
  void* input_weights;
  void* hidden_weights;
  void* biases;
  void* inputs;
  void* outputs;
  u32 steps;
};

template <class Way, u32 inputs, u32 units, u32 blocks> struct Lstm {
  static constexpr u32 gates = 4, lanes_per_gate = lanes / gates, units_per_block = units / blocks;
  static constexpr u32 threads = units_per_block * lanes;
  enum Gate { input_gate, forget_gate, candidate, output_gate };
  using Input = Share<Half, inputs, lanes>;
  using Hidden = Share<Half, units, lanes>;
  using Gather = typename Way::template Gather<Half, units_per_block, blocks, BlockOf<threads>>;
  using State = typename Gather::State;

  BL_DEVICE static void run(const Sequence& sequence, u32) {
    alignas(16) __shared__ Half hidden[units];
    Gather gather(static_cast<State*>(sequence.state));
    gather.prepare();
    const u32 lane = threadIdx.x % lanes, unit_in_block = threadIdx.x / lanes;
    const u32 unit = blockIdx.x * units_per_block + unit_in_block, own_gate = lane / lanes_per_gate;

    Input input_weights[gates];
    If<units <= 1024, Widened<Hidden>, Hidden> hidden_weights[gates];  // as registers allow
    BL_EACH(gate, 0, gates) {
      input_weights[gate] = Input::load(at(sequence.input_weights, gate * units + unit, inputs));
      hidden_weights[gate] = Hidden::load(at(sequence.hidden_weights, gate * units + unit, units));
    }
    const float bias = *at(sequence.biases, own_gate * units + unit, 1);
    Input input = Input::load(sequence.inputs);
    float cell = 0;

    for (u32 step = 0; step < sequence.steps; ++step) {
      // The input's share of the gates is computed while the hidden state travels.
      float sums[gates];
      const Widened<Input> x = input;
      BL_EACH(gate, 0, gates) sums[gate] = dot(input_weights[gate], x);
      input = Input::load(at(sequence.inputs, least(step + 1, sequence.steps - 1), inputs));
      if (step > 0) {
        gather.receive(hidden);
        const Widened<Hidden> last = Hidden::load(hidden);
        BL_EACH(gate, 0, gates) sums[gate] = dot(hidden_weights[gate], last, sums[gate]);
      }
      const float sum = add_over_lanes(sums) + bias;
      const float activated = squash(sum, own_gate == candidate ? 2 : 1);
      const auto value_of = [&](Gate gate) {
        return shuffle(activated, threadIdx.x % warp_size() - lane + gate * lanes_per_gate);
      };
      cell = value_of(forget_gate) * cell + value_of(input_gate) * value_of(candidate);
      const Half output = Half::round(value_of(output_gate) * squash(cell, 2));
      if (step + 1 < sequence.steps) {
        if (lane == 0) gather.send(unit_in_block, output);
        gather.flip();
      }
      if (lane == 0) at(sequence.outputs, step, units)[unit] = output;
    }
  }

 private:
  BL_DEVICE static Half* at(void* matrix, u32 row, u32 columns) {
    return static_cast<Half*>(matrix) + u64(row) * columns;
  }

  // The sigmoid for a range of 1, and tanh for a range of 2, so that a warp need not diverge.
  BL_DEVICE static float squash(float x, float range) {
    return __fdividef(range, 1 + __expf(-range * x)) + (1 - range);
  }
};

}  // namespace bl::apps
