"""A disk that fills up part of the way through a write."""

import errno
import os
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from unittest import mock


@contextmanager
def full_after(writes):
    write, made = Path.write_bytes, count()

    def half(path, content):
        if next(made) < writes:
            return write(path, content)
        write(path, content[: len(content) // 2])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with mock.patch.object(Path, "write_bytes", half):
        yield
