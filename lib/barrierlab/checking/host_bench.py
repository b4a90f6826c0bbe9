"""Launching a compiled barrier under the model. A barrier may crash, so this runs in a worker."""

import ctypes
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..run.faults import describe_fault, describe_hang
from ..spec.card import Card
from ..spec.plan import Trial
from ..spec.sources import filled, struct_dtype
from .scenarios import CRASHES, Finding

MODELLED_CARD = Card("model", 90, 4, 2000, 2048, 32, 227 << 10, 1 << 20, "")
MAX_STATE_BYTES = 1 << 25
_MOST_PARTICIPANTS = 1 << 14
_RUN, _FAULT = (struct_dtype("harness/run.cuh", name) for name in ("Run", "Fault"))
_LAUNCH = struct_dtype("platform/host/model/launch.h", "Launch")


@dataclass(frozen=True)
class Case:
    trial: Trial
    subject: Path
    warp_size: int = 32


@dataclass(frozen=True)
class Mutant:
    """Calls, as offsets into one subject's code, and the `Scope` and `Order` that they get."""

    sites: tuple[int, ...] = ()
    scope: int = 0
    order: int = 0


class Site(NamedTuple):
    """A call that orders memory, with its `Scope` and its `Order`."""

    subject: Path
    offset: int
    kind: str
    scope: int
    order: int


@cache
def load_model(path: Path) -> ctypes.CDLL:
    model = ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)
    for function in (model.bl_load, model.bl_launch, model.bl_ordering_sites):
        function.restype = ctypes.c_char_p
    return model


def _zeros(size: int, alignment: int = 256) -> np.ndarray:
    """With room on both sides, so that a stray access is seen and reaches nothing else."""
    room = np.zeros(size + 3 * alignment, "u1")
    start = alignment + -room.ctypes.data % alignment
    return room[start : start + size]


def _struct(dtype: np.dtype, fields: dict[str, int]) -> np.ndarray:
    struct = _zeros(dtype.itemsize).view(dtype)
    struct[0] = filled(dtype, fields)
    return struct


class HostBench:
    """One case under one seed. Each launch draws its schedule from the seed and its own number."""

    def __init__(self, model: Path, case: Case, seed: int, mutant: Mutant | None = None) -> None:
        self._model, self._case, self._seed = load_model(model), case, seed
        self._mutant = mutant or Mutant()
        self._launches = self.steps = 0

    def reset(self) -> None:
        if error := self._model.bl_load(os.fsencode(self._case.subject)):
            raise Finding("unmodelled", f"it needs {error.decode().rpartition(': ')[2]}")
        self._model.bl_describe(facts := (ctypes.c_uint64 * 4)())
        self._state_bytes, alignment, start, size = facts
        self._variables = np.ctypeslib.as_array(
            (ctypes.c_uint32 * (-(-size // 8) * 2)).from_address(start)
        )
        if self._state_bytes > MAX_STATE_BYTES:
            limit = f"the limit is {MAX_STATE_BYTES}"
            raise Finding("unmodelled", f"its State has {self._state_bytes} B; {limit}")
        # A barrier may go by its address, so the seed decides the low bits of that too.
        offset = self._seed % 64 * max(alignment, 256)
        self._state = _zeros(offset + -(-self._state_bytes // 8) * 8, 1 << 16)[offset:]
        self.switch_to(self._case.trial)

    def switch_to(self, trial: Trial) -> None:
        """The same barrier at another size. Its state stays, and the harness starts afresh."""
        self._trial, self._shape = trial, trial.header.family.shape(trial.point, MODELLED_CARD)
        self._payload = _zeros(self._shape.payload_bytes)
        self._progress = _zeros(4 * _MOST_PARTICIPANTS).view("u4")
        self._rounds_run = 0

    def read_state(self) -> np.ndarray:
        """The State, and then any __device__ variables."""
        return np.concatenate([self._state.view("u4"), self._variables])

    def write_state(self, words: np.ndarray) -> None:
        self._state.view("u4")[:], self._variables[:] = np.split(words, [self._state.size // 4])

    def run(self, rounds: int) -> None:
        trial, shape, mutant = self._trial, self._shape, self._mutant
        family, fault = trial.header.family, _struct(_FAULT, {})
        run = _struct(
            _RUN,
            trial.run_fields(MODELLED_CARD.clock_mhz)
            | {
                "state": self._state.ctypes.data,
                "payload": self._payload.ctypes.data,
                "progress": self._progress.ctypes.data,
                "fault": fault.ctypes.data,
                "first_round": self._rounds_run,
                "rounds": rounds,
                "seed": self._seed % 2**32,
            },
        )
        axes = _struct(struct_dtype(family.harness, "Axes"), family.run_time_axes(trial.point))
        sites = np.array(mutant.sites, "u8")
        self._launches += 1
        launch = _struct(
            _LAUNCH,
            {
                "seed": self._seed << 16 | self._launches,
                "run": run.ctypes.data,
                "axes": axes.ctypes.data,
                "state_bytes": self._state_bytes,
                "payload_bytes": shape.payload_bytes,
                "mutated_sites": sites.ctypes.data,
                "mutated_site_count": len(sites),
                "mutant_scope": mutant.scope,
                "mutant_order": mutant.order,
                "blocks": shape.blocks,
                "grid_y": shape.grid_yz[0],
                "grid_z": shape.grid_yz[1],
                "threads": shape.threads,
                "block_y": shape.block_yz[0],
                "block_z": shape.block_yz[1],
                "cluster": shape.cluster,
                "shared_bytes": shape.shared_bytes,
                "warp_size": self._case.warp_size,
                "blocks_are_devices": family.blocks_are_devices,
            },
        )
        steps = ctypes.c_uint64()
        report = self._model.bl_launch(ctypes.c_void_p(launch.ctypes.data), ctypes.byref(steps))
        self.steps += steps.value
        self._rounds_run += rounds
        if report:
            raise self._finding(report.decode(errors="replace"), fault[0])

    def ordering_sites(self) -> set[Site]:
        """Those that have run since `reset`."""
        lines = (line.split("\t") for line in self._model.bl_ordering_sites().decode().splitlines())
        return {Site(self._case.subject, int(at), kind, int(s), int(o)) for at, kind, s, o in lines}

    def _finding(self, report: str, fault: np.void) -> Finding:
        (kind, message), *steps = (line.split("\t") for line in report.splitlines())
        if kind == "harness":
            kind, message = describe_fault(fault).split(": ", 1)  # type: ignore[arg-type]
        if kind == "deadlock":
            progress = self._progress[: self._trial.point["participants"]]
            message += f"; {describe_hang(progress)}"
        trace = tuple((int(site), who, what) for site, who, what in steps)
        return Finding(kind, message, trace, ends_process=kind in CRASHES)
