"""The GPU checker's side of the worker: tasks built with injected delays, run to break them."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue

import numpy as np

from ..run.gpu import gpu
from ..run.runner import FAULT, Runner, describe_fault, describe_hang, memory, runner_for
from ..run.traffic import background_traffic
from ..spec.errors import KernelLost, Unsupported, Violation
from ..spec.plan import Task
from .scenarios import Finding, GpuOutcome, near_wrap, relaunch

_LAUNCHES = (301, 2, 1, 200)
_REPLAYED_ROUNDS = 25
_SOAK_CHUNK = 10_001
_RECORDED_BLOCKS = 8192


class GpuBench:
    """One task, on the memory and the stream of `slot`."""

    def __init__(self, task: Task, binary: Path, seed: int, slot: int = 0) -> None:
        self.runner: Runner = runner_for(task, binary, seed)
        self._binary, self.rounds = binary, 0
        self.move_to(slot)

    def move_to(self, slot: int) -> None:
        self._slot, self.runner.grids = slot, range(slot, slot + len(self.runner.grids))
        memory(slot).reserve(self.runner.shape.payload_bytes)

    def reset(self) -> None:
        """Loads the code again too, since a header may keep state in __device__ variables."""
        self.runner.use(gpu().load(self._binary, afresh=True))
        self.runner.reset()

    def run(self, rounds: int) -> None:
        with self._findings():
            try:
                self.runner.run("bl_check", rounds)
            except KernelLost as lost:
                self._outwait(lost, rounds)
        self.rounds += rounds

    def run_beside_traffic(self, rounds: int) -> None:
        self.reset()  # now, because loading code would wait for the traffic to end
        try:
            with background_traffic(self.runner.point["traffic"]):
                self.run(rounds)
        except Finding as finding:
            if finding.kind != "hang":
                raise
            # A kernel that found no room beside the traffic runs now. A hung one stays hung.
            with self._findings():
                self.runner.finish(rounds, tracks_progress=False)

    def run_chain(self) -> None:
        """For a barrier that is a kernel boundary, whose runner makes the launches itself."""
        with self._findings():
            self.runner.check()
        self.rounds += self.runner.max_rounds

    def read_state(self) -> np.ndarray:
        return gpu().read(self.runner.state(self._slot), "u4", -(-self.runner.state_bytes // 8) * 2)

    def write_state(self, words: np.ndarray) -> None:
        gpu().write(self.runner.state(self._slot), words)

    def replay_graph(self) -> None:
        """One captured launch, again and again. Only the harness's own records are cleared."""
        runner, on, own = self.runner, gpu().stream(self._slot), memory(self._slot)
        self.reset()
        function, arguments = (
            runner.module.function("bl_check"),
            runner.arguments(0, _REPLAYED_ROUNDS),
        )

        def queue() -> None:
            gpu().zero(own.progress, 4 * runner.point["participants"], on)
            if runner.task.header.zeroed != "once":
                gpu().zero(runner.state(self._slot), runner.state_bytes, on)
            if runner.shape.payload_bytes:
                gpu().zero(own.payload.ptr, runner.shape.payload_bytes, on)
            function.launch(runner.shape, arguments, on, runner.launch_mode)

        try:
            graph = gpu().capture(on, queue)
        except Unsupported:
            graph = queue  # the same arguments again are what a replay tests
        for replay in range(1, 4):
            with self._findings(f"replay {replay} of a graph"):
                graph()
                runner.finish(_REPLAYED_ROUNDS, tracks_progress=False)
            self.rounds += _REPLAYED_ROUNDS

    def _outwait(self, lost: KernelLost, rounds: int) -> None:
        """A launch that is past its deadline is only slow for as long as it begins new rounds."""
        while lost.status == "hung":
            before = self.runner.progress()
            time.sleep(gpu().hang_s / 8)
            has_moved = not np.array_equal(before, self.runner.progress())
            if not (has_moved or gpu().stream(self._slot).done):
                break
            try:
                return self.runner.finish(rounds, tracks_progress=False)
            except KernelLost as again:
                lost = again
        raise lost

    @contextmanager
    def _findings(self, during: str = "") -> Iterator[None]:
        try:
            yield
        except Violation as violation:
            kind, _, message = str(violation).partition(": ")
            raise Finding(kind, message, during=during) from None
        except KernelLost as lost:
            kind, message = self._hang() if lost.status == "hung" else ("crash", lost.reason)
            raise Finding(kind, message, ends_process=True, during=during) from None

    def _hang(self) -> list[str]:
        """A violation that came before the hang, or else who waits, where, and for what."""
        runner, own = self.runner, memory(self._slot)
        if (fault := gpu().read(own.fault, FAULT)[0])["kind"]:
            return describe_fault(fault).split(": ", 1)
        message = f"no round ends any more; {describe_hang(runner.progress())}"
        waits = gpu().read(runner.module.address("bl_long_waits"), "u8", 3 * _RECORDED_BLOCKS)
        waits = waits.reshape(-1, 3)
        if (blocks := np.flatnonzero(waits[:, 2])).size:
            told = (
                f"block {b} awaits {waits[b, 0]:#x} and sees {waits[b, 1]:#x}" for b in blocks[:3]
            )
        else:
            state = self.read_state()
            told = (f"state+{4 * i} holds {state[i]:#x}" for i in np.flatnonzero(state)[:4])
        return ["hang", "; ".join([message, *told])]


