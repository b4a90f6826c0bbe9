"""A table with a caption, headings in words and rounded numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from .. import style
from .phrases import both_names, name, publish, times

TABLE_MARK = "barrierlab.table"
_VERDICTS = {"same": "within the noise", "unclear": "within the noise", "unmatched": "not timed"}


def lookup(table: pd.DataFrame, barrier: str, column: str = "median_ns", **point: object) -> float:
    """The barrier's least figure among its rows with these values, or NaN if it has none."""
    wanted = {"barrier": barrier, **point}
    table = table.reindex(columns=[*dict.fromkeys([*wanted, column])])
    return float(table.loc[(table[[*wanted]] == [*wanted.values()]).all(axis=1), column].min())


def table(
    rows: pd.DataFrame,
    caption: str,
    columns: Sequence[str] | Mapping[str, str] | None = None,
    **options: Any,
) -> None:
    """Shows `table_markdown`."""
    publish(table_markdown(rows, caption, columns, **options), **{TABLE_MARK: True})


def table_markdown(
    rows: pd.DataFrame,
    caption: str,
    columns: Sequence[str] | Mapping[str, str] | None = None,
    *,
    across: str | None = None,
    values: str = "median_ns",
    markdown: Sequence[str] = (),
) -> str:
    """`columns` may map to headings. `across` adds a column of `values` for each of its own
    values. Cells are plain text, except in the columns named in `markdown`.
    """
    if rows.empty or (across and (values not in rows or rows[values].isna().all())):
        return f"{caption} Nothing was measured for this table."
    rows = rows.reset_index(drop=not any(rows.index.names))
    chosen = [column for column in rows if column != "note"] if columns is None else list(columns)
    # A section that an older recording lacks has none of its axes.
    rows = rows.reindex(columns=[*dict.fromkeys([*rows, *chosen, *filter(None, [across])])])
    given = columns if isinstance(columns, Mapping) else {}
    doubtful = style.is_doubtful(rows)

    def cells(column: str) -> pd.Series:
        if column in markdown:
            return rows[column].fillna("").astype(str)
        texts = pd.Series([_cell(column, value) for value in rows[column]], dtype=object)
        is_figure = column in (values, "cycles", "ratio")
        return texts.mask(doubtful, texts + " †") if is_figure else texts

    body = pd.DataFrame({column: cells(column) for column in chosen})
    headings = [given.get(column) or _heading(column, rows) for column in chosen]
    numeric = [pd.api.types.is_numeric_dtype(rows.get(column)) for column in chosen]
    if across:
        parts = cells(values).groupby([*(body[column] for column in chosen), rows[across]]).first()
        spread = parts.unstack().reindex(columns=rows[across].dropna().unique())
        body = body.drop_duplicates().join(spread, on=chosen).fillna("–")
        headings += [_heading_of_value(across, value, rows) for value in spread]
        numeric += [True] * spread.shape[1]
    rules = ["--:" if is_number else "---" for is_number in numeric]
    lines = [f"| {' | '.join(line)} |" for line in (headings, rules, *body.to_numpy())]
    if any("†" in line for line in lines):
        caption += " † marks a noisy time, or one taken while the clock moved."
    return "\n".join([caption, "", *lines])


def _heading(column: object, rows: pd.DataFrame) -> str:
    title = style.axis_title(str(column), rows)
    return style.as_text(title[:1].upper() + title[1:])


def _heading_of_value(axis: str, value: Any, rows: pd.DataFrame) -> str:
    if axis == "barrier" or isinstance(value, str):
        return _cell(axis, value)
    return style.as_text(style.quantity(axis, value, rows))


def _cell(column: str, value: Any) -> str:
    if pd.isna(value):
        return "–"
    if column in ("barrier", "baseline"):
        return (both_names if column == "barrier" else name)(value).replace("|", r"\|")
    if column.startswith("ratio"):
        return times(value)
    if column == "verdict":
        value = _VERDICTS.get(value, value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return style.as_text(style.number(value if pd.api.types.is_number(value) else str(value)))
