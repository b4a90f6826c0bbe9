// The applications at sizes that the CPU checker can run, with their arguments as parameters.
#include "apps/decode/chain.cuh"
#include "apps/decode/staged_weights.cuh"
#include "apps/lstm.cuh"
#include "apps/softmax.cuh"
#include "apps/ways/tuned.cuh"

using namespace bl::apps;

// Three blocks of 64 threads. The last is not full.
using Softmax500 = Softmax<OnTuned, SoftmaxSlice<3, 64, 3>>;

__global__ void softmax(Softmax500::State* state, float* input, float* output, unsigned length) {
  Softmax500::run({state, input, output, length}, 0);
}

// 32 blocks of 128 threads.
using Lstm128 = Lstm<OnTuned, 128, 128, 32>;

__global__ void lstm(Lstm128::State* state, void* input_weights, void* hidden_weights, void* biases,
                     void* inputs, void* outputs, unsigned steps) {
  Lstm128::run({state, input_weights, hidden_weights, biases, inputs, outputs, steps}, 0);
}

// 16 blocks of 128 consumer threads, with several tiles per layer.
using Tiles = Tiling<512, 16, 128, 16, false>;
using Direct = Decode<OnTuned, DirectWeights<Tiles, 1>>;
using Refilled = Decode<OnTuned, StagedWeights<Tiling<512, 16, 128, 8, true>, 8, 3, false>>;
using Produced = Decode<OnTuned, StagedWeights<Tiles, 8, 3, true>>;

template <class Kind>
__global__ void decode(typename Kind::State* state, void* weights, void* input, void* output,
                       unsigned layers) {
  Kind::run({state, weights, input, output, layers}, 0);
}
