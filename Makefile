# Needs only Python 3.14 or newer, git and make.
# .python-version names 3.14 because clevercsv has no wheel for 3.15, where it takes a C compiler.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin
# DVC starts each stage with the `python` on PATH.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: all test lint

all: .venv/.synced
	@$(BIN)/foreproof sync --if-stale
	$(BIN)/dvc repro
	@$(BIN)/foreproof show

# By default xdist runs the files with the fewest tests last. Those are the slowest, and leave a core idle.
test: .venv/.synced
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: .venv/.synced
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# bench-accuracy, bench-speed, bench-scaling, bench-totals and bench-ingest. Run one at a time.
bench-%: .venv/.synced
	$(BIN)/uv sync --frozen --extra dask --inexact --group benchmarks --python $(BIN)/python
	$(BIN)/python benchmarks/$*.py

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 14) and sys.exit("Name a Python of 3.14 or newer: make PYTHON=/path/to/python")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/.synced: pyproject.toml uv.lock | $(BIN)/uv
	$(BIN)/uv sync --frozen --extra dask --inexact --python $(BIN)/python
	$(BIN)/python -m compileall -q src
	@touch $@
