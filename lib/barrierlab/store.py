"""Results on disk: `<results>/<device>/<run>/<study>.csv`, with its metadata in `<study>.json`."""

import json
import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from glob import escape
from pathlib import Path
from typing import Any

import pandas as pd

from .card import Card
from .catalogue import read_header, shipped_paths
from .columns import FIXED
from .errors import LabError
from .paths import ROOT
from .sources import read_source
from .tables import from_csv, require, sort, to_csv

FORMAT = 1
# The runs that come with the lab, and, under the current folder, those that a user measures.
RECORDED, MEASURED = ROOT / "results", Path("runs")

Folder = str | Path | None


def slug(device: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", device.lower()).strip("-") or "unknown"


def new_run_name() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}"


def _checked(kind: str, name: object) -> str:
    if not re.fullmatch(r"\w[\w .+-]{0,99}", str(name)):
        raise LabError(f"{name!r} cannot name a {kind}: use up to 100 letters, digits and `_-.+ `")
    return str(name)


def claim(study: str, device: str, results: Folder, run: object = None) -> Path:
    """Reserves a file for a study that no other run, past or concurrent, has."""
    folder = Path(results or MEASURED).expanduser() / slug(device)
    name, stamp = f"{_checked('study', study)}.csv", new_run_name()
    runs = [_checked("run", run)] if run else [stamp, *(f"{stamp}-{n:03}" for n in range(2, 1000))]
    for path in (folder / each / name for each in runs):
        if _reserve(path):
            return path
    raise LabError(f"{path} exists, and a run is never overwritten: choose another `run`")


def _reserve(path: Path) -> bool:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.with_suffix(".json").touch(exist_ok=False)
            return True
    except OSError as error:
        if not path.with_suffix(".json").exists():
            raise LabError(f"cannot write {path}: {error.strerror}") from None
    return False


def write(table: pd.DataFrame, path: Path) -> None:
    """Replaces each of the two files in one step, so that a reader never sees half of one."""
    metadata = {**table.attrs.get("metadata", {}), "format": FORMAT}
    texts = {
        path.with_suffix(".json"): json.dumps(metadata, indent=1, sort_keys=True) + "\n",
        path: to_csv(sort(table.drop(columns="stale", errors="ignore"))),
    }
    for target, text in texts.items():
        partial = target.with_name(f".{target.name}.{os.getpid()}")
        partial.write_text(text, encoding="utf-8", newline="")
        partial.replace(target)


def save(table: pd.DataFrame, name: str | Path, *, results: Folder = None) -> Path:
    """Stores a table as a new run under `results` (./runs), or at a path that ends in .csv."""
    require(table, *FIXED)
    if table.empty:
        raise LabError("the table has no rows to save")
    if Path(name).suffix.lower() == ".csv":
        path = Path(name).expanduser()
        if not _reserve(path):
            raise LabError(f"{path} or its .json exists, and a run is never overwritten")
    elif len(devices := table["device"].unique()) > 1:
        raise LabError(f"a run is of one device, but the table has: {', '.join(devices)}")
    else:
        path = claim(str(name), devices[0], results)
    write(table, path)
    return path


def read_metadata(path: Path) -> dict[str, Any]:
    """That of the CSV at `path`. A table that travelled alone has none."""
    beside = path.with_suffix(".json")
    if not beside.exists():
        return {}
    try:
        metadata = json.loads(read_source(beside))
    except json.JSONDecodeError as error:
        raise LabError(f"{beside} is damaged: {error}") from None
    if not isinstance(metadata, dict) or not isinstance(metadata.get("format"), int):
        raise LabError(f"{beside} is damaged: it states no `format`")
    if metadata["format"] > FORMAT:
        raise LabError(
            f"{beside} is in format {metadata['format']}, newer than this barrierlab's {FORMAT}: "
            "upgrade barrierlab"
        )
    return metadata


def card_of(metadata: Mapping[str, Any], origin: object) -> Card:
    try:
        return Card(**metadata["card"])
    except (KeyError, TypeError):
        raise LabError(f"{origin} needs its .json beside it, with the card described") from None


