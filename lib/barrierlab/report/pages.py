"""Markdown and executed notebooks as HTML, with the files that they refer to."""

import base64
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from ..spec.paths import ROOT
from ..study import STALE_MARK
from .notebooks import Notebook, study_name

# What a cell prints when its last line happens to return a figure's part.
_NOISE = re.compile(r"\[?(<(Axes|Figure|matplotlib)\b|Text\(|array\(\[+<Axes)")
_IMAGES = {"image/svg+xml": "svg", "image/png": "png"}
_PUBLISHED = (".cuh", ".cu", ".py", ".yaml", ".yml", ".toml", ".md")


def code_html(text: str, language: str, _attributes: str = "") -> str:
    try:
        lexer = get_lexer_by_name(language)
    except ClassNotFound:
        lexer = get_lexer_by_name("text")
    return f'<pre class="code">{highlight(text, lexer, HtmlFormatter(nowrap=True))}</pre>'


# With HTML off, a name or a reason from a user's file stays text.
_MARKDOWN = MarkdownIt("commonmark", {"html": False, "highlight": code_html}).enable("table")


@dataclass
class Page:
    """`links` gives the page of each study and doc; `files` collects what goes beside them."""

    name: str
    links: Mapping[str, str]
    files: dict[str, bytes]
    title: str = ""
    lead: str = ""
    blocks: list[dict[str, Any]] = field(default_factory=list)
    stale: set[str] = field(default_factory=set)

    def add_markdown(self, text: str, kind: str = "prose") -> None:
        tokens = _MARKDOWN.parse(re.sub(r"(?m)^<!--.*-->$", "", text))
        for opening, inline in pairwise(tokens):
            words = "".join(
                child.content or " " * (child.type == "softbreak")
                for child in inline.children or ()
            )
            if opening.type == "heading_open":
                opening.attrSet("id", re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-"))
                self.title = self.title or words
            elif opening.type == "paragraph_open":
                self.lead = self.lead or words
            for child in inline.children or ():
                self._relink(child)
        html = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
        self._add_html(kind, Markup(html))

    def _add_html(self, kind: str, html: Markup) -> None:
        """Neighbours of one kind share a box, or a fold."""
        if self.blocks and self.blocks[-1]["kind"] == kind:
            html = self.blocks.pop()["html"] + html
        self.blocks.append({"kind": kind, "html": html})

    def _relink(self, token: Token) -> None:
        """Points a link that was written for the repository at the same thing in the site."""
        if token.type == "image":
            token.type = "text"
        target = urlsplit(str(token.attrGet("href") or ""))
        if target.scheme or not target.path:
            return
        path = Path(unquote(target.path))
        source = (ROOT / "docs" / path).resolve()
        key = {".ipynb": f"study:{study_name(path)}", ".md": f"doc:{path.stem}"}.get(
            path.suffix, ""
        )
        if key in self.links:
            token.attrSet("href", quote(self.links[key]) + f"#{target.fragment}".rstrip("#"))
        elif source.is_relative_to(ROOT) and source.suffix in _PUBLISHED and source.is_file():
            token.attrSet(
                "href", self.attach(f"source/{source.relative_to(ROOT)}.txt", source.read_bytes())
            )
        else:
            del token.attrs["href"]

    def attach(self, name: str, content: bytes) -> str:
        self.files[name] = content
        return quote(name)

    def add_figure(self, data: Mapping[str, str]) -> None:
        kind = next(kind for kind in _IMAGES if kind in data)
        stem = f"{self.name}-{1 + sum(block['kind'] == 'figure' for block in self.blocks)}"
        image = data[kind].encode() if kind == "image/svg+xml" else base64.b64decode(data[kind])
        table = data.get("text/csv")
        self.blocks.append(
            {
                "kind": "figure",
                "image": self.attach(f"figures/{stem}.{_IMAGES[kind]}", image),
                "about": data.get("text/plain", ""),
                "csv": table and self.attach(f"data/{stem}.csv", table.encode()),
            }
        )

    def add_notebook(self, notebook: Notebook) -> None:
        for cell in notebook["cells"]:
            source = "".join(cell["source"])
            if cell["cell_type"] == "markdown":
                self.add_markdown(source)
            elif source and "injected-parameters" not in cell["metadata"].get("tags", ()):
                # A header that a cell writes is the point of that cell, so it stands unfolded.
                is_header = source.startswith("%%writefile")
                html = Markup(code_html(source, "cuda" if is_header else "python"))
                self._add_html("prose" if is_header else "code", html)
                for data, marks in _outputs(cell):
                    self._add_output(data, marks.get(STALE_MARK, []))

    def _add_output(self, data: Mapping[str, str], stale: list[str]) -> None:
        self.stale.update(stale)
        if data.keys() & _IMAGES:
            self.add_figure(data)
        elif "text/markdown" in data:
            self.add_markdown(data["text/markdown"], "warning" if stale else "computed")
        elif "text/html" in data:
            self._add_html("output", Markup(_without_row_numbers(data["text/html"])))
        elif (text := data.get("text/plain", "").strip("\n")) and not _NOISE.match(text):
            self._add_html("output", Markup("<pre>{}</pre>").format(text))


def _without_row_numbers(html: str) -> str:
    """Drops a DataFrame's index if it has no name and holds only numbers."""
    head, _, body = html.partition("<tbody>")
    bare, count = re.subn(r"<th>\d+</th>", "", body)
    if count and "<th" not in bare and head.count("<tr") == head.count("<th></th>") == 1:
        return f"{head.replace('<th></th>', '')}<tbody>{bare}"
    return html


def _outputs(cell: Mapping[str, Any]) -> Iterator[tuple[dict[str, str], Mapping[str, Any]]]:
    """Each output's forms by media type, and its metadata. Progress bars are left out."""
    for output in cell.get("outputs", ()):
        data = {"text/plain": output["text"]} if output.get("name") == "stdout" else {}
        data |= output.get("data", {})
        if not any("widget" in kind for kind in data):
            texts = {kind: "".join(text) for kind, text in data.items() if "json" not in kind}
            yield texts, output.get("metadata", {})
