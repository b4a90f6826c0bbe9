"""The ROCm back end's own calls, against a stand-in library with HIP's documented prototypes."""

import ctypes
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

from barrierlab.run.gpu import amd, common
from barrierlab.spec.card import Shape
from barrierlab.spec.errors import KernelLost, Unsupported

HIP = """
#include <cstddef>
using u = unsigned;
extern "C" {
unsigned long long seen[11];
int hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* n, void*, int threads, size_t shared) {
  *n = 2048 / threads - (shared != 0);
  return 0;
}
int hipModuleLaunchCooperativeKernel(void* f, u gx, u gy, u gz, u bx, u by, u bz, u shared,
                                     void* stream, void** parameters) {
  const unsigned long long all[] = {size_t(f), gx, gy, gz, bx, by, bz, shared, size_t(stream),
                                    *(size_t*)parameters[0], *(u*)parameters[1]};
  for (int i = 0; i < 11; ++i) seen[i] = all[i];
  return gx > 1000 ? 720 : 0;
}
}
"""
PROPERTIES = {
    "name": b"Stand-in",
    "gcnArchName": b"gfx90a:sramecc+:xnack-",
    "multiProcessorCount": 104,
    "maxThreadsPerMultiProcessor": 2048,
    "sharedMemPerBlock": 65536,
    "l2CacheSize": 8 << 20,
    "warpSize": 64,
}
FUNCTION, STREAM = 0x7F00_1111_2222, SimpleNamespace(ptr=0x7F00_3333_4444)


@pytest.fixture
def card(tmp_path, monkeypatch):
    library = tmp_path / "hip.so"
    subprocess.run(["g++", "-shared", "-fPIC", "-xc++", "-", "-o", library], input=HIP, text=True)

    def check_status(status):
        if status:
            raise common.runtime.CUDARuntimeError(status)

    monkeypatch.setattr(amd, "driver", SimpleNamespace(__file__=library, check_status=check_status))
    device = SimpleNamespace(id=0, attributes={"ClockRate": 1_700_000})
    monkeypatch.setattr(common.cupy.cuda, "Device", lambda number: device)
    answers = {"free": None, "getDeviceProperties": PROPERTIES, "deviceGetAttribute": 25_000}
    for name, answer in answers.items():
        monkeypatch.setattr(common.runtime, name, lambda *_, answer=answer: answer)
    return amd.AmdGpu(0), (ctypes.c_uint64 * 11).in_dll(ctypes.CDLL(library), "seen")


def test_the_card_is_described_by_the_device(card):
    facts = card[0].card
    assert (facts.vendor, facts.backend, facts.target) == ("AMD", "hip", "gfx90a")
    assert (facts.warp_size, facts.clock_mhz, facts.wall_clock_khz) == (64, 1700, 25_000)
    assert facts.resident_blocks(96) == 104 * 16
    assert card[0].resident_blocks(FUNCTION, Shape(1, 256, shared_bytes=16)) == 104 * 7


def test_a_cooperative_launch_passes_every_argument_whole(card):
    function, arguments = common.Function(card[0], FUNCTION), [np.uint64(1 << 45), np.uint32(7)]
    shape = Shape(24, 256, shared_bytes=48, grid_yz=(3, 2), block_yz=(4, 1))
    function.launch(shape, arguments, STREAM, "cooperative")
    assert list(card[1]) == [FUNCTION, 4, 3, 2, 64, 4, 1, 48, STREAM.ptr, 1 << 45, 7]
    with pytest.raises(KernelLost, match="refused"):
        function.launch(Shape(5000, 64), arguments, STREAM, "cooperative")
    with pytest.raises(Unsupported, match="no clusters"):
        function.launch(Shape(2, 64, cluster=2), arguments, STREAM)
