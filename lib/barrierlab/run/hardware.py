"""Which GPU is here, found without making a context in this process, and a run's metadata."""

import os
import subprocess
from ctypes import CDLL
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from ..spec.card import Card
from ..spec.errors import LabError
from ..spec.paths import ROOT
from .compiler import compiler_for
from .gpu import gpu
from .worker import GPU_WORKER


def _card() -> Card:
    return gpu().card


@cache
def probe() -> Card | str:
    """The first visible card, or the reason why there is none."""
    try:
        if not Path("/dev/kfd").exists():  # AMD's driver
            CDLL("libcuda.so.1")
        card: Card = GPU_WORKER.call(_card)
    except OSError:
        return "no driver for one is installed"
    except LabError as error:
        return str(error)
    return card


def find_gpu() -> Card | None:
    return found if isinstance(found := probe(), Card) else None


def require_gpu() -> Card:
    if isinstance(found := probe(), str):
        raise LabError(
            f"measuring needs an NVIDIA or AMD GPU, but {found}. "
            'Recorded results need none: try bl.load("grid_latency")'
        )
    return found


def describe_run(card: Card, seed: int) -> dict[str, Any]:
    return {
        "card": asdict(card),
        "compiler": compiler_for(card.target).version,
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
    return next((f"release {each.version}" for each in distributions(name="barrierlab")), "unknown")
