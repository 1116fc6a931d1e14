PYTHON ?= python3
BIN := .venv/bin
# dvc.yaml calls `sturdy` by name.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: quickstart install test test-slow test-cluster bench lint constraints

quickstart: install
	$(BIN)/dvc repro
	@echo
	@echo "To compare the runs, start the UI and open the address that it prints:  $(BIN)/sturdy ui"

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

test-slow: install
	$(BIN)/pytest --numprocesses 2 -m slow

# Needs root, iproute2, PostgreSQL and SeaweedFS: see docs/cluster.md.
test-cluster: install
	$(BIN)/pytest -m 'not gpu' tests/cluster tests/test_gpu.py

# ONLY=train,noise picks benchmarks, and ROUNDS=5 repeats them more often: see docs/performance.md.
bench: install
	$(BIN)/python -m benchmarks $(if $(ONLY),--only $(ONLY)) $(if $(ROUNDS),--rounds $(ROUNDS))

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pin what is installed now. The build tag of torch is left off, so that each machine gets its own build.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
