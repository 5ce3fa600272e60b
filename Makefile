BIN := .venv/bin
INSTALLED := .venv/.installed
NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))' >/dev/null 2>&1
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11; do \
	$$name $(NEW_ENOUGH) && echo $$name && exit; done; echo python3)
# Such as https://download.pytorch.org/whl/cpu, for PyTorch without CUDA's libraries.
TORCH_INDEX ?=
TORCH := torch==2.13.0

.PHONY: install run ui test test-system test-cluster lint bench peers lock

install: $(INSTALLED)

# A .venv whose Python is too old or gone, or that never got its pip, is made anew.
USABLE := $(shell test -x $(BIN)/pip && $(BIN)/python $(NEW_ENOUGH) && echo yes)
ifndef USABLE
.PHONY: $(INSTALLED)
endif

$(INSTALLED): requirements.lock pyproject.toml
ifndef USABLE
	@$(PYTHON) $(NEW_ENOUGH) || { echo "Python 3.11 or newer is needed, and $(PYTHON) is not." \
		"Name one, as in: make install PYTHON=/path/to/python3.12" >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv
endif
ifneq ($(TORCH_INDEX),)
	$(BIN)/python -m pip install --quiet --no-deps --index-url $(TORCH_INDEX) $(TORCH)
endif
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

run: install
	$(BIN)/microbiome-assets run

ui: install
	$(BIN)/microbiome-assets ui

test: install
	$(BIN)/pytest --numprocesses auto --dist worksteal --doctest-modules \
		--ignore tests/system --ignore tests/cluster tests microbiome_assets

# A browser on the UI, faults, and the built wheel. Needs Chromium.
test-system: install
	$(BIN)/pytest tests/system

# Needs PostgreSQL and Redis to be installed. It starts its own.
test-cluster: install
	$(BIN)/pytest tests/cluster

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks $(ONLY)

# The R packages that `make bench` then times beside ours. Needs micromamba.
peers:
	micromamba create --yes --quiet --prefix ./.peers --channel conda-forge \
		r-ranger r-missforest r-mediation r-bart

# Locks for every platform, and keeps the pins that still fit: LOCK_OPTIONS=--upgrade renews them.
# CUDA's libraries and build tags such as +cpu are left out, so that any build of torch will do.
lock:
	$(BIN)/python -m pip install --quiet uv
	cp requirements.lock requirements.lock.new
	echo $(TORCH) | $(BIN)/uv pip compile pyproject.toml --constraints - --all-extras --quiet \
		--universal --python-version 3.11 --fork-strategy fewest --no-annotate \
		--custom-compile-command 'make lock' --output-file requirements.lock.new $(LOCK_OPTIONS)
	sed -E -e '/^(nvidia-|cuda-|triton=)/d' -e 's/^torch==.*/$(TORCH)/' requirements.lock.new \
		| uniq > requirements.lock
	rm requirements.lock.new
