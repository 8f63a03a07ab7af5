PYTHON ?= python3
DATA ?= ../shared/data
PYTEST_FLAGS ?= -n 2
LOWER := sim boards hw flow model
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup demo test-tools test test-all lint bench papers mutants speed

setup: $(READY)
	$(BIN)/wavelut tools install

$(READY): pyproject.toml
	PYTHON=$(PYTHON) .ci/system-packages
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/python -m wavelut.demo out/demo-data
	$(BIN)/wavelut run out/demo-data/breast_cancer.train.csv --target diagnosis \
	    --test out/demo-data/breast_cancer.test.csv -o out/demo

test-tools: setup
	PYTHON=$(PYTHON) .ci/system-packages tests

test: test-tools
	$(BIN)/pytest $(PYTEST_FLAGS)

test-all: test-tools
	$(BIN)/pytest $(PYTEST_FLAGS) -m ""

# mypy and import-linter cannot follow an editable install, so they read a tree of links.
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/lint && mkdir -p build/lint/wavelut
	cd build/lint/wavelut && ln -s ../../../app/* $(LOWER:%=../../../%) .
	MYPYPATH=build/lint $(BIN)/mypy -p wavelut
	PYTHONPATH=build/lint $(BIN)/lint-imports --no-cache

bench: setup
	$(BIN)/python benchmarks/fronts.py $(DATA)
	$(BIN)/python benchmarks/signals.py $(DATA)
	$(BIN)/python benchmarks/survey.py $(DATA)
	$(BIN)/python benchmarks/wide.py $(DATA)
	$(BIN)/python benchmarks/learning.py $(DATA)
	$(BIN)/python benchmarks/learning_cost.py $(DATA)
	$(BIN)/python benchmarks/families.py $(DATA)
	$(BIN)/python benchmarks/curves.py $(DATA)
	$(BIN)/python benchmarks/system.py $(DATA)

papers: setup
	$(BIN)/python benchmarks/papers.py $(DATA)
	$(BIN)/python benchmarks/perceptron.py $(DATA)

mutants: setup
	$(BIN)/python benchmarks/mutants.py $(DATA)

speed: setup
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/report.py
	$(BIN)/python benchmarks/prediction.py $(DATA)
	$(BIN)/python benchmarks/verification.py $(DATA)
