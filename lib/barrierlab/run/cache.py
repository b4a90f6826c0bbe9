"""Compiled code, kept for as long as every file that its compiler read is unchanged."""

import fcntl
import hashlib
import json
import os
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from ..spec.paths import cache_dir, replace_file
from ..spec.sources import digest

_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")


@cache
def _content_hash(path: Path, _inode: int, _changed_ns: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _hashes(names: Iterable[str]) -> dict[str, str]:
    found = {name: Path(name).stat() for name in names}
    return {n: _content_hash(Path(n), stat.st_ino, stat.st_ctime_ns) for n, stat in found.items()}


def cached(key: object, build: Callable[[], tuple[bytes, Iterable[Path]]]) -> Path:
    """The file for `key`, whose repr names it. `build` gives its content and the files it read."""
    stem = cache_dir() / digest([repr(key), *(os.getenv(name, "") for name in _SEARCH_PATHS)])
    manifest, lock = stem.with_suffix(".json"), stem.with_suffix(".lock")
    with ExitStack() as held:
        # Whoever comes second waits for the first one's result, where the folder allows a lock.
        with suppress(OSError):
            fcntl.flock(held.enter_context(lock.open("a")), fcntl.LOCK_EX)
        with suppress(OSError):
            name, hashes = json.loads(manifest.read_bytes())
            if _hashes(hashes) == hashes:
                return Path(cache_dir(), name).resolve(strict=True)
        start_ns = time.time_ns()
        content, files = build()
        read = [path for path in {*files} if path.is_file()]
        if not (path := cache_dir() / hashlib.sha256(content).hexdigest()).exists():
            replace_file(path, content)
        hashes = _hashes(map(str, read))
        # A file that was saved during the build may have been read before that.
        if not any(start_ns <= each.stat().st_ctime_ns <= time.time_ns() for each in read):
            replace_file(manifest, json.dumps([path.name, hashes]).encode())
        return path
