"""Putting the pages together. Every card has every page, so a reader can change card anywhere."""

import base64
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pygments.formatters import HtmlFormatter

from ..essay import as_text, listed, speed
from ..essay.phrases import both_names
from ..results.schema import from_csv, to_csv
from ..spec.paths import ROOT
from ..spec.sources import read_source
from . import cards as side_by_side
from . import overview, usage, wording
from .advice import SITUATIONS, Advice
from .notebooks import Key, Notebook
from .pages import Page, inline_html

_TEMPLATES = Path(__file__).parent / "templates"
# The manual's other pages follow these, by name.
_FIRST_DOCS = ("use", "take-home", "method", "limits")


@dataclass(frozen=True)
class CardReport:
    """One card's tables, by study."""

    device: str
    measured_now: bool
    tables: Mapping[str, Path]
    advice: Advice


@dataclass(frozen=True)
class _Pages:
    """One card's pages, and the applications' rows for the front one."""

    front: Page
    comparison: Page
    studies: dict[str, Page]
    manual: dict[str, Page]
    uses: dict[str, Page]
    works: list[dict[str, Any]]


class Draft:
    """All of the site that needs no executed notebook. The first card's pages are the front."""

    def __init__(self, cards: list[CardReport], studies: Mapping[str, Path]) -> None:
        self._cards = cards
        recorded = {study for card in cards for study in card.tables}
        self._titles = {study: _title(studies[study]) for study in studies}
        self._studies = [study for study in studies if study in recorded]
        self._docs = sorted(
            (ROOT / "docs").glob("*.md"), key=lambda p: ((*_FIRST_DOCS, p.stem).index(p.stem), p)
        )
        advised = (each for card in cards for each in card.advice.recommendations)
        self._primitives = list(dict.fromkeys(each.header.name for each in advised))
        self._templates = Environment(
            loader=FileSystemLoader(_TEMPLATES),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
        )
        self._templates.filters["markdown"] = inline_html
        script = read_source(_TEMPLATES / "keep_place.js")
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        self._templates.globals |= {"script": script, "script_hash": digest, "speed": speed}
        self._templates.globals |= {
            "wording": wording,
            "situations": SITUATIONS,
            "both_names": both_names,
        }
        colours = HtmlFormatter().get_token_style_defs(".code")
        sheet = "\n".join([read_source(_TEMPLATES / "style.css"), *colours])
        self.files = {"style.css": sheet.encode()}
        self._comparison = Page("cards", {}, self.files)
        lacks = {card.advice.card.name: self._lacks(card) for card in cards}
        side_by_side.fill(self._comparison, [card.advice for card in cards], lacks)
        self._pages = [self._drafted(card) for card in cards]

    def finish(self, notebooks: Mapping[Key, Notebook]) -> tuple[dict[str, bytes], set[str]]:
        """The site's files, and the barriers that are stale."""
        for card, pages in zip(self._cards, self._pages, strict=True):
            for study, page in pages.studies.items():
                self._fill_study(page, study, card, notebooks)
            self._render(card, pages)
        return self.files, {name for pages in self._pages for name in pages.front.stale}

    def _suffix(self, card: CardReport) -> str:
        return "" if card is self._cards[0] else f"-{card.device}"

    def _lacks(self, card: CardReport) -> str:
        missing = [title for study, title in self._titles.items() if study not in card.tables]
        return wording.lacking(missing, card.advice.jobs_without_results)

    def _drafted(self, card: CardReport) -> _Pages:
        suffix, advice = self._suffix(card), card.advice
        links = {f"study:{study}": f"study-{study}{suffix}.html" for study in self._studies}
        links |= {f"doc:{path.stem}": f"{path.stem}{suffix}.html" for path in self._docs}

        def new_page(name: str, title: str = "") -> Page:
            return Page(name + suffix, links, self.files, title)

        studies = {study: new_page(f"study-{study}") for study in self._studies}
        uses = {name: new_page(f"use-{name.replace('/', '-')}", name) for name in self._primitives}
        for name, page in uses.items():
            usage.fill(page, name, [a for a in advice.recommendations if a.header.name == name])
        manual = {path.stem: new_page(path.stem) for path in self._docs}
        for path in self._docs:
            manual[path.stem].add_markdown(read_source(path))
        comparison = new_page("cards", self._comparison.title)
        comparison.blocks, comparison.sections = self._comparison.blocks, self._comparison.sections
        front = new_page("index", "Which barrier should I use?")
        return _Pages(front, comparison, studies, manual, uses, _fill_front(front, advice))

    def _render(self, card: CardReport, pages: _Pages) -> None:
        front, suffix = pages.front, self._suffix(card)
        studies, uses = pages.studies.values(), pages.uses.values()
        front.stale.update(*(page.stale for page in (*studies, *uses)))
        order = [front, pages.comparison, *studies, *pages.manual.values(), *uses]
        shared = vars(pages) | {"advice": card.advice}
        shared |= {"live": card.measured_now, "lacks": self._lacks(card)}
        for before, page, after in zip([None, *order], order, [*order[1:], None], strict=False):
            name = page.name.removesuffix(suffix)
            twins = {name + self._suffix(each): each.advice.card.name for each in self._cards}
            template = self._templates.get_template("front.html" if page is front else "page.html")
            html = template.render(page=page, before=before, after=after, twins=twins, **shared)
            self.files[f"{page.name}.html"] = html.encode()

    def _fill_study(
        self, page: Page, study: str, card: CardReport, notebooks: Mapping[Key, Notebook]
    ) -> None:
        if study not in card.tables:
            others = (each.advice.card.name for each in self._cards if study in each.tables)
            page.add_markdown(f"# {as_text(self._titles[study])}")
            page.add_markdown(
                f"This study was not recorded on {as_text(card.advice.card.name)}. Choose "
                f"{as_text(listed(others, 'or'))} above to read it.",
                "warning",
            )
            return
        page.add_notebook(notebooks[card.device, study])
        table = card.tables[study]
        for path in filter(Path.exists, (table, table.with_suffix(".json"))):
            page.add_download(f"data/{card.device}/{path.name}", _clean(path))


def _title(notebook: Path) -> str:
    page = Page("", {}, {})
    for cell in json.loads(notebook.read_bytes())["cells"]:
        if cell["cell_type"] == "markdown" and not page.title:
            page.add_markdown("".join(cell["source"]))
    return page.title or notebook.stem


def _clean(path: Path) -> bytes:
    """A table is written anew, so that no cell of a file from elsewhere can be a formula."""
    text = read_source(path)
    return (to_csv(from_csv(text, path)) if path.suffix == ".csv" else text).encode()


def _fill_front(page: Page, advice: Advice) -> list[dict[str, Any]]:
    """Adds the figures, which front.html places, and returns the applications' rows."""
    if works := overview.applications_of(advice):
        page.sections["applications"] = "In real applications"
        takeaway = overview.applications_takeaway(works)
        page.add_drawn(overview.applications_figure(advice, works), takeaway)
    if advice.recommendations:
        page.sections |= {"decide": "What to use for your job", "ladder": "The ladder"}
        page.add_drawn(overview.ladder(advice), overview.ladder_takeaway(advice))
    page.sections |= {"studies": "The studies", "method": "Method and limits"}
    return works
