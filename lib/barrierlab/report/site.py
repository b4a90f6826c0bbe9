"""Putting the pages together, and the new site in place of the old."""

import io
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pygments.formatters import HtmlFormatter

from ..results.csv_text import from_csv, to_csv
from ..spec.errors import LabError
from ..spec.paths import ROOT, include_dir
from ..spec.sources import read_source
from .headline import Headline
from .notebooks import Notebook
from .pages import Page

_TEMPLATES = Path(__file__).parent / "templates"
_MARKER = ".barrierlab-site"


@dataclass(frozen=True)
class CardReport:
    """One card's tables and executed notebooks, by study."""

    device: str
    measured_now: bool
    tables: Mapping[str, Path]
    notebooks: Mapping[str, Notebook]


def render(cards: list[CardReport]) -> tuple[dict[str, bytes], set[str]]:
    """The site's files, and the barriers that are stale. The first card's pages are the front."""
    templates = Environment(
        loader=FileSystemLoader(_TEMPLATES), autoescape=True, undefined=StrictUndefined
    )
    colours = HtmlFormatter().get_token_style_defs(".code")
    sheet = "\n".join([read_source(_TEMPLATES / "style.css"), *colours])
    files = {_MARKER: b"", "style.css": sheet.encode()}
    first = ("method", "limits")
    docs = sorted((ROOT / "docs").glob("*.md"), key=lambda p: ((*first, p.stem).index(p.stem), p))
    suffixes = {card.device: f"-{card.device}" * (card is not cards[0]) for card in cards}
    headlines = {card.device: Headline(card.tables) for card in cards}
    fronts = {f"index{suffixes[d]}.html": each.card.name for d, each in headlines.items()}
    stale: set[str] = set()
    for card in cards:
        suffix, headline = suffixes[card.device], headlines[card.device]
        links = {f"study:{study}": f"study-{study}{suffix}.html" for study in card.notebooks}
        links |= {f"doc:{path.stem}": f"{path.stem}.html" for path in docs}
        studies = {study: Page(f"study-{study}{suffix}", links, files) for study in card.notebooks}
        for study, page in studies.items():
            page.add_notebook(card.notebooks[study])
            table = card.tables[study]
            for path in filter(Path.exists, (table, table.with_suffix(".json"))):
                href = page.attach(f"data/{card.device}/{path.name}", _clean(path))
                page.blocks.append({"kind": "download", "href": href, "name": path.name})
        manual = [Page(path.stem, links, files) for path in docs]
        for page, path in zip(manual, docs, strict=True):
            page.add_markdown(read_source(path))
        front = _front(
            Page(f"index{suffix}", links, files, "Which barrier should I use?"), headline
        )
        front.stale.update(*(page.stale for page in studies.values()))
        stale |= front.stale
        shared: dict[str, Any] = {"front": front, "fronts": fronts, "headline": headline}
        shared |= {"studies": studies.values(), "manual": manual, "live": card.measured_now}
        for page in [front, *studies.values(), *([] if suffix else manual)]:
            template = templates.get_template("front.html" if page is front else "page.html")
            files[f"{page.name}.html"] = template.render(page=page, **shared).encode()
    return files, stale


def _clean(path: Path) -> bytes:
    """A table is written anew, so that no cell of a file from elsewhere can be a formula."""
    text = read_source(path)
    return (to_csv(from_csv(text, path)) if path.suffix == ".csv" else text).encode()


def _front(page: Page, headline: Headline) -> Page:
    if figure := headline.ladder():
        image = io.StringIO()
        with mpl.rc_context({"svg.fonttype": "none"}):
            figure.savefig(image, format="svg")
        page.add_figure({"image/svg+xml": image.getvalue(), **figure._repr_mimebundle_()})  # type: ignore[attr-defined]
        plt.close(figure)
    for row in headline.decisions:
        name = f"{row['barrier']}.cuh"
        row["source"] = page.attach(
            f"source/kernels/{name}.txt", (include_dir() / name).read_bytes()
        )
        page.stale.update([row["barrier"]] * row["stale"])
    return page


def require_replaceable(folder: Path) -> None:
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not is_free and not (folder / _MARKER).exists():
        raise LabError(f"{folder} holds something other than a report: choose another --site")


def publish(files: Mapping[str, bytes], folder: Path) -> None:
    """The old site stays whole until the new one is."""
    require_replaceable(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}-") as scratch:
        for name, content in files.items():
            path = Path(scratch, "new", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        Path(scratch, "new").rename(folder)
