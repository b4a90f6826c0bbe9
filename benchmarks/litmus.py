"""Runs a folder of PTX litmus tests, in Dat3M's format, on the executor.

python benchmarks/litmus.py FOLDER

The folder's expected.csv has 1 beside each test whose last condition holds in the PTX memory model.
Every condition asks about one outcome: the one that `exists` and `~exists` describe, or one that
breaks a `forall`. The exit status is 1 if a forbidden one shows, or under nine in ten allowed ones.
"""

import argparse
import csv
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, product
from pathlib import Path

import numpy as np

from barrierlab.checking.executor import Launch, Machine, Module

WARP = 32
State = Mapping[str, int]


@dataclass(frozen=True)
class LitmusTest:
    """Names are locations, as in `x`, and registers, as in `P0_r1`."""

    initial: dict[str, int]
    places: list[tuple[int, int]]  # each thread's GPU and block
    programs: list[list[str]]
    quantifier: str
    condition: str

    @property
    def barriers(self) -> list[tuple[int, str]]:
        return [
            (thread, re.split(r"[ ,]", line)[-1])
            for thread, program in enumerate(self.programs)
            for line in program
            if line.startswith("bar")
        ]


def _with_plain_names(text: str) -> str:
    return re.sub(r"P?(\d+):(r\d+)", r"P\1_\2", text)


def read_test(path: Path) -> LitmusTest:
    text = re.sub(r'"[^"]*"', "", path.read_text())
    parts = re.search(r"\{(.*?)\}(.*?)(~exists|exists|forall)(.*)", text, re.DOTALL)
    if parts is None:
        raise SystemExit(f"{path} is not a litmus test")
    initial, table, quantifier, condition = parts.groups()
    heading, *rows = (row.split("|") for row in table.split(";") if row.strip())
    numbers = [re.findall(r"(?:cta|gpu) (\d+)", cell) for cell in heading]
    return LitmusTest(
        {n: int(v) for n, v in re.findall(r"(\w+)\s*=\s*(-?\d+)", _with_plain_names(initial))},
        [(int(gpu), int(block)) for block, gpu in numbers],
        [[cell.strip() for cell in column if cell.strip()] for column in zip(*rows, strict=True)],
        quantifier,
        _with_plain_names(condition),
    )


def predicate(condition: str) -> Callable[[State], bool]:
    tokens: list[str] = re.findall(r"/\\|\\/|[!=]=?|[()]|-?\w+", condition)

    def holds(state: State) -> bool:
        left = tokens[::-1]

        def value() -> int:
            token = left.pop()
            return state[token] if token[0].isalpha() else int(token)

        def comparison() -> bool:
            if left[-1] != "(":
                first, is_equality = value(), left.pop() != "!="
                return (first == value()) == is_equality
            left.pop()
            inner = joined("\\/")
            left.pop()
            return inner

        def joined(operator: str) -> bool:
            terms = []
            while True:
                terms.append(joined("/\\") if operator == "\\/" else comparison())
                if left[-1:] != [operator]:
                    return any(terms) if operator == "\\/" else all(terms)
                left.pop()

        return joined("\\/")

    return holds


