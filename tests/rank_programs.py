"""Generators that the tests run on every rank under mpiexec."""

import os
import signal
import time

from barrierlab.errors import LabError
from barrierlab.ranks.world import world
from barrierlab.worker import KernelLost


def ranks():
    print("chatter from a library", flush=True)
    yield world().gather((world().rank, os.getpid()))


def rounds(victim, fate):
    """Two good launches. Then the victim meets its fate, at round 20."""
    yield world().gather(os.getpid())
    world().deadline_s = 1
    for first_round in (0, 10, 20):
        doomed = first_round == 20 and world().rank == victim
        if doomed and fate == "sleeps":
            time.sleep(600)
        world().start(first_round)
        if doomed and fate in ("SIGKILL", "SIGSEGV", "SIGSTOP"):
            os.kill(os.getpid(), signal.Signals[fate])
        trouble, entered = None, None
        if first_round == 20 and fate in ("lags", "traps"):
            trouble, entered = KernelLost("hung", "no end"), 23 if doomed else 24
        if doomed and fate == "traps":
            trouble, entered = KernelLost("failed", "it trapped"), None
        if doomed and fate == "objects":
            trouble = LabError("stale data")
        world().settle(trouble, entered)
        yield first_round


def contest_with_a_victim(entries, victim):
    """A real contest, whose victim is killed just before its second launch."""
    from barrierlab.gpu.contest import contest
    from barrierlab.gpu.team import RankRunner

    run = RankRunner.run

    def run_or_die(self, kernel, rounds):
        if self._rounds_run and world().rank == victim:
            world().start(self._rounds_run)
            os.kill(os.getpid(), signal.SIGKILL)
        run(self, kernel, rounds)

    RankRunner.run = run_or_die
    yield from contest(entries, 0)


def contest_as_if_apart(entries):
    """A real contest, sampled twice although the ranks share a GPU. Gives each rank's outcome."""
    from barrierlab.gpu import contest, team

    team.sharing, contest.SAMPLE_COUNTS = lambda seats: None, (2,)
    *_, (_, outcome) = contest.contest(entries, 0)
    yield world().gather(outcome)
