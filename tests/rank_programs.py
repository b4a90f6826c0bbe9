"""Generators that the tests run on every rank under mpiexec."""

import os
import signal
import time
from functools import partial

from barrierlab.ranks import runner
from barrierlab.ranks.world import world
from barrierlab.run import sampling
from barrierlab.spec.errors import KernelLost, LabError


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


def in_turns(entries):
    return sampling.sample_in_turns(
        [({}, partial(runner.RankRunner, *each, 0)) for each in entries]
    )


def sampled_with_a_victim(entries, victim):
    """Real sampling, whose victim is killed just before its second launch."""
    run = runner.RankRunner.run

    def run_or_die(self, function, rounds):
        if self._rounds_run and world().rank == victim:
            world().start(self._rounds_run)
            os.kill(os.getpid(), signal.SIGKILL)
        run(self, function, rounds)

    runner.RankRunner.run = run_or_die
    yield from in_turns(entries)


def sampled_as_if_apart(entries):
    """Real sampling, twice, although the ranks share a GPU. Gives each rank's outcome."""
    runner.sharing, sampling.SAMPLE_COUNTS = lambda placements: None, (2,)
    *_, (_, outcome) = in_turns(entries)
    yield world().gather(outcome)
