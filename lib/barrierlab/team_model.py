"""A latency-and-gap model of each team barrier: time = hops × latency + messages × gap.

`hops` are the signals that a round must pass one after another, and `messages` those that the
busiest thread or PE handles in turn. Both are counted from the protocol; the two times are fitted.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from .results.compare import compare
from .spec.axes import one_number, upto
from .spec.catalogue import find
from .spec.errors import LabError

Row = Mapping[str, Any]
_WAVE = 32


def _dissemination(pes: int, row: Row) -> tuple[int, int]:
    radix, distance, peers = int(row["radix"]), 1, []
    while distance < pes:
        peers.append(min(radix - 1, (pes - 1) // distance))
        distance *= radix
    return len(peers), sum(peers)


# For a workgroup caller.
COUNTS: dict[str, Callable[[int, Row], tuple[int, int]]] = {
    "team/direct": lambda pes, _: (2, pes - 1),
    "team/direct_waves": lambda pes, row: (2, math.ceil((pes - 1) / -(-row["threads"] // _WAVE))),
    "team/direct_threads": lambda pes, _: (2, math.ceil((pes - 1) / _WAVE)),
    "team/atomic": lambda pes, _: (2, pes - 1),
    "team/any_to_any": lambda pes, _: (1, pes - 1),
    "team/dissemination": _dissemination,
    "team/tuned": lambda pes, _: (1, pes - 1),
}


def _counts(row: Row, sizes: Iterable[Any]) -> np.ndarray:
    return np.array([COUNTS[row["barrier"]](int(pes), row) for pes in sizes], float)


def fit(table: pd.DataFrame) -> pd.DataFrame:
    """The timed rows, each with its barrier's `latency_ns` and `gap_ns`, and its own `model_ns`.

    Every other size, counting down from the largest, is `held_out`: the fit never sees it.
    A barrier is left out if the other sizes cannot tell its latency from its gap.
    """
    timed = table[(table["status"] == "ok") & table["barrier"].isin(COUNTS)]
    parts = []
    for name, rows in timed[timed["participants"] > 1].groupby("barrier", sort=False):
        if len(rows) < 4 or rows["participants"].duplicated().any():
            raise LabError(f"the model needs one row for each of four or more sizes of {name}")
        rows = rows.sort_values("participants")
        held_out = np.arange(len(rows))[::-1] % 2 == 0
        counts, times = _counts(rows.iloc[0], rows["participants"]), rows["median_ns"].to_numpy()
        if np.linalg.matrix_rank(counts[~held_out]) < 2:
            continue
        # Dividing by the time fits relative error, so that large teams do not drown small ones.
        (latency, gap), _ = nnls((counts / times[:, None])[~held_out], np.ones(sum(~held_out)))
        model = counts @ (latency, gap)
        fitted = {"latency_ns": latency, "gap_ns": gap, "model_ns": model}
        parts.append(rows.assign(**fitted, held_out=held_out, error=model / times - 1))
    if not parts:
        raise LabError(
            f"the model needs times over a wider range of sizes, for one of: {', '.join(COUNTS)}"
        )
    return pd.concat(parts)


def quality(fitted: pd.DataFrame) -> pd.DataFrame:
    """Each barrier's two times, and its error in per cent on the sizes that were held out."""
    held_out = fitted[fitted["held_out"]].assign(error=100 * fitted["error"].abs())
    groups = held_out.groupby(["barrier", "latency_ns", "gap_ns"])["error"]
    return groups.agg(median_error="median", worst_error="max").reset_index()


def project(fitted: pd.DataFrame, participants: Iterable[int], link_ns: object) -> pd.DataFrame:
    """What the model expects if each hop takes `link_ns` longer. None of it is a measurement.

    Each barrier is projected only to the sizes that its header takes.
    """
    link, sizes = one_number("link_ns", link_ns, upto(1_000_000)), list(participants)
    projected = pd.DataFrame(
        {"barrier": row["barrier"], "participants": pes, "link_ns": link, "projected_ns": time}
        for row in fitted.drop_duplicates("barrier").to_dict("records")
        for pes, time in zip(
            sizes, _counts(row, sizes) @ (row["latency_ns"] + link, row["gap_ns"]), strict=True
        )
        if pes in find(row["barrier"])[0].participants
    )
    projected.attrs = fitted.attrs
    return projected.assign(**fitted.filter(["device"]).iloc[0])


def crossing(table: pd.DataFrame, before: str, after: str) -> int | None:
    """The least measured size from which `after` is always faster than `before`, if any."""
    verdicts = compare(table[table["barrier"].isin([before, after])], before).dropna(subset="ratio")
    is_faster = verdicts.set_index("participants")["verdict"].sort_index() == "faster"
    stays_ahead = is_faster[::-1].cummin()
    return int(stays_ahead[stays_ahead].index[-1]) if stays_ahead.any() else None
