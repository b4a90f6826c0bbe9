// Mends a bulk store with a proxy fence after the threads' writes.
// launch: 2 blocks of 64 threads
// zero-filled buffers: out, 128 words
extern "C" __global__ void kernel(unsigned* out) {
  __shared__ alignas(128) unsigned tile[64];
  tile[threadIdx.x] = threadIdx.x;
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  if (threadIdx.x == 0) {
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;"
                 ::"l"(out + 64 * blockIdx.x), "r"(unsigned(__cvta_generic_to_shared(tile)))
                 : "memory");
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
  }
}
