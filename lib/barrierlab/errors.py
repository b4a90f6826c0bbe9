"""The two ways in which the lab says no."""

from collections.abc import Collection


class LabError(Exception):
    """Bad input or a missing tool. The message names the cause and is meant for the user."""


class Unsupported(LabError):
    """A valid point that this barrier or this card cannot run. A sweep records it as skipped."""


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise LabError(f"{name}={value!r} is not valid; it takes: {', '.join(map(str, choices))}")
