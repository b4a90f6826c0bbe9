"""Sweep axes, and their values as people type them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from .errors import LabError

Value = int | str


@dataclass(frozen=True)
class Axis:
    """Takes whole numbers in `numbers`, or the words in `words`; by default, the first."""

    numbers: Sequence[int] = ()
    words: tuple[str, ...] = ()
    default: Value | None = None

    def parse(self, name: str, given: object) -> list[Value]:
        values = [self._one(name, item) for item in as_list(given)]
        if not values:
            raise LabError(f"{name} has no values; it takes {self.valid()}")
        return list(dict.fromkeys(values))

    def number(self, value: Value) -> int:
        """The value as a kernel takes it."""
        return self.words.index(value) if isinstance(value, str) else value

    def valid(self) -> str:
        forms = [repr(word) for word in self.words]
        if not isinstance(self.numbers, range):
            forms += map(str, self.numbers)
        elif self.numbers:
            step = f" in steps of {self.numbers.step}" if self.numbers.step > 1 else ""
            forms.append(f"whole numbers from {self.numbers[0]} to {self.numbers[-1]}{step}")
        return ", ".join(forms)

    def _one(self, name: str, item: Any) -> Value:
        if isinstance(item, str) and item.lower() in self.words:
            return item.lower()
        if isinstance(item, str) and re.fullmatch(r"\d[\d_]*(\.0)?(e\d)?", item):
            item = float(item)
        is_number = isinstance(item, Real) and not isinstance(item, bool)
        if is_number and float(item).is_integer() and int(item) in self.numbers:
            return int(item)
        shown = f"{item:g}" if isinstance(item, float) else repr(item)
        raise LabError(f"{name}={shown} is not valid; {name} takes {self.valid()}")


def as_list(given: object) -> list[object]:
    """One value, an iterable, or the text that papermill passes for "[2, 8]" or "2,8"."""
    if isinstance(given, str):
        items = [item.strip().strip("'\"") for item in re.split("[,;]", given.strip("[]() "))]
        if any(re.fullmatch(r"0\d\d", item) for item in items):
            raise LabError(f"{given!r} is ambiguous: write numbers without thousands separators")
        return [item for item in items if item]
    return list(given) if isinstance(given, Iterable) else [given]


def whole_numbers(name: str, given: object, allowed: Sequence[int] = range(1, 2**31)) -> list[int]:
    return [int(value) for value in Axis(allowed).parse(name, given)]


def one_number(name: str, given: object, allowed: Sequence[int]) -> int:
    first, *more = whole_numbers(name, given, allowed)
    if more:
        raise LabError(f"{name} takes one number, not {given!r}")
    return first


def upto(last: int, first: int = 0, step: int = 1) -> range:
    return range(first, last + 1, step)


# docs/method.md says what each means.
AXES = {
    "participants": Axis(upto(1 << 20, 1)),
    "threads": Axis(upto(1024, 1)),
    "payload_bytes": Axis(upto(1 << 20, step=4)),
    "skew_ns": Axis(upto(1_000_000)),
    "skew_pattern": Axis(words=("straggler", "random", "everyone")),
    "traffic": Axis(words=("none", "dram_read", "dram_write", "atomics")),
    "work_ns": Axis(upto(1_000_000)),
    "rounds_per_launch": Axis(upto(4096), ("steady",)),
    "grids": Axis(upto(8, 1)),
    "dimensions": Axis(upto(3, 1)),
    "placement": Axis(upto(1 << 24, step=256), ("varied",)),
    "backoff_ns": Axis(upto(1_000_000)),
    "padding_bytes": Axis(tuple(4 << n for n in range(11))),
    "cluster_blocks": Axis(upto(16, 2)),
}


def common(*names: str, **defaults: Value) -> dict[str, Axis]:
    """Some of AXES, for a family to use. Those given by keyword get another default."""
    chosen = {name: replace(AXES[name], default=value) for name, value in defaults.items()}
    return {name: AXES[name] for name in names} | chosen
