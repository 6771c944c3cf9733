PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test gpu

demo: .venv/installed
	$(BIN)/o2o train

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2

gpu: .venv/installed
	$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('PyTorch finds no CUDA device.')"
	$(BIN)/pytest -m gpu
	$(BIN)/python scripts/benchmark.py --device cuda
	$(BIN)/o2o train task=antmaze-umaze task.dataset=generated task.collect.steps=50000 device=cuda \
		cuda_graph=true offline.steps=10000 online.steps=10000 eval.every=5000 eval.episodes=20

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
