"""The model on the classic litmus shapes. The answers are those of the PTX memory model.

A weak outcome must be reached where PTX allows it, and never where PTX forbids it.
"""

import numpy as np
import pytest

from barrierlab.checking.executor import Launch, Machine, Module

SCOPES = ["cta", "cluster", "gpu", "sys"]
WORDS = "xyz"
# The second thread, by its distance from thread 0, among 6 blocks of 2 threads in clusters of 2.
PEERS = {"cta": 1, "cluster": 2, "gpu": 4, "sys": 4}
SEEDS = 600


def to_ptx(text, result):
    """From text such as `st.release.gpu y 1`; `@1` runs it only after reading a 1.

    `ld`, `st`, `atom` and `red` are relaxed at system scope unless they say otherwise, and `read`
    and `write` are weak. What is read goes to the word `result`.
    """
    guard, (opcode, *operands) = "@one" * text.startswith("@1"), text.removeprefix("@1").split()
    kind, *qualifiers = opcode.split(".")
    if kind == "fence":
        return f"{opcode};"
    order = next((q for q in qualifiers if q not in SCOPES), "relaxed")
    scope = next((q for q in qualifiers if q in SCOPES), "sys")
    word, value = f"[base+{4 * WORDS.index(operands[0])}]", operands[-1]
    instruction = {
        "ld": f"ld.{order}.{scope}.u32 seen, {word}",
        "atom": f"atom.{order}.{scope}.add.u32 seen, {word}, {value}",
        "read": f"ld.u32 seen, {word}",
        "st": f"st.{order}.{scope}.u32 {word}, {value}",
        "red": f"red.{order}.{scope}.add.u32 {word}, {value}",
        "write": f"st.u32 {word}, {value}",
    }[kind]
    keep = f"st.u32 [base+{4 * result}], seen; setp.eq.u32 one, seen, 1;"
    return f"{guard} {instruction}; {keep if 'seen' in instruction else ''}"


def run(threads, apart="gpu"):
    """Every tuple of values read, followed by the final x and y; and whether any run raced."""
    lines, results = [], []
    for thread, program in threads.items():
        lines.append(f"setp.ne.u32 other, rank, {thread}; @other bra AFTER{thread};")
        for text in filter(None, map(str.strip, program.split(";"))):
            lines.append(to_ptx(text, len(WORDS) + len(results)))
            if "seen" in lines[-1]:
                results.append(len(WORDS) + len(results))
        lines.append(f"AFTER{thread}:")
    module = Module(f""".version 8.6
        .entry litmus(.param .u64 words) {{
          .reg .b64 base; .reg .b32 rank, seen; .reg .pred one, other;
          ld.param.u64 base, [words]; mad.lo.u32 rank, %ctaid.x, 2, %tid.x;
          {" ".join(lines)}
        }}""")
    machine = Machine(module)
    words = machine.buffer("words", np.zeros(16, "u4"))
    devices = 2 if apart == "sys" else 0
    launch = Launch("litmus", 6, 2, [words.address], cluster=2, blocks_per_device=devices)
    seen, raced = set(), False
    for seed in range(SEEDS):
        words.array[:] = 0
        if finding := machine.run(launch, seed).finding:
            assert finding.kind == "data race"
            raced = True
        seen.add(tuple(words.array[[*results, 0, 1]].tolist()))
    return seen, raced


def reaches(result, *values):
    return any(outcome[: len(values)] == values for outcome in result[0])


@pytest.mark.parametrize("apart", SCOPES)
@pytest.mark.parametrize("scope", SCOPES)
def test_message_passing_needs_fences_whose_scope_holds_both(scope, apart):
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
def test_message_passing_needs_both_halves(writer, reader, weak):
    assert reaches(run({0: f"st x 1; {writer}", 4: f"{reader}; ld x"}), 1, 0) == weak


