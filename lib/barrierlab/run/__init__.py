"""Compiling, checking and timing on a GPU. The rest of the core calls no vendor library."""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

if Path(sys.prefix, "conda-meta").is_dir():
    # CuPy and NVRTC are found through it, and an environment never activated has not set it.
    os.environ["CONDA_PREFIX"] = sys.prefix


class Launcher(NamedTuple):
    """`iterate` calls a function in other processes, in which `runner` launches a task."""

    iterate: Callable[..., Iterator[Any]]
    runner: Callable[..., Any]


# From a transport and a number of ranks. The package's root sets it, so the core needs no MPI.
launch_ranks: Callable[[str, int], Launcher]
