# Traces. tests/c/trace.c reads them with Python, and for test-perfetto with Perfetto itself,
# which needs Chromium on PATH.

PERFETTO_VENV := $(OUT)/perfetto
export TEST_TRACE_SUMMARY ?= python3 -B $(CURDIR)/tests/trace/summary.py

$(PERFETTO_VENV)/installed: tests/trace/requirements.txt
	python3 -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r $< && touch $@

.PHONY: test-perfetto
test-perfetto: $(PERFETTO_VENV)/installed
	$(MAKE) test-c ONLY=trace FILTER=a_trace_shows_ SLOW=60s \
	  TEST_TRACE_SUMMARY='env TEST_PERFETTO=1 $(abspath $(PERFETTO_VENV))/bin/python -B $(CURDIR)/tests/trace/summary.py'
