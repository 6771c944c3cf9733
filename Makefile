PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test gpu

# A wall has moved since the data was collected, so fine-tuning has something to put right.
demo: .venv/installed
	$(BIN)/o2o train 'task.change.close=[[2,3]]' 'task.change.open=[[2,1]]' offline.steps=1500 \
		online.steps=8000 online.envs=8 online.steps_per_update=8

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist worksteal

gpu: .venv/installed
	$(BIN)/python scripts/gpu_checks.py run --out runs/gpu-checks

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
