# Every target builds the environment in $(ENV_DIR) on first use. ARGS goes to the command.
ENV_DIR ?= .env
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool) >/dev/null && echo $(tool))))
READY := $(ENV_DIR)/.ready
PYTHON := $(ENV_DIR)/bin/python
export PATH := $(shell realpath -m $(ENV_DIR))/bin:$(PATH)

# BARRIERLAB_GPU picks the packages: cuda13, cuda12 or rocm. CUDA 13 needs driver 580 or later.
DRIVER := $(shell nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null | grep -om1 '^[0-9]\+')
ifneq ($(DRIVER),)
  NEEDED := $(shell test $(DRIVER) -lt 580 && echo cuda12)
else
  NEEDED := $(shell command -v rocminfo >/dev/null && echo rocm)
endif
BUILT := $(if $(wildcard $(READY)),$(or $(shell cat $(READY)),cuda13))
ifneq ($(filter amd-results,$(MAKECMDGOALS)),)
  NEEDED := rocm
endif
BARRIERLAB_GPU ?= $(or $(NEEDED),$(BUILT),cuda13)
export BARRIERLAB_GPU

ifeq ($(filter cuda13 cuda12 rocm,$(BARRIERLAB_GPU)),)
  $(error BARRIERLAB_GPU=$(BARRIERLAB_GPU) must be one of: cuda13, cuda12, rocm)
endif
ifneq ($(filter-out $(BARRIERLAB_GPU),$(BUILT)),)
  $(error $(ENV_DIR) holds the packages for $(BUILT), not $(BARRIERLAB_GPU): delete it, or set ENV_DIR to a new folder)
endif

# conda-forge has no CuPy for ROCm.
USE_CONDA := $(if $(filter rocm,$(BARRIERLAB_GPU)),,$(CONDA))
cuda12_EDITS := s/cuda-version>=13,<14/cuda-version>=12.8,<13/; s/-cu13/-cu12/

.PHONY: report test lint lab readme amd-results env

report: $(READY)
	$(PYTHON) -m barrierlab report $(ARGS)

test: $(READY)
	$(PYTHON) -m pytest $(ARGS)

lint: $(READY)
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy
	$(ENV_DIR)/bin/lint-imports

lab: $(READY)
	$(PYTHON) -m jupyterlab notebooks/00_start.ipynb $(ARGS)

readme: $(READY)
	$(PYTHON) -m barrierlab report --mode replay --readme README.md

# Every step runs even if one before it failed, because a failure is a result too.
amd-results: $(READY)
	@out=$$(mktemp -d amd-results-XXXXXX); status=0; \
	echo "Testing and measuring. The logs are in $$out."; \
	rocminfo > $$out/rocminfo.log 2>&1; \
	$(PYTHON) -m pip freeze > $$out/packages.log 2>&1; \
	$(PYTHON) -m pytest -m gpu --continue-on-collection-errors > $$out/tests.log 2>&1 || status=1; \
	$(PYTHON) -m barrierlab report --mode measure --results $$out/results --site $$out/site \
	  $(ARGS) > $$out/report.log 2>&1 || status=1; \
	tail -n 3 $$out/tests.log $$out/report.log; \
	tar -czf $$out.tar.gz $$out && echo "Please attach $$out.tar.gz to a new issue."; \
	exit $$status

env: $(READY)

$(READY): environment.yml pyproject.toml
ifeq ($(USE_CONDA),)
	python3 -m venv $(ENV_DIR)
	$(PYTHON) -m pip install --editable '.[dev]'
else
	folder=$$(mktemp -d) && trap 'rm -r "$$folder"' EXIT && \
	sed '$($(BARRIERLAB_GPU)_EDITS)' environment.yml > "$$folder/environment.yml" && \
	$(CONDA) env create --yes --prefix "$$(realpath -m $(ENV_DIR))" --file "$$folder/environment.yml"
	$(PYTHON) -m pip install --no-deps --editable .
endif
	echo $(BARRIERLAB_GPU) > $@
