"""The process in which all kernels run.

A trap poisons a GPU context and a deadlock never returns, so the notebook's own process holds no
context at all: it asks a worker, and replaces one that faults or misses its deadline.
"""

import atexit
import fcntl
import inspect
import multiprocessing
import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from ..spec.errors import KernelLost, LabError
from ..spec.paths import child_environment
from .gpu import is_idle

# The worker watches its own kernels; this catches a worker that is itself stuck.
SILENCE_S = 120.0
# Names a file. GPU workers that are given the same one take turns on the card, a call at a time.
GPU_LOCK = "BARRIERLAB_GPU_LOCK"
_DRIVER_SETTINGS = {
    "CUDA_MODULE_LOADING": "EAGER",  # a lazy load would wait for the background traffic to end
    "CUDA_LAUNCH_BLOCKING": "0",  # or no kernel could start beside one that spins
    "CUDA_DEVICE_MAX_CONNECTIONS": "12",  # streams that share a queue would wait for each other
    "GPU_MAX_HW_QUEUES": "12",  # the same on ROCm
}


class Worker:
    """Calls functions in a process that starts on first use, and again after `close`."""

    def __init__(self, *, uses_gpu: bool = False) -> None:
        self.uses_gpu = uses_gpu
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None

    def start(self) -> Connection:
        if self._running is None:
            ours, theirs = multiprocessing.Pipe()
            command = f"import {__name__} as w; w.serve({theirs.fileno()})"
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", command],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                env=child_environment(**_DRIVER_SETTINGS),
                start_new_session=True,  # Ctrl-C is the caller's to handle
            )
            theirs.close()
            self._running = process, ours
            atexit.register(self.close)
        return self._running[1]

    def close(self) -> None:
        if self._running is not None:
            (process, connection), self._running = self._running, None
            atexit.unregister(self.close)
            process.kill()
            process.wait()
            connection.close()

    def iterate(
        self, function: Callable[..., Any], *args: Any, silence_s: float = SILENCE_S
    ) -> Iterator[Any]:
        """What a generator function yields, or the one value that a plain function returns."""
        kind, value = "started", None
        try:
            connection = self.start()
            connection.send((function, args, self.uses_gpu))
            while kind not in ("done", "error"):
                if not connection.poll(None if kind == "waiting" else silence_s):
                    raise KernelLost("hung", f"the worker gave no answer within {silence_s:g} s")
                kind, value = connection.recv()
                if kind == "item":
                    yield value
        except (EOFError, ConnectionError):
            raise KernelLost("failed", "the worker process died") from None
        finally:
            if kind != "done" and not (kind == "error" and isinstance(value, LabError)):
                self.close()
        if isinstance(value, Exception):
            raise value

    def call(self, function: Callable[..., Any], *args: Any, silence_s: float = SILENCE_S) -> Any:
        *_, last = self.iterate(function, *args, silence_s=silence_s)
        return last


def portable(error: Exception) -> Exception:
    """The error as another process gets it. Any but our own is a fault of the lab itself."""
    is_ours = isinstance(error, LabError | KernelLost)
    return error if is_ours else RuntimeError("".join(traceback.format_exception(error)))


def serve(descriptor: int) -> None:
    connection, lock_path = Connection(descriptor), os.environ.get(GPU_LOCK)
    lock = Path(lock_path).open("a") if lock_path else None  # noqa: SIM115
    try:
        while request := connection.recv_bytes():
            try:
                function, args, uses_gpu = pickle.loads(request)
                if lock and uses_gpu:
                    import_module(".gpu.nvidia", __package__)  # loading CuPy needs no turn
                    connection.send(("waiting", None))
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    connection.send(("started", None))
                result = function(*args)
                for item in result if inspect.isgenerator(result) else [result]:
                    connection.send(("item", item))
                outcome: tuple[str, Exception | None] = "done", None
            except Exception as error:
                outcome = "error", portable(error)
            # A worker that leaves a kernel spinning keeps the lock until it is killed.
            if lock and is_idle():
                fcntl.flock(lock, fcntl.LOCK_UN)
            connection.send(outcome)
    finally:
        os._exit(0)  # an orderly exit would wait for any kernel that still spins


GPU_WORKER = Worker(uses_gpu=True)
