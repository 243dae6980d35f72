# The library under the sanitizers, Valgrind, gdb and perf.

.PHONY: test-tools
test-extra: test-tools
test-tools: $(LIB)
	$(TEST_BUILD) -tags extra $(if $(FILTER),-run '$(value FILTER)') ./tests/tools
