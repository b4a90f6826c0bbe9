"""The catalogue, the axes and the plan: all that happens before a GPU is needed."""

import math

import pytest
from fake_gpu import CARD
from hypothesis import given, settings
from hypothesis import strategies as st

import barrierlab as bl
from barrierlab.spec.axes import AXES
from barrierlab.spec.card import Card
from barrierlab.spec.catalogue import find
from barrierlab.spec.errors import LabError, Unsupported
from barrierlab.spec.plan import parse_axes, plan, task_at

seeded = settings(derandomize=True, max_examples=60, deadline=None)


def planned(barriers, **axes):
    headers = find(barriers)
    return plan(headers, parse_axes(headers, axes), CARD)


def test_the_catalogue_has_the_fixed_names_each_with_a_summary():
    table = bl.barriers().set_index("barrier")
    fixed = {"grid/tuned", "grid/cooperative", "grid/libcudacxx", "exchange/cooperative"}
    assert fixed <= {*table.index}
    assert table["summary"].str.len().min() > 10
    assert table.loc["grid/unordered", "orders"] == "nothing"


def test_a_header_with_no_declarations_is_a_grid_barrier(tmp_path):
    path = tmp_path / "my barrier.cuh"
    path.write_text("struct Mine {\n  struct State {};\n};\n")
    (header,) = find(path)
    assert (header.name, header.type, header.family.name) == ("my barrier", "Mine", "grid")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("struct alignas(16) Barrier { struct State {}; };", "Barrier"),
        ("struct __align__(16) Mine final : Base {};", "Mine"),
        (
            "namespace a { namespace b::c {\n  class Barrier {};\n} }\nstruct X {};",
            "a::b::c::Barrier",
        ),
        ("namespace { struct Barrier {}; }\nstruct X {};", "Barrier"),
        ("struct X {};\nnamespace a { struct Barrier {}; }\nusing Barrier = X;", "Barrier"),
        ("struct X {};\nnamespace a { struct Barrier {}; }\ntypedef X Barrier;", "Barrier"),
        ("namespace a { struct Barrier {}; }\nnamespace b { struct Barrier {}; }", "Barrier"),
        ("template <int n = 4, class T = A<2>>\nstruct Barrier {};", "Barrier<>"),
        ("template <class T, int n = 4> struct Barrier {};", "Barrier"),
        ("// tunables: n=4\ntemplate <int n = 4> struct Barrier {};", "Barrier"),
        ("struct X { struct Barrier {}; }; // struct Barrier {\nusing Word = int;", "X"),
        ("// type: Mine\nnamespace a { struct Mine {}; }\nstruct Barrier {};", "a::Mine"),
        ("// type: Mine<8>\ntemplate <int n> struct Mine {};", "Mine<8>"),
        ("// Type: centralised\nstruct Barrier {};", "Barrier"),
        ('#include "elsewhere.cuh"', "Barrier"),
    ],
)
def test_the_compiler_is_given_the_name_that_the_user_means(tmp_path, text, name):
    (tmp_path / "mine.cuh").write_text(text)
    assert find(tmp_path / "mine.cuh")[0].type == name


def test_prose_is_no_declaration_and_hides_none(tmp_path):
    prose = (
        "// Participants: all\n// launch: any kernel that fits\n// needs: a cooperative launch\n"
    )
    declared = "// participants: 2 .. 8\n// Backends: CUDA, host\n// zeroed: each launch\n"
    (tmp_path / "mine.cuh").write_text(prose + declared + "struct Barrier {};")
    (header,) = find(tmp_path / "mine.cuh")
    assert (header.participants, header.launch, header.needs) == (range(2, 9), "plain", "")
    assert (header.backends, header.zeroed) == (("cuda",), "each launch")


