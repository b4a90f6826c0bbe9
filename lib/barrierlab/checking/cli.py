"""`barrierlab check`."""

from argparse import ArgumentParser, Namespace

from .cpu import SCHEDULES
from .run import check

EXIT_STATUS = {"pass": 0, "violation": 1, "not checked": 2}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("barriers", nargs="+", metavar="FILE", help="a header, a name or a glob")
    parser.add_argument(
        "--on",
        choices=("auto", "cpu", "gpu"),
        default="auto",
        help="auto adds a GPU if there is one",
    )
    parser.add_argument("--seed", type=int, default=0, help="the first schedule; replays a trace")
    parser.add_argument(
        "--schedules", type=int, default=SCHEDULES, help="how many to try on the CPU"
    )


def run(args: Namespace) -> int:
    verdicts = check(args.barriers, on=args.on, seed=args.seed, schedules=args.schedules)
    print(verdicts)
    return EXIT_STATUS[verdicts.status]
