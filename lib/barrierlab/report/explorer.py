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

from ..headers.listing import VIEWS, show
from ..plot.chart import plot
from ..results import store
from ..results.schema import in_order, shown
from ..run.sweep import sweep
from ..spec.catalogue import Selection, find
from ..spec.errors import LabError
from ..spec.plan import axes_of, parse_axes
from ..study import card_for, notebook_parameters, selected
from . import recorded

_FIGURES = ("median_ns", "p99_ns", "cycles")


class Explorer:
    """Shows the chosen barriers along one axis, with every other axis at its default."""

    def __init__(
        self, barriers: Selection = "*", mode: str = "auto", results: store.Folder = None
    ) -> None:
        notebook_parameters()
        self._headers = {header.name: header for header in find(selected(barriers))}
        self._gpu, self._results = card_for(mode)[0], results
        self._rows: dict[str, list[dict[str, Any]]] = {self._gpu.name: []} if self._gpu else {}
        folders = [Path(results).expanduser()] if results else [store.RECORDED, store.MEASURED]
        for folder in folders:
            self._add(*map(store.read, store.tables_under(folder)))
        if not self._rows:
            raise LabError(f"there is no GPU to measure on, and no results in {folders[0]}")

        names = list(self._headers)
        first = [name for name in ("grid/cooperative", "grid/tuned") if name in names] or names[:1]
        self.barriers = widgets.SelectMultiple(
            options=names, value=first, rows=11, description="Barriers"
        )
        self.card = widgets.Dropdown(options=list(self._rows), description="Card")
        self.axis = widgets.Dropdown(description="Axis")
        self.size = widgets.Dropdown(description="Participants")
        self.figure = widgets.Dropdown(options=_FIGURES, description="Figure")
        self.values = widgets.Text(description="Values", continuous_update=False)
        self.measure = widgets.Button(
            description="Measure what is missing", layout={"width": "auto"}
        )
        self.view = widgets.ToggleButtons(options=VIEWS)
        self.chart, self.status, self.listing = widgets.Image(), widgets.HTML(), widgets.HTML()
        self.chart.layout = {"width": "800px", "max_width": "100%"}
        self.listing.layout = {"max_height": "30em", "overflow": "auto"}
        self._missing: dict[str, list[object]] = {}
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
        display(widgets.VBox([top, self.status, self.chart, self.view, self.listing]))  # type: ignore[no-untyped-call]

    def _in_turn(self, handler: Callable[[Any], None]) -> Callable[[Any], None]:
        """JupyterLab may deliver two controls' events at once, on different threads."""

        def locked(event: Any) -> None:
            with self._lock:
                handler(event)

        return locked

    def _add(self, *tables: pd.DataFrame) -> None:
        for rows in recorded.sweeps(tables):
            date = rows.attrs["metadata"].get("date", "")
            for row in rows[rows["barrier"].isin(self._headers)].to_dict("records"):
                self._rows.setdefault(row["device"], []).append({**row, "date": str(date)})

    def _along_axis(self, device: str) -> list[dict[str, Any]]:
        axis, rows = self.axis.value, self._rows[device]
        return [
            row
            for row in rows
            if row["barrier"] in self.barriers.value
            and not recorded.departures(self._headers[row["barrier"]], row, [axis])
        ]

    def _changed(self, change: Any = None) -> None:
        """Brings the other controls into line, which would otherwise call this again."""
        if self._updating:
            return
        self._updating, self._missing = True, {}
        try:
            self.status.value = escape(self._redraw(change["owner"] if change else None))
        except LabError as error:
            self.chart.layout.display, self.status.value = "none", escape(str(error))
        finally:
            self._updating = False
            self.measure.disabled = not (
                self._missing and self._gpu and self._gpu.name == self.card.value
            )

    def _redraw(self, changed: object) -> str:
        headers = [self._headers[name] for name in self.barriers.value]
        if not headers:
            raise LabError("Choose a barrier.")
        _offer(self.axis, list(dict.fromkeys(a for header in headers for a in axes_of(header))))
        axis, by_size = self.axis.value, self.axis.value == "participants"
        by_card = {device: self._along_axis(device) for device in self._rows}
        known = [row for rows in by_card.values() for row in rows]
        usual = headers[0].family.default_participants(self._gpu) if self._gpu else []
        sizes = in_order([*(int(row["participants"]) for row in known), *usual])
        _offer(self.size, sizes)
        self.size.disabled = by_size
        if changed is self.axis and sizes:
            points = {(row["participants"], row["barrier"], shown(row.get(axis))) for row in known}
            self.size.value = max(reversed(sizes), key=[size for size, *_ in points].count)
        at_size = [row for row in known if by_size or row["participants"] == self.size.value]
        if changed in (None, self.axis, self.barriers, self.size):
            values = sizes if by_size else in_order(row.get(axis) for row in at_size)
            self.values.value = ", ".join(map(shown, values))

        if not self.values.value:
            raise LabError(f"Nothing is recorded here. On a GPU, give values of {axis} to measure.")
        wanted = [*map(shown, parse_axes(headers, {axis: self.values.value})[axis])]
        newest = {
            (row["barrier"], shown(row.get(axis))): row
            for row in at_size
            if row["device"] == self.card.value and shown(row.get(axis)) in ("", *wanted)
        }
        for header in headers:
            own = wanted if axis in axes_of(header) else [""]
            if lacking := [value for value in own if (header.name, value) not in newest]:
                self._missing[header.name] = [*lacking]
        count = sum(map(len, self._missing.values()))
        remark = f"Points not measured on {self.card.value}: {count}." if count else ""
        if count and not self._gpu:
            remark += " Measuring them needs a GPU."
        if not newest:
            raise LabError(remark)
        self._draw(pd.DataFrame(newest.values()))
        return remark

    def _draw(self, table: pd.DataFrame) -> None:
        self.table = table.drop(columns=["date", "section"], errors="ignore")
        self.table.attrs["metadata"] = {"date": table["date"].max()}
        figure: Any = plot(self.table, self.axis.value, self.figure.value).figure
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=130)
        plt.close(figure)
        self.chart.value, self.chart.layout.display = image.getvalue(), None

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
        self._add(store.read(saved))
        self._changed({"owner": self.measure})
        self.status.value += escape(f" Saved in {saved}.")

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
