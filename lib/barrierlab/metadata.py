"""What is recorded about a run, unasked."""

import os
import subprocess
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from .card import Card
from .compiler import nvrtc
from .paths import ROOT


def describe_run(card: Card, seed: int) -> dict[str, Any]:
    return {
        "card": asdict(card),
        "compiler": nvrtc().version,
        "commit": _commit(),
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "seed": seed,
        "peers": "blocks of one GPU",
    }


def _commit() -> str:
    """BARRIERLAB_COMMIT speaks for a copy of the tree that was made without its history."""
    if stated := os.environ.get("BARRIERLAB_COMMIT"):
        return stated
    if (ROOT / ".git").exists():
        command = ["git", "-C", str(ROOT), "describe", "--always", "--dirty", "--exclude=*"]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
    try:
        return f"release {version('barrierlab')}"
    except PackageNotFoundError:
        return "unknown"
