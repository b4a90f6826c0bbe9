"""The one sampling loop: check each contender, sample them in turn, and summarise."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..spec.errors import KernelLost, Unsupported, Violation
from ..summary import SAMPLE_COUNTS, is_settled, spread
from .traffic import background_traffic
from .worker import GPU_WORKER

Row = dict[str, Any]


class Contender(ABC):
    """Made and used in a worker. Any step may raise Violation or Unsupported."""

    def prepare(self) -> None:
        """Checks the contender and warms it up."""
        self.sample(0)

    @abstractmethod
    def sample(self, turn: int) -> float:
        """One timing, in nanoseconds."""

    def describe(self, row: Row) -> Row:
        """Columns to add to the row that its samples gave."""
        return {}


# The columns that say what is measured, and what makes its contender. Both must pickle.
Entry = tuple[Row, Callable[[], Contender]]


def sample_in_turns(entries: Sequence[Entry]) -> Iterator[tuple[int, Row | None]]:
    """Yields an entry's index with its outcome, or with None just before it uses the GPU.

    Taking turns lets any drift of the card reach all contenders alike.
    """
    contenders: dict[int, Contender] = {}
    times: dict[int, list[float]] = {index: [] for index in range(len(entries))}

    def each(step: Callable[[int], Row | None]) -> Iterator[tuple[int, Row | None]]:
        for index in list(times):
            yield index, None
            try:
                outcome = step(index)
            except (Violation, Unsupported) as error:
                status = "failed" if isinstance(error, Violation) else "skipped"
                outcome = {"status": status, "reason": str(error)}
            if outcome:
                del times[index]
                yield index, outcome

    def conclude(index: int) -> Row:
        row = spread(times[index])
        return row | contenders[index].describe(row)

    yield from each(lambda index: contenders.update({index: entries[index][1]()}))
    traffic = entries[0][0].get("traffic", "none") if times else "none"
    if traffic != "none":  # Making a graph can wait for the traffic to end, so it comes first.
        yield from each(lambda index: contenders[index].prepare())
    with background_traffic(traffic):
        yield from each(lambda index: contenders[index].prepare())
        for count in range(1, SAMPLE_COUNTS[-1] + 1):
            yield from each(lambda i: times[i].append(contenders[i].sample(len(times[i]))))
            if count in SAMPLE_COUNTS and all(map(is_settled, times.values())):
                break
        yield from each(conclude)


def compare_on_gpu(
    entries: Sequence[Entry], iterate: Callable[..., Iterator[Any]] | None = None
) -> Iterator[Row]:
    """Each entry's finished row. If one takes the worker down, the others start again."""
    while entries:
        running, outcomes = 0, {}
        try:
            for running, outcome in (iterate or GPU_WORKER.iterate)(sample_in_turns, entries):
                if outcome is not None:
                    outcomes[running] = outcome
        except KernelLost as lost:
            outcomes[running] = {"status": lost.status, "reason": lost.reason}
        yield from (entries[index][0] | outcome for index, outcome in outcomes.items())
        entries = [entry for index, entry in enumerate(entries) if index not in outcomes]
