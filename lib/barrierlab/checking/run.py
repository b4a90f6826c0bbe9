"""`check`: both checkers over each header."""

import os
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from ..run.hardware import find_gpu, require_gpu
from ..spec.axes import one_number, upto
from ..spec.catalogue import Header, Selection, find
from ..spec.errors import CompileError, LabError, require_choice
from ..spec.paths import include_dir
from ..spec.sources import Options, read_source
from .cpu import check_on_cpu
from .exploring import SCHEDULES
from .gpu import check_on_gpu
from .kernels.declarations import code_of
from .verdict import Verdict, Verdicts

CHECKERS = ("auto", "cpu", "gpu")


def is_whole_kernel(item: str | Path) -> bool:
    """A .cu file may also hold a barrier, which has a State."""
    path = Path(item).expanduser()
    if path.suffix != ".cu" or not path.is_file():
        return path.suffix == ".ptx"
    code = code_of(read_source(path))
    return "__global__" in code and not re.search(r"\bState\b", code)


def _naming_the_contract(checker: Callable[..., Verdict], header: Header, *args: object) -> Verdict:
    """An error that the compiler places in the harness is a broken contract, so state that."""
    try:
        return checker(header, *args)
    except CompileError as error:
        first = next((line for line in str(error).splitlines() if "error" in line), "")
        if not re.match(r"(.*/)?(harness[/(]|device/entries)", first):
            raise
        harness = read_source(include_dir() / header.family.harness)
        contract = harness.partition("#pragma once")[0].rstrip()
        raise CompileError(
            f"{header.path} breaks its family's contract:\n{contract}\n{error}"
        ) from None


def check(
    barriers: Selection,
    *,
    on: str = "auto",
    seed: int = 0,
    schedules: int = SCHEDULES,
    options: Options = (),
) -> Verdicts:
    """Looks for a broken promise in each header, on the CPU and on a GPU if there is one.

    The CPU tries up to `schedules` schedules, numbered from `seed`, so the seed that a verdict
    names gives the same trace again. A pass means only that none of them showed a violation.
    `options` are the compiler's, such as -I and -D.
    """
    require_choice("on", on, CHECKERS)
    seed = one_number("seed", seed, upto(2**31))
    schedules = one_number("schedules", schedules, upto(10**7, 1))
    if isinstance(barriers, str | Path) and is_whole_kernel(barriers):
        raise LabError(f"{barriers} is a whole kernel: give it to bl.check_kernel, with its launch")
    headers = find(barriers, options)
    pool, cancel = ThreadPoolExecutor(min(os.cpu_count() or 1, 16)), Event()
    try:
        jobs = [
            pool.submit(_naming_the_contract, check_on_cpu, h, seed, schedules, cancel)
            for h in headers
            if on != "gpu"
        ]
        on_gpu = []
        if on == "gpu" or (on == "auto" and find_gpu()):
            card = require_gpu()
            on_gpu = [_naming_the_contract(check_on_gpu, h, card, seed) for h in headers]
        verdicts = [job.result() for job in jobs] + on_gpu
    finally:
        cancel.set()
        pool.shutdown(wait=False, cancel_futures=True)
    order = [header.name for header in headers]
    return Verdicts(sorted(verdicts, key=lambda verdict: order.index(verdict.barrier)))
