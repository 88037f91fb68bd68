PYTHON ?= python3
BIN := .venv/bin

.PHONY: render test lint generated

render: $(BIN)/specc
	$(BIN)/specc render -o rendered

test: .venv/everything
	$(BIN)/pytest

lint: .venv/everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict

generated: $(BIN)/specc
	$(BIN)/python -m tools.make_spec_schemas
	$(BIN)/python -m tools.make_docs

$(BIN)/specc: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/everything: $(BIN)/specc
	$(BIN)/pip install --quiet --editable '.[dev,jax,torch]'
	touch $@