def read(path: Path) -> pd.DataFrame:
    """The table at `path`, with `stale` true where a shipped barrier has changed since."""
    metadata = read_metadata(path)
    table = from_csv(read_source(path), path)
    table.attrs["metadata"] = metadata
    shipped = shipped_paths()
    hashes = {n: read_header(shipped[n]).source_hash() for n in set(table["barrier"]) & {*shipped}}
    table["stale"] = is_stale(table, hashes)
    if "section" in table:
        # Rows that no sweep made have sources of their own, which only their notebook knows.
        table["stale"] &= ~table["section"].isin(metadata.get("other_sections", ()))
    return sort(table)


def is_stale(table: pd.DataFrame, hashes: Mapping[str, str]) -> pd.Series:
    """Which rows were measured from other code than that with these hashes, by barrier."""
    then = table.get("source_hash", "")
    return table["barrier"].isin(hashes) & (then != "") & (table["barrier"].map(hashes) != then)


def tables_under(folder: Path, study: str | None = None) -> list[Path]:
    """The CSV files in a run's folder, a device's, or a folder of devices, oldest first."""
    name = f"{escape(study)}.csv" if study else "[!.]*.csv"
    paths = [path for depth in ("", "*/", "*/*/") for path in folder.glob(depth + name)]
    return sorted(paths, key=lambda p: (str(read_metadata(p).get("date", "")), p.parent.name, p))


def device_of(path: Path) -> str:
    return path.resolve().parent.parent.name


def newest_by_card(paths: list[Path]) -> dict[str, dict[str, Path]]:
    """By device and study, of `paths` given oldest first. The card with most studies leads."""

    def studies_of_its_card(path: Path) -> int:
        return len({each.stem for each in path.resolve().parent.parent.glob("*/*.csv")})

    leading = sorted(reversed(paths), key=studies_of_its_card, reverse=True)
    found: dict[str, dict[str, Path]] = {device_of(path): {} for path in leading}
    for path in paths:
        found[device_of(path)][path.stem] = path
    return found


def _matching(paths: list[Path], device: str | None, run: object) -> list[Path]:
    """Those of this run and device. Part of a device's name will do, but the whole of one wins."""
    wanted = slug(str(device)) if device else ""
    paths = [p for p in paths if wanted in device_of(p) and str(run or "") in ("", p.parent.name)]
    return [path for path in paths if device_of(path) == wanted] or paths


def locate(study: str, results: Folder, device: str | None = None, run: object = None) -> Path:
    """The newest table of a study. With no `device`, that of the card with the most studies."""
    folder = Path(results or RECORDED).expanduser()
    paths = tables_under(folder, study)
    if not paths:
        studies = ", ".join(sorted({path.stem for path in tables_under(folder)})) or "none"
        raise LabError(f"{folder} has no results of {study!r}; its studies: {studies}")
    recorded = ", ".join(f"{device_of(path)}/{path.parent.name}" for path in paths)
    paths = _matching(paths, device, run)
    if not paths:
        asked = f"device={device!r}, run={run!r}"
        raise LabError(f"{study} was not recorded with {asked}; its runs: {recorded}")
    return next(iter(newest_by_card(paths).values()))[study]


def load(
    name: str | Path, *, results: Folder = None, device: str | None = None, run: object = None
) -> pd.DataFrame:
    """A CSV by its path, or a study's newest run: in ./runs if it is there, else as recorded."""
    path = Path(name).expanduser()
    if path.suffix.lower() == ".csv":
        return read(path)
    study = _checked("study", name)
    if not results:
        is_own = _matching(tables_under(MEASURED, study), device, run)
        # A name that neither has is refused with the user's own studies, if there are any.
        is_unknown = not tables_under(RECORDED, study) and any(MEASURED.glob("*/*/*.csv"))
        results = MEASURED if is_own or is_unknown else RECORDED
    return read(locate(study, results, device, run))
