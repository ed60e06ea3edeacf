PYTHON ?= python3
VENV ?= .venv
# The stages call `python`, so the environment goes first on the path.
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: run test test-slow lint install bench-measures

run: install
	dvc repro
	@echo
	@cat plots/results.md
	@echo
	@echo "The figures are in plots/. Open plots/report.html for the whole report."

test: install
	python -m pytest -n 2 --dist worksteal -m "not slow"

test-slow: install
	python -m pytest -m slow

lint: install
	ruff check .
	ruff format --check .
	mypy

bench-measures: install
	python -m benchmarks.measures "$(or $(FOLDER),$(error name the judged summaries: make bench-measures FOLDER=path))" $(ARGS)

install: $(VENV)/installed

$(VENV)/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --requirement requirements.txt --editable .
	touch $@

include reference/environments.mk