def test_a_remark_may_follow_a_declaration(tmp_path):
    declared = "// min_arch: sm_90  // clusters\n// launch: cooperative (it calls grid.sync)\n"
    (tmp_path / "mine.cuh").write_text(declared + "struct Barrier {};")
    (header,) = find(tmp_path / "mine.cuh")
    assert (header.min_arch, header.launch) == (90, "cooperative")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("// orders: shared mem\nstruct A {};", "must be one of: nothing"),
        ("// participants: 1 to 64\nstruct A {};", "must read like"),
        ("// grid_size: fixed for ever\nstruct A {};", "must be one of: any"),
        ("// orders: some\nstruct A {};", "must be one of: nothing"),
        ("// family: gird\nstruct A {};", "must be one of: .*grid"),
        ("// participants: many\nstruct A {};", "must read like"),
        ("// participants: 8..2\nstruct A {};", "must run upwards"),
        ("// backends: cuda rocm\nstruct A {};", "must read like"),
        ("// tunables: radix\nstruct A {};", "must read like"),
        ("struct A {};\nstruct B {};", "defines A, B"),
        ("", "defines no struct"),
    ],
)
def test_a_bad_declaration_is_named(tmp_path, text, message):
    (tmp_path / "mine.cuh").write_text(text)
    with pytest.raises(LabError, match=message):
        find(tmp_path / "mine.cuh")


@pytest.mark.parametrize(
    ("barriers", "axes", "message"),
    [
        ("grid/tunde", {}, "unknown barrier 'grid/tunde'.*grid/tuned"),
        ("missing.cuh", {}, "no such file"),
        ("grid/tuned", {"blocks": 2}, "unknown axis 'blocks'.*participants"),
        ("grid/tuned", {"threads": 2048}, "threads=2048.*1 to 1024"),
        ("grid/tuned", {"participants": 0}, "participants=0"),
        ("grid/tuned", {"participants": 2.5}, "participants=2.5"),
        ("grid/tuned", {"participants": True}, "participants=True"),
        ("grid/tuned", {"participants": []}, "no values"),
        ("grid/tuned", {"participants": "1,056"}, "ambiguous"),
        ("grid/tuned", {"payload_bytes": 6}, "steps of 4"),
        ("grid/tuned", {"traffic": "dram"}, "'dram_read'"),
        ("grid/flags", {"padding_bytes": 12}, "padding_bytes=12.*128"),
        ("allreduce/tuned", {"dtype": "half"}, "'float32'"),
        ("grid/tuned", {"skew_ns": range(2000), "work_ns": range(2000)}, "more than"),
    ],
)
def test_bad_input_names_itself_and_the_choices(barriers, axes, message):
    with pytest.raises(LabError, match=message):
        planned(barriers, **axes)


@seeded
@given(st.lists(st.integers(1, 9999), min_size=1, max_size=6, unique=True))
def test_a_list_reads_the_same_however_it_is_typed(values):
    forms = [values, tuple(values), str(values), str(tuple(values)), ",".join(map(str, values))]
    forms += [" ".join(map(str, values[:1])) + "".join(f"; {v}" for v in values[1:])]
    assert [AXES["participants"].parse("participants", form) for form in forms] == [values] * 6


def test_a_barrier_runs_once_along_a_tunable_that_it_lacks():
    tasks = planned(["grid/counter", "grid/cooperative"], participants=4, backoff_ns=[0, 50])
    assert [(t.header.name, t.point.get("backoff_ns")) for t in tasks] == [
        ("grid/counter", 0),
        ("grid/counter", 50),
        ("grid/cooperative", None),
    ]


@seeded
@given(st.integers(1, 2000), st.integers(1, 1024), st.integers(1, 3))
def test_folding_into_dimensions_keeps_every_block_and_thread(blocks, threads, dimensions):
    point = {"participants": blocks, "threads": threads, "dimensions": dimensions}
    shape = task_at(find("grid/tuned")[0], point).shape(CARD)
    assert blocks % math.prod(shape.grid_yz) == threads % math.prod(shape.block_yz) == 0
    assert shape.block_yz[1] <= 64


@pytest.mark.parametrize(
    ("barrier", "point", "reason"),
    [
        ("launch/dependent", {}, "needs sm_90; this card is sm_80"),
        ("grid/flags", {"participants": 9000}, "1 to 8192 blocks"),
        ("grid/unordered", {"payload_bytes": 4}, "orders no memory"),
        ("allreduce/tuned", {"threads": 40}, "whole warps"),
        ("grid/tuned", {"rounds_per_launch": 2, "traffic": "dram_read"}, "cannot be made beside"),
    ],
)
def test_what_cannot_run_says_why(barrier, point, reason):
    ampere = Card("Test Card", 80, 108, 1410, 2048, 32, 166912, 40 << 20, "0.0")
    with pytest.raises(Unsupported, match=reason):
        task_at(find(barrier)[0], {"participants": 2, **point}).shape(ampere)
