"""Calling a function on every rank of an MPI job, as `Worker` calls one in a single process."""

import os
import pickle
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from ..run.hardware import find_gpu
from ..spec.errors import KernelLost, Unsupported
from ..spec.paths import cache_dir, child_environment
from . import wire

# Also the length of the offset table in harness/team_ranks.cuh.
MAX_RANKS_PER_NODE = 16
LAUNCHER = "BARRIERLAB_MPIEXEC"
# The ranks watch each other; this catches a job that never starts, or is stuck as a whole.
SILENCE_S = 60.0


@dataclass(frozen=True)
class MpiJob:
    transport: str
    ranks: int

    def command(self) -> list[str]:
        """The launcher with its options, or Unsupported with the reason why there can be no job."""
        if (card := find_gpu()) and card.backend != "cuda":
            raise Unsupported(f"the {self.transport} transport needs NVIDIA GPUs")
        if self.ranks > MAX_RANKS_PER_NODE and (
            self.transport == "ipc" or not os.environ.get(LAUNCHER)
        ):
            raise Unsupported(
                f"needs {self.ranks} ranks, and one node takes {MAX_RANKS_PER_NODE}: for more, "
                f"use the nvshmem transport and name the nodes in {LAUNCHER}"
            )
        if find_spec("mpi4py") is None:
            raise Unsupported("needs mpi4py: install barrierlab[mpi]")
        name, *options = shlex.split(os.environ.get(LAUNCHER, "")) or ["mpiexec"]
        # An environment that was never activated has its own mpiexec beside its Python.
        program = shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)
        if program is None:
            raise Unsupported(f"needs {name}: install barrierlab[mpi], or set {LAUNCHER}")
        return [program, *options, "-n", str(self.ranks)]

    def iterate(
        self, function: Callable[..., Iterator[Any]], *args: Any, silence_s: float = SILENCE_S
    ) -> Iterator[Any]:
        """What the generator function yields on rank 0. Any rank's error ends the whole job."""
        unheard, output = set(range(self.ranks)), deque[str](maxlen=8)
        with self._running(function, args) as lines:
            while True:
                try:
                    line = lines.get(timeout=silence_s)
                except Empty:
                    status, what = "hung", f"the job was silent for {silence_s:g} s"
                    break
                if line is None:
                    status, what = "failed", f"the job ended early: {' '.join(output)}"
                    break
                kind, value = wire.parse(line)
                if kind == "started":
                    unheard.discard(value)
                elif kind == "output" and value:
                    output.append(value)
                elif kind == "item":
                    yield value
                elif kind == "error":
                    raise value
                elif kind == "done":
                    return
        absent = f"rank {min(unheard)} never started, before round 0; " if unheard else ""
        raise KernelLost(status, absent + what)

    @contextmanager
    def _running(self, function: object, args: object) -> Iterator[SimpleQueue[bytes | None]]:
        """The lines that the job prints, then None. No rank outlives the block."""
        lines: SimpleQueue[bytes | None] = SimpleQueue()
        with tempfile.NamedTemporaryFile(dir=cache_dir()) as call:
            pickle.dump((self.ranks, function, args), call)
            call.flush()
            process = subprocess.Popen(
                [*self.command(), sys.executable, "-m", __package__, call.name],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=child_environment(),
                start_new_session=True,  # Ctrl-C is the caller's to handle
            )
            threading.Thread(target=_forward, args=(process.stdout, lines), daemon=True).start()
            try:
                yield lines
                with suppress(subprocess.TimeoutExpired):
                    process.wait(1)
            finally:
                process.terminate()  # unlike a kill, this lets mpiexec end the ranks
                with suppress(subprocess.TimeoutExpired):
                    process.wait(5)
                process.kill()
                process.wait()


def _forward(pipe: Any, lines: SimpleQueue[bytes | None]) -> None:
    with pipe:
        for line in pipe:
            lines.put(line)
    lines.put(None)
