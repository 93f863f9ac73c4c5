# Each target sets up what it needs from Python 3.11+, make and Node, and only when that is stale.

PYTHON ?= python3
# The workspace for `make run`. A relative one counts from where make was called, also under -C.
DIR ?= .
# More arguments for `whalepod serve`, `whalepod-bench demo` or pytest.
ARGS ?=

BIN := $(CURDIR)/.venv/bin
PAGE := bridge/whalepod_bridge/static/index.html
REQUIREMENTS := dist/requirements.txt
WHEELHOUSE := .tools/wheelhouse/.stamp
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
WHEEL := dist/whalepod-$(VERSION)-py3-none-any.whl
VSIX := dist/whalepod-$(VERSION).vsix
CODE_SERVER_VERSION := 4.114.0
CODE_SERVER_HOME := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/whalepod/code-server-$(CODE_SERVER_VERSION)
BUBBLEWRAP_HOME := $(dir $(CODE_SERVER_HOME))bubblewrap

PIP := "$(BIN)/python" -m pip -qq --disable-pip-version-check
# uv does the same in a tenth of the time.
INSTALL := $(if $(shell command -v uv),uv pip install --quiet --compile-bytecode -p .venv,$(PIP) install)
NPM := npm --silent --prefix
# Folders are listed too, since deleting a file changes only its folder.
sources = $(shell find $(1) \( -name node_modules -o -name __pycache__ -o -name dist -o -name static \) -prune -o -print)

MAKEFLAGS += --no-print-directory
.SILENT:
.DELETE_ON_ERROR:
.PHONY: help run demo test test-live test-windows lint wheel vsix constraints test-setup pytest vitest code-server bubblewrap \
	ruff mypy imports generated-types pins lint-webview lint-vscode

help:
	echo "make run [DIR=folder]  chat in a browser"
	echo "make demo              the same with no key, against the simulator"
	echo "make test              every check and test"
	echo "make test-live         a short suite against DeepSeek, with the key in WHALEPOD_LIVE_KEY"
	echo "make test-windows      the main job and the tests for Windows, under Wine"
	echo "make lint              the checks alone"
	echo "make vsix              the VS Code extension, in dist/"
	echo "make wheel             the Python package, in dist/"
	echo "make constraints       pin new dependencies (ARGS=--upgrade: move every pin)"

run: .venv/.runtime $(PAGE)
	cd "$(or $(PWD),$(CURDIR))" && exec "$(BIN)/whalepod" serve --workspace "$(patsubst ~/%,$(HOME)/%,$(DIR))" $(ARGS)

demo: .venv/.runtime $(PAGE)
	exec "$(BIN)/whalepod-bench" demo $(ARGS)

wheel: $(WHEEL)

vsix: $(VSIX)
	echo "Built $(VSIX)"

# It cannot depend on .venv/.dev, which is installed from the pins that it is about to mend.
constraints: | .venv/pyvenv.cfg
	test -x "$(BIN)/uv" || $(PIP) install -c constraints.txt uv
	"$(BIN)/uv" pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml -o constraints.txt $(ARGS)

# Checks

# pytest takes longest, so it starts as soon as it can. The rest run beside it, one at a time.
test:
	$(MAKE) -j4 test-setup
	$(MAKE) -j2 --keep-going pytest lint vitest
	echo "All checks and tests passed."

lint: ruff mypy imports generated-types pins lint-webview lint-vscode

test-setup: $(VSIX) .venv/.dev $(WHEELHOUSE) code-server bubblewrap

pytest: test-setup
	PATH="$$PATH:$(CODE_SERVER_HOME)/bin:$(BUBBLEWRAP_HOME)/bin" "$(BIN)/pytest" -q -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

test-live: .venv/.dev
	"$(BIN)/pytest" -v tests/live -k deepseek $(ARGS)

test-windows: .venv/.dev
	"$(BIN)/python" -m tests.windows.wine -q tests/windows tests/bridge/test_main_job.py \
		tests/runtime/storage/test_files.py -k "not sixteen" $(ARGS)

vitest: bridge/webview/node_modules/.package-lock.json
	$(NPM) bridge/webview test -- --reporter=dot

ruff: .venv/.dev
	"$(BIN)/ruff" check --quiet
	"$(BIN)/ruff" format --check --quiet

