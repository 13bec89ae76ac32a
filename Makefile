PYTHON ?= python3
CORPUS ?= empathetic-dialogues
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test lint bench

install: $(INSTALLED)

$(INSTALLED): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: $(INSTALLED)
	$(BIN)/emoprobe predict examples/patient-survey.csv -o runs/demo/scored.csv \
		--text-column answer --by sentence --explain --overwrite
	$(BIN)/emoprobe evaluate emotion examples/patient-survey-coded.csv \
		--text-column answer --label-set examples/tone-map.csv
	$(BIN)/emoprobe report runs/demo/scored.csv -o runs/demo/report.html \
		--title "Patient survey 2025" --question-column question --group-by site --group-by age \
		--time-column date --weight-column weight --rating-column rating \
		--coded examples/patient-survey-coded.csv --tables runs/demo/tables --overwrite
	$(BIN)/emoprobe predict examples/interviews -o runs/demo/interviews.csv --by sentence \
		--report runs/demo/interviews.html --overwrite
	$(BIN)/emoprobe analyze emotion -o runs/demo/analysis --overwrite
	@echo "Open runs/demo/report.html, interviews.html and analysis/report.html."

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(INSTALLED)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[bench]"
	$(BIN)/python benchmarks/speed.py $(CORPUS) $(SPEED_OPTIONS)
	$(BIN)/python benchmarks/training_speed.py $(CORPUS)
	$(BIN)/python benchmarks/commands.py $(CORPUS)
	$(BIN)/python benchmarks/tables.py $(CORPUS)
	$(BIN)/python benchmarks/report_scale.py
	$(BIN)/python benchmarks/report_statistics.py
	$(BIN)/python benchmarks/training_speed.py $(CORPUS) --until 58.2
