"""The command line. Each command imports what it needs, so that `list` is quick."""

import os
import sys
import traceback
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .spec.errors import LabError
from .spec.paths import ROOT, create_files


def main(arguments: list[str] | None = None) -> int:
    """Exits with 0 for success, 1 for a violation or a regression, and 2 for an error."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        options = _parser(with_check=arguments[:1] == ["check"]).parse_args(arguments)
        status: int = options.command(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (LabError, OSError) as error:
        print(f"barrierlab: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except Exception:
        traceback.print_exc()  # Python's own status would be 1, which means a violation here
        return 2
    return status


def _parser(with_check: bool) -> ArgumentParser:
    parser = ArgumentParser(prog="barrierlab", description=sys.modules["barrierlab"].__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    report = commands.add_parser("report", help="measure or replay the studies, and make the site")
    report.set_defaults(command=_report)
    add = report.add_argument
    add("--mode", choices=("auto", "measure", "replay"), default="auto", help="auto: by the GPU")
    add("--preset", choices=("full", "quick"), default="full", help="how much to measure")
    add("--results", type=Path, metavar="DIR", help="default: ./runs, or to replay, the lab's own")
    add("--run", metavar="NAME", help="the run's folder; default: a new one, or the newest")
    add("--only", metavar="STUDIES", help="such as floor,grid_latency")
    add("--notebooks", type=Path, metavar="DIR", default=ROOT / "notebooks", help="your own copies")
    add("--site", type=Path, metavar="DIR", default=Path("site"), help="default: ./site")
    add("--strict", action="store_true", help="fail on stale rows or a study with no results")
    add("--readme", type=Path, metavar="FILE", help="also rewrite this file's headline table")

    listing = commands.add_parser("list", help="list the barriers")
    listing.set_defaults(command=_list)
    listing.add_argument("barriers", nargs="*", default=["*"], help="names, globs or files")

    check = commands.add_parser("check", help="say whether a barrier or a kernel is correct")
    if with_check:
        from .checking import cli

        cli.add_arguments(check)
        check.set_defaults(command=cli.run)

    compare = commands.add_parser("compare", help="compare two runs, drivers or cards")
    compare.set_defaults(command=_compare)
    add = compare.add_argument
    add("first", type=Path, help="a results CSV, or the folder of a run or of a card")
    add("second", type=Path, help="the same, to be judged against the first")
    add("--tolerance", type=float, help="the fraction within which two times are the same")
    add("--fail-on-regression", action="store_true", help="exit with 1 if a point got worse")
    add("--csv", type=Path, metavar="FILE", help="also write the verdicts to a new file")

    export = commands.add_parser("export", help="print primitives as one self-contained header")
    export.set_defaults(command=_export)
    export.add_argument("names", nargs="+", help="names, globs, or files such as host/launch.cuh")

    init = commands.add_parser("init", help="copy the notebooks into a folder, overwriting nothing")
    init.set_defaults(command=_init)
    init.add_argument("folder", type=Path, metavar="DIR")
    return parser


def _report(options: Namespace) -> int:
    from .report.build import build

    return build(options)


def _compare(options: Namespace) -> int:
    from .report.regression import run

    return run(options)


def _list(options: Namespace) -> int:
    from .headers.facts import describe
    from .spec.catalogue import find

    columns = ("barrier", "orders", "min_arch", "backends", "summary")
    rows = [{name: name for name in columns}, *map(describe, find(options.barriers))]
    widths = {name: max(len(row[name]) for row in rows) for name in columns}
    for row in rows:
        print("  ".join(row[name].ljust(widths[name]) for name in columns).rstrip())
    return 0


def _export(options: Namespace) -> int:
    from .headers.export import export

    sys.stdout.write(export(*options.names))
    return 0


def _init(options: Namespace) -> int:
    folder = options.folder.expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    for source in sorted(filter(Path.is_file, (ROOT / "notebooks").iterdir())):
        target = folder / source.name
        try:
            create_files({target: source.read_bytes()})
            print(f"wrote {target}")
        except FileExistsError:
            print(f"kept your {target}")
    return 0