mypy: .venv/.dev
	"$(BIN)/mypy" --no-error-summary
	"$(BIN)/mypy" --no-error-summary examples bench/benchmarks

imports: .venv/.dev
	report=$$("$(BIN)/lint-imports") || { echo "$$report"; exit 1; }

generated-types: .venv/.dev
	"$(BIN)/python" -m codegen.typescript --check

pins: .tools/pins-checked

# One pass over the index lists the wheels of every platform. The list has their addresses, so it is not kept.
.tools/pins-checked: tests/packaging/pins.py pyproject.toml constraints.txt | .venv/.dev
	"$(BIN)/uv" pip compile --quiet --universal --python-version 3.11 --format pylock.toml \
		-c constraints.txt pyproject.toml | "$(BIN)/python" $<
	mkdir -p $(@D) && touch $@

lint-webview lint-vscode: lint-%: bridge/%/node_modules/.package-lock.json
	$(NPM) bridge/$* run lint
	$(NPM) bridge/$* run typecheck

# Set-up

.venv/pyvenv.cfg:
	$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("Whalepod needs Python 3.11+: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	echo "Installing Python packages" >&2
	$(INSTALL) -c constraints.txt -e .
	touch $@

.venv/.dev: .venv/.runtime
	echo "Installing Python development tools" >&2
	$(INSTALL) -c constraints.txt -e ".[dev]"
	touch $@

bridge/%/node_modules/.package-lock.json: bridge/%/package-lock.json
	command -v npm >/dev/null || { echo "This needs Node.js 20.19+ and npm." >&2; exit 1; }
	echo "Installing Node packages for bridge/$*" >&2
	npm ci --prefix bridge/$* --loglevel=error --no-audit --no-fund >/dev/null
	touch $@

$(PAGE): bridge/webview/node_modules/.package-lock.json $(call sources,bridge/webview/*)
	echo "Building the page" >&2
	$(NPM) bridge/webview run build -- --logLevel error
	touch $@

$(WHEEL): $(PAGE) pyproject.toml hatch_build.py $(call sources,$(wildcard */whalepod*/*)) | .venv/pyvenv.cfg
	echo "Building the wheel" >&2
	$(PIP) wheel --no-deps -w dist .
	touch $@

$(REQUIREMENTS): pyproject.toml | .venv/pyvenv.cfg
	mkdir -p $(@D)
	"$(BIN)/python" -c 'import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\n")' \
		<$< >$@

$(VSIX): $(WHEEL) $(REQUIREMENTS) constraints.txt $(wildcard docs/images/*) \
		bridge/vscode/node_modules/.package-lock.json $(call sources,bridge/vscode/*)
	echo "Building the extension" >&2
	$(NPM) bridge/vscode run package >/dev/null

# The tests that install Whalepod take its dependencies from here, and so need no network.
$(WHEELHOUSE): $(REQUIREMENTS) constraints.txt
	echo "Downloading wheels for the install tests" >&2
	$(PIP) download -c constraints.txt -d $(@D) -r $<
	touch $@

# Without it the sandbox's tests are skipped, or fail when CI is set.
bubblewrap:
	if [ "$$(uname)" = Linux ] && ! command -v bwrap >/dev/null && [ ! -e "$(BUBBLEWRAP_HOME)/bin/bwrap" ] \
			&& command -v micromamba >/dev/null; then \
		echo "Installing bubblewrap" >&2; \
		micromamba create --yes --quiet -p "$(BUBBLEWRAP_HOME)" --override-channels -c conda-forge \
			bubblewrap >/dev/null || echo "bubblewrap could not be installed." >&2; \
	fi

# Without it the tests in VS Code are skipped, or fail when CI is set.
code-server:
	if [ ! -e "$(CODE_SERVER_HOME)/.stamp" ] && command -v micromamba >/dev/null; then \
		echo "Installing code-server $(CODE_SERVER_VERSION)" >&2; \
		micromamba create --yes --quiet -p "$(CODE_SERVER_HOME)" --override-channels -c conda-forge \
			code-server=$(CODE_SERVER_VERSION) >/dev/null && touch "$(CODE_SERVER_HOME)/.stamp" \
			|| echo "code-server could not be installed." >&2; \
	fi
