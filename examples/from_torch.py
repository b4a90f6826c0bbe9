"""python from_torch.py, with nvcc and ninja on the PATH."""

from pathlib import Path

import torch
from torch.utils.cpp_extension import load

import barrierlab as bl

sources = [str(Path(__file__).with_name(name)) for name in ("torch_op.cpp", "torch_launch.cu")]
load("example", sources, extra_include_paths=[str(bl.include_dir())], is_python_module=False)
ops = torch.ops.example
states = [torch.zeros(size, dtype=torch.uint8, device="cuda") for size in ops.state_bytes()]
blocks = torch.cuda.get_device_properties().multi_processor_count
x = torch.arange(2 * blocks * 256, dtype=torch.float32, device="cuda")
ops.smooth(x, 10, *states)
print(*x[:2].tolist())
