PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test lint bench

# Every download happens here: Python packages, the terminal player and a pinned Opencode.
setup: .venv/installed
	$(BIN)/recorder agents install opencode

.venv/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "recorder needs Python 3.15 or later. Name one: make PYTHON=python3.15")'
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.lock --editable .
	touch $@

demo: setup
	$(BIN)/recorder demo

test: setup
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python -m tests.benchmarks
