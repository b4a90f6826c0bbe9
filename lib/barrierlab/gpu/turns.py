"""Workers that share a card take turns on it, a call at a time, by locking one file."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from ..worker import TURNS
from . import driver


@cache
def _lock() -> int:
    return os.open(os.environ[TURNS], os.O_WRONLY | os.O_CREAT, 0o600)


@contextmanager
def turn() -> Iterator[None]:
    """A worker that leaves a kernel spinning keeps its turn until it is killed."""
    fcntl.flock(_lock(), fcntl.LOCK_EX)
    try:
        yield
    finally:
        if driver.comes_to_rest():
            fcntl.flock(_lock(), fcntl.LOCK_UN)
