"""Picks the GPU packages that BARRIERLAB_GPU names, from the tables in pyproject.toml.

An extra can only add packages, and two builds of CuPy cannot share an environment.
"""

import os
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class GpuPackages(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        choices = self.config["gpu"]
        choice = os.environ.get("BARRIERLAB_GPU") or "cuda13"
        if choice not in choices:
            raise ValueError(f"BARRIERLAB_GPU={choice} must be one of: {', '.join(choices)}")
        metadata["dependencies"] = self.config["dependencies"] + choices[choice]["dependencies"]
        metadata["optional-dependencies"] = self.config["extras"] | choices[choice]["extras"]
