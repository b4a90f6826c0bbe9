# Every target builds the environment in $(ENV_DIR) on first use. ARGS goes to the command.
ENV_DIR ?= .env
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool) >/dev/null && echo $(tool))))
READY := $(ENV_DIR)/.ready
PYTHON := $(ENV_DIR)/bin/python
export PATH := $(shell realpath -m $(ENV_DIR))/bin:$(PATH)

.PHONY: report test lint lab readme env

report: $(READY)
	$(PYTHON) -m barrierlab report $(ARGS)

test: $(READY)
	$(PYTHON) -m pytest $(ARGS)

lint: $(READY)
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy

lab: $(READY)
	$(PYTHON) -m jupyterlab notebooks $(ARGS)

readme: $(READY)
	$(PYTHON) -m barrierlab report --mode replay --readme README.md

env: $(READY)

$(READY): environment.yml pyproject.toml
ifeq ($(CONDA),)
	python3 -m venv $(ENV_DIR)
	$(PYTHON) -m pip install --editable '.[dev]'
else
	$(CONDA) env create --yes --prefix "$$(realpath -m $(ENV_DIR))" --file environment.yml
	$(PYTHON) -m pip install --no-deps --editable .
endif
	touch $@