@pytest.mark.parametrize(("add", "races"), [("atom", False), ("red", True)])
def test_a_reduction_begins_no_acquire_pattern(add, races):
    reader = f"ld z; @1 {add} y 1; fence.acquire.gpu; @1 read x"
    relay = "ld y; @1 st z 1"  # tells the reader, without any release, that y is set
    assert run({0: "write x 1; st.release.gpu y 1", 4: reader, 8: relay})[1] == races


@pytest.mark.parametrize(
    ("fence", "apart", "weak"),
    [
        ("", "gpu", True),
        ("fence.acq_rel.gpu", "gpu", True),
        ("fence.sc.gpu", "gpu", False),
        ("fence.sc.cta", "gpu", True),
        ("fence.sc.cta", "cta", False),
        ("fence.sc.gpu", "sys", True),
        ("fence.sc.sys", "sys", False),
    ],
)
def test_store_buffering_needs_sequentially_consistent_fences(fence, apart, weak):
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
        ("", "fence.acquire.gpu", True),
    ],
)
def test_write_to_read_causality(middle, last, weak):
    result = run({0: "st x 1", 4: f"ld x; {middle}; st y 1", 8: f"ld y; {last}; ld x"})
    assert reaches(result, 1, 1, 1)
    assert reaches(result, 1, 1, 0) == weak


@pytest.mark.parametrize(("middle", "races"), [(1, False), (4, True)])
def test_a_block_scope_release_is_passed_on_only_from_its_own_block(middle, races):
    relay = "ld y; fence.acq_rel.gpu; @1 st z 1"
    reader = "ld.acquire.gpu z; @1 read x"
    assert run({0: "write x 1; fence.release.cta; st y 1", middle: relay, 8: reader})[1] == races


@pytest.mark.parametrize(
    ("middle", "scope", "weak"),
    [("@1 red y 1", "gpu", False), ("@1 st y 2", "gpu", True), ("@1 red y 1", "cta", True)],
)
def test_a_release_sequence_goes_on_through_atomics_alone(middle, scope, weak):
    writer = f"st x 1; fence.release.{scope}; st y 1"
    result = run({0: writer, 4: f"ld y; {middle}", 8: "ld.acquire.gpu y; ld x"})
    assert reaches(result, 1, 2, 1)
    assert reaches(result, 1, 2, 0) == weak


@pytest.mark.parametrize(("word", "weak"), [("y", False), ("z", True)])
def test_a_release_covers_its_threads_later_stores_to_the_same_word_alone(word, weak):
    writer = f"st x 1; st.release.gpu y 1; st {word} 2"
    assert reaches(run({0: writer, 4: f"ld.acquire.gpu {word}; ld x"}), 2, 0) == weak


def test_reads_of_one_word_are_coherent():
    result = run({0: "st x 1; st x 2", 4: "ld x; ld x"})
    assert {outcome[:2] for outcome in result[0]} == {
        (a, b) for b in range(3) for a in range(b + 1)
    }


def test_two_threads_stores_may_land_in_opposite_orders():
    assert reaches(run({0: "st x 1; st y 2", 4: "st y 1; st x 2"}), 1, 1)
    fenced = {0: "st x 1; fence.sc.gpu; st y 2", 4: "st y 1; fence.sc.gpu; st x 2"}
    assert not reaches(run(fenced), 1, 1)


@pytest.mark.parametrize(("scope", "races"), [("gpu", False), ("cta", True)])
def test_atomics_are_atomic_only_within_their_scope(scope, races):
    seen, raced = run({0: f"atom.{scope} x 1", 4: f"atom.{scope} x 1"})
    assert raced == races
    assert races or seen == {(0, 1, 2, 0), (1, 0, 2, 0)}


@pytest.mark.parametrize(("scope", "weak"), [("cta", True), ("gpu", False)])
def test_an_atomic_that_changes_nothing_may_be_as_stale_as_a_load(scope, weak):
    fence = f"fence.sc.{scope}"
    result = run({0: f"red x 1; {fence}; st y 1", 4: f"ld y; {fence}; atom x 0"})
    assert reaches(result, 1, 0) == weak
