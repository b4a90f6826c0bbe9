"""Each application at the sizes that people run, against its fastest rival."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from ...results.compare import compare
from ...results.schema import OUTCOMES
from ...style import is_tuned

LIBRARIES = ("PyTorch", "torch.compile", "cuDNN", "MIOpen", "CuPy")
_KNOWN_AS = {"graph": "a tuned CUDA graph", "one block": "a single block"}


class _Featured(NamedTuple):
    axis: str
    sizes: tuple[int, ...]
    work: str
    per: str
    primitive: str


_FEATURED = {
    "softmax": _Featured("width", (131072,), "Softmax of {:,} floats", "launch", "allgather/tuned"),
    "lstm": _Featured("width", (1024,), "LSTM of {:,} units", "step", "allgather/tuned"),
    "decode": _Featured(
        "width", (1024, 2048, 4096), "Decode chain, {:,} wide", "layer", "allgather/tuned"
    ),
    "cg": _Featured("side", (512,), "Conjugate gradient, {}²", "iteration", "allreduce/tuned"),
    "heat": _Featured("side", (512,), "Heat stencil, {}²", "step", "exchange/tuned"),
}


def headline(table: pd.DataFrame) -> pd.DataFrame:
    """`tuned` against the fastest contender that is not ours, from any rows of this study.

    Beside the columns of `compare`, the `library` columns give the fastest library's result.
    """
    rows = pd.DataFrame(_rows(table))
    rows.attrs = table.attrs
    return rows


def _rows(table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for application, featured in _FEATURED.items():
        if featured.axis not in table:
            continue
        timed = table[(table["application"] == application) & (table["status"] == "ok")]
        for size in featured.sizes:
            rows = timed[timed[featured.axis] == size]
            if ours := _against_rivals(rows):
                yield ours | {
                    "work": featured.work.format(size),
                    "per": featured.per,
                    "primitive": featured.primitive,
                }


def _against_rivals(rows: pd.DataFrame) -> dict[str, Any]:
    rivals = [name for name in rows["barrier"] if not is_tuned(name)]
    if not rivals or "tuned" not in {*rows["barrier"]}:
        return {}
    # A contender's layout is no axis to match on, although older recordings have it as one.
    times = rows.filter(["barrier", "device", "application", "dtype", "stale", *OUTCOMES])
    ours: dict[str, Any] = compare(times, rivals).query("barrier == 'tuned'").iloc[0].to_dict()
    least = rows.reindex(columns=["median_ns", "ceiling_share"]).groupby(rows["barrier"]).min()
    libraries = least["median_ns"].filter(LIBRARIES)
    library, library_ns = min(libraries.index, key=libraries.get, default=None), libraries.min()
    return ours | {
        "rival": _KNOWN_AS.get(ours["baseline"], ours["baseline"]),
        "library": library,
        "library_ns": library_ns,
        "library_ratio": library_ns / ours["median_ns"],
        "ceiling_share": least.at["tuned", "ceiling_share"],
    }
