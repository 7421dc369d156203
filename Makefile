PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint benchmark

run: .venv/.run
	$(BIN)/banditscope serve $(ARGS)

test: .venv/.dev
	$(BIN)/python -m compileall -q banditcore banditscope benchmarks
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.dev .venv/.benchmark .venv-gbstats/.installed
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev .venv/.benchmark: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

# gbstats pins older libraries than ours, so it gets an environment of its own.
.venv-gbstats/.installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet gbstats==0.8.0
	touch $@

requirements.txt: pyproject.toml
	$(PYTHON) -c "import tomllib; \
	print('# Derived from pyproject.toml by make requirements.txt', \
	*tomllib.load(open('$<', 'rb'))['project']['dependencies'], sep='\n')" > $@
