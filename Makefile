# The first that is new enough: macOS comes with a python3 that is not.
NEW_ENOUGH = $(shell $(1) -c "import sys; sys.version_info >= (3, 11) and print('$(1)')" 2>/dev/null)
PYTHONS := python3 python3.15 python3.14 python3.13 python3.12 python3.11 python
PYTHON ?= $(or $(firstword $(foreach name,$(PYTHONS),$(call NEW_ENOUGH,$(name)))),\
	$(error Assay needs Python 3.11 or later. Install one, or name it: make PYTHON=path/to/python))
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

# `make test-model` also needs llama.cpp's llama-server on PATH.
.PHONY: demo test test-all lint bench eval test-model

demo: .venv/.assay
	$(BIN)/assay demo $(ARGS)

# Most tests start Assay afresh, so compile it once even where Python is told to keep no bytecode.
test: SELECT = -m "not slow"
test test-all: .venv/.dev
	$(BIN)/python -m compileall -q server
	$(BIN)/pytest -n auto --dist worksteal $(SELECT) $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/.dev
	$(BIN)/python -m tests.bench $(ARGS)

eval: .venv/.dev
	$(if $(TASKS),,$(error Name the folder of tasks: make eval TASKS=path/to/polyglot-benchmark, or QuixBugs))
	$(BIN)/python -m tests.evals "$(TASKS)" $(ARGS)

test-model: .venv/.dev .venv/.test-model
	ASSAY_TEST_MODEL=1 $(BIN)/pytest tests/real_model $(ARGS)

.venv/.assay: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev .venv/.test-model: .venv/.%: .venv/.assay
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
