# Not the newest, since torchvulkan has no build for it.
PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint

run: $(VENV)/installed
	$(BIN)/pytest -k pad

# The framework's own tests, then the whole catalogue on the CPU.
test: $(VENV)/installed
	$(BIN)/pytest tests --backend=cpu -n auto --dist=worksteal -q

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@
