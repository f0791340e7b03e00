# Every target installs what it needs, under .venv/, .tools/ and .work/.

PYTHON := .venv/bin/python
export PATH := $(CURDIR)/.tools/bin:$(CURDIR)/.venv/bin:$(PATH)

# Compiling every module takes longer than the install, so each is compiled at its first import.
PIP := -m pip install -qq --disable-pip-version-check --no-compile
unexport PYTHONDONTWRITEBYTECODE
TORCH := torch==2.13.0
PYTEST := $(PYTHON) -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder
FUZZ_SECONDS := 30
ifeq ($(shell uname -sm),Linux x86_64)
MXNET := .tools/mxnet/.ready
endif

.PHONY: help demo test test-all test-cpp lint format bench fuzz pins screenshot

.SILENT: demo .venv/.ready .tools/bin/node .tools/bin/cdk .tools/bin/ministack

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 10

demo: .venv/.ready ## Deploy ResNet-18 to a local emulator and label a photo
	$(PYTHON) -m tools.demo

test: test-cpp cdk-tools .venv/.dev $(MXNET) ## Run the tests
	$(PYTEST)

test-all: test-cpp fuzz cdk-tools .venv/.dev $(MXNET) ## Run the long ones too: big models, soak, fuzzing
	$(PYTEST) -m ""

test-cpp: .venv/.ready ## Run the C++ unit tests under the sanitizers
	$(PYTHON) -m tools.cpp test

fuzz: .tools/clang/.ready ## Run each fuzzer for FUZZ_SECONDS
	$(PYTHON) -m tools.cpp fuzz --seconds $(FUZZ_SECONDS)

lint: .venv/.dev ## Check style, types and the direction of imports
	ruff check
	ruff format --check
	mypy
	lint-imports
	git ls-files '*.cpp' '*.h' | xargs clang-format --dry-run --Werror
	$(PYTHON) -m tools.cpp tidy

format: .venv/.dev ## Format the Python and the C++
	ruff check --fix-only
	ruff format
	git ls-files '*.cpp' '*.h' | xargs clang-format -i

bench: cdk-tools .venv/.dev ## Measure against Python, and rewrite docs/performance.md
	$(PYTHON) -m benchmarks $(BENCH)

screenshot: .venv/.dev ## Make the README's picture again; needs Chromium
	$(PYTHON) -m tools.screenshot

pins: .venv/.dev ## Choose the builder's packages again
	$(PYTHON) -m tools.pins

# On Linux, a plain `torch` is the CUDA build: several gigabytes that nothing here uses.
.venv/.ready: pyproject.toml requirements.txt
	echo 'Installing PyTorch, once'
	test -x $(PYTHON) || python3 -m venv .venv
ifeq ($(shell uname),Linux)
	$(PYTHON) $(PIP) $(TORCH)+cpu || $(PYTHON) $(PIP) $(TORCH)+cpu \
		--extra-index-url https://download.pytorch.org/whl/cpu
endif
	echo 'Installing torchcdk and the CDK library, once'
	$(PYTHON) $(PIP) $(TORCH) --requirement requirements.txt
	touch $@

.venv/.dev: .venv/.ready requirements-dev.txt
	$(PYTHON) $(PIP) --requirement requirements-dev.txt
	touch $@

# The tests compare with real MXNet. It needs an older NumPy than the rest, so it lies apart.
.tools/mxnet/.ready: | .venv/.ready
	$(PYTHON) $(PIP) --no-warn-conflicts --upgrade --target $(@D) --only-binary :all: \
		--python-version 3.11 mxnet==1.9.1 numpy==1.23.5
	touch $@

# GCC has no libFuzzer.
.tools/clang/.ready: | .venv/.ready
	$(PYTHON) tools/conda.py $(@D) "clangxx 21.1.*" "compiler-rt 21.1.*"
	touch $@

include tools/node.mk tools/actionlint.mk
