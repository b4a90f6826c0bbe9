"""Results on disk: `<results>/<device>/<run>/<study>.csv`, with its metadata in `<study>.json`."""

import json
import re
import warnings
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from glob import escape
from pathlib import Path
from typing import Any

import pandas as pd

from ..spec.card import Card
from ..spec.catalogue import read_header, shipped_paths
from ..spec.errors import LabError
from ..spec.paths import ROOT, create_files, replace_file
from ..spec.sources import read_source
from .schema import FIXED, from_csv, require, sort, to_csv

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


def free_paths(study: str, device: str, results: Folder, run: object = None) -> list[Path]:
    """Where a new table may go, best first. A concurrent run may yet take any of them."""
    folder = Path(results or MEASURED).expanduser() / slug(device)
    name, stamp = f"{_checked('study', study)}.csv", new_run_name()
    runs = [_checked("run", run)] if run else [stamp, *(f"{stamp}-{n:03}" for n in range(2, 100))]
    if free := [folder / each / name for each in runs if not (folder / each / name).exists()]:
        return free
    taken = folder / runs[0] / name
    raise LabError(f"{taken} exists, and a run is never overwritten: choose another `run`")


def _files(table: pd.DataFrame, path: Path) -> dict[Path, bytes]:
    stamps = {"format": FORMAT, "saved": datetime.now(UTC).isoformat()}
    metadata = json.dumps(table.attrs.get("metadata", {}) | stamps, indent=1, sort_keys=True)
    text = to_csv(sort(table.drop(columns="stale", errors="ignore")))
    return {path.with_suffix(".json"): f"{metadata}\n".encode(), path: text.encode()}


def create(table: pd.DataFrame, paths: list[Path]) -> Path:
    """Stores the table at the first of the paths that is free. A failure leaves no file."""
    for path in paths:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                create_files(_files(table, path))
                return path
        except OSError as error:
            raise LabError(f"cannot write {path}: {error.strerror}") from None
    raise LabError(f"{path} or its .json exists, and a run is never overwritten")


def update(table: pd.DataFrame, path: Path) -> None:
    """Replaces a table that `create` made. The metadata never speaks of rows that are not there."""
    for file, content in reversed(_files(table, path).items()):
        replace_file(file, content)


def save(table: pd.DataFrame, name: str | Path, *, results: Folder = None) -> Path:
    """Stores a table as a new run under `results` (./runs), or at a path that ends in .csv."""
    require(table, *FIXED)
    if table.empty:
        raise LabError("the table has no rows to save")
    if Path(name).suffix.lower() == ".csv":
        return create(table, [Path(name).expanduser()])
    if len(devices := table["device"].unique()) > 1:
        raise LabError(f"a run is of one device, but the table has: {', '.join(devices)}")
    return create(table, free_paths(str(name), devices[0], results))


def read_metadata(path: Path) -> dict[str, Any]:
    """Reads the metadata stored beside a CSV. A table that travelled alone has none."""
    if not (beside := path.with_suffix(".json")).exists():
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
    metadata, table = read_metadata(path), from_csv(read_source(path), path)
    table.attrs["metadata"] = metadata
    backend, shipped = metadata.get("card", {}).get("backend", "cuda"), shipped_paths()
    names = {*table["barrier"]} & {*shipped}
    hashes = {name: read_header(shipped[name]).source_hash(backend) for name in names}
    table["stale"] = is_stale(table, hashes)
    if "section" in table:
        # Rows that no sweep made have sources of their own, which only their notebook knows.
        table["stale"] &= ~table["section"].isin(metadata.get("other_sections", ()))
    return sort(table)


def is_stale(table: pd.DataFrame, hashes: Mapping[str, str]) -> pd.Series:
    """Which rows were measured from other code than that with these hashes, by barrier."""
    then = table.get("source_hash", "")
    return table["barrier"].isin(hashes) & (then != "") & (table["barrier"].map(hashes) != then)


