# Each target first does whatever set-up is missing, on Debian 12 or 13.
SYSTEM_PYTHON ?= /usr/bin/python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

PACKAGES := gnuradio gnuradio-dev pybind11-dev libeigen3-dev libfftw3-dev g++ cmake ninja-build \
	pkg-config python3-dev python3-venv soapysdr-tools uhd-host gir1.2-gtk-3.0
# Versions of clang-format disagree, and both releases have this one.
CLANG_FORMAT := clang-format-19
TEST_PACKAGES := $(CLANG_FORMAT) tshark xvfb xauth uhd-soapysdr libsoapysdr-dev iproute2 chromium procps
# The PyTorch that the tests are known to pass with. `make test TORCH=` skips the networks.
TORCH ?= torch==2.13.0

CXX_SOURCES := $(shell find include lib python tests -name '*.cc' -o -name '*.h')
SOURCES := CMakeLists.txt pyproject.toml \
	$(shell find cmake gr-rff grc include lib models python -type f -not -name '*.pyc')

define install_missing
	@missing=$$(for p in $(1); do dpkg-query -Wf '$${Status}' $$p 2>/dev/null | grep -q 'ok installed' || echo $$p; done); \
	[ -z "$$missing" ] || { $(SUDO) apt-get update -qq && \
	$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $$missing; }
endef

.PHONY: setup demo test lint format bench deb deb-test clean

setup: .venv/.built

$(BIN)/python:
	$(call install_missing,$(PACKAGES))
	$(SYSTEM_PYTHON) -m venv --system-site-packages .venv
	$(BIN)/pip install -q 'scikit-build-core>=1.0'

INSTALL := $(BIN)/pip install -q --no-build-isolation --config-settings=build-dir=build/wheel \
	$(if $(CI),--config-settings=cmake.define.RFF_WERROR=ON)

.venv/.built: $(SOURCES) | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/.test-tools: pyproject.toml | .venv/.built
	$(call install_missing,$(TEST_PACKAGES))
	$(INSTALL) '.[test]' $(TORCH)
	@touch $@

demo: setup
	$(BIN)/rff demo

lint: setup .venv/.test-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=python $(BIN)/lint-imports --no-cache
	$(CLANG_FORMAT) --dry-run --Werror $(CXX_SOURCES)

format: setup .venv/.test-tools
	$(BIN)/python tools/message_tables.py
	$(BIN)/ruff format .
	$(CLANG_FORMAT) -i $(CXX_SOURCES)

test: lint
	$(BIN)/pytest -n 2 --dist loadfile

bench: setup
	$(call install_missing,time)
	$(BIN)/python benchmarks/speed.py

deb: setup
	$(call install_missing,dpkg-dev)
	packaging/build.sh $(SYSTEM_PYTHON) build/deb

# As root. It downloads a minimal Debian with GNU Radio, and boots it in namespaces.
deb-test: deb
	$(call install_missing,debootstrap systemd-container)
	packaging/test.sh build/deb

clean:
	rm -rf .venv build
