"""The exceptions."""

from collections.abc import Collection


class LabError(Exception):
    """Bad input or a missing tool. The message names the cause and is meant for the user."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of the traceback."""
        return [f"LabError: {self}"]


class Unsupported(LabError):
    """A valid point that this barrier or this card cannot run. A sweep records it as skipped."""


class CompileError(LabError):
    """The compiler's own messages, which name the file and line."""


class Violation(LabError):
    """A contender failed its check. The message starts with the kind, as in `stale data: ...`."""


class KernelLost(Exception):
    """A kernel hung or faulted, and took its GPU context with it. `status` says which."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(status, reason)
        self.status, self.reason = status, reason

    def __str__(self) -> str:
        return self.reason


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise LabError(f"{name}={value!r} is not valid; it takes: {', '.join(map(str, choices))}")
