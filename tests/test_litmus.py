"""The model on the classic litmus shapes. The answers are those of the PTX memory model.

A weak outcome must be reached where PTX allows it, and never where PTX forbids it.
"""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from barrierlab.checking.host_bench import Case, HostBench
from barrierlab.checking.host_build import build_model, build_subject
from barrierlab.checking.scenarios import Finding
from barrierlab.spec.card import Shape
from barrierlab.spec.catalogue import read_header
from barrierlab.spec.plan import trial_at

KINDS = ["end", "ld", "st", "atom", "red", "fence", "fence_sc", "read", "write"]
SCOPES = ["cta", "cluster", "gpu", "sys"]
ORDERS = ["relaxed", "acquire", "release", "acq_rel"]
WORDS = "xyz"
# The second thread, by its distance from thread 0, among 8 blocks of 2 threads in clusters of 2.
PEERS = {"cta": 1, "cluster": 2, "gpu": 4, "sys": 4}
SEEDS = 800


@pytest.fixture(scope="module")
def run():
    real = trial_at(read_header(Path(__file__).with_name("litmus.cuh")), {"participants": 8})
    model = build_model()
    subject = build_subject(SimpleNamespace(header=real.header, subject=lambda: "Litmus"))

    def outcomes(threads, apart="gpu"):
        """Every tuple of values read, followed by the final x and y; and whether any run raced."""
        family = SimpleNamespace(
            shape=lambda *_: Shape(8, 2, cluster=2),
            harness="harness/grid.cuh",
            run_time_axes=lambda _: {},
            participants_are="PEs" if apart == "sys" else "blocks",
        )
        header = SimpleNamespace(family=family)
        trial = SimpleNamespace(header=header, point=real.point, run_fields=real.run_fields)
        program = [encode(t, text) for t, code in threads.items() for text in code.split(";")]
        reads = [i for i, row in enumerate(program) if KINDS[row[1]] in ("ld", "atom", "read")]
        seen, raced = set(), False
        for seed in range(SEEDS):
            bench = HostBench(model, Case(trial, subject), seed)
            bench.reset()
            state = bench.read_state()
            state[: 8 * len(program)] = np.ravel(program)
            bench.write_state(state)
            try:
                bench.run(1)
            except Finding as finding:
                assert finding.kind == "data race"
                raced = True
            state = bench.read_state().tolist()
            seen.add((*(state[8 * i + 7] for i in reads), *state[128:130]))
        return seen, raced

    return outcomes


def encode(thread, text):
    """From PTX-like text, as in `st.release.gpu y 1`; `@1` runs it only after reading a 1."""
    tokens = text.split()
    only_after = int(tokens.pop(0)[1:]) if tokens[0].startswith("@") else 0
    kind, *qualifiers = tokens[0].split(".")
    scope = next((SCOPES.index(q) for q in qualifiers if q in SCOPES), 3)
    order = next((ORDERS.index(q) for q in qualifiers if q in ORDERS), 0)
    word, value = (*tokens[1:], "0")[:2] if len(tokens) > 1 else ("x", "0")
    return [thread, KINDS.index(kind), WORDS.index(word), int(value), scope, order, only_after, 0]


def reaches(result, *values):
    return any(outcome[: len(values)] == values for outcome in result[0])


@pytest.mark.parametrize("apart", SCOPES)
@pytest.mark.parametrize("scope", SCOPES)
def test_message_passing_needs_fences_whose_scope_holds_both(run, scope, apart):
    writer, reader = f"fence.release.{scope}; st y 1", f"ld y; fence.acquire.{scope}"
    too_narrow = SCOPES.index(scope) < SCOPES.index(apart)
    strong = run({0: f"st x 1; {writer}", PEERS[apart]: f"{reader}; ld x"}, apart)
    assert reaches(strong, 1, 1) and reaches(strong, 0, 0) and not strong[1]
    assert reaches(strong, 1, 0) == too_narrow
    plain = run({0: f"write x 1; {writer}", PEERS[apart]: f"{reader}; @1 read x"}, apart)
    assert plain[1] == too_narrow


@pytest.mark.parametrize(
    ("writer", "reader", "weak"),
    [
        ("st y 1", "ld y", True),
        ("st.release.gpu y 1", "ld y", True),
        ("st y 1", "ld.acquire.gpu y", True),
        ("st.release.gpu y 1", "ld.acquire.gpu y", False),
        ("fence.release.gpu; st y 1", "ld.acquire.gpu y", False),
        ("st.release.gpu y 1", "ld y; fence.acquire.gpu", False),
        ("st.release.cta y 1", "ld.acquire.gpu y", True),
        ("fence.release.gpu; st y 1", "ld y; fence.acquire.cta", True),
        ("fence.release.cta; st y 1", "ld y; fence.acquire.gpu", True),
        ("fence.acquire.gpu; st y 1", "ld y; fence.acquire.gpu", True),
        ("fence.release.gpu; st y 1", "ld y; fence.release.gpu", True),
        ("st y 1; fence.release.gpu", "ld y; fence.acquire.gpu", True),
        ("fence.release.gpu; st y 1", "fence.acquire.gpu; ld y", True),
        ("red.release.gpu y 1", "atom y 0; fence.acquire.gpu", False),
    ],
)
def test_message_passing_needs_both_halves(run, writer, reader, weak):
    assert reaches(run({0: f"st x 1; {writer}", 4: f"{reader}; ld x"}), 1, 0) == weak


