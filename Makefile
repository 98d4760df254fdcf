# Each target sets up all that it needs, from nothing but Python and make.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)
SYNC := $(UV) sync --frozen --inexact --compile-bytecode --quiet
BIN := .venv/bin
COMPILE := $(BIN)/python -m compileall -q evalkit plugins worlds
OLDEST_ADK := 2.10.0
OLDEST := .venv-oldest-adk
OLD_MLFLOW := .venv-old-mlflow

.PHONY: demo test test-all test-oldest-adk lint setup cluster-setup old-mlflow-setup

demo: $(UV)
	$(SYNC) --no-dev
	$(COMPILE)
	$(BIN)/python -m evalkit judge=checker world=dinner

test: setup
	PATH="$(abspath $(dir $(UV))):$$PATH" $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(TEST_FLAGS)

test-all: TEST_FLAGS = --slow
test-all: test

# `pip compile` keeps each version that it finds in its output file, unless that ADK forbids it.
# Bytecode is written on import, since compiling every package takes longer than these tests.
test-oldest-adk: $(UV)
	$(UV) venv --quiet --allow-existing $(OLDEST)
	$(UV) export --quiet --frozen --no-hashes --no-emit-project -o $(OLDEST)/requirements.txt
	echo 'google-adk==$(OLDEST_ADK)' | $(UV) pip compile --quiet --python $(OLDEST) \
		- pyproject.toml --group dev -o $(OLDEST)/requirements.txt
	$(UV) pip install --quiet --python $(OLDEST) --exact -r $(OLDEST)/requirements.txt -e .
	PYTHONDONTWRITEBYTECODE= $(OLDEST)/bin/pytest -q --slow -m oldest_adk $(TEST_FLAGS)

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

# Only a server, for a test of `make test-all`. MLflow 2 cannot import SQLAlchemy 2.1.
old-mlflow-setup: $(UV)
	$(UV) venv --quiet --allow-existing $(OLD_MLFLOW)
	$(UV) pip install --quiet --python $(OLD_MLFLOW) 'mlflow==2.22.5' 'sqlalchemy<2.1'

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
