PYTHON ?= python3
INSTALL = .venv/bin/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test test-versions lint docs bench

demo: .venv/has-server
	.venv/bin/seabench demo

# Tests that need PyTorch run once `make lint` or `make .venv/has-dev` has installed it.
test: .venv/has-test
	.venv/bin/pytest

# The lowest versions that pyproject.toml allows, and the latest on a newer Python. It needs uv.
test-versions:
	$(call test_in,.venv-lowest,3.11,lowest-direct)
	$(call test_in,.venv-latest,3.13,highest)

define test_in
uv venv --quiet --clear --seed --python $(2) $(1)
uv pip compile --quiet --python $(1) --resolution $(3) --extra server --extra mavlink \
    pyproject.toml --output-file $(1)/pins.txt
uv pip install --quiet --python $(1) --constraint $(1)/pins.txt --editable ".[test]"
uv pip install --quiet --python $(1) --no-deps --requirement tests/references.txt
$(1)/bin/pytest $(TESTS)
endef

lint: .venv/has-dev
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

docs: .venv/has-docs
	.venv/bin/mkdocs build --strict

bench: .venv/has-dev .venv/has-bench
	.venv/bin/python -m benchmarks

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml constraints.txt tests/references.txt | .venv/bin/python
	@echo "Installing seabench[$*] into .venv"
	$(INSTALL) --editable ".[$*]"
	$(if $(filter dev test,$*),$(INSTALL) --no-deps --requirement tests/references.txt)
	@touch $@
