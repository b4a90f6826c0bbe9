// The last thread of a stencil reads one element past the end of its input.
// launch: 2 blocks of 64 threads
// zero-filled buffers: in, 128 words; out, 128 words
__global__ void difference(const int* in, int* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i + 1] - in[i];
}
