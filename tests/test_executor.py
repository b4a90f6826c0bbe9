"""The PTX executor: what it finds, what it lets pass, and what it refuses."""

import hashlib
import json
import random
import re

import executor_forms
import numpy as np
import pytest
from executor_runs import FOLDER, module_of, ptx_of, race_free_output, results_of_forms, run_on

from barrierlab.checking.executor import Launch, Machine, Module
from barrierlab.spec.errors import LabError

FAULTS = {
    "no_block_barrier": ("data race", "block scope"),
    "wrong_tile": ("data race", "block scope"),
    "shuffle_for_warp_barrier": ("data race", "block scope"),
    "neighbouring_bytes": ("data race", "writes words"),
    "unlike_values": ("data race", "writes words+0"),
    "block_scope_atomic": ("data race", "both need device scope"),
    "narrow_atomics_order_nothing": ("data race", "no release"),
    "flag_and_data_in_one_vector": ("trap", "traps"),
    "non_coherent_load": ("data race", "non-coherent"),
    "copy_not_awaited": ("data race", "copy"),
    "refill_overtakes_reads": ("data race", "no proxy fence"),
    "proxy_fence_in_the_wrong_block": ("data race", "no proxy fence"),
    "bulk_store_only_read": ("data race", "copy"),
    "async_store_as_release": ("data race", "cluster scope"),
    "restricted_release_of_remote_reads": ("data race", "cluster scope"),
    "peer_has_exited": ("early exit", "has exited"),
    "divergent_barrier": ("misuse", "different copies"),
    "counted_barrier_after_exit": ("deadlock", "at a barrier"),
    "unmatched_arrival": ("leftover arrival", "32 of 64"),
    "past_the_buffer": ("out of bounds", "words+4096"),
    "past_a_shared_array": ("out of bounds", "first+256"),
    "misaligned_vector": ("misaligned", "multiple of 8"),
    "assertion": ("failed assert", "faulty == 0"),
    "trap_after_a_wait": ("trap", "traps"),
    "gives_up_by_count": ("data race", "device scope"),
    "warp_gives_up": ("data race", "device scope"),
    "gives_up_by_clock": ("data race", "device scope"),
    "watchdog_in_a_deadlock": ("deadlock", "words+0: sees 2"),
    "lock_never_freed": ("deadlock", "words+0: sees 1"),
    "long_loop_then_wait": ("deadlock", "words+0: sees 0"),
    "prints": ("unmodelled", "pmevent 1"),
}


def outcomes(kernel, faulty, seeds=24, **options):
    for seed in range(seeds):
        arrays = {"words": np.zeros(1024, "u4")}
        module = module_of("faults.cu")
        options["late_peer"] = seed % 3 == 0
        yield run_on(module, kernel, 2, 64, arrays, [faulty], seed, **options)


def kernel_of(body, parameters=".param .u64 words_"):
    return Module(f""".version 8.6
        .entry kernel({parameters}) {{
          .reg .b64 words, wide; .reg .b32 a, b; .reg .pred p; ld.param.u64 words, [words_];
          {body}
        }}""")


@pytest.mark.parametrize("kernel", FAULTS)
def test_finds_each_fault_and_passes_its_repair(kernel):
    assert [outcome.finding for outcome in outcomes(kernel, 0) if outcome.finding] == []
    finding = next(outcome.finding for outcome in outcomes(kernel, 1) if outcome.finding)
    kind, words = FAULTS[kernel]
    assert finding.kind == kind and words in finding.message
    assert finding.trace[-1].lines[-1].file.endswith("faults.cu")


def test_a_race_names_both_lines():
    trace = next(outcomes("no_block_barrier", 1)).finding.trace
    source = (FOLDER / "faults.cu").read_text().splitlines()
    named = {source[step.lines[-1].line - 1].strip() for step in (trace[0], trace[-1])}
    assert named == {"tile[threadIdx.x] = me();", "words[me()] = tile[threadIdx.x ^ 32];"}


def test_a_watchdog_that_a_late_peer_sets_off_is_only_a_time_out():
    assert any(outcome.timed_out for outcome in outcomes("gives_up_by_clock", 0))


def test_vectors_can_be_kept_whole():
    runs = outcomes("flag_and_data_in_one_vector", 1, whole_vectors=True)
    assert not any(outcome.finding for outcome in runs)


def test_printf():
    assert next(outcomes("prints", 0)).printed == "text  1.50 -3 10000000000%\n"


def test_a_seed_decides_the_whole_run():
    assert list(outcomes("block_scope_atomic", 1, 4)) == list(outcomes("block_scope_atomic", 1, 4))


def test_gives_the_bits_that_an_h100_gave():
    """The digests are of a card's own results. test_gpu_executor.py compares with a live one."""
    recorded = json.loads((FOLDER / "h100_digests.json").read_text())
    results = {name: race_free_output(name, 0) for name in module_of("race_free.cu").kernels}
    results["forms"] = results_of_forms(0)
    assert {name: hashlib.sha256(bits).hexdigest() for name, bits in results.items()} == recorded


@pytest.mark.parametrize(("resident", "kind"), [(0, None), (2, None), (1, "deadlock")])
def test_blocks_that_wait_for_each_other_must_be_resident(resident, kind):
    arrays, module = {"words": np.zeros(1024, "u4")}, module_of("faults.cu")
    outcome = run_on(module, "trap_after_a_wait", 2, 64, arrays, [0], resident_blocks=resident)
    assert (outcome.finding and outcome.finding.kind) == kind


