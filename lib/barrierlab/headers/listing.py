"""A barrier as a notebook cell shows it: its summary and source, or its PTX or SASS."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from html import escape
from pathlib import Path

from cuda import pathfinder
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from ..run.compiler import compile_program
from ..run.hardware import find_gpu
from ..run.programs import task_program
from ..spec.card import cuda_target
from ..spec.catalogue import Header, find
from ..spec.errors import LabError, require_choice
from ..spec.paths import include_dir
from ..spec.plan import task_at
from ..spec.sources import read_source
from .facts import describe

VIEWS = ("source", "ptx", "sass")


@dataclass(frozen=True, repr=False)
class Listing:
    title: str
    caption: str
    text: str
    language: str

    def __repr__(self) -> str:
        return f"{self.title}: {self.caption}\n\n{self.text}"

    def _repr_html_(self) -> str:
        # JupyterLab gives <pre> a background of its own, which is black in the dark theme.
        style = "color: #111; background: #f8f8f8; padding: 8px; overflow: auto"
        formatter = HtmlFormatter(noclasses=True, prestyles=style)
        code = highlight(self.text, get_lexer_by_name(self.language), formatter)
        return (
            '<details class="listing" open><summary>'
            f"<code>{escape(self.title)}</code> {escape(self.caption)}</summary>{code}</details>"
        )


def show(barrier: str | Path, view: str = "source", *, arch: str | int | None = None) -> Listing:
    """A barrier, or any other file under kernels/. PTX and SASS are those of its timing loop."""
    require_choice("view", view, VIEWS)
    if view == "source" and not Path(barrier).is_absolute() and (include_dir() / barrier).is_file():
        return Listing(str(barrier), "", read_source(include_dir() / barrier), "cuda")
    header, *others = find(barrier)
    if others:
        raise LabError(f"{barrier} names {1 + len(others)} barriers; show takes one")
    if view == "source":
        facts = describe(header)
        caption = f"{header.summary} Orders {header.orders}; {facts['min_arch']} or later."
        return Listing(header.name, caption.strip(), read_source(header.path), "cuda")
    card = find_gpu()
    arch = str(arch or (card and card.arch) or max(header.min_arch, 90))
    arch = cuda_target(int(arch)) if arch.isdigit() else arch
    caption = f"{view.upper()} for {arch}, inside the timing loop"
    return Listing(
        header.name, caption, _compiled(header, view, arch), "ptx" if view == "ptx" else "text"
    )


def _compiled(header: Header, view: str, arch: str) -> str:
    from ..checking.points import points_of  # showing source loads nothing of the checker

    program = task_program(task_at(header, points_of(header.family)[0]))
    built = compile_program(program, arch, ptx=view == "ptx")
    if view == "ptx":
        return _timing_loop(built.read_text().rstrip("\0"), r"\.visible \.entry ")
    tool = pathfinder.find_nvidia_binary_utility("nvdisasm") or shutil.which("nvdisasm")
    if tool is None:
        raise LabError("SASS needs nvdisasm: install barrierlab[lab]")
    done = subprocess.run(
        [tool, "--print-code", built], capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise LabError(f"nvdisasm failed: {done.stderr.strip()}")
    return _timing_loop(done.stdout, r"//-+ \.text\.")


def _timing_loop(text: str, kernel_start: str) -> str:
    """Of the harness's kernels, the one that is timed. A family of launches has no such loop."""
    kernels = re.split(f"(?m)^(?={kernel_start})", text)
    return next((each for each in kernels if re.match(rf"{kernel_start}bl_time\b", each)), text)
