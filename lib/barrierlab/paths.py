"""Where the lab's own files are, in a checkout or an installed wheel."""

import os
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries kernels/, notebooks/ and results/ inside the package.
ROOT = _PACKAGE if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parents[1]


def include_dir() -> Path:
    """The folder to put on the include path, for `#include "grid/tuned.cuh"`."""
    return ROOT / "kernels"


def cache_dir() -> Path:
    """Where compiled code is kept. It may be deleted at any time."""
    folder = Path(os.environ.get("BARRIERLAB_CACHE") or user_cache_path("barrierlab"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder
