"""What every language's launch checks, before anything runs."""

from collections.abc import Iterable
from typing import Any
from weakref import WeakValueDictionary

from ..spec.card import Shape
from ..spec.errors import LabError
from .inline_ptx import constant

WARP_SIZE = 32  # inline PTX runs only on NVIDIA cards
# Arrays compare by their contents, so a state is known by its identity.
_states: WeakValueDictionary[int, Any] = WeakValueDictionary()


def state_bytes() -> int:
    """The size of the state that `grid_init` takes."""
    return constant("state_bytes")


def remember_state(array: Any) -> Any:
    _states[id(array)] = array
    return array


def require_state(arguments: Iterable[Any]) -> None:
    if not any(id(argument) in _states for argument in arguments):
        raise LabError("no argument is a state: pass what new_state() returned, for grid_init")


def require_whole_warps(shape: Shape) -> None:
    if shape.threads % WARP_SIZE:
        raise LabError(f"grid_init needs whole warps, and {shape.threads} threads are not")


def largest_grid(resident_blocks: int) -> int:
    return min(resident_blocks, constant("max_blocks"))


def require_resident(shape: Shape, room: int) -> None:
    if shape.blocks > room:
        raise LabError(
            f"{shape.blocks} blocks of {shape.threads} threads cannot be resident: "
            f"at most {room} fit"
        )
