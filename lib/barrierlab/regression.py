"""`barrierlab compare`: two runs, drivers or cards, point by point."""

from argparse import Namespace
from pathlib import Path

import pandas as pd

from . import store, survey
from .comparison import TOLERANCE, compare_runs
from .errors import LabError
from .tables import axis_names, shown, to_csv


def run(options: Namespace) -> int:
    first, second = _tables(options.first), _tables(options.second)
    if options.first.is_file() and options.second.is_file():
        first = dict(zip(second, first.values(), strict=True))
    tolerance = TOLERANCE if options.tolerance is None else options.tolerance
    compared = []
    for study in dict.fromkeys([*first, *second]):
        if study not in first or study not in second:
            print(f"\n{study}: unmatched, only in the {'first' if study in first else 'second'}")
            continue
        before, after = store.read(first[study]), store.read(second[study])
        print(f"\n{study}\n  first:  {_setting(before)}\n  second: {_setting(after)}")
        verdicts = compare_runs(before, after, tolerance=tolerance)
        _print_points(verdicts)
        compared.append(verdicts.assign(study=study))
    every = pd.concat(compared) if compared else None
    if every is None or every["baseline_ns"][every["status"] != "absent"].isna().all():
        raise LabError(f"{options.first} and {options.second} have no timed point in common")
    if options.csv:
        with options.csv.open("x", encoding="utf-8") as file:
            file.write(to_csv(every.drop(columns="stale")))

    broken = int((every["status"].isin(["failed", "hung"]) & every["baseline_ns"].notna()).sum())
    counts = every["verdict"].value_counts()
    words = ("faster", "slower", "same", "unclear", "unmatched")
    summary = ", ".join(f"{counts.get(word, 0)} {word}" for word in words)
    print(f"\nThe second against the first: {summary}; {broken} newly failed or hung.")
    return int(options.fail_on_regression and bool(broken or counts.get("slower")))


def _tables(path: Path) -> dict[str, Path]:
    if path.is_file():
        return {path.stem: path}
    devices = survey.newest_tables(path)
    if not devices:
        raise LabError(f"{path} is neither a results table nor a folder that holds one")
    if len(devices) > 1:
        raise LabError(f"{path} holds several cards; name the folder of one: {', '.join(devices)}")
    return devices.popitem()[1]


def _setting(table: pd.DataFrame) -> str:
    metadata = table.attrs["metadata"]
    facts = {"driver": metadata.get("card", {}).get("driver")}
    facts |= {key: metadata.get(key) for key in ("compiler", "commit", "date", "peers")}
    known = [f"{key} {value}" for key, value in facts.items() if value]
    return ", ".join([*table["device"].unique(), *known])


def _print_points(verdicts: pd.DataFrame) -> None:
    axes = [name for name in axis_names(verdicts) if name != "device"]
    # Of each row's axes, those along which its barrier was swept.
    groups = [name for name in ("section", "barrier") if name in verdicts]
    swept = verdicts.groupby(groups)[axes].transform("nunique") > 1
    rows = verdicts.sort_values("verdict", key=lambda words: words == "unmatched", kind="stable")
    for index, row in rows.iterrows():
        named = (a for a in axes if a in ("section", "participants") or swept.at[index, a])
        point = " ".join(f"{axis}={shown(row[axis])}" for axis in named if shown(row[axis]))
        times = f"{shown(row['baseline_ns'])} -> {shown(row['median_ns'])} ns"
        outcome = f"{row['ratio']:.2f}x, {times}" if row["ratio"] > 0 else row["reason"]
        print(f"  {row['verdict']:9} {row['barrier']} {point}: {outcome}")
