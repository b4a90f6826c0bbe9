"""Whether a barrier is correct: under a model on the CPU, and under stress on a GPU."""

from .run import check
from .verdict import Verdict, Verdicts

__all__ = ["Verdict", "Verdicts", "check"]
