// Every store and put that a PE's calling threads made before `barrier` is visible to the callers
// of every PE in the team after it, at system scope. It orders nothing for a PE's other blocks. The
// state is at the same offset in every PE's heap; zero it on all PEs before the first launch.
#include "team/tuned.cuh"
#include "transport/peers.cuh"

using Barrier = bl::team::Tuned<bl::transport::Peers>;

// One block on each GPU. `offsets` says where each PE's heap is mapped, less where this one's is.
__global__ void pass_on(unsigned pe, unsigned pes, const bl::i64* offsets, Barrier::State* state,
                        unsigned* inbox, unsigned* received) {
  bl::transport::Peers link(pe, pes, offsets);
  Barrier world(link, state);
  link.put_nbi(&inbox[threadIdx.x], pe, (pe + 1) % pes);
  world.barrier();
  received[threadIdx.x] = inbox[threadIdx.x];
}
