"""Where the lab's own files are, and how a file is written so that nothing can be lost."""

import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries kernels/, notebooks/ and results/ inside the package.
ROOT = _PACKAGE / "share" if (_PACKAGE / "share").is_dir() else _PACKAGE.parents[1]


def include_dir() -> Path:
    """The folder to put on the include path, for `#include "grid/tuned.cuh"`."""
    return ROOT / "kernels"


def child_environment(**settings: str) -> dict[str, str]:
    """For a Python process that must import what this one can, from any working directory."""
    search_path = os.pathsep.join(map(os.path.abspath, [str(_PACKAGE.parent), *sys.path]))
    # Importing NumPy would otherwise start a thread that spins on every core.
    return {"OPENBLAS_NUM_THREADS": "1", **os.environ, **settings, "PYTHONPATH": search_path}


def cache_dir() -> Path:
    """Where compiled code is kept. It may be deleted at any time."""
    folder = Path(os.environ.get("BARRIERLAB_CACHE") or user_cache_path("barrierlab"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()


def replace_file(path: Path, content: bytes) -> None:
    """Writes in one step: whatever happens, the file has its old content or its new."""
    path = path.resolve()
    partial = path.with_name(f".barrierlab-{uuid4().hex}")
    try:
        partial.write_bytes(content)
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def create_files(contents: dict[Path, bytes]) -> None:
    """Raises FileExistsError rather than overwrite, and leaves none of them behind if it fails."""
    with ExitStack() as undo:
        for path, content in contents.items():
            path.touch(exist_ok=False)
            undo.callback(path.unlink)
            replace_file(path, content)
        undo.pop_all()
