"""Figures, tables and phrases with which a study reads as an essay. See docs/notebooks.md."""

from ..plot.chart import canvas
from ..style import as_text, number
from .figures import figure, show
from .phrases import code, glossary, listed, name, span, times
from .settings import best_setting, beyond, effect
from .tables import table
from .verdicts import fastest, losses, speed, versus

__all__ = [
    "as_text",
    "best_setting",
    "beyond",
    "canvas",
    "code",
    "effect",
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
