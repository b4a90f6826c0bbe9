"""Where the lab's own files are, in a checkout or an installed wheel."""

import os
import sys
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries kernels/, notebooks/ and results/ inside the package.
ROOT = _PACKAGE if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parents[1]


def include_dir() -> Path:
    """The folder to put on the include path, for `#include "grid/tuned.cuh"`."""
    return ROOT / "kernels"


def child_environment(**settings: str) -> dict[str, str]:
    """For a Python process that must import what this one can, from any working directory."""
    search_path = os.pathsep.join(map(os.path.abspath, [str(_PACKAGE.parent), *sys.path]))
    return {**os.environ, **settings, "PYTHONPATH": search_path}


def cache_dir() -> Path:
    """Where compiled code is kept. It may be deleted at any time."""
    folder = Path(os.environ.get("BARRIERLAB_CACHE") or user_cache_path("barrierlab"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder
