"""Widgets to browse every recorded sweep, and to measure what they lack."""

import io
import threading
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.backends.backend_agg import FigureCanvasAgg

from .. import style
from ..essay import as_text, listed
from ..essay.figures import remarks, untimed
from ..headers.listing import VIEWS, show
from ..plot.chart import plot
from ..results import store
from ..results.schema import format_cell, in_order
from ..run.sweep import sweep
from ..spec.catalogue import Selection, find, shipped_paths
from ..spec.errors import LabError
from ..spec.plan import axes_of, parse_axes
from ..study import card_for, notebook_parameters, selected
from . import recorded
from .pages import inline_html

_FIGURES = ("median_ns", "p99_ns", "cycles")
Row = dict[str, Any]


class Explorer:
    """Shows the chosen barriers along one axis, with every other axis at its default."""

    def __init__(
        self, barriers: Selection = "*", mode: str = "auto", results: store.Folder = None
    ) -> None:
        notebook_parameters()
        self._headers = {header.name: header for header in find(selected(barriers))}
        self._gpu, self._results = card_for(mode)[0], results
        folders = [Path(results).expanduser()] if results else [store.RECORDED, store.MEASURED]
        self._tables: list[pd.DataFrame] = []
        self._unread: list[str] = []
        for path in (path for folder in folders for path in store.tables_under(folder)):
            try:
                self._tables.append(store.read(path))
            except LabError as error:
                self._unread.append(f"Left out: {as_text(error)}.")
        self._rows = self._rows_by_card()
        if not self._rows:
            raise LabError(f"there is no GPU to measure on, and no results in {folders[0]}")

        names = list(self._headers)
        first = [name for name in ("grid/cooperative", "grid/tuned") if name in names] or names[:1]
        self.barriers = widgets.SelectMultiple(
            options=names, value=first, rows=11, description="Barriers"
        )
        cards = sorted(self._rows, key=lambda card: -len(self._rows[card]))
        self.card = widgets.Dropdown(options=cards, description="Card")
        self.axis = widgets.Dropdown(description="Axis")
        self.size = widgets.Dropdown(description="Participants")
        self.figure = widgets.Dropdown(
            options={style.WORDS["columns"][name]: name for name in _FIGURES}, description="Figure"
        )
        self.values = widgets.Text(description="Values", continuous_update=False)
        self.measure = widgets.Button(
            description="Measure what is missing", layout={"width": "auto"}
        )
        self.view = widgets.ToggleButtons(options=VIEWS)
        self.chart, self.status, self.listing = widgets.Image(), widgets.HTML(), widgets.HTML()
        self.chart.layout = {"width": "560px", "max_width": "100%"}
        self.listing.layout = {"max_height": "30em", "overflow": "auto"}
        self.table = pd.DataFrame()
        self._missing: dict[str, list[str]] = {}
        self._typed: dict[str, str] = {}  # the values that the user gave, by axis
        self._updating, self._lock = False, threading.RLock()
        for control in (self.barriers, self.card, self.axis, self.size, self.figure, self.values):
            control.observe(self._in_turn(self._changed), "value")
        for control in (self.barriers, self.view):
            control.observe(self._in_turn(self._list), "value")
        self.measure.on_click(self._in_turn(self._measure))
        self._changed()
        self._list()

    def _ipython_display_(self) -> None:
        choices = [self.card, self.axis, self.values, self.size, self.figure, self.measure]
        top = widgets.HBox([self.barriers, widgets.VBox(choices)])
        display(widgets.VBox([top, self.chart, self.status, self.view, self.listing]))  # type: ignore[no-untyped-call]

    def _in_turn(self, handler: Callable[[Any], None]) -> Callable[[Any], None]:
        """JupyterLab may deliver two controls' events at once, on different threads."""

        def locked(event: Any) -> None:
            with self._lock:
                handler(event)

        return locked

    def _rows_by_card(self) -> dict[str, list[Row]]:
        """A shipped barrier's rows go by its name, and those of a user's header by its content."""
        shipped = shipped_paths()
        by_hash = {
            header.source_hash(backend): name
            for name, header in self._headers.items()
            if name not in shipped
            for backend in ("cuda", "hip")
        }
        found: dict[str, list[Row]] = {}
        for rows in recorded.sweeps(recorded.with_violations_shared(self._tables)):
            date = str(rows.attrs["metadata"].get("date", ""))
            for row in rows.to_dict("records"):
                is_shipped = row["barrier"] in shipped
                name = row["barrier"] if is_shipped else by_hash.get(row.get("source_hash", ""))
                if name in self._headers and pd.notna(row.get("participants")):
                    found.setdefault(row["device"], []).append(
                        row | {"barrier": name, "date": date}
                    )
        return ({self._gpu.name: []} if self._gpu else {}) | found

    def _changed(self, change: Any = None) -> None:
        """Brings the other controls into line, which would otherwise call this again."""
        if self._updating:
            return
        self._updating, self._missing, self.table = True, {}, pd.DataFrame()
        self.chart.layout.display = "none"
        try:
            notes = self._redraw(change["owner"] if change else None)
        except LabError as error:
            notes = [as_text(error)]
        finally:
            self._updating = False
            self.measure.disabled = not (self._missing and self._can_measure())
        self.status.value = "<br>".join(map(inline_html, [*notes, *self._unread]))

    def _can_measure(self) -> bool:
        return bool(self._gpu and self._gpu.name == self.card.value)

    def _redraw(self, changed: Any) -> list[str]:
        """Draws what there is, and returns what to say about it, in Markdown."""
        headers = [self._headers[name] for name in self.barriers.value]
        if not headers:
            return ["Choose a barrier."]
        _offer(self.axis, list(dict.fromkeys(a for header in headers for a in axes_of(header))))
        axis = self.axis.value
        known = [
            row
            for rows in self._rows.values()
            for row in rows
            if row["barrier"] in self.barriers.value
            and not recorded.departures(self._headers[row["barrier"]], row, [axis])
        ]
        sizes = self._offer_sizes(known, changed)
        at_size = [r for r in known if self.size.disabled or r["participants"] == self.size.value]
        here = [row for row in at_size if row["device"] == self.card.value]
        if changed is self.values:
            self._typed[axis] = self.values.value.strip()
        usual = in_order(row.get(axis) for row in here or at_size)
        usual = usual or (sizes if self.size.disabled else [])
        self.values.value = self._typed.get(axis) or ", ".join(map(format_cell, usual))
        if not self.values.value:
            return [f"Nothing is recorded along `{axis}`. On a GPU, give values to measure."]

        wanted = [*map(format_cell, parse_axes(headers, {axis: self.values.value})[axis])]
        newest = {(row["barrier"], format_cell(row.get(axis))): row for row in here}
        rows = []
        for header in headers:
            for value in wanted if axis in axes_of(header) else [""]:
                if row := newest.get((header.name, value)):
                    rows.append(row)
                else:
                    self._missing.setdefault(header.name, []).append(value)
        return [*self._draw(pd.DataFrame(rows)), *self._on_missing(known)]

    def _offer_sizes(self, known: list[Row], changed: Any) -> list[int]:
        """Keeps a size that the user chose, and otherwise takes the one with the most points."""
        axis, family = self.axis.value, self._headers[self.barriers.value[0]].family
        usual = family.default_participants(self._gpu) if self._gpu else []
        sizes = in_order([*(int(row["participants"]) for row in known), *usual])
        _offer(self.size, sizes)
        self.size.disabled = axis == "participants"
        here = [row for row in known if row["device"] == self.card.value] or known
        points = {(row["participants"], row["barrier"], format_cell(row.get(axis))) for row in here}
        count = [size for size, *_ in points].count
        is_new = changed in (None, self.axis, self.barriers)
        if sizes and (is_new or (changed is self.card and not count(self.size.value))):
            self.size.value = max([self.size.value, *reversed(sizes)], key=count)
        return sizes

    def _on_missing(self, known: list[Row]) -> list[str]:
        """How many points are missing, where they were recorded, and how to measure them."""
        if not (count := sum(map(len, self._missing.values()))):
            return []
        sizes: dict[str, set[int]] = {}
        for row in known:
            if format_cell(row.get(self.axis.value)) in self._missing.get(row["barrier"], ()):
                sizes.setdefault(row["device"], set()).add(int(row["participants"]))
        places = [
            f"on {card}"
            if self.size.disabled
            else f"on {card} with {listed(sorted(each))} participants"
            for card, each in sizes.items()
        ]
        notes = [f"Points not measured on {self.card.value}: {count}."]
        if places:
            notes.append(f"Some are recorded {'; and '.join(places)}.")
        if not self._gpu:
            notes.append("Measuring them needs a GPU.")
        elif not self._can_measure():
            notes.append(f"To measure them here, choose the card {self._gpu.name}.")
        return [as_text(" ".join(notes))]

    def _draw(self, rows: pd.DataFrame) -> list[str]:
        if rows.empty:
            return []
        axis, y = self.axis.value, self.figure.value
        self.table = rows.drop(columns=["date", "section"], errors="ignore")
        self.table = self.table.reindex(columns=[*dict.fromkeys([*self.table, axis, y])])
        self.table.attrs["metadata"] = {"date": rows["date"].max()}
        if self.table[y].isna().all():
            return [f"These rows have no {style.axis_title(y, rows)}.", *untimed(self.table)]
        is_along_axis = self.table.loc[self.table[y].notna(), axis].notna().any()
        figure: Any = plot(self.table, axis if is_along_axis else "barrier", y).figure
        image = io.BytesIO()
        figure.set_dpi(160)
        # `savefig` would draw twice, once to find the layout.
        canvas: Any = FigureCanvasAgg(figure)
        canvas.print_png(image, pil_kwargs={"compress_level": 1})
        plt.close(figure)
        self.chart.value, self.chart.layout.display = image.getvalue(), None
        return remarks(figure, self.table)

    def _measure(self, _button: object) -> None:
        """All chosen barriers run at each missing value, so that they are timed side by side."""
        axes: dict[str, Any] = {"participants": self.size.value}
        if values := [*filter(None, (v for each in self._missing.values() for v in each))]:
            axes[self.axis.value] = values
        self.status.value = "Measuring…"
        try:
            table = sweep([self._headers[name].path for name in self.barriers.value], **axes)
            saved = store.save(table, "explorer", results=self._results)
        except LabError as error:
            self.status.value = escape(str(error))
            return
        self._tables.append(store.read(saved))
        self._rows = self._rows_by_card()
        self._changed({"owner": self.measure})
        self.status.value += f"<br>Saved in {escape(str(saved))}."

    def _list(self, _change: object = None) -> None:
        paths = [self._headers[name].path for name in self.barriers.value]
        try:
            self.listing.value = "".join(
                show(path, self.view.value)._repr_html_() for path in paths
            )
        except LabError as error:
            self.listing.value = f"<pre>{escape(str(error))}</pre>"


def _offer(control: Any, options: list[Any]) -> None:
    """Changes a control's options, and keeps its value if that is still among them."""
    if list(control.options) != options:
        kept = control.value
        control.options = options
        control.value = kept if kept in options else next(iter(options), None)
