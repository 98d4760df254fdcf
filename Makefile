# Each target sets up all that it needs, from nothing but Python and make.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)
SYNC := $(UV) sync --frozen --inexact --compile-bytecode --quiet
BIN := .venv/bin
COMPILE := $(BIN)/python -m compileall -q evalkit plugins worlds

.PHONY: demo test test-all lint setup cluster-setup

demo: $(UV)
	$(SYNC) --no-dev
	$(COMPILE)
	$(BIN)/python -m evalkit judge=checker world=dinner

test: setup
	PATH="$(abspath $(dir $(UV))):$$PATH" $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(TEST_FLAGS)

test-all: TEST_FLAGS = --slow
test-all: test

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(UV)
	$(SYNC)
	$(COMPILE)

cluster-setup: $(UV)
	$(SYNC) --group cluster

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
