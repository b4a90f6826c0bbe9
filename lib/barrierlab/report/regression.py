"""`barrierlab compare`: two runs, drivers or cards, point by point."""

from argparse import Namespace
from pathlib import Path

import pandas as pd

from ..results import store
from ..results.compare import TOLERANCE, Row, judge_pairs
from ..results.schema import axis_names, disqualify, format_cell, to_csv
from ..spec.errors import LabError
from ..spec.families import FAMILIES
from ..spec.paths import create_files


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
        create_files({options.csv: to_csv(every.drop(columns="stale")).encode()})

    were_timed = every[every["baseline_ns"].notna()]
    broken = int(were_timed["status"].isin(["failed", "hung"]).sum())
    counts = every["verdict"].value_counts()
    words = ("faster", "slower", "same", "unclear", "unmatched")
    summary = ", ".join(f"{counts.get(word, 0)} {word}" for word in words)
    print(f"\nThe second against the first: {summary}; {broken} newly failed or hung.")
    if not options.fail_on_regression:
        return 0
    if broken or counts.get("slower"):
        return 1
    if doubts := _doubts(were_timed, [s for s in first if s not in second], tolerance):
        raise LabError(f"cannot rule out a regression: {'; '.join(doubts)}")
    return 0


def _doubts(were_timed: pd.DataFrame, missing_studies: list[str], tolerance: float) -> list[str]:
    """What the first run timed and the second leaves unjudged."""
    is_timed, has_interval = were_timed["ratio"].notna(), were_timed["ratio_low"].notna()
    points = {
        "are missing from the second": were_timed["status"] == "absent",
        "have no time in the second": (were_timed["status"] != "absent") & ~is_timed,
        "lack q1_ns, q3_ns or samples": is_timed & ~has_interval,
        "look slower, within their noise": has_interval
        & (were_timed["ratio"] < 1 / (1 + tolerance)),
    }
    doubts = [f"{rows.sum()} points {why}" for why, rows in points.items() if rows.any()]
    return doubts + [f"the second lacks the study {study}" for study in missing_studies]


def compare_runs(
    before: pd.DataFrame, after: pd.DataFrame, *, tolerance: float = TOLERANCE
) -> pd.DataFrame:
    """Each barrier and point of `after` against the same one of `before`, on whatever device."""
    before, after = disqualify(before), disqualify(after)
    shared = ["barrier", *(a for a in axis_names(after) if a in before and a != "device")]
    usual = {axis: value for each in FAMILIES.values() for axis, value in each.defaults.items()}
    # Of the columns that only one run has, remarks tell no points apart; axes do.
    further = [
        name
        for table in (after, before)
        for name in axis_names(table)
        if name not in (*shared, "device") and (name in usual or table.duplicated(shared).any())
    ]
    names = [*shared, *further]

    def keyed(table: pd.DataFrame) -> dict[object, Row]:
        table = table.reindex(columns=[*dict.fromkeys([*table, *names])])
        keys = table[names].map(format_cell)
        for name in {*further} & {*usual}:
            keys[name] = keys[name].replace(format_cell(usual[name]), "")
        keys["repeat"] = keys.groupby(names).cumcount()
        return dict(zip(map(tuple, keys.to_numpy()), table.to_dict("records"), strict=True))

    old, new = keyed(before), keyed(after)
    pairs: list[tuple[Row, Row | None]] = [
        (row, old[key]) if key in old else ({**row, "reason": "only in the second"}, None)
        for key, row in new.items()
    ]
    absent = {"status": "absent", "reason": "only in the first", "median_ns": float("nan")}
    pairs += [({**row, **absent}, row) for key, row in old.items() if key not in new]
    return judge_pairs(after.reindex(columns=[*dict.fromkeys([*after, *names])]), pairs, tolerance)


def _tables(path: Path) -> dict[str, Path]:
    if path.is_file():
        return {path.stem: path}
    devices = store.newest_by_card(store.tables_under(path))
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
        cells = {axis: format_cell(row[axis]) for axis in named}
        point = " ".join(f"{axis}={cell}" for axis, cell in cells.items() if cell)
        times = f"{format_cell(row['baseline_ns'])} -> {format_cell(row['median_ns'])} ns"
        outcome = f"{row['ratio']:.2f}x, {times}" if row["ratio"] > 0 else row["reason"]
        print(f"  {row['verdict']:9} {row['barrier']} {point}: {outcome}")
