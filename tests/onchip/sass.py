"""Reading sm_90 machine code, with the scoreboards that nvdisasm leaves in the encoding."""

import re
import subprocess
from itertools import dropwhile, takewhile
from typing import NamedTuple

_INSTRUCTION = re.compile(r"\*/\s+([^;/]+);\s+/\* 0x\w+ \*/\s+/\* (0x\w+) \*/")


class Instruction(NamedTuple):
    text: str
    result_scoreboard: int
    awaited_scoreboards: int  # one bit for each


def instructions(cubin, kernel):
    listing = subprocess.check_output(["nvdisasm", "-c", "-hex", cubin], text=True)
    code = listing.split(f"\n.text.{kernel}:")[1].split("\n.text.")[0]
    for text, high_half in _INSTRUCTION.findall(code):
        control = int(high_half, 16) >> 41
        yield Instruction(text, control >> 5 & 7, control >> 11 & 63)


def between(cubin, kernel, first, last):
    """The first instruction that matches `first`, and those after it up to one matching `last`."""
    rest = list(dropwhile(lambda i: not re.search(first, i.text), instructions(cubin, kernel)))
    span = list(takewhile(lambda i: not re.search(last, i.text), rest))
    assert 0 < len(span) < len(rest)
    return span


def peer_read_ends_before_the_arrival(cubin, kernel):
    load, *after = between(cubin, kernel, r"\bLD\.", r"UCGABAR_ARV|SYNCS\.ARRIVE")
    is_awaited = any(i.awaited_scoreboards >> load.result_scoreboard & 1 for i in after)
    return is_awaited or any("MEMBAR.ALL.GPU" in i.text for i in after)
