# The Python binding. PYTHON is the interpreter, and each gets a virtual environment of its own.

PYTHON ?= python3
PYTEST_FLAGS ?=
PY_SOURCE := bindings/python
PY_OUT := $(OUT)/python
PY_VENV := $(PY_OUT)/venv-$(call checksum,command -v $(PYTHON))
PY_NEWEST := $(PY_OUT)/newest
# The package as a wheel would install it, made of links.
PY_SITE := $(PY_OUT)/site
PY_FILES := $(wildcard $(PY_SOURCE)/src/fern_task/*.py) $(PY_SOURCE)/src/fern_task/py.typed include/fern_task.h
PY_INSTALL = $(PY_VENV)/bin/python -m pip install --quiet --disable-pip-version-check
PY_RUN = PYTHONDONTWRITEBYTECODE= PYTHONPATH=$(abspath $(PY_SITE)) PYTHONPYCACHEPREFIX=$(abspath $(PY_OUT))/bytecode $(abspath $(PY_VENV))/bin/python
PY_TEST = $(PY_RUN) -m pytest -q -p no:cacheprovider $(PYTEST_FLAGS)

.PHONY: test-python test-python-packages test-python-newest lint-python wheel python-choice

$(PY_SITE)/linked: $(PY_FILES) $(PY_SOURCE)/src/fern_task | $(LIB)
	@rm -rf $(@D) && mkdir -p $(@D)/fern_task && ln -s $(abspath $(PY_FILES) $(LIB)) $(@D)/fern_task && touch $@

$(PY_VENV)/for-tests: $(PY_SOURCE)/requirements-test.txt
	$(PYTHON) -m venv $(PY_VENV)
	$(PY_INSTALL) -r $< && touch $@

$(PY_VENV)/for-lint: $(PY_SOURCE)/requirements-lint.txt | $(PY_VENV)/for-tests
	$(PY_INSTALL) -r $< && touch $@

$(PY_VENV)/for-bench: bench/python/requirements.txt | $(PY_VENV)/for-tests
	$(PY_INSTALL) -r $< && touch $@

test: test-python
test-python: $(PY_SITE)/linked $(PY_VENV)/for-tests
	$(PY_TEST) $(PY_SOURCE)/tests --ignore $(PY_SOURCE)/tests/test_packages.py

test-extra: test-python-packages test-python-newest
test-python-packages: $(PY_SITE)/linked $(PY_VENV)/for-tests
	$(PY_TEST) $(PY_SOURCE)/tests/test_packages.py

$(PY_NEWEST)/bin/python:
	micromamba create --quiet --yes --prefix $(abspath $(PY_NEWEST)) --override-channels --channel conda-forge python pip
test-python-newest: $(PY_NEWEST)/bin/python
	$(MAKE) test-python PYTHON=$(abspath $<)

lint: lint-python
lint-python: $(PY_VENV)/for-lint
	$(PY_VENV)/bin/ruff check --no-cache $(PY_SOURCE) examples bench
	$(PY_VENV)/bin/ruff format --check --no-cache $(PY_SOURCE) examples/python bench/python
	cd $(PY_SOURCE) && $(abspath $(PY_VENV))/bin/mypy --cache-dir $(abspath $(PY_OUT))/mypy

wheel: $(PY_VENV)/for-tests
	cd $(PY_SOURCE) && $(abspath $(PY_VENV))/bin/hatchling build --directory $(abspath $(PY_OUT))/dist

# A script of bench/python as a program. It is rewritten each time, since PYTHON may have changed.
$(OUT)/bench/python_%: bench/python/%.py $(PY_SITE)/linked $(PY_VENV)/for-bench python-choice
	@mkdir -p $(@D) && printf '#!/bin/sh\nexec env %s "$$@"\n' '$(PY_RUN) $(abspath $<)' >$@ && chmod +x $@