def _is_chain(task: Task) -> bool:
    return task.header.family.is_kernel_boundary


def stress(entries: Sequence[tuple[Task, Path]], seed: int) -> GpuOutcome:
    """Relaunches at every case, then graph replay and counter wrap at the first two."""
    outcome, benches = GpuOutcome(), {}
    try:
        for outcome.case, (task, binary) in enumerate(entries):
            try:
                bench = benches[outcome.case] = GpuBench(task, binary, seed)
            except Unsupported as error:
                outcome.refusal = str(error)
                continue
            if _is_chain(task):
                bench.run_chain()
            elif task.point["traffic"] == "none":
                relaunch(bench, _LAUNCHES)
            else:
                bench.run_beside_traffic(_LAUNCHES[0])
        for outcome.case, bench in list(benches.items())[:2]:
            if not _is_chain(bench.runner.task):
                bench.replay_graph()
                is_kept = bench.runner.task.header.zeroed == "once"
                outcome.wrap_checked &= is_kept and near_wrap(bench, tries=2)
    except Finding as finding:
        if finding.tentative:
            outcome.wrap_checked = False
        else:
            outcome.finding = finding
        outcome.worker_is_spoilt = finding.ends_process
    outcome.rounds = sum(bench.rounds for bench in benches.values())
    outcome.most_participants = max(
        (entries[i][0].point["participants"] for i in benches), default=0
    )
    return outcome


def soak(
    entries: Sequence[tuple[Task, Path]], rounds: int, at_once: int
) -> Iterator[tuple[int, int, float, Finding | str | None]]:
    """Runs several at once. Yields the index, rounds, seconds and any trouble of each."""
    benches = {}
    for index, (task, binary) in enumerate(entries):
        try:
            benches[index] = GpuBench(task, binary, index)
        except Unsupported as error:
            yield index, 0, 0.0, str(error)
    # Memory is taken now, because freeing any would wait for every kernel.
    slots = SimpleQueue[int]()
    for slot in range(1, at_once + 1):
        memory(slot).reserve(
            max((b.runner.shape.payload_bytes for b in benches.values()), default=0)
        )
        slots.put(slot)

    def run(index: int) -> tuple[int, int, float, Finding | None]:
        bench, start = benches[index], time.monotonic()
        chain = _is_chain(bench.runner.task)
        slot = 0 if chain else slots.get()
        try:
            bench.move_to(slot)
            bench.runner.reset()
            while (left := rounds - bench.rounds) > 0:
                bench.run_chain() if chain else bench.run(min(left, _SOAK_CHUNK))
        except Finding as finding:
            return index, bench.rounds, time.monotonic() - start, finding
        finally:
            if not chain:
                slots.put(slot)
        return index, bench.rounds, time.monotonic() - start, None

    # Kernel boundaries always use slot 0, so they take turns.
    with ThreadPoolExecutor(at_once) as loops, ThreadPoolExecutor(1) as chains:
        pools = {i: chains if _is_chain(entries[i][0]) else loops for i in benches}
        yield from (job.result() for job in [pool.submit(run, i) for i, pool in pools.items()])
