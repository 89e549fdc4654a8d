PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=8 --dist=worksteal

.PHONY: run test test-slow check

# Options go in ARGS, as in `make run ARGS="--port 8080"`.
run: .venv/.installed
	$(BIN)/python manage.py serve --demo $(ARGS)

# With TEST_DATABASE=postgresql, each of these two runs only its tests that use a database.
test: .venv/.installed-dev
	$(PYTEST) -m 'not slow' $(ARGS)

# The tests that start browsers, servers and processes, and those that try a great many inputs.
test-slow: .venv/.installed-dev
	$(PYTEST) -m slow $(ARGS)

check: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	data=$$(mktemp -d) && trap 'rm -rf "$$data"' EXIT && \
		INSPECTOR_DATA_DIR=$$data DATABASE_URL= $(BIN)/python manage.py makemigrations --check --dry-run

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON.")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.installed-dev: pyproject.toml capture/pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]' --editable capture
	touch $@ .venv/.installed
