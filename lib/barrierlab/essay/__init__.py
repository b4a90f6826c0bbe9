"""Figures, tables and phrases with which a study reads as an essay. See docs/notebooks.md."""

from ..plot.chart import canvas
from ..style import as_text, number
from .figures import figure, show
from .phrases import code, glossary, listed, name, span, times
from .tables import table
from .verdicts import fastest, losses, speed, versus

__all__ = [
    "as_text",
    "canvas",
    "code",
    "fastest",
    "figure",
    "glossary",
    "listed",
    "losses",
    "name",
    "number",
    "show",
    "span",
    "speed",
    "table",
    "times",
    "versus",
]