class Translation:
    """Each thread is the first lane of a warp of its own, and each name is a word of one buffer."""

    def __init__(self, test: LitmusTest, barrier_registers: State) -> None:
        self._test, self._barrier_registers = test, barrier_registers
        used = [
            f"P{thread}_{name}" if re.fullmatch(r"r\d+", name) else name
            for thread, program in enumerate(test.programs)
            for line in program
            for name in re.findall(r"(?<=[ ,])[a-z]\w*", line)
        ]
        self.names = list(dict.fromkeys([*test.initial, *used]))
        self.blocks_per_device = 1 + max(block for _, block in test.places)
        self.blocks = self.blocks_per_device * (1 + max(gpu for gpu, _ in test.places))
        self.threads = WARP * len(test.places)

    def _barrier(self, thread: int, mode: str, name: str) -> str:
        """Those threads of a block take part that name the same barrier, by the last operand."""

        def number(owner: int, operand: str) -> int:
            if operand.isdigit():
                return int(operand)
            return self._barrier_registers[f"P{owner}_{operand}"]

        taking_part = {
            other
            for other, operand in self._test.barriers
            if self._test.places[other] == self._test.places[thread]
            and number(other, operand) == number(thread, name)
        }
        return f"barrier.{mode} {number(thread, name)}, {WARP * len(taking_part)};"

    def _instruction(self, thread: int, line: str) -> str:
        opcode, *operands = re.split(r"[\s,]+", line)
        name = opcode.split(".")[0]
        if name == "bar":
            return self._barrier(thread, opcode.split(".")[-1], operands[-1])
        if name == "goto":
            return f"bra {operands[0]};"
        if name in ("beq", "bne"):
            return f"setp.{name[1:]}.s32 p, {operands[0]}, {operands[1]}; @p bra {operands[2]};"
        if name == "fence" or not operands:
            return line if line.endswith(":") else f"{line};"
        if opcode.endswith(".sub"):
            opcode, operands[-1] = opcode.replace(".sub", ".add"), f"-{operands[-1]}"
        placed = [f"[base+{4 * self.names.index(o)}]" if o in self.names else o for o in operands]
        return f"{opcode}.{'s32' if 'add' in opcode else 'b32'} {', '.join(placed)};"

    def _thread(self, thread: int) -> Iterator[str]:
        gpu, block = self._test.places[thread]
        prefix = f"P{thread}_"
        own = {n.removeprefix(prefix): i for i, n in enumerate(self.names) if n.startswith(prefix)}
        rank = gpu * self.blocks_per_device + block
        yield f"{{ .reg .b32 r<100>; setp.ne.u32 p, %ctaid.x, {rank};"
        yield f"setp.ne.or.u32 p, %tid.x, {WARP * thread}, p; @p bra OTHER;"
        yield from (f"mov.b32 {r}, {self._test.initial.get(prefix + r, 0)};" for r in own)
        yield from (self._instruction(thread, line) for line in self._test.programs[thread])
        yield from (f"st.b32 [base+{4 * index}], {r};" for r, index in own.items())
        yield "OTHER: }"

    def ptx(self) -> str:
        body = "\n".join(line for t in range(len(self._test.places)) for line in self._thread(t))
        return (
            ".version 8.0\n.entry litmus(.param .u64 words) {\n"
            ".reg .b64 base; .reg .pred p; ld.param.u64 base, [words];\n"
            f"{body}\n}}"
        )


def final_states(test: LitmusTest, schedules: int) -> Iterator[State]:
    """Those of the schedules in which every thread ends.

    PTX must be told a barrier's thread count, so each number that a register may give a barrier is
    assumed in turn, and the runs are kept in which the register did hold it.
    """
    registers = sorted({f"P{t}_{name}" for t, name in test.barriers if not name.isdigit()})
    constants = re.findall(r", *(\d+)$", "\n".join(chain(*test.programs)), re.MULTILINE)
    numbers = {0, *test.initial.values(), *map(int, constants)}
    for values in product(numbers, repeat=len(registers)):
        assumed = dict(zip(registers, values, strict=True))
        states = _run(test, Translation(test, assumed), schedules)
        yield from (state for state in states if assumed.items() <= state.items())


def _run(test: LitmusTest, translation: Translation, schedules: int) -> Iterator[State]:
    machine = Machine(Module(translation.ptx()))
    words = machine.buffer("words", np.zeros(len(translation.names), "i4"))
    launch = Launch(
        "litmus",
        translation.blocks,
        translation.threads,
        [words.address],
        blocks_per_device=translation.blocks_per_device,
    )
    for seed in range(schedules):
        words.array[:] = [test.initial.get(name, 0) for name in translation.names]
        kinds = {f.kind: f.message for f in machine.run(launch, seed, weak_values=True).findings}
        for kind in kinds.keys() - {"data race", "deadlock", "leftover arrival"}:
            raise SystemExit(f"{kind}: {kinds[kind]}")
        if "deadlock" not in kinds:
            yield dict(zip(translation.names, words.array.tolist(), strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--schedules", type=int, default=5000, help="for each test")
    options = parser.parse_args()
    tally = Counter[tuple[bool, bool]]()
    for name, holds in csv.reader((options.folder / "expected.csv").read_text().splitlines()):
        test = read_test(options.folder / name)
        is_allowed = (holds == "1") == (test.quantifier == "exists")
        satisfies, sought = predicate(test.condition), test.quantifier != "forall"
        shows = any(satisfies(s) == sought for s in final_states(test, options.schedules))
        tally[is_allowed, shows] += 1
        if shows != is_allowed:
            print(f"{name}: {'FORBIDDEN, but shown' if shows else 'allowed, but not shown'}")
    allowed, forbidden = (tally[kind, True] + tally[kind, False] for kind in (True, False))
    print(f"Shown: {tally[True, True]} of {allowed} allowed outcomes,", end=" ")
    print(f"and {tally[False, True]} of {forbidden} forbidden ones.")
    return int(tally[False, True] > 0 or tally[True, True] < 0.9 * allowed)


if __name__ == "__main__":
    sys.exit(main())
