# Every target sets up what it needs in $(VENV). All it takes is Python 3.11 or later.

VENV ?= .venv
BIN = $(VENV)/bin
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
new_venv = $(or $(PYTHON),$(error Eigenwatch needs Python 3.11 or later; name yours with PYTHON=/path/to/python)) -m venv
PEERS = tests/peers/node_modules/.installed
export PATH := $(PATH):$(CURDIR)/.tools/node/bin
pip_install = -m pip install --quiet --disable-pip-version-check

.PHONY: help demo test test-slow test-install scorecard ablation bench crashes soak release-data lint format lock

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-13s %s\n", $$1, $$2 }' Makefile

demo: $(VENV)/.installed ## Watch a simulated reactor go wrong, live
	@$(BIN)/eigenwatch demo

# A worker takes a whole file, whose tests share servers. A third one runs while the others wait for theirs.
test: $(VENV)/.installed-dev $(PEERS) ## Test every feature, in a few minutes
	$(BIN)/python -m pytest -n 3 --dist loadfile -m 'not slow'

test-slow: $(VENV)/.installed-dev $(PEERS) ## The long tests: crashes, outages, overload, fuzzing and statistical sweeps
	$(BIN)/python -m pytest -n 2 --dist loadfile -m slow

test-install: $(VENV)/.installed-dev ## Install from a wheel, from git, by the Dockerfile and on the lowest versions
	$(BIN)/python -m pytest -n 2 tests/packaging/installs.py

scorecard: $(VENV)/.installed-bench ## Measure every method on public plant data; ARGS=--help for options
	@$(BIN)/python -m benchmarks.scorecard $(ARGS)

ablation: $(VENV)/.installed-bench ## Halve and double each constant of the detector, and see what suffers
	@$(BIN)/python -m benchmarks.scorecard --only ablation $(ARGS)

bench: $(VENV)/.installed-bench ## Race MLServer; or WHAT=fleet, library, queries, report, site or training; ARGS=--help
	@$(BIN)/python -m benchmarks.speed.$(or $(WHAT),throughput) $(ARGS)

crashes: $(VENV)/.installed-dev ## Kill the service 100 times under load, on each database; ARGS=--help
	@$(BIN)/python -m benchmarks.crashes $(ARGS)

soak: $(VENV)/.installed-dev ## Ten million samples, the largest tables, and 10,000 monitors; ARGS=--help
	@$(BIN)/python -m benchmarks.soak $(ARGS)

release-data: $(VENV)/.installed-dev ## Write this release's sample database, which later ones must open
	$(BIN)/python -m tests.production.release

lint: $(VENV)/.installed-dev ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.installed-dev ## Fix what style checks can fix
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# Resolved for the oldest Python that is supported, so that the pins install on every later one.
lock: | $(BIN)/pip ## Pin the newest versions that pyproject.toml allows in constraints.txt
	$(BIN)/python $(pip_install) uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --python-version 3.11.0 --upgrade \
		--quiet --no-annotate --custom-compile-command 'make lock' --output-file constraints.txt

# Where neither npm nor micromamba is at hand, the tests that need these peers skip.
$(PEERS): tests/peers/package.json
	-@command -v npm >/dev/null || micromamba create --yes --quiet --prefix $(CURDIR)/.tools/node --channel conda-forge nodejs=20
	-@npm install --prefix tests/peers --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel error && touch $@

$(BIN)/pip:
	$(new_venv) $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Eigenwatch in $(VENV); the first time takes a minute."
	@$(BIN)/python $(pip_install) --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.installed-bench: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Eigenwatch and what the benchmarks need in $(VENV)."
	@$(BIN)/python $(pip_install) --constraint constraints.txt --editable '.[bench]'
	@touch $@ $(VENV)/.installed

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Eigenwatch and its development tools in $(VENV)."
	@$(BIN)/python $(pip_install) --constraint constraints.txt --editable '.[dev]'
	@touch $@ $(VENV)/.installed
