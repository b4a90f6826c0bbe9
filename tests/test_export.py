"""One file holds a primitive: it compiles alone, beside another, and to the same code."""

import re
import shutil

import pytest

from barrierlab.checking.points import points_of
from barrierlab.headers.export import export
from barrierlab.headers.version import __version__
from barrierlab.kernel import program
from barrierlab.run.compiler import compile_program
from barrierlab.run.programs import library_options, program_of, task_program
from barrierlab.spec.catalogue import find
from barrierlab.spec.errors import CompileError, LabError
from barrierlab.spec.paths import ROOT
from barrierlab.spec.plan import task_at

SMOOTH = ROOT / "examples/smooth.cuh"


def exported(path, *names):
    path.write_text(export(*names))
    return path


@pytest.mark.parametrize("header", find(), ids=lambda header: header.name)
def test_each_export_compiles_alone(header, tmp_path):
    path = exported(tmp_path / "one.cuh", header.name)
    assert '#include "' not in path.read_text()
    options = library_options(header.needs)
    body = f'using {header.type};\nextern "C" __global__ void k() {{}}'
    for target in ["sm_90", *["gfx942"] * ("hip" in header.backends)]:
        assert compile_program(program_of(path, body=body, options=options), target).read_bytes()


@pytest.mark.parametrize("target", ["sm_75", "sm_90", "gfx1100"])
def test_two_exports_together_give_the_code_that_the_folder_gives(target, tmp_path):
    files = (
        exported(tmp_path / "sum.cuh", "allreduce/tuned"),
        exported(tmp_path / "grid.cuh", "grid/tuned", "host/state_of.cuh"),
    )
    kernel = re.sub("#include.*", "", SMOOTH.read_text())
    is_cuda = target.startswith("sm_")
    ours, theirs = (
        compile_program(each, target, ptx=is_cuda).read_bytes()
        for each in (program_of(SMOOTH), program_of(*files, *files, body=kernel))
    )
    if is_cuda:
        assert ours == theirs
    assert b"smooth" in theirs


def test_the_lab_takes_a_header_or_a_kernel_that_uses_an_export(tmp_path):
    (header,) = find(exported(tmp_path / "one.cuh", "grid/counter", "host/state_of.cuh"))
    task = task_at(header, points_of(header.family)[0])
    assert b"bl_time" in compile_program(task_program(task), "sm_90").read_bytes()
    kernel = tmp_path / "kernel.cu"
    kernel.write_text('#include "one.cuh"\nextern "C" __global__ void k(int*) {}\n')
    assert b"bl_signature" in compile_program(program(kernel, "k"), "sm_90").read_bytes()


def test_exports_that_differ_deep_inside_refuse_each_other(tmp_path, monkeypatch):
    old = exported(tmp_path / "old.cuh", "grid/counter")
    edited = shutil.copytree(ROOT / "kernels", tmp_path / "kernels") / "platform/types.cuh"
    edited.write_text(edited.read_text() + "struct Added;\n")
    with monkeypatch.context() as patch:
        patch.setattr("barrierlab.spec.paths.ROOT", tmp_path)
        new = exported(tmp_path / "new.cuh", "grid/flags")
    with pytest.raises(CompileError, match="different versions of barrierlab"):
        compile_program(program_of(old, new), "sm_90")


def test_an_export_opens_with_its_version_and_licence():
    opening = export("grid/tuned").split("#ifndef")[0]
    assert f"barrierlab {__version__}" in opening
    assert all(line in opening for line in (ROOT / "LICENSE").read_text().splitlines())


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ((), "name a primitive"),
        (("grid/none",), "unknown barrier"),
        (("../LICENSE",), "not one of barrierlab's headers"),
    ],
)
def test_a_bad_name_is_refused(names, cause):
    with pytest.raises(LabError, match=cause):
        export(*names)
