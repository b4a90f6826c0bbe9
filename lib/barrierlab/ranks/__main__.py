"""What mpiexec starts for each rank: `python -m barrierlab.ranks CALL`.

When a rank dies, mpiexec kills all the others and only its own text says which was first. So each
rank works in a child process, and the parent, which can hardly fail, names it.
"""

import ctypes
import os
import pickle
import signal
import sys
import time
from pathlib import Path
from typing import NoReturn

from ..run.worker import portable
from ..spec.errors import KernelLost
from . import wire
from .world import ROUND, world

# As MPICH, Open MPI and Slurm set it. MPI itself cannot be asked before every rank has started.
_RANK_VARIABLES = ("PMI_RANK", "PMIX_RANK", "SLURM_PROCID")
_PR_SET_PDEATHSIG = 1


def _fail(error: Exception) -> NoReturn:
    wire.send("error", error)
    time.sleep(5)  # the caller ends the job; to exit first could lose the message
    os._exit(1)


def _serve(call: Path) -> NoReturn:
    try:
        ranks, function, args = pickle.loads(call.read_bytes())
        if world().size != ranks:
            raise KernelLost(
                "failed",
                f"MPI sees {world().size} of {ranks} ranks: is mpiexec from the MPI of mpi4py?",
            )
        for item in function(*args):
            if world().rank == 0:
                wire.send("item", item)
        world().gather()
        if world().rank == 0:
            wire.send("done", None)
        world().close()
    except Exception as error:
        _fail(portable(error))
    os._exit(0)


def main() -> None:
    rank = next((int(os.environ[name]) for name in _RANK_VARIABLES if name in os.environ), 0)
    wire.send("started", rank)
    if (child := os.fork()) == 0:
        # mpiexec's SIGTERM ends the parent, but never reaches a child that is stopped.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        _serve(Path(sys.argv[1]))
    if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        _fail(KernelLost("failed", f"rank {rank} died ({how}) at or after round {ROUND[0]}"))


if __name__ == "__main__":
    main()
