"""What a study's prose needs from its tables, on a card that may lack some of the barriers."""

from typing import Any

import pandas as pd

from .plotting import plot
from .study import Study


def drawn(study: Study, table: pd.DataFrame, **options: Any) -> bool:
    """Plots the table and says why any of its points has no time. False if none has one."""
    untimed = table[table["status"] != "ok"]
    for reason, rows in untimed.groupby("reason", sort=False):
        study.say(f"No time for `{'`, `'.join(rows['barrier'].unique())}`: {reason}.")
    if len(untimed) < len(table):
        plot(table, **options)
    return len(untimed) < len(table)


def at(table: pd.DataFrame, barrier: str, column: str = "cycles", **point: object) -> float:
    """The barrier's figure at this point, or NaN if it has none."""
    wanted = {"barrier": barrier, **point}
    return float(table.loc[(table[[*wanted]] == [*wanted.values()]).all(axis=1), column].min())
