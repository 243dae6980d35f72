# The library under the sanitizers, Valgrind, gdb and perf.

.PHONY: test-tools
test-extra: test-tools
test-tools: $(LIB)
	$(TEST_BUILD) -tags extra $(if $(FILTER),-run '$(value FILTER)') ./tests/tools

$(OUT)/tests/c/replay: | $(OUT)/examples/replay

# gdb loads the second by itself where it trusts the folder, as it does /usr/share/gdb/auto-load.
DATADIR ?= $(PREFIX)/share
.PHONY: install-gdb lint-tools
install: install-gdb
install-gdb:
	install -D -m 644 packaging/fern_gdb.py '$(DESTDIR)$(call absolute,$(DATADIR))/fern_task/fern_gdb.py'
	install -D -m 644 packaging/fern_gdb.py \
	  '$(DESTDIR)$(call absolute,$(DATADIR))/gdb/auto-load$(call absolute,$(LIBDIR))/libfern_task.so.$(VERSION)-gdb.py'

lint: lint-tools
lint-tools: $(PY_VENV)/for-lint
	$(PY_VENV)/bin/ruff check --no-cache packaging
	$(PY_VENV)/bin/ruff format --check --no-cache packaging
	$(GO) vet -tags extra ./tests/tools
