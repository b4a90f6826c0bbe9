"""No edit is missed, by the compile cache or by the hash that marks results as stale."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

import barrierlab as bl
from barrierlab.run.cache import cached
from barrierlab.run.compiler import compile_program
from barrierlab.run.programs import program_of, task_program
from barrierlab.spec import catalogue, sources
from barrierlab.spec.catalogue import find
from barrierlab.spec.errors import CompileError
from barrierlab.spec.plan import task_at

MINE = "using Mine = bl::grid::Counter<>;  // the type\n"


def compiled(path, options=(), target="sm_90"):
    task = task_at(find(path, options)[0], {"participants": 2})
    return compile_program(task_program(task), target)


@pytest.mark.parametrize("target", ["sm_90", "gfx942"])
@pytest.mark.parametrize("route", ["macro", "CPATH", "-I"])
def test_an_include_is_compiled_again_however_it_was_found(tmp_path, monkeypatch, route, target):
    inner, outer = tmp_path / "my folder" / "inner.cuh", tmp_path / "outer.cuh"
    inner.parent.mkdir()
    monkeypatch.setenv("CPATH", str(inner.parent) if route == "CPATH" else "")
    by_macro = '#define NAME "my folder/inner.cuh"\n#include NAME\n'
    outer.write_text(by_macro if route == "macro" else '#include "inner.cuh"\n')
    program = program_of(outer, options=[f"-I{inner.parent}"] if route == "-I" else [])
    inner.write_text("__device__ int good;")
    first = compile_program(program, target)
    assert compile_program(program, target) == first
    inner.write_text("__device__ int bad!;")
    with pytest.raises(CompileError, match=r"inner\.cuh"):
        compile_program(program, target)


@pytest.mark.parametrize("options", ["-I inc -D PAUSE=64", ["-Iinc", "-DPAUSE=64"]])
def test_options_reach_the_compiler_and_the_hash(tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc/alias.cuh").write_text("using Mine = bl::grid::Counter<PAUSE>;")
    path = tmp_path / "mine.cuh"
    path.write_text('// type: Mine\n#include "grid/counter.cuh"\n#include <alias.cuh>\n')
    assert compiled(path, options).is_file()
    hashes = {find(path, each)[0].source_hash() for each in (options, "-Iinc -DPAUSE=0")}
    assert len(hashes) == 2
    with pytest.raises(bl.LabError, match="no such folder"):
        find(path, "-I nowhere")


@pytest.mark.parametrize("name", ['say "hi".cuh', "it's <mine>.cuh", "größe $1.cuh"])
def test_any_file_name_compiles(tmp_path, name):
    (tmp_path / name).write_text(f'// type: Mine\n#include "grid/counter.cuh"\n{MINE}')
    assert compiled(tmp_path / name).is_file()


@pytest.mark.parametrize("left_out", [(), ("harness", "host")])
def test_a_users_copy_of_the_headers_is_the_one_that_is_compiled(tmp_path, left_out):
    copy = tmp_path / "third_party/kernels"
    shutil.copytree(bl.include_dir(), copy, ignore=shutil.ignore_patterns(*left_out))
    header = copy / "grid/counter.cuh"
    assert compiled(header).is_file()
    with (copy / "platform/poll.cuh").open("a") as poll:
        poll.write("#error the copy was read\n")
    with pytest.raises(CompileError, match="the copy was read"):
        compiled(header)


@pytest.mark.parametrize(
    ("line", "is_stale"),
    [
        ("// launch: cooperative", True),
        ("// type: Other", True),
        ("// orders: nothing", True),
        ("// tunables: pause=4", True),
        ('auto url = "a//b";', True),
        ("// summary: New words.", False),
        ("/* A note\n   on two lines. */", False),
    ],
)
def test_what_makes_results_stale(tmp_path, line, is_stale):
    path, hashes = tmp_path / "mine.cuh", set()
    for first in ("", line):
        path.write_text(f"{first}\n// type: Mine\n{MINE}")
        hashes.add(find(path)[0].source_hash())
    assert (len(hashes) == 2) == is_stale


@pytest.mark.parametrize(
    ("edited", "is_stale"),
    [
        ("if a:\n    b = 4 // 3\n    c()\n", True),
        ("if a:\n    b = 4 // 2\nc()\n", True),
        ("# Why.\nif a:\n\n    b = 4 // 2\n    c()\n", False),
    ],
)
def test_python_is_hashed_as_python(tmp_path, edited, is_stale):
    path, hashes = tmp_path / "kernel.py", set()
    for text in ("if a:\n    b = 4 // 2\n    c()\n", edited):
        path.write_text(text)
        hashes.add(sources.code_hash([path]))
    assert (len(hashes) == 2) == is_stale


@pytest.mark.parametrize("edited", ["hip", "cuda"])
def test_an_edit_to_one_back_end_leaves_the_other_fresh(tmp_path, monkeypatch, edited):
    copy = shutil.copytree(bl.include_dir(), tmp_path / "kernels")
    for module in (catalogue, sources):
        monkeypatch.setattr(module, "include_dir", lambda: copy)
    header = catalogue.read_header(copy / "grid/counter.cuh")
    before = {backend: header.source_hash(backend) for backend in ("hip", "cuda")}
    with (copy / "platform" / edited / "core.cuh").open("a") as core:
        core.write("int more;\n")
    assert [name for name in before if header.source_hash(name) != before[name]] == [edited]


def test_what_one_is_building_another_waits_for(tmp_path, monkeypatch):
    monkeypatch.setenv("BARRIERLAB_CACHE", str(tmp_path))
    has_begun, may_end = threading.Event(), threading.Event()

    def slowly():
        has_begun.set()
        may_end.wait(30)
        return b"first", []

    with ThreadPoolExecutor() as pool:
        pool.submit(cached, "key", slowly)
        has_begun.wait(30)
        second = pool.submit(cached, "key", lambda: (b"second", []))
        wait([second], 0.1)
        may_end.set()
    assert second.result().read_bytes() == b"first"
