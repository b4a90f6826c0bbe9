"""Markdown and executed notebooks as HTML, with the files that they refer to."""

import base64
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import matplotlib as mpl
import matplotlib.pyplot as plt
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from ..essay.figures import CAPTION_MARK
from ..essay.tables import TABLE_MARK
from ..spec.paths import ROOT
from ..study import STALE_MARK
from .notebooks import Notebook, study_name

# What a cell prints when its last line happens to return a figure's part.
_NOISE = re.compile(r"\[?(<(Axes|Figure|matplotlib)\b|Text\(|array\(\[+<Axes)")
_IMAGES = {"image/svg+xml": "svg", "image/png": "png"}
_PUBLISHED = (".cuh", ".cu", ".py", ".yaml", ".yml", ".toml", ".md")
SVG_CREATOR = "barrierlab report"
# Source of more lines is folded, unless its cell has the tag.
_MOST_OPEN_LINES, _UNFOLDED = 25, "unfolded"


@cache
def code_html(text: str, language: str, _attributes: str = "") -> str:
    try:
        lexer = get_lexer_by_name(language)
    except ClassNotFound:
        lexer = get_lexer_by_name("text")
    return f'<pre class="code">{highlight(text, lexer, HtmlFormatter(nowrap=True))}</pre>'


# With HTML off, a name or a reason from a user's file stays text.
_MARKDOWN = MarkdownIt("commonmark", {"html": False, "highlight": code_html}).enable("table")


def inline_html(markdown: str) -> Markup:
    return Markup(_MARKDOWN.renderInline(markdown))


def svg_of(figure: Any) -> str:
    """The same bytes for the same figure. The figure is closed."""
    image = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": SVG_CREATOR}):
        figure.savefig(image, format="svg", metadata={"Creator": SVG_CREATOR, "Date": None})
    plt.close(figure)
    return image.getvalue()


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
    # The title of each section, by its anchor.
    sections: dict[str, str] = field(default_factory=dict)

    def add_markdown(self, text: str, kind: str = "prose") -> None:
        self._add_html(kind, self._html(text))

    def add_table(self, markdown: str) -> None:
        """Takes a caption and a table, as `table_markdown` gives them."""
        caption, _, table = markdown.partition("\n\n")
        self.blocks.append(
            {"kind": "table", "caption": self._html(caption), "html": self._html(table)}
        )

    def _html(self, text: str) -> Markup:
        tokens = _MARKDOWN.parse(re.sub(r"(?m)^<!--.*-->$", "", text))
        for opening, inline in pairwise(tokens):
            words = "".join(
                " " if child.type == "softbreak" else child.content
                for child in inline.children or ()
            )
            if opening.type == "heading_open":
                anchor = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
                if opening.tag != "h1":  # a section may share the title's words
                    opening.attrSet("id", anchor)
                if opening.tag == "h2":
                    self.sections[anchor] = words
                self.title = self.title or words
            elif opening.type == "paragraph_open":
                self.lead = self.lead or words
            for child in inline.children or ():
                self._relink(child)
        html = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
        html = html.replace("<table>", '<div class="wide" tabindex="0"><table>')
        return Markup(html.replace("</table>", "</table></div>"))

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

    def add_download(self, name: str, content: bytes) -> None:
        href = self.attach(name, content)
        self.blocks.append({"kind": "download", "href": href, "name": Path(name).name})

    def add_drawn(self, figure: Any, caption: str) -> None:
        self._add_figure({"image/svg+xml": svg_of(figure), **figure._repr_mimebundle_()})
        self._add_caption(caption)

    def _add_figure(self, data: Mapping[str, Any]) -> None:
        kind = next(kind for kind in _IMAGES if kind in data)
        stem = f"{self.name}-{1 + sum(block['kind'] == 'figure' for block in self.blocks)}"
        is_svg, table = kind == "image/svg+xml", data.get("text/csv")
        image = _compact(data[kind]).encode() if is_svg else base64.b64decode(data[kind])
        size = re.search(r'width="([\d.]+)pt" height="([\d.]+)pt"', data[kind])
        self.blocks.append(
            {
                "kind": "figure",
                "image": self.attach(f"figures/{stem}.{_IMAGES[kind]}", image),
                "size": size and [round(float(points)) for points in size.groups()],
                "about": data.get("text/plain", ""),
                "caption": "",
                "csv": table and self.attach(f"data/{stem}.csv", table.encode()),
            }
        )

    def _add_caption(self, markdown: str) -> None:
        caption = self._html(markdown)
        self.blocks[-1] |= {"caption": caption, "about": caption.partition("</p>")[0].striptags()}

    def add_notebook(self, notebook: Notebook) -> None:
        for cell in notebook["cells"]:
            source, tags = "".join(cell["source"]), cell["metadata"].get("tags", ())
            if cell["cell_type"] == "markdown":
                self.add_markdown(source)
            elif source and "injected-parameters" not in tags:
                # A header that a cell writes is the point of that cell, so it stands unfolded.
                is_header = source.startswith("%%writefile")
                html = Markup(code_html(source, "cuda" if is_header else "python"))
                self._add_html("prose" if is_header or _UNFOLDED in tags else "code", html)
                for data, marks in _outputs(cell):
                    self._add_output(data, marks, may_fold=_UNFOLDED not in tags)

    def _add_output(
        self, data: Mapping[str, str], marks: Mapping[str, Any], *, may_fold: bool
    ) -> None:
        self.stale.update(marks.get(STALE_MARK, ()))
        markdown, html = data.get("text/markdown", ""), data.get("text/html", "")
        folds = may_fold and (html or markdown).count("\n") > _MOST_OPEN_LINES
        if data.keys() & _IMAGES:
            self._add_figure(data)
        elif CAPTION_MARK in marks:
            self._add_caption(markdown)
        elif TABLE_MARK in marks:
            self.add_table(markdown)
        elif STALE_MARK in marks:
            return  # the page says so once, at its top
        elif markdown.startswith("```") and folds:
            self.add_markdown(markdown, "source")
        elif markdown:
            self.add_markdown(markdown, "computed")
        elif html:
            html = html.replace('class="listing" open', 'class="listing"') if folds else html
            self._add_html("output", Markup(_without_row_numbers(html)))
        elif (text := data.get("text/plain", "").strip("\n")) and not _NOISE.match(text):
            self._add_html("output", Markup("<pre>{}</pre>").format(text))


def _compact(svg: str) -> str:
    """Without indentation, unused names, fallback fonts, or digits finer than 0.01 points."""

    def shortened(match: re.Match[str]) -> str:
        tag = re.sub(r"([1-9]\d*\.\d\d)\d+", r"\1", " ".join(match[0].split()))
        tag = re.sub(r"'DejaVu Sans', [^;\"]*sans-serif", "'DejaVu Sans',Verdana,sans-serif", tag)
        return re.sub(r' transform="rotate\(-0 [^"]*"| id="[a-z][\w.]*_\d+"', "", tag)

    return re.sub(r"<(?:g|path|use|text|rect)\b[^>]*>", shortened, re.sub(r">\n\s*<", "><", svg))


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
            texts = {kind: _text(value) for kind, value in data.items() if "json" not in kind}
            yield texts, output.get("metadata") or {}


def _text(value: str | bytes | list[str]) -> str:
    """A form as a notebook's file would hold it."""
    return base64.b64encode(value).decode() if isinstance(value, bytes) else "".join(value)
