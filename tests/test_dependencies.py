"""The dependency counter and last-block-done, in whole kernels on the PTX executor."""

from pathlib import Path

import numpy as np
import pytest
from grid.programs import machine_for

from barrierlab.checking.executor import Launch
from barrierlab.run.programs import program_of

EXAMPLES = Path(__file__).parents[1] / "examples/primitives"


@pytest.mark.parametrize("family", ["dependency", "last_block"])
def test_the_split_k_example_needs_no_reset_and_only_two_resident_blocks(family):
    machine = machine_for(program_of(EXAMPLES / family / "tuned.cu"))
    (kernel,) = machine.module.kernels
    tiles, threads = 3, 40
    terms = np.random.default_rng(0).integers(99, size=tiles * 5 * threads).astype("f4")
    arrays = terms, np.zeros_like(terms), np.zeros((tiles, threads), "f4"), np.zeros(256, "u4")
    addresses = [machine.buffer(f"array {i}", array).address for i, array in enumerate(arrays)]
    for seed, splits in enumerate([5, 2, 1, 4, 5]):
        launch = Launch(kernel, (splits, tiles), threads, addresses)
        assert machine.run(launch, seed, resident_blocks=2).finding is None
        used = terms[: tiles * splits * threads].reshape(tiles, splits, threads)
        np.testing.assert_array_equal(arrays[2], used.sum(axis=1))


# Block 0 writes, and the others wait for it.
BROADCAST = """__device__ bl::dependency::Tuned<40>::State state;
extern "C" __global__ void run(unsigned* values, unsigned value) {
  bl::dependency::Tuned<40> ready(&state);
  if (blockIdx.x != 0) ready.wait(1, {blockIdx.x - 1, gridDim.x - 1});
  if (threadIdx.x == blockDim.x - 1) values[blockIdx.x] = blockIdx.x == 0 ? value : values[0];
  if (blockIdx.x == 0) ready.signal();
}"""


def test_waiters_may_come_and_go_between_launches_but_not_exceed_their_limit():
    machine = machine_for(program_of("dependency/tuned.cuh", body=BROADCAST))
    values = machine.buffer("values", np.zeros(42, "u4"))
    for seed, (blocks, threads) in enumerate([(2, 32), (41, 3), (2, 5), (8, 64), (41, 32)], 1):
        launch = Launch("run", blocks, threads, [values.address, seed])
        assert machine.run(launch, seed).finding is None
        assert (values.array[:blocks] == seed).all()
    assert machine.run(Launch("run", 42, 1, [values.address, 0])).finding.kind == "trap"


# Each of a block's two warps has a state of its own, and they share one type.
TWO_GROUPS = """struct Warp {
  __device__ unsigned rank() const { return threadIdx.x % 32; }
  __device__ unsigned size() const { return 32; }
  __device__ void sync() const { __syncwarp(); }
};
__device__ bl::last_block::Tuned::State states[2];
extern "C" __global__ void run(unsigned* terms, unsigned* sums) {
  terms[blockIdx.x * 64 + threadIdx.x] = blockIdx.x + 1;
  if (!bl::last_block::TunedFor<Warp>(&states[threadIdx.x / 32]).arrive()) return;
  for (unsigned block = 0; block < gridDim.x; ++block)
    sums[threadIdx.x] += terms[block * 64 + (threadIdx.x ^ 1)];
}"""


def test_two_groups_of_one_block_each_find_their_own_last_block():
    machine = machine_for(program_of("last_block/tuned.cuh", body=TWO_GROUPS))
    terms, sums = (machine.buffer(name, np.zeros(4 * 64, "u4")) for name in ("terms", "sums"))
    for seed in range(8):
        launch = Launch("run", 4, 64, [terms.address, sums.address])
        assert machine.run(launch, seed).finding is None
    assert (sums.array[:64] == 8 * (1 + 2 + 3 + 4)).all()
