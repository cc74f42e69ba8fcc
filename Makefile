# Each target installs what it needs in .venv, with the Python version in .python-version.
PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= $(if $(shell python$(PYTHON_VERSION) -V 2>/dev/null),python$(PYTHON_VERSION),python3)
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
LESSON := tutorials/1-clinic.ows
ifneq ($(QT_QPA_PLATFORM),offscreen)
HAS_SCREEN := $(DISPLAY)$(WAYLAND_DISPLAY)$(filter Darwin,$(shell uname))
endif

.PHONY: run test lint doc lessons screenshots benchmark wheel libraries

# Opens the first lesson. With no screen, runs it, writes the release and prints its evaluation.
run: $(READY)
ifneq ($(HAS_SCREEN),)
	@tools/system-libraries.sh desktop
	$(BIN)/python -m Orange.canvas --no-splash --no-welcome $(LESSON)
else
	@$(BIN)/python -m tools.headless $(LESSON) \
		--save "Save Data" build/clinic-release.csv --print "Evaluate Hiding" Scores
endif

test: $(READY)
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy orangecontrib

# Builds the manual into the package, where F1 looks for it.
doc: $(READY)
	$(BIN)/python -m sphinx --quiet --fail-on-warning --doctree-dir build/doctrees \
		doc orangecontrib/privacy/help

# Regenerates the data and workflows in tutorials/, and their pages in doc/lessons/.
lessons: $(READY)
	$(BIN)/python -m tools.synthetic
	$(BIN)/python -m tools.lessons

# Retakes every screenshot in the manual and the README. Requires xvfb-run.
screenshots: $(READY)
	@tools/system-libraries.sh desktop
	xvfb-run -a -s "-screen 0 1366x768x24" $(BIN)/python -m tools.screenshots

# Runs all topics, or some: make benchmark TOPICS="mining hiding". Peers are installed in build/peers.
benchmark: $(READY)
	@$(BIN)/python -m benchmarks $(TOPICS)

wheel: $(READY)
	$(BIN)/python -m build

libraries:
	@tools/system-libraries.sh

$(READY): setup.py pyproject.toml .python-version | libraries
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 12) or sys.exit(\
		"Python 3.12 or later is required: make $(MAKECMDGOALS) PYTHON=/path/to/python")'
	@echo "Setting up $(VENV). The first time, this takes a few minutes."
	test "$$($(BIN)/python -V 2>/dev/null)" = "$$($(PYTHON) -V)" -a -x $(BIN)/pip \
		|| $(PYTHON) -m venv --clear $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile \
		--upgrade --upgrade-strategy eager --editable ".[qt,dev]"
	@touch $@
