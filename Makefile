PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PYTEST := $(BIN)/pytest -n 3
OFFLINE := scripts/offline
CLAUDE := .tools/claude/node_modules
PEERS := .tools/clawteam-0.2.0 .tools/tmuxp-1.76.0
REV ?= e9e81dd
TMUX_VERSIONS := 3.2a 3.6a

.PHONY: demo test lint interop chaos stories bench against width tmux-versions wheel docs screenshots setup

demo: setup
	$(BIN)/tmuxteam demo

test: setup
	$(PYTEST)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m scripts.check_runtime_names

interop: setup $(CLAUDE)
	$(OFFLINE) $(BIN)/pytest -m interop

chaos: setup
	$(BIN)/python -m scripts.chaos --kills 1000 --seed $(or $(SEED),1)

stories: setup
	$(BIN)/python -m scripts.stories --seeds $(or $(SEEDS),1-200)

bench: setup $(CLAUDE) $(PEERS)
	$(OFFLINE) $(BIN)/python -m scripts.bench $(ONLY)

against: setup $(CLAUDE) .tools/build-$(REV)
	$(OFFLINE) $(BIN)/python -m scripts.bench.against .tools/build-$(REV)/bin $(ONLY)

width: setup
	$(BIN)/python -m scripts.bench.width $(ONLY)

tmux-versions: setup $(TMUX_VERSIONS:%=.tools/tmux-%)
	for version in $(TMUX_VERSIONS); do \
	  TEST_TMUX=$(abspath .tools)/tmux-$$version/bin/tmux $(PYTEST) tests/tmux tests/lifecycle tests/runtimes/test_api_pane.py || exit; \
	done

wheel: setup
	$(BIN)/python -m scripts.check_install

docs: setup
	$(BIN)/python -m scripts.reference > docs/commands.md

screenshots: setup
	$(BIN)/python -m scripts.screenshots

setup: $(VENV)/installed
	@scripts/need tmux git

$(VENV)/installed: pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/need python3-venv
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

$(CLAUDE):
	@scripts/need npm
	npm install --prefix .tools/claude --ignore-scripts --no-fund --no-audit @anthropic-ai/claude-code@2.1.358

$(PEERS): .tools/%:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet --disable-pip-version-check $(subst -,==,$*) || { rm -r $@; exit 1; }

.tools/build-%:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet --disable-pip-version-check git+file://$(CURDIR)@$$(git rev-parse $*) || { rm -r $@; exit 1; }

.tools/tmux-%:
	micromamba create --quiet --yes --prefix $(abspath $@) --override-channels --channel conda-forge tmux=$*
