PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --disable-pip-version-check

.PHONY: demo test test-slow lint docs benchmark

demo: $(VENV)/.base
	@$(BIN)/python scripts/demo.py

test: lint
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow"

test-slow: $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist worksteal -m slow

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.docs
	$(BIN)/sphinx-build -W --keep-going -E -q -c docs . build/site
	@echo 'Open build/site/index.html'

benchmark: $(VENV)/.peers
	$(BIN)/python scripts/benchmark.py

$(VENV)/.base: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 15) else "This needs Python 3.11 to 3.14. Name one, as in: make demo PYTHON=python3.13")'
	$(PYTHON) -m venv $(VENV)
	@echo 'Installing the libraries. On Linux, torch is a download of several GB.'
	@# The docs' figures were measured with torch 2.13.0. Where that release has no wheel, the next line takes another.
	@$(INSTALL) torch==2.13.0 2>/dev/null || echo 'torch 2.13.0 is not available here, so another release will be used.'
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev $(VENV)/.docs $(VENV)/.peers: $(VENV)/.%: $(VENV)/.base
	$(INSTALL) --editable '.[$*]'
	@touch $@