@pytest.mark.parametrize(
    ("start", "wait", "races"),
    [
        ("after completion", "", False),
        ("dependent", "griddepcontrol.wait;", False),
        ("dependent", "", True),
        ("concurrent", "griddepcontrol.wait;", True),
    ],
)
def test_launches_in_one_stream(start, wait, races):
    add = "ld.u32 a, [words]; add.u32 a, a, 1; st.u32 [words], a;"
    machine = Machine(kernel_of(f"griddepcontrol.launch_dependents; {wait} {add}"))
    words = machine.buffer("words", np.zeros(1, "u4"))
    outcome = machine.run([Launch("kernel", 1, 1, [words.address], start=start)] * 3)
    assert bool(outcome.finding) == races
    assert races or words.array[0] == 3


def test_warps_of_64():
    body = """mov.u32 a, %laneid; setp.ge.u32 p, a, 40; vote.sync.ballot.b64 wide, p, -1;
        shfl.sync.idx.b32 b, a, 50, 63, -1; setp.eq.u32 p, a, 63;
        @p st.u64 [words], wide; @p st.u32 [words+8], b;"""
    machine = Machine(kernel_of(body), warp_size=64)
    words = machine.buffer("words", np.zeros(2, "u8"))
    assert machine.run(Launch("kernel", 1, 64, [words.address])).findings == ()
    assert words.array.tolist() == [2**64 - 2**40, 50]


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("ld.global.future.u32 a, [words];", "unmodelled", "its modifier .future"),
        ("add.u32.u32.sat.x a, a, a;", "unmodelled", "its modifier"),
        ("wgmma.fence.sync.aligned;", "unmodelled", "wgmma.fence"),
        ("mov.u32 a, %pm0;", "unmodelled", "%pm0"),
        ("AGAIN: red.add.u32 [words], 1; bra AGAIN;", "step limit", "still running"),
        ("AGAIN: bra AGAIN;", "deadlock", "no volatile"),
        ("mov.u64 wide, 0; ld.u32 a, [wide];", "out of bounds", "no buffer"),
    ],
)
def test_nothing_is_ignored(body, kind, words):
    arrays = {"words": np.zeros(1, "u4")}
    finding = run_on(kernel_of(body), "kernel", 1, 1, arrays, max_steps=100_000).finding
    assert finding.kind == kind and words in finding.message


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("add.u32 a, a, c;", "line 4 of the PTX: `add` names `c`, which is not declared"),
        ("add.u32 a, a;", "has 2 operands, and takes 3"),
        ("bra NOWHERE;", "label `NOWHERE` is not defined"),
        ("add.u32 a, a, a", "expected `;`"),
        ("/* ", "never ends"),
        ("{" * 1000, "nested over"),
        (".local .b8 huge[600000];", "limit of 512 KiB"),
    ],
)
def test_malformed_ptx_is_refused_with_its_cause(body, cause):
    with pytest.raises(LabError, match=re.escape(cause)):
        kernel_of(body)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"block": 1025}, "limit of 1024"),
        ({"grid": (1 << 16, 1 << 16)}, "the limits are"),
        ({"grid": 0}, "one to three sizes"),
        ({"grid": 3, "cluster": 2}, "not whole clusters"),
        ({"shared_bytes": 1 << 20}, "shared memory is 0 to"),
        ({"arguments": []}, "takes 1 arguments"),
        ({"arguments": [1.5]}, "is an integer"),
        ({"kernel": "other"}, "it takes: kernel"),
    ],
)
def test_a_launch_past_a_limit_is_refused(changes, cause):
    launch = Launch(**{"kernel": "kernel", "grid": 1, "block": 1, "arguments": [0]} | changes)
    with pytest.raises(LabError, match=cause):
        Machine(kernel_of("")).run(launch)


def damaged(text, draw):
    """With a few tokens dropped, repeated, or replaced by others of the text."""
    tokens = re.findall(r"\.?[\w%$:]+|\s+|.", text)
    for _ in range(draw.choice([1, 1, 2])):
        at = draw.randrange(len(tokens) - 1)
        at += tokens[at].isspace()
        alike = [t for t in draw.choices(tokens, k=200) if t[:1] == tokens[at][:1]] or [""]
        other = [draw.choice(tokens), *alike[:4], "", tokens[at] * 2, "-1", "4294967296", "\xff"]
        tokens[at] = draw.choice(other)
    return "".join(tokens)


def fuzz(seeds):
    """Counts the damaged modules that are refused, and those that run to some end."""
    whole = [re.sub(r"\n\s*\.loc.*", "", ptx_of(n).decode()) for n in ("faults.cu", "race_free.cu")]
    texts = [*whole, *(executor_forms.kernel_text(executor_forms.FORMS[i::40]) for i in range(40))]
    refused = ran = 0
    for seed in seeds:
        draw = random.Random(seed)
        try:
            module = Module(damaged(draw.choice(draw.choice([whole, texts])), draw))
            for name, kernel in module.kernels.items():
                arrays = {
                    p.name: np.zeros(1 << 16, "u4") for p in kernel.parameters if p.bytes == 8
                }
                scalars = [0] * (len(kernel.parameters) - len(arrays))
                run_on(module, name, 2, 64, arrays, scalars, seed, max_steps=20_000)
            ran += 1
        except LabError:
            refused += 1
    return refused, ran


def test_damaged_ptx_is_refused_or_runs():
    assert min(fuzz(range(150))) > 10
