WINDOWS := $(filter Windows_NT,$(OS))
PYTHON ?= $(if $(WINDOWS),python,python3)
VENV ?= .venv
# The stages call `python`, so the environment goes first on the path. macOS's make only looks there through a shell.
export PATH := $(abspath $(VENV))/$(if $(WINDOWS),Scripts,bin)$(if $(findstring ;,$(PATH)),;,:)$(PATH)
SHELL := bash

.PHONY: run test test-slow test-install lint install bench-measures

run: install
	@copysum run

test: install
	python -m pytest -n 2 --dist worksteal -m "not slow"

test-slow: install
	python -m pytest -n 2 --dist worksteal -m "slow and not install"

test-install: install
	python -m pytest -m install

lint: install
	ruff check .
	ruff format --check .
	mypy

bench-measures: install
	python -m benchmarks.measures "$(or $(FOLDER),$(error name the judged summaries: make bench-measures FOLDER=path))" $(ARGS)

install: $(VENV)/installed

$(VENV)/installed: requirements.txt pyproject.toml
	@$(PYTHON) scripts/install.py $(VENV)
	@touch $@

include reference/environments.mk