def _is_results(path: Path) -> bool:
    """Tells our tables, even damaged ones, from any other CSV that a user keeps among them."""
    files = filter(Path.is_file, (path, path.with_suffix(".json")))
    with ExitStack() as stack:
        start = b"".join(stack.enter_context(file.open("rb")).read(1 << 14) for file in files)
    return bool(re.search(rb'(?i)barrier\b.*status.*median.ns|"format": \d', start))


def _saved(path: Path) -> tuple[str, str]:
    metadata = read_metadata(path)
    modified = datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat()
    return str(metadata.get("saved") or metadata.get("date") or modified), path.parent.name


def tables_under(
    folder: Path, study: str | None = None, device: str | None = None, run: object = None
) -> list[Path]:
    """The results tables in a run's folder, a device's, or a folder of devices, oldest first."""
    name = f"{escape(study)}.csv" if study else "[!.]*.csv"
    wanted = slug(str(device)) if device else ""
    found = (path for depth in ("", "*/", "*/*/") for path in sorted(folder.glob(depth + name)))
    of_run = (path for path in found if not run or path.parent.name == str(run))
    paths = [path for path in of_run if wanted in device_of(path) and _is_results(path)]
    # Part of a device's name will do, but a whole one wins.
    return sorted([path for path in paths if device_of(path) == wanted] or paths, key=_saved)


def device_of(path: Path) -> str:
    return path.resolve().parent.parent.name


def _stopped_before(later: Path, earlier: Path) -> bool:
    """Whether the later run of a study finished only some of the earlier one's sections."""
    tables = [read(later), read(earlier)]
    if not all("section" in table for table in tables):
        return False
    new, old = ({*t.attrs["metadata"].get("finished_sections", t["section"])} for t in tables)
    return new < old


def newest_by_card(paths: list[Path]) -> dict[str, dict[str, Path]]:
    """By device and study, of `paths` given oldest first. The card with most studies leads."""

    def studies_of_its_card(path: Path) -> int:
        return len({each.stem for each in path.resolve().parent.parent.glob("*/*.csv")})

    # Among equals the newest leads; but the lab's own order must not follow from when it measured.
    is_ours = all(path.is_relative_to(RECORDED) for path in paths)
    among_equals = sorted(paths) if is_ours else paths[::-1]
    leading = sorted(among_equals, key=studies_of_its_card, reverse=True)
    found: dict[str, dict[str, Path]] = {device_of(path): {} for path in leading}
    newest = {(device_of(path), path.stem): path for path in paths}
    for path in paths:
        earlier = found[device_of(path)].get(path.stem)
        if not (earlier and _stopped_before(path, earlier)):
            found[device_of(path)][path.stem] = path
        elif path in newest.values():
            advice = f"using the run before; run={path.parent.name!r} gives this one"
            warnings.warn(f"{path} is unfinished: {advice}", stacklevel=1)
    return found


def locate(study: str, results: Folder, device: str | None = None, run: object = None) -> Path:
    """The newest table of a study. With no `device`, it is from the card with the most studies."""
    folder = Path(results or RECORDED).expanduser()
    if matching := tables_under(folder, study, device, run):
        return next(iter(newest_by_card(matching).values()))[study]
    if paths := tables_under(folder, study):
        recorded = ", ".join(f"{device_of(path)}/{path.parent.name}" for path in paths)
        raise LabError(f"{study} was not recorded with {device=}, {run=}; its runs: {recorded}")
    studies = ", ".join(sorted({path.stem for path in tables_under(folder)})) or "none"
    raise LabError(f"{folder} has no results of {study!r}; its studies: {studies}")


def load(
    name: str | Path, *, results: Folder = None, device: str | None = None, run: object = None
) -> pd.DataFrame:
    """A CSV by its path, or a study's newest run: in ./runs if it is there, else as recorded."""
    if (path := Path(name).expanduser()).suffix.lower() == ".csv":
        return read(path)
    study = _checked("study", name)
    if not results:
        is_own = tables_under(MEASURED, study, device, run)
        # A name that neither has is refused with the user's own studies, if there are any.
        is_unknown = not tables_under(RECORDED, study) and tables_under(MEASURED)
        results = MEASURED if is_own or is_unknown else RECORDED
    return read(locate(study, results, device, run))
