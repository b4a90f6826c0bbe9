"""The process in which all kernels run.

A trap poisons a CUDA context and a deadlock never returns, so the notebook's own process holds no
context at all: it asks a worker, and replaces one that faults or misses its deadline.
"""

import atexit
import inspect
import multiprocessing
import os
import pkgutil
import subprocess
import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack
from multiprocessing.connection import Connection
from typing import Any, Protocol, Self

from .errors import LabError
from .paths import child_environment

# The worker watches its own kernels; this catches a worker that is itself stuck.
SILENCE_S = 120.0
# Names a file. Workers that are given the same one take turns on the card.
TURNS = "BARRIERLAB_TURNS"
_CUDA_SETTINGS = {
    "CUDA_MODULE_LOADING": "EAGER",  # a lazy load would wait for the background traffic to end
    "CUDA_LAUNCH_BLOCKING": "0",  # or no kernel could start beside one that spins
    "CUDA_DEVICE_MAX_CONNECTIONS": "12",  # streams that share a queue would wait for each other
}


class KernelLost(Exception):
    """A kernel hung or faulted, and took its CUDA context with it. `status` says which."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(status, reason)
        self.status, self.reason = status, reason

    def __str__(self) -> str:
        return self.reason


class Host(Protocol):
    """A worker, or the ranks of an MPI job."""

    def stream(self, function: str, *args: Any) -> Iterator[Any]: ...


class Worker:
    """Calls functions, named as "module:function", in a process that starts on first use."""

    def __init__(self) -> None:
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Connection:
        if self._running is None:
            ours, theirs = multiprocessing.Pipe()
            process = subprocess.Popen(
                [sys.executable, "-c", f"import {__name__} as w; w.serve({theirs.fileno()})"],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                env=child_environment(**_CUDA_SETTINGS),
                start_new_session=True,  # Ctrl-C is the caller's to handle
            )
            theirs.close()
            self._running = process, ours
            atexit.register(self.stop)
        return self._running[1]

    def stop(self) -> None:
        if self._running is not None:
            (process, connection), self._running = self._running, None
            atexit.unregister(self.stop)
            process.kill()
            process.wait()
            connection.close()

    def stream(self, function: str, *args: Any, silence_s: float = SILENCE_S) -> Iterator[Any]:
        """What a generator function yields, or the one value that a plain function returns."""
        reusable = False
        try:
            connection = self.start()
            connection.send((function, args))
            deadline_s: float | None = silence_s
            while True:
                if not connection.poll(deadline_s):
                    raise KernelLost("hung", f"no answer from the GPU within {silence_s:g} s")
                kind, value = connection.recv()
                deadline_s = None if kind == "waiting" else silence_s  # a turn may take long
                if kind in ("waiting", "started"):
                    continue
                if kind == "item":
                    yield value
                    continue
                reusable = kind == "done" or isinstance(value, LabError)
                if kind == "error":
                    raise value
                return
        except (EOFError, ConnectionError):
            raise KernelLost("failed", "the worker process died") from None
        finally:
            if not reusable:
                self.stop()

    def call(self, function: str, *args: Any, silence_s: float = SILENCE_S) -> Any:
        *_, last = self.stream(function, *args, silence_s=silence_s)
        return last


def _run(connection: Connection, function: str, args: tuple[Any, ...]) -> None:
    imported = pkgutil.resolve_name(function)
    with ExitStack() as held:
        if os.environ.get(TURNS) and function.startswith(f"{__package__}.gpu."):
            turn = pkgutil.resolve_name(f"{__package__}.gpu.turns:turn")
            connection.send(("waiting", None))
            held.enter_context(turn())
            connection.send(("started", None))
        result = imported(*args)
        for item in result if inspect.isgenerator(result) else [result]:
            connection.send(("item", item))


def serve(descriptor: int) -> None:
    connection = Connection(descriptor)
    try:
        while True:
            function, args = connection.recv()
            try:
                _run(connection, function, args)
                connection.send(("done", None))
            except (LabError, KernelLost) as error:
                connection.send(("error", error))
            except Exception:
                connection.send(("error", RuntimeError(traceback.format_exc())))
    finally:
        os._exit(0)  # an orderly exit would wait for any kernel that still spins


WORKER = Worker()
