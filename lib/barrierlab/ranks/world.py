"""One rank's view of the others. Every wait has a deadline, and names whoever missed it."""

import mmap
import time
from functools import cache
from typing import Any

from ..spec.errors import KernelLost

ARRIVAL_S = 20.0
# The first round of this rank's latest launch, where its parent can read it after a crash.
ROUND = memoryview(mmap.mmap(-1, 8)).cast("Q")


class World:
    def __init__(self) -> None:
        try:
            from mpi4py import MPI  # importing it joins the job
        except (ImportError, RuntimeError) as error:
            raise KernelLost("failed", f"mpi4py has no MPI library: {error}") from None
        self._mpi, self._peers = MPI, MPI.COMM_WORLD
        self.rank: int = self._peers.rank
        self.size: int = self._peers.size
        self.deadline_s = ARRIVAL_S

    def gather(self, value: Any = None) -> list[Any]:
        """Every rank's value. Unlike MPI's own allgather, it can tell who is missing."""
        sends = [self._peers.isend(value, rank) for rank in range(self.size)]
        deadline, values = time.monotonic() + self.deadline_s, []
        for rank in range(self.size):
            while not self._peers.iprobe(rank):
                if time.monotonic() > deadline:
                    raise KernelLost(
                        "hung",
                        f"rank {rank} did not arrive for round {ROUND[0]} "
                        f"within {self.deadline_s:g} s",
                    )
                time.sleep(5e-5)
            values.append(self._peers.recv(source=rank))
        self._mpi.Request.waitall(sends)
        return values

    def start(self, first_round: int) -> None:
        """Meets the others before a launch, so that no kernel spins for a rank that is absent."""
        ROUND[0] = first_round
        self.gather()

    def settle(self, trouble: Exception | None, entered: int | None = None) -> None:
        """Ends a launch alike on all ranks: if any had trouble, all raise it.

        `entered` is the number of rounds that this rank's kernel has entered, if it counts them.
        """
        reports = self.gather((trouble, entered))
        troubles = [(rank, error) for rank, (error, _) in enumerate(reports) if error is not None]
        if not troubles:
            return
        # A rank that hangs may only be waiting for one that has faulted.
        rank, error = min(troubles, key=lambda each: getattr(each[1], "status", "") == "hung")
        if not isinstance(error, KernelLost):
            raise type(error)(f"on rank {rank}: {error}")
        counts = [(count, rank) for rank, (_, count) in enumerate(reports) if count is not None]
        where = f"rank {rank}, at or after round {ROUND[0]}"
        if error.status == "hung" and counts:
            count, last = min(counts)
            never = count < max(counts)[0] or count == 0
            where = f"rank {last} " + (
                f"never arrived in round {count}" if never else f"is stuck in round {count - 1}"
            )
        raise KernelLost(error.status, f"{where}: {error}")

    def close(self) -> None:
        self._mpi.Finalize()


@cache
def world() -> World:
    return World()
