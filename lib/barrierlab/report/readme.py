"""The README's headline: the first page in short, with one figure."""

import re
from pathlib import Path

import pandas as pd

from ..essay import as_text, code
from ..essay.tables import table_markdown
from ..spec.errors import LabError
from ..spec.paths import replace_file
from ..spec.sources import read_source
from . import overview, wording
from .advice import SHORT_LAUNCH, Advice, Recommendation
from .pages import SVG_CREATOR, svg_of

FIGURE = "docs/headline.svg"
_BLOCK = re.compile(r"(<!-- headline -->\r?\n).*?(<!-- /headline -->)", re.DOTALL)


def markdown(advice: Advice) -> str:
    measured = f"{advice.card.name} on {str(advice.metadata.get('date', ''))[:10]}"
    parts = [f"Measured on {as_text(measured)}. Each rival is tuned, and timed in the same run."]
    if works := overview.applications_of(advice):
        parts.append(f"![Our speed in real kernels, against each one's rivals]({FIGURE})")
        parts.append(overview.applications_takeaway(works).strip())
    elif advice.recommendations:
        parts.append(f"![What one round costs]({FIGURE})")
    with_data = [each for each in advice.recommendations if each.header.orders != "nothing"]
    rows = pd.DataFrame(map(_row, with_data or advice.recommendations))
    caption = (
        "What to use, against its baseline and its fastest rival. The report gives each one's "
        "conditions, exact ordering, losses and example."
    )
    parts.append(table_markdown(rows, caption, markdown=list(rows)))
    return "\n\n".join(parts) + "\n"


def _row(advised: Recommendation) -> dict[str, str]:
    short = advised.costs.get(SHORT_LAUNCH)
    return {
        "job": advised.job,
        "use": code(advised.header.name),
        "orders": advised.header.orders,
        "one round, with data": wording.brief(advised),
        "a short launch": "; ".join(wording.comparisons(short, briefly=True)) if short else "",
    }


def with_headline(advice: Advice, path: Path) -> str:
    """The file's text, with the headline between its markers and all else as it was."""
    read_source(path)  # refuses, with the cause, what is not UTF-8 text
    text = path.read_bytes().decode()
    text, count = _BLOCK.subn(lambda match: match[1] + markdown(advice) + match[2], text)
    if not count:
        raise LabError(f"{path} needs the lines <!-- headline --> and <!-- /headline -->")
    return text


def rewrite(advice: Advice, path: Path) -> None:
    text, image = with_headline(advice, path), path.parent / FIGURE
    if image.exists() and SVG_CREATOR.encode() not in image.read_bytes():
        raise LabError(f"{image} is not barrierlab's figure, and would be overwritten: move it")
    works = overview.applications_of(advice)
    if works or advice.recommendations:
        figure = overview.applications_figure(advice, works) if works else overview.ladder(advice)
        image.parent.mkdir(exist_ok=True)
        replace_file(image, svg_of(figure).encode())
    replace_file(path, text.encode())
