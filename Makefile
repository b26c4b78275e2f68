PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: app example test test-oldest lint census coverage speed

example: $(VENV)/.plain
	$(BIN)/untwist infer examples/data/air_conditioning.csv --model weibull

app: $(VENV)/.extra-app
	$(BIN)/untwist app $(OPTIONS)

test: $(VENV)/.extra-test
	$(BIN)/pytest -q -n auto

# Every "name>=version" in pyproject.toml is held to that version.
test-oldest: build/oldest.txt
	$(MAKE) test VENV=build/oldest PINS="--constraint $<"

build/oldest.txt: pyproject.toml
	mkdir -p build
	grep -oE '"[A-Za-z][^"]*>= *[0-9.]+' $< | sed -E 's/"|\[.*\]//g; s/>=/==/' > $@

lint: $(VENV)/.extra-test $(VENV)/.extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

census: $(VENV)/.extra-all
	$(BIN)/python benchmarks/census.py $(OPTIONS)

coverage: $(VENV)/.extra-all
	$(BIN)/python benchmarks/coverage.py

speed: $(VENV)/.extra-bench
	$(BIN)/python benchmarks/workbench.py
	$(BIN)/python benchmarks/speed.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.plain: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.extra-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]" $(PINS)
	touch $@
