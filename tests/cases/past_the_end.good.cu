// Mends a read past the end by wrapping round.
// launch: 2 blocks of 64 threads
// zero-filled buffers: in, 128 words; out, 128 words
__global__ void difference(const int* in, int* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[(i + 1) % 128] - in[i];
}
