"""Kernels that use the tuned primitives as a user would."""

from barrierlab.run.compiler import compile_program
from barrierlab.run.programs import program_of

REDUCE = """
extern "C" __global__ void run(B::State* state, B::Value* values, int rounds) {
  B everyone(state);
  values += bl::block_rank() * bl::block_threads() + bl::thread_rank();
  for (int r = 0; r < rounds; ++r, values += bl::grid_blocks() * bl::block_threads())
    *values = everyone.reduce(*values);
}"""

# Each thread ends a round with the value of the same thread in the block before.
ROTATE = """
extern "C" __global__ void run(B::State* state, bl::u32* values, int rounds) {
  B barrier(state);
  const auto at = [&](bl::u32 b) { return values + b * bl::block_threads() + bl::thread_rank(); };
  for (int r = 0; r < rounds; ++r) {
    const bl::u32 taken = *at((bl::block_rank() + bl::grid_blocks() - 1) % bl::grid_blocks());
    barrier.sync();
    *at(bl::block_rank()) = taken;
    barrier.sync();
  }
}"""

PASS_ON = """
extern "C" __global__ void run(B::State* state, double* values, int rounds) {
  B ring(state);
  double& mine = values[bl::block_rank() * bl::block_threads() + bl::thread_rank()];
  for (int r = 0; r < rounds; ++r) {
    ring.send(bl::thread_rank(), 0.0, mine);
    ring.flip();
    mine = ring.receive(bl::thread_rank()).before;
  }
}"""


def cubin(header, barrier, kernel, arch):
    body = f"using B = {barrier};\n__device__ B::State the_state;\n{kernel}"
    # As under CuPy, which flushes subnormals in every kernel that it compiles.
    return compile_program(program_of(f"{header}.cuh", body=body, options=["-ftz=true"]), arch)
