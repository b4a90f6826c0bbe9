# For CUDA 13. The Makefile rewrites `cuda-version` and `cu13` for a CUDA 12 driver.
name: barrierlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pip
  - jupyterlab
  - ipywidgets
  - papermill
  - jinja2
  - markdown-it-py
  - pygments
  - matplotlib-base
  - pandas
  - scipy
  - tqdm
  - platformdirs
  # CuPy with only the CUDA parts that barriers need: a third of the size of the full package.
  - cupy-core
  - cuda-version>=13,<14
  - cuda-nvrtc
  - cuda-cccl
  - cuda-cudart-dev
  - cuda-crt-dev_linux-64
  - cuda-bindings
  - cuda-pathfinder
  - cuda-nvdisasm
  - hip-runtime-amd
  # Disassembles what hipRTC makes, for the tests.
  - llvm-tools-19
  # The CPU checker.
  - gxx=12
  - cutlass
  - mpich
  - mpi4py
  - numba
  - cuda-nvvm-impl
  - pytest
  - pytest-xdist
  - hypothesis
  - ruff
  - mypy
  - actionlint
  - pip:
      - nvidia-nvshmem-cu13==3.4.5
      - numba-cuda>=0.30
      # Later ones would replace conda's cuda-bindings.
      - cuda-core<1.2
      - import-linter
      - nvidia-cutlass-dsl>=4.9
      - playwright
      - triton>=3.6
