"""`barrierlab check`."""

from argparse import ArgumentParser, Namespace

from ..spec.catalogue import find
from ..spec.errors import Unsupported
from .cpu import SCHEDULES
from .mutation import mutate
from .run import CHECKERS, check

EXIT_STATUS = {"pass": 0, "violation": 1, "not checked": 2}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("barriers", nargs="+", metavar="FILE", help="a header, a name or a glob")
    add("--on", choices=CHECKERS, default="auto", help="auto adds a GPU if there is one")
    add("--seed", type=int, default=0, help="the first schedule; replays a trace")
    add("--schedules", type=int, default=SCHEDULES, help="how many to try on the CPU")
    add("--mutate", action="store_true", help="weaken each fence in turn; 1 if one is not missed")


def _mutate(args: Namespace) -> int:
    status = 0
    for header in find(args.barriers):
        try:
            mutations = mutate(header)
        except Unsupported as error:
            print(f"{header.name}: not mutated: {error}")
            status = status or 2
            continue
        print("\n".join(map(str, mutations)) or f"{header.name}: has no fence, acquire or release")
        status = status if all(mutation.caught_as for mutation in mutations) else 1
    return status


def run(args: Namespace) -> int:
    if args.mutate:
        return _mutate(args)
    verdicts = check(args.barriers, on=args.on, seed=args.seed, schedules=args.schedules)
    print(verdicts)
    return EXIT_STATUS[verdicts.status]