@pytest.mark.parametrize(("add", "races"), [("atom", False), ("red", True)])
def test_a_reduction_begins_no_acquire_pattern(run, add, races):
    reader = f"{add} y 1; fence.acquire.gpu; @1 read x"
    assert run({0: "write x 1; st.release.gpu y 1", 4: reader})[1] == races


@pytest.mark.parametrize(
    ("fence", "apart", "weak"),
    [
        ("fence.relaxed", "gpu", True),
        ("fence.acq_rel.gpu", "gpu", True),
        ("fence_sc.gpu", "gpu", False),
        ("fence_sc.cta", "gpu", True),
        ("fence_sc.cta", "cta", False),
        ("fence_sc.gpu", "sys", True),
        ("fence_sc.sys", "sys", False),
    ],
)
def test_store_buffering_needs_sequentially_consistent_fences(run, fence, apart, weak):
    result = run({0: f"st x 1; {fence}; ld y", PEERS[apart]: f"st y 1; {fence}; ld x"}, apart)
    assert reaches(result, 1, 1)
    assert reaches(result, 0, 0) == weak


@pytest.mark.parametrize(
    ("middle", "last", "weak"),
    [
        ("fence.acq_rel.gpu", "fence.acquire.gpu", False),
        ("fence.release.gpu", "fence.acquire.gpu", False),  # causality includes observation
        ("fence.acq_rel.cta", "fence.acquire.gpu", True),
        ("fence.acq_rel.gpu", "fence.acquire.cta", True),
        ("fence.relaxed", "fence.acquire.gpu", True),
    ],
)
def test_write_to_read_causality(run, middle, last, weak):
    result = run({0: "st x 1", 4: f"ld x; {middle}; st y 1", 8: f"ld y; {last}; ld x"})
    assert reaches(result, 1, 1, 1)
    assert reaches(result, 1, 1, 0) == weak


@pytest.mark.parametrize(("middle", "races"), [(1, False), (4, True)])
def test_a_block_scope_release_is_passed_on_only_from_its_own_block(run, middle, races):
    relay = "ld y; fence.acq_rel.gpu; @1 st z 1"
    reader = "ld.acquire.gpu z; @1 read x"
    assert run({0: "write x 1; fence.release.cta; st y 1", middle: relay, 8: reader})[1] == races


@pytest.mark.parametrize(
    ("middle", "scope", "weak"),
    [("@1 red y 1", "gpu", False), ("@1 st y 2", "gpu", True), ("@1 red y 1", "cta", True)],
)
def test_a_release_sequence_goes_on_through_atomics_alone(run, middle, scope, weak):
    writer = f"st x 1; fence.release.{scope}; st y 1"
    result = run({0: writer, 4: f"ld y; {middle}", 8: "ld.acquire.gpu y; ld x"})
    assert reaches(result, 1, 2, 1)
    assert reaches(result, 1, 2, 0) == weak


@pytest.mark.parametrize(("word", "weak"), [("y", False), ("z", True)])
def test_a_release_covers_its_threads_later_stores_to_the_same_word_alone(run, word, weak):
    writer = f"st x 1; st.release.gpu y 1; st {word} 2"
    assert reaches(run({0: writer, 4: f"ld.acquire.gpu {word}; ld x"}), 2, 0) == weak


def test_reads_of_one_word_are_coherent(run):
    result = run({0: "st x 1; st x 2", 4: "ld x; ld x"})
    assert {outcome[:2] for outcome in result[0]} == {
        (a, b) for b in range(3) for a in range(b + 1)
    }


def test_two_threads_stores_may_land_in_opposite_orders(run):
    assert reaches(run({0: "st x 1; st y 2", 4: "st y 1; st x 2"}), 1, 1)
    fenced = {0: "st x 1; fence_sc.gpu; st y 2", 4: "st y 1; fence_sc.gpu; st x 2"}
    assert not reaches(run(fenced), 1, 1)


@pytest.mark.parametrize(("scope", "races"), [("gpu", False), ("cta", True)])
def test_atomics_are_atomic_only_within_their_scope(run, scope, races):
    seen, raced = run({0: f"atom.{scope} x 1", 4: f"atom.{scope} x 1"})
    assert raced == races
    assert races or seen == {(0, 1, 2, 0), (1, 0, 2, 0)}
