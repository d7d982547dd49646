PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint benchmark

demo: $(VENV)/.base
	@$(BIN)/python scripts/demo.py

test: lint
	$(BIN)/pytest -n 2 --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: $(VENV)/.peers
	$(BIN)/python scripts/benchmark.py

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) torch==2.13.0
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev $(VENV)/.peers: $(VENV)/.%: $(VENV)/.base
	$(INSTALL) --editable '.[$*]'
	@touch $@
