"""Work in a GPU's worker that launches nothing, and so need not keep other studies waiting."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

from ..run.worker import GPU_WORKER, Worker
from ..spec.errors import LabError


@contextmanager
def out_of_turn(worker: Worker) -> Iterator[None]:
    worker.uses_gpu = False
    try:
        yield
    finally:
        worker.uses_gpu = True


def _load(module: str) -> None:
    with suppress(LabError, ImportError):  # whatever needs the module says what is missing
        import_module(module)


def preload(module: str) -> None:
    """Has the GPU's worker import a slow module before its turn."""
    with out_of_turn(GPU_WORKER):
        GPU_WORKER.call(_load, module)
