"""The two ways in which the lab says no."""


class LabError(Exception):
    """Bad input or a missing tool. The message names the cause and is meant for the user."""


class Unsupported(LabError):
    """A valid point that this barrier or this card cannot run. A sweep records it as skipped."""
