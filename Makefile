# Each target sets up all that it needs, from nothing but Python and make.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)
SYNC := $(UV) sync --frozen --inexact --compile-bytecode --quiet
BIN := .venv/bin
COMPILE := $(BIN)/python -m compileall -q evalkit plugins worlds
OLDEST := .venv-oldest-adk
LOWER_BOUNDS := sed -n '/^dependencies/,/^]/s/^ *"\([^>]*\)>=\([^,"]*\).*/\1==\2/p' pyproject.toml
OLD_MLFLOW := .venv-old-mlflow
# A file stays with one worker, so that its fixtures are made once. tests/conftest.py has the order.
WORKERS := -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-all test-oldest-adk lint setup cluster-setup old-mlflow-setup

demo: $(UV)
	$(SYNC) --no-dev
	$(COMPILE)
	$(BIN)/python -m evalkit judge=checker world=dinner

test: setup
	PATH="$(abspath $(dir $(UV))):$$PATH" $(BIN)/pytest -q $(WORKERS) $(TEST_FLAGS)

test-all: TEST_FLAGS = --slow --durations=25
test-all: test

# ADK and every other direct dependency are pinned, so a bound that cannot be installed fails.
# For the rest, `pip compile` keeps the version that it finds in its output file, if it can.
# Bytecode is written on import, since compiling every package takes longer than these tests.
test-oldest-adk: $(UV)
	$(UV) venv --quiet --allow-existing $(OLDEST)
	$(UV) export --quiet --frozen --no-hashes --no-emit-project -o $(OLDEST)/requirements.txt
	$(LOWER_BOUNDS) | $(UV) pip compile --quiet --python $(OLDEST) \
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
