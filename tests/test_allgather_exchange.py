"""The all-gather and the exchange in kernels such as users write, and the round that all share."""

import numpy as np
import pytest
from collectives.running import EVERYWHERE, execute, module_of, program, run

from barrierlab.checking.executor import Machine
from barrierlab.run.hardware import require_gpu


def sizes(on):
    """Short launches leave words that a later size could take for its own."""
    most = 7 if on == "cpu" else min(require_gpu().sm_count, 132)
    return [(most, 1), (2, 2), (most, 3), (1, 1), (most - 1, 3), (most - 1, 2)]


def any_bits(rng, shape, dtype):
    values = rng.integers(np.iinfo(dtype).max, size=shape, dtype=dtype, endpoint=True)
    signals = np.array([0, 1, 2, 2**16 + 1, 2**32 + 1, 2**64 - 1], "u8").astype(dtype)
    return np.where(rng.random(shape) < 0.3, rng.choice(signals, shape), values)


def gather_calls(on, dtype, length, threads):
    rng = np.random.default_rng(0)
    return [(n, threads, r, any_bits(rng, (r, n, n * length), dtype)) for n, r in sizes(on)]


def assert_gathered(calls, results, length):
    for (blocks, _, rounds, values), got in zip(calls, results, strict=True):
        vectors = values[:, :, :length].reshape(rounds, 1, -1)
        np.testing.assert_array_equal(got, np.repeat(vectors, blocks, axis=1))


@EVERYWHERE
@pytest.mark.parametrize(
    ("name", "dtype", "length", "to_registers"),
    [
        ("Tuned", "uint16", 3, "false"),
        ("Tuned", "uint16", 7, "true"),
        ("Tuned", "uint32", 5, "true"),
        ("Tuned", "uint64", 41, "false"),
        # These slices go in packed chunks.
        ("Tuned", "uint16", 40, "true"),
        ("Tuned", "uint32", 72, "false"),
        ("Cooperative", "uint16", 7, "true"),
        ("Cooperative", "uint32", 41, "false"),
    ],
)
def test_every_block_gets_every_slice_whatever_its_bits(on, name, dtype, length, to_registers):
    primitive = f"bl::allgather::{name}<bl::{dtype}, {length}, 132>"
    built = program(f"allgather/{name.lower()}", "gather", primitive, to_registers)
    enough_on_a_gpu = 192 if to_registers == "true" else 64
    calls = gather_calls(on, dtype, length, 32 if on == "cpu" else enough_on_a_gpu)
    assert_gathered(calls, run(on, built, calls, mode="cooperative"), length)


@EVERYWHERE
def test_a_group_of_warps_gathers_while_the_others_have_left(on):
    group = "bl::NamedBarrierGroup<64, 32>"
    primitive = f"bl::allgather::Tuned<bl::u32, 4, 132, {group}>"
    built = program("allgather/tuned", "gather", primitive, "false", group)
    calls = gather_calls(on, "uint32", 4, 128)
    assert_gathered(calls, run(on, built, calls), 4)


@pytest.mark.parametrize("length", [4, 20])
def test_only_right_values_reach_a_vector_that_other_blocks_can_see(length):
    gather = f"bl::allgather::Tuned<bl::u32, {length}, 8>"
    module = module_of(program("allgather/tuned", "gather_in_place", gather))
    for seed in range(5):
        outcome, _ = execute(Machine(module), [(8, 32, 1, np.zeros(8 * length, "u4"))], seed)
        assert "trap" not in {finding.kind for finding in outcome.findings}


@EVERYWHERE
def test_two_gathers_of_one_type_may_send_at_once(on):
    gather = "bl::allgather::Tuned<bl::u32, 20, 132>"
    built = program("allgather/tuned", "gather_twice", f"PerHead<{gather}>", gather)
    calls = gather_calls(on, "uint32", 20, 32)[:2]
    assert_gathered(calls, run(on, built, calls), 20)


@EVERYWHERE
@pytest.mark.parametrize("name", ["Tuned", "Flags"])
def test_an_exchange_carries_any_bits_at_any_size(on, name):
    rng = np.random.default_rng(0)
    # Some launches use fewer items than others.
    shapes = [(n, 20 + 13 * (i % 2), r) for i, (n, r) in enumerate(sizes(on))]
    calls = [(n, t, r, any_bits(rng, (r, n, t), "u8")) for n, t, r in shapes]
    built = program(
        f"exchange/{name.lower()}", "pass_on", f"bl::exchange::{name}<264, double, 132>"
    )
    for (*_, values), got in zip(calls, run(on, built, calls), strict=True):
        np.testing.assert_array_equal(got, np.roll(values, 1, axis=1))


def test_an_exchange_may_flip_in_divergent_code_after_other_threads_have_returned():
    rng = np.random.default_rng(0)
    calls = [(n, 64, r, any_bits(rng, (r, n, 64), "u8")) for n, r in sizes("cpu")]
    built = program("exchange/tuned", "pass_on_some", "bl::exchange::Tuned<512, double, 8>")
    for (*_, values), got in zip(calls, run("cpu", built, calls), strict=True):
        np.testing.assert_array_equal(got[..., :20], np.roll(values, 1, axis=1)[..., :20])


@pytest.mark.parametrize(("length", "wraps_at"), [(4, 2**16), (4, 2**32), (40, 2**8), (40, 2**32)])
def test_short_tags_and_the_round_wrap(length, wraps_at):
    primitive = f"bl::allgather::Tuned<bl::uint16, {length}, 4>"
    built = program("allgather/tuned", "gather", primitive, "false")
    machine, rng = Machine(module_of(built)), np.random.default_rng(0)
    calls = [(3, 32, rounds, any_bits(rng, (rounds, 3, 3 * length), "u2")) for rounds in (1, 6)]
    execute(machine, calls[:1])
    # The state begins with each block's round and the number of blocks.
    saved = machine.variables["the_state"].array[:24].view("u4")
    assert saved.tolist() == [1, 3] * 3
    saved[::2] = wraps_at - 3
    outcome, results = execute(machine, calls[1:])
    assert outcome.finding is None
    assert_gathered(calls[1:], results, length)
    assert saved[0] == (wraps_at + 3) % 2**32
