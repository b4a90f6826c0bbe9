"""Many rounds of each barrier under injected delays: `python -m barrierlab.checking.soak`."""

import sys
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..card import Card
from ..catalogue import Header, find
from ..errors import LabError, Unsupported
from ..hardware import require_gpu
from ..plan import Trial, trial_at
from ..worker import WORKER
from .gpu import build_injected
from .scenarios import Finding, describe_case, examples_of


def _entry(header: Header, card: Card) -> tuple[Trial, Path] | LabError:
    """Small blocks on every SM, so that many barriers fit at once; on chip, the first example."""
    point = dict(examples_of(header)[0])
    if card.sm_count in header.family.default_participants(card):
        point |= {"participants": min(card.sm_count, header.participants[-1]), "threads": 64}
    try:
        return build_injected([trial_at(header, point)], card)[0]
    except LabError as error:
        return error


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("barriers", nargs="*", default=["*"])
    parser.add_argument("--rounds", type=int, default=1_000_000)
    parser.add_argument("--at-once", type=int, default=10, help="barriers that share the card")
    args = parser.parse_args()
    headers, card, failures = find(args.barriers), require_gpu(), 0
    with ThreadPoolExecutor() as pool:
        built = list(pool.map(lambda header: _entry(header, card), headers))
    for header, entry in zip(headers, built, strict=True):
        if isinstance(entry, LabError):
            print(f"{header.name}: not run: {entry}")
            failures += not isinstance(entry, Unsupported)
    entries = [entry for entry in built if not isinstance(entry, LabError)]
    entries.sort(key=lambda entry: entry[0].header.family_name != "team")  # the slowest first
    for index, rounds, seconds, trouble in WORKER.stream(
        "barrierlab.gpu.stress:soak", entries, args.rounds, args.at_once, silence_s=3600
    ):
        trial = entries[index][0]
        told = f"not run: {trouble}" if trouble else "no violation"
        if isinstance(trouble, Finding):
            told, failures = f"VIOLATION: {trouble.kind}: {trouble.message}", failures + 1
        case = f"{rounds} rounds in {seconds:.1f} s with {describe_case(trial)}"
        print(f"{trial.header.name}: {told}; {case}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except LabError as error:
        sys.exit(str(error))
