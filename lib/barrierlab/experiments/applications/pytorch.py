"""The rivals from PyTorch, and the worker in which they and their contenders run.

PyTorch takes many seconds to load and to compile. Its own worker does both while other things are
measured, and needs no turn on the card for that.
"""

import os
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from typing import Any

from ...run.gpu import gpu
from ...run.worker import GPU_WORKER, Worker
from ...spec.errors import Unsupported
from ..turns import out_of_turn
from .timing import LEFT_OUT, Application, Problem, time_when_queued

INDUCTOR_OPTIONS = {
    "default": {},
    "cooperative reductions": {"triton.cooperative_reductions": True},
}
_WORKER, _IN_BACKGROUND = Worker(), ThreadPoolExecutor(1)


def _load(softmax_lengths: Iterable[int]) -> str:
    """In the worker. Gives the reason why PyTorch cannot run, or nothing."""
    os.environ["CUDA_MODULE_LOADING"] = "LAZY"  # it has gigabytes of kernels
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # a pool would outlive the worker
    warnings.filterwarnings("ignore", module="torch._inductor")  # it comments on its own choices
    import torch

    if not torch.cuda.is_available():
        return f"needs a PyTorch that can use this GPU, and {torch.__version__} cannot"
    for length in softmax_lengths:
        for options in INDUCTOR_OPTIONS:
            with suppress(Unsupported):  # its row will say why
                compiled_softmax(length, options)
    return ""


def start_loading(softmax_lengths: Iterable[int] = ()) -> Future[str]:
    """Has PyTorch load, and compile for these lengths, in the background."""

    def load() -> str:
        if not find_spec("torch"):
            return "needs PyTorch, which is not installed"
        with out_of_turn(_WORKER):
            return str(_WORKER.call(_load, [*softmax_lengths], silence_s=600))

    return _IN_BACKGROUND.submit(load)


def loaded_worker(softmax_lengths: Iterable[int] = (), *, wanted: bool) -> tuple[Worker, str]:
    """The worker to measure in, and the reason why PyTorch is not there, if it is not."""
    missing = start_loading(softmax_lengths).result() if wanted else LEFT_OUT
    return GPU_WORKER if missing else _WORKER, missing


@cache
def compiled_softmax(length: int, options: str) -> Callable[[Any], Any]:
    """What torch.compile makes of a softmax. Calling its compiler directly launches no kernel."""
    import torch
    import torch._inductor

    traced = torch.fx.symbolic_trace(lambda logits: (torch.softmax(logits, 0),))
    example = torch.empty(length, device="cuda")
    try:
        compiled = torch._inductor.compile(traced, [example], INDUCTOR_OPTIONS[options])
    except (RuntimeError, AttributeError) as error:  # no Triton, an old card or an old PyTorch
        raise Unsupported(f"torch.compile failed: {str(error).splitlines()[0]}") from None
    return lambda logits: compiled(logits)[0]


class InPytorch(Application):
    """Runs in a CUDA graph, so that none of the host's time is counted."""

    def __init__(self, problem: Problem) -> None:
        import torch

        super().__init__(problem)
        self.torch, self._stream = torch, torch.cuda.ExternalStream(gpu().stream().ptr)
        self._graphs: dict[int, Any] = {}

    @abstractmethod
    def run(self, steps: int) -> Any:
        """Queues the steps, and gives the tensor that will hold the answer."""

    @contextmanager
    def on_stream(self) -> Iterator[None]:
        with self.torch.cuda.stream(self._stream), self.torch.no_grad():
            yield

    def solve(self, steps: int) -> Any:
        with self.on_stream():
            return self.run(steps).float().cpu().numpy()

    def time_ns(self, steps: int) -> float:
        with self.on_stream():
            if steps not in self._graphs:
                self.run(steps)  # a capture cannot load kernels, nor tune them
                self._graphs[steps] = graph = self.torch.cuda.CUDAGraph()
                graph.capture_begin()
                self.run(steps)
                graph.capture_end()
                graph.replay()  # a first launch could wait for the kernel that holds the stream
            return time_when_queued(self._graphs[steps].replay)
