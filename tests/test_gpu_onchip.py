"""Every on-chip operation, on the card. Older cards' paths run there too, from their PTX."""

from functools import cache
from pathlib import Path

import pytest
from onchip.launching import notes_of

from barrierlab.run.compiler import compile_program
from barrierlab.run.hardware import require_gpu
from barrierlab.run.programs import program_of
from barrierlab.run.sweep import sweep
from barrierlab.run.worker import GPU_WORKER
from barrierlab.spec.errors import KernelLost

OPERATIONS = Path(__file__).parent / "onchip" / "operations.cuh"
# By least architecture: each kernel, and the notes that it must make.
NOTES = {
    75: {
        "named_arrive_and_sync": [7],
        "user_id_is_past_the_reserved": [7],
        "named_arrive_goes_on": [7],
        "blocking_wait": [7],
        "counts_and_phases": [1, 0, 1, 0, 1, 0, 1, 0, 0],
    },
    80: {
        "spinning_wait": [7],
        "init_again": [1],
        "predicated": [1, 0, 0, 1],
        "cp_async_counts_as_an_arrival": [1, 7],
        "cp_async_holds_the_phase": [7],
    },
    90: {
        "suspended_wait": [7],
        "try_wait": [0, 0, 1, 0, 1, 1, 1],
        "arrive_with_a_count": [0, 1],
        "transactions": [0, 0, 1, 0, 1],
        "bulk_copy": [0, 1, 15],
        "peer_arrive": [0, 0, 0, 1],
        "peer_expect_tx": [0, 1],
        "peer_store": [0, 0, 1, 5, 0, 8, 9],
        "peer_bulk_copy": [0, 1, 6],
        "peer_barrier_and_pointer": [3, 11],
    },
}
CASES = [
    (arch, name, notes)
    for arch in NOTES
    for least, kernels in NOTES.items()
    for name, notes in kernels.items()
    if least <= arch
]


@cache
def binary(arch):
    card = require_gpu()
    if card.arch < arch:
        pytest.skip(f"needs sm_{arch}")
    if arch == max(NOTES):
        return compile_program(program_of(OPERATIONS), f"sm_{card.arch}")
    return compile_program(program_of(OPERATIONS), f"compute_{arch}", ptx=True)


@pytest.mark.parametrize("arch", NOTES)
def test_the_kernels_compile(arch):
    image = compile_program(program_of(OPERATIONS), f"sm_{arch}").read_bytes()
    assert all(name.encode() in image for at, name, _ in CASES if at == arch)


@pytest.mark.gpu
@pytest.mark.nvidia
@pytest.mark.parametrize(("arch", "name", "notes"), CASES)
def test_operation(arch, name, notes):
    assert GPU_WORKER.call(notes_of, binary(arch), name) == notes


@pytest.mark.gpu
@pytest.mark.nvidia
@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("bad_count", "an arrival count must be"),
        ("bad_rank", "below the cluster size"),
    ],
)
def test_a_bad_run_time_value_traps_with_its_rule(name, rule, capfd):
    image = binary(90)
    GPU_WORKER.close()  # the next one prints into this test's capture
    with pytest.raises(KernelLost, match="trapped"):
        GPU_WORKER.call(notes_of, image, name)
    assert rule in "".join(capfd.readouterr())


@pytest.mark.gpu
@pytest.mark.nvidia
def test_a_peer_cannot_overwrite_what_is_still_being_read():
    """With one word a block, the compiler leaves the read in flight across the next barriers."""
    binary(90)
    rows = sweep(["cluster/tuned", "cluster/transactions"], participants=8, payload_bytes=4)
    assert rows["reason"].tolist() == ["", ""]
