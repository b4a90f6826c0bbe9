"""A notebook's link to its results: it measures and stores them, or replays recorded ones."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from IPython.core.getipython import get_ipython
from IPython.display import display

from .results import store
from .results.schema import FIXED, format_cell, from_csv, in_order, sort, tabulate, to_csv
from .run.hardware import describe_run, require_gpu
from .run.sweep import describe_peers, measure
from .spec.axes import as_list
from .spec.card import Card
from .spec.catalogue import Selection, find
from .spec.errors import LabError, require_choice
from .spec.paths import include_dir
from .spec.plan import parse_axes, plan
from .spec.sources import Options, code_hash
from .style import as_text

MODES, PRESETS = ("auto", "measure", "replay"), ("full", "quick")
_COMMON = ("mode", "preset", "results", "device", "run")
# The report looks for this among a notebook's outputs.
STALE_MARK = "barrierlab.stale"

Row = Mapping[str, Any]
Rows = Iterable[Row]
T = TypeVar("T")


def card_for(mode: str) -> tuple[Card | None, str]:
    """The card to measure on; or None, to replay, and a clause that says why if `auto` chose so."""
    require_choice("mode", mode, MODES)
    try:
        return None if mode == "replay" else require_gpu(), ""
    except LabError as error:
        if mode == "measure":
            raise
        return None, f": {error}"


class Study:
    """See docs/notebooks.md."""

    def __init__(
        self,
        name: str,
        mode: str = "auto",
        preset: str = "full",
        results: store.Folder = None,
        device: str | None = None,
        run: object = None,
        *,
        seed: int = 0,
    ) -> None:
        parameters = notebook_parameters()
        require_choice("preset", preset, PRESETS)
        card, why = card_for(mode)
        if card and device and store.slug(str(device)) not in store.slug(card.name):
            if mode == "measure":
                raise LabError(f"device={device!r} is not the GPU here, which is {card.name}")
            card = None
        self.name, self.seed, self.measuring = name, seed, card is not None
        folder = str(results) if results else None
        self._sections: dict[str, list[Row]] = {}
        self._finished: set[str] = set()
        self.path: Path | None = None
        if card:
            self.card, self.preset = card, preset
            self._free_paths = partial(store.free_paths, name, card.name, folder, run)
            self.metadata = {**describe_run(card, seed), "preset": preset, "parameters": parameters}
            self.say(f"**Measuring** on {as_text(card.name)}, with the {preset} preset.")
            return
        self.path = store.locate(name, folder, device, run)
        self._recorded = store.read(self.path)
        self.metadata = self._recorded.attrs["metadata"]
        self.card = store.card_of(self.metadata, self.path)
        self.preset = self.metadata.get("preset", "full")
        # An earlier release's study made other sweeps, and its run should still be shown.
        is_current = "finished_sections" in self.metadata and not self._recorded["stale"].any()
        then = self.metadata.get("parameters", {})
        # Whether a point that the recording lacks is an error, and not a skipped row.
        self._strict = is_current or any(then.get(name) != v for name, v in parameters.items())
        where = f"{self.card.name} on {str(self.metadata.get('date'))[:10]}"
        how = as_text(f"{where}, with the {self.preset} preset{why}")
        self.say(f"**Replaying** results recorded on {how.rstrip('.')}.")

    def pick(self, full: T, quick: T, given: T | None = None) -> T:
        """`given`, a notebook parameter, if it was set; else the value for this preset."""
        if given is not None:
            return given
        return quick if self.preset == "quick" else full

    def sweep(
        self, section: str, barriers: Selection, *, options: Options = (), **axes: object
    ) -> pd.DataFrame:
        """`bl.sweep`, stored as a section of this study or replayed from it."""
        items = selected(barriers)
        headers = find(items, options)
        values = parse_axes(headers, axes)
        names = [header.name for header in headers]
        tasks = plan(headers, values, self.card)
        if self.measuring:
            if self.metadata["peers"] == "blocks of one GPU" and "transport" in values:
                self.metadata |= describe_peers(tasks)
            return self._finish(self._record(section, measure(tasks, self.card, self.seed)), names)
        recorded, picked, absent = self._section(section), [], []
        known = {*recorded["barrier"]}
        for item in items:
            if self._strict and not known & {header.name for header in find(item)}:
                raise LabError(f"{item} was never recorded; recorded: {', '.join(sorted(known))}")
        for name, group in groupby(tasks, key=lambda task: task.header.name):
            points = [{a: t.point[a] for a in values if a in t.point} for t in group]
            own, strict = recorded[recorded["barrier"] == name], self._strict and name in known
            found, missing = _rows_at(own, points, name, strict=strict)
            picked += found
            absent += [{"barrier": name, **point} for point in missing]
        hashes = {header.name: header.source_hash(self.card.backend) for header in headers}
        return self._finish(self._marked(recorded.loc[picked], hashes, absent), names)

    def table(
        self,
        section: str,
        function: Callable[..., Rows | pd.DataFrame],
        *,
        sources: Iterable[str | Path],
        figures: Iterable[str] = (),
        **axes: object,
    ) -> pd.DataFrame:
        """The rows of `function(**axes)`, stored or replayed. Each axis is passed as a list."""
        values = {name: [*map(_number, as_list(v))] for name, v in axes.items() if v is not None}
        source_hash = code_hash((include_dir() / source for source in sources), self.card.backend)
        if not self.measuring:
            rows = self._section(section)
            for axis, each in values.items():
                points = ({axis: value} for value in each)
                found, _ = _rows_at(rows, points, section, strict=self._strict)
                # A row that leaves an axis empty holds for all of it.
                rows = rows[rows.index.isin(found) | rows.reindex(columns=[axis])[axis].isna()]
            hashes = dict.fromkeys(rows["barrier"], source_hash)
            absent = [] if len(rows) else [{"barrier": section}]
            return self._finish(self._marked(rows, hashes, absent))
        for key, added in (("figures", figures), ("other_sections", [section])):
            self.metadata[key] = sorted({*self.metadata.get(key, ()), *added})
        made = function(**values)
        defaults: dict[str, object] = {"device": self.card.name, "status": "ok", "traffic": "none"}
        defaults |= {name: each[0] for name, each in values.items() if len(each) == 1}
        made = made.to_dict("records") if isinstance(made, pd.DataFrame) else made
        labelled = ({**defaults, **row, "source_hash": source_hash} for row in made)
        return self._finish(self._record(section, labelled))

    def say(self, markdown: str, **marks: object) -> None:
        """Shows computed prose, after any figure that the cell has drawn so far."""
        data = {"text/markdown": markdown, "text/plain": markdown}
        show = partial(display, data, metadata=marks, raw=True)
        shell, pyplot = get_ipython(), sys.modules.get("matplotlib.pyplot")
        if not (shell and pyplot and pyplot.get_fignums()):
            show()
            return

        # A figure appears when its cell ends; to show it now would lose what is drawn on it later.
        def when_the_cell_ends() -> None:
            shell.events.unregister("post_execute", when_the_cell_ends)
            show()

        shell.events.register("post_execute", when_the_cell_ends)

    def _record(self, section: str, made: Rows) -> pd.DataFrame:
        if not self.path:  # a run that is taken is refused before anything is measured
            self._free_paths()
        rows: list[Row] = []
        self._finished.discard(section)
        due = 0.0
        try:
            for row in made:
                rows.append({"note": "", **row, "section": section})
                if (start := time.monotonic()) >= due:
                    self._save(section, rows)
                    # Saving takes at most a twentieth of the time, however long the table grows.
                    due = start + max(1, 20 * (time.monotonic() - start))
            self._finished.add(section)
        finally:
            table = self._save(section, rows) if rows else tabulate([]).assign(section="")
        return table[table["section"] == section].drop(columns="section").assign(stale=False)

    def _save(self, section: str, rows: list[Row]) -> pd.DataFrame:
        self._sections[section] = rows
        table = tabulate(chain(*self._sections.values()))
        table.attrs["metadata"] = self.metadata | {"finished_sections": sorted(self._finished)}
        if self.path:
            store.update(table, self.path)
        else:
            self.path = store.create(table, self._free_paths())
        return table

    def _section(self, section: str) -> pd.DataFrame:
        names = self._recorded.reindex(columns=["section"])["section"]
        if self._strict and section not in {*names}:
            known = ", ".join(dict.fromkeys(names.dropna()))
            raise LabError(f"{self.path} has no section {section!r}; it has: {known}")
        return self._recorded[names == section].drop(columns="section", errors="ignore")

    def _marked(self, rows: pd.DataFrame, hashes: Mapping[str, str], absent: Rows) -> pd.DataFrame:
        """The recorded rows with their staleness, and a skipped row for each absent point."""
        skipped = {"device": self.card.name, "status": "skipped", "reason": "not in this recording"}
        added = [skipped | {"stale": False, **point} for point in absent]
        rows = rows.assign(stale=store.is_stale(rows, hashes))
        rows = pd.concat([rows, pd.DataFrame(added)], ignore_index=True) if added else rows
        if stale := sorted({*rows.loc[rows["stale"], "barrier"]}):
            names = as_text(", ".join(stale))
            self.say(f"**Stale:** the source has changed since {names} ran.", **{STALE_MARK: stale})
        return rows

    def _finish(self, rows: pd.DataFrame, barriers: Sequence[str] = ()) -> pd.DataFrame:
        """The same columns, types, digits and order, whether measured or replayed."""
        empty = {name for name in rows if not any(map(format_cell, rows[name]))}
        table = from_csv(to_csv(rows.drop(columns=empty - {*FIXED, "note"})), self.name)
        table.attrs["metadata"] = self.metadata
        return sort(table, barriers)


def _rows_at(
    recorded: pd.DataFrame, points: Rows, what: str, *, strict: bool
) -> tuple[list[int], list[Row]]:
    """The index of the rows at these points, and the points that have none, unless `strict`.

    Only the points' own axes are matched, so that a changed default leaves a row stale, not lost.
    """
    points = list(points)
    columns = recorded.reindex(columns=[*points[0]])
    keys = [tuple(map(format_cell, cells)) for _, *cells in columns.itertuples()]
    asked, known = {tuple(map(format_cell, point.values())): point for point in points}, {*keys}
    missing = [point for key, point in asked.items() if key not in known]
    if missing and strict:
        raise LabError(f"{what} {_advice(columns, missing[0])}")
    return [index for index, key in zip(columns.index, keys, strict=True) if key in asked], missing


def _advice(columns: pd.DataFrame, point: Row) -> str:
    known: dict[str, Sequence[str]] = {a: [*map(format_cell, in_order(columns[a]))] for a in point}
    new = [axis for axis in point if format_cell(point[axis]) not in known[axis]] or [*point]
    asked = ", ".join(f"{axis}={point[axis]}" for axis in new)
    choices = "; ".join(f"{axis}: {', '.join(known[axis]) or 'none'}" for axis in new)
    return f"was never recorded with {asked}; recorded {choices}. Choose among these, or use a GPU."


def selected(barriers: Selection) -> list[str | Path]:
    """Also takes the one string that papermill passes for a list."""
    if isinstance(barriers, str) and not Path(barriers).is_file():
        return [str(item) for item in as_list(barriers)]
    return [barriers] if isinstance(barriers, str | Path) else list(barriers)


def _number(item: object) -> object:
    return int(item) if isinstance(item, str) and item.isdigit() else item


def notebook_parameters() -> dict[str, object]:
    """The study's own parameters that are set, read from the cells that have run.

    papermill only warns of a name that the parameters cell lacks, and then runs without it.
    """
    namespace = shell.user_ns if (shell := get_ipython()) else {}
    known: list[str] = []
    for cell in namespace.get("In", ()):
        names = re.findall(r"^(\w+)\s*(?::[^=\n]+)?=", cell, re.MULTILINE)
        if known and cell.startswith("# Parameters\n"):
            if unknown := {*names} - {*known}:
                takes = ", ".join(known)
                raise LabError(f"unknown parameter {min(unknown)!r}; this notebook takes: {takes}")
        elif {"mode", "results"} <= {*names}:
            known = names
    values = {name: namespace.get(name) for name in known if name not in _COMMON}
    text = json.dumps(values, default=lambda v: as_list(v) if isinstance(v, Iterable) else str(v))
    return {name: value for name, value in json.loads(text).items() if value is not None}
