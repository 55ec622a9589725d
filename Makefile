PYTHON ?= python3
BIN := .venv/bin
SAMPLES := textbook binary multiclass multilabel seeds screening audit slices examples house_style hiring monitoring scorecard graded entities

.PHONY: help demo test lint format docs messages benchmark

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-10s %s\n", $$1, $$2}' Makefile

demo: .venv/.installed ## Set up, and write the sample reports under reports/
	@scripts/system-setup.sh pdf
	$(BIN)/python sample_data/draw_digits.py
	$(BIN)/python sample_data/make_up.py
	@set -e; for sample in $(SAMPLES); do echo; $(BIN)/cmreport run configs/$$sample.yaml; done
	@echo
	$(BIN)/python sample_data/replay_nights.py
	@printf '\nThe reports are under reports/. Start with reports/binary/report.pdf.\n'

test: .venv/.installed-dev ## Set up, and run the tests
	@scripts/system-setup.sh pdf poppler
	@$(BIN)/python -m compileall -q cmreport
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 8 --dist worksteal

lint: .venv/.installed-dev ## Check style, types and the layers of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.installed-dev ## Format the code
	$(BIN)/ruff format .

docs: .venv/.installed ## Write the generated pages of docs/ again
	$(BIN)/python -m cmreport.config.reference docs

messages: .venv/.installed ## Collect the sentences to be translated
	mkdir -p build
	$(BIN)/pybabel extract -F templates/locale/babel.cfg -k N_ -o build/messages.pot .

benchmark: .venv/.installed-dev ## Time cmreport against its peers
	@scripts/system-setup.sh pdf
	$(BIN)/python benchmarks/speed.py

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("cmreport needs Python 3.11 or later. Name one: make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	@PYTHON=$(PYTHON) scripts/system-setup.sh venv
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch .venv/.installed $@
