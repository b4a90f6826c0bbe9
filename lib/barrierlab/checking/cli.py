"""`barrierlab check`."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from ..spec.catalogue import find
from ..spec.errors import LabError, Unsupported
from .exploring import SCHEDULES
from .kernels.check import prepare_kernel
from .kernels.code import number
from .kernels.judging import KernelCheck
from .mutation import Mutation, mutate
from .run import CHECKERS, check, is_whole_kernel

EXIT_STATUS = {"pass": 0, "violation": 1, "not checked": 2}
_LAUNCH_OPTIONS = (
    "grid block name shared_bytes cluster launches dependent resident arch whole_vectors"
)


def extent(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.split("[,x]", text)))


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "barriers", nargs="+", metavar="FILE", help="a header, a name, a glob, or one kernel's file"
    )
    add(
        "--on",
        choices=CHECKERS,
        default="auto",
        help="auto adds a GPU if there is one",
    )
    add("--seed", type=int, default=0, help="the first schedule; replays a trace")
    add("--schedules", type=int, default=SCHEDULES, help="the most to try on the CPU")
    add("--mutate", action="store_true", help="weaken each fence in turn; 1 if one is not missed")
    add("-I", action="append", default=[], metavar="DIR", help="a folder to include from")
    add("-D", action="append", default=[], metavar="NAME[=VALUE]", help="a macro")
    add = parser.add_argument_group("a whole kernel, in a .cu or .ptx file").add_argument
    add("--grid", type=extent, metavar="X[,Y,Z]", help="blocks")
    add("--block", type=extent, metavar="X[,Y,Z]", help="threads per block")
    add("--kernel", dest="name", help="its name, if the file has several, or as 'name<float, 4>'")
    add(
        "--arg",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a parameter, by name or position from 0: a number, float32[256], int32[8]=1 or a "
        ".npy file. A pointer with none gets zeroed memory",
    )
    add("--expect", action="append", default=[], metavar="NAME=VALUE", help="all of an array's end")
    add("--shared-bytes", type=int, metavar="N", help="dynamic shared memory per block")
    add("--cluster", type=extent, metavar="X[,Y,Z]", help="blocks per cluster")
    add("--launches", type=int, metavar="N", help="launches in one stream, on the same buffers")
    add("--dependent", action="store_true", default=None, help="by programmatic dependent launch")
    add("--resident", type=int, metavar="N", help="the most blocks at once; default: an H100's")
    add("--arch", metavar="sm_NN", help="default: sm_90, and each side of any branch on it")
    add("--whole-vectors", action="store_true", default=None, help="assume that they never tear")
    add("--fast-math", action="store_true", help="compile with --use_fast_math; for headers too")


def _pairs(option: str, items: Iterable[str]) -> dict[str, str]:
    pairs = {}
    for item in items:
        name, _, value = item.partition("=")
        if not value or name in pairs:
            raise LabError(f"{option} {item}: it takes NAME=VALUE, once for each name")
        pairs[name] = value
    return pairs


def _kernel(args: Namespace, options: list[str]) -> KernelCheck | None:
    launch: dict[str, Any] = {
        name: value
        for name in _LAUNCH_OPTIONS.split()
        if (value := getattr(args, name)) is not None
    }
    if not (launch or args.arg or args.expect or any(map(is_whole_kernel, args.barriers))):
        return None
    if len(args.barriers) > 1:
        raise LabError("check one whole kernel at a time")
    if "grid" not in launch:
        raise LabError(f"give the launch of {args.barriers[0]}, as in --grid 4 --block 64")
    if args.on == "gpu":
        raise LabError("a whole kernel is checked on the CPU only")
    expect = {name: number(text) for name, text in _pairs("--expect", args.expect).items()}
    given = _pairs("--arg", args.arg)
    return prepare_kernel(args.barriers[0], args=given, expect=expect, options=options, **launch)


def _mutate(subjects: dict[str, Callable[[], list[Mutation]]]) -> int:
    status = 0
    for name, mutations_of in subjects.items():
        try:
            mutations = mutations_of()
        except Unsupported as error:
            print(f"{name}: not mutated: {error}")
            status = status or 2
            continue
        print("\n".join(map(str, mutations)) or f"{name}: runs no fence, acquire or release")
        status = status if all(mutation.caught_as for mutation in mutations) else 1
    return status


def run(args: Namespace) -> int:
    options = [*(f"-I{folder}" for folder in args.I), *(f"-D{macro}" for macro in args.D)]
    if args.fast_math:
        options.append("--use_fast_math")
    if args.schedules < 1:
        raise LabError(f"--schedules {args.schedules} is not valid; it takes 1 or more")
    kernel = _kernel(args, options)
    if args.mutate and kernel:
        return _mutate({args.barriers[0]: partial(kernel.mutations, args.schedules)})
    if args.mutate:
        headers = find(args.barriers, options)
        return _mutate({each.name: partial(mutate, each, args.schedules) for each in headers})
    if kernel:
        print(verdict := kernel.verdict(args.seed, args.schedules))
        return EXIT_STATUS[verdict.status]
    print(
        verdicts := check(
            args.barriers, on=args.on, seed=args.seed, schedules=args.schedules, options=options
        )
    )
    return EXIT_STATUS[verdicts.status]
