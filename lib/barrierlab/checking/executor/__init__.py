"""Executes PTX under the PTX memory model, with no GPU.

ptx/ reads a module and decodes its instructions; model/ runs them under a seeded schedule.
"""

from .launch import Launch
from .machine import Buffer, Finding, Machine, Outcome, Step
from .module import Kernel, Module, Parameter, SourceLine

__all__ = [
    "Buffer",
    "Finding",
    "Kernel",
    "Launch",
    "Machine",
    "Module",
    "Outcome",
    "Parameter",
    "SourceLine",
    "Step",
]
