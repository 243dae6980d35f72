# Input and output: the examples and tests that need other people's programs, and the peers of the benchmarks.

INTEROP_EXAMPLES := $(patsubst %.c,$(OUT)/%,$(wildcard examples/interop/*.c))

.PHONY: examples-interop test-io test-io-bench
examples-interop: $(INTEROP_EXAMPLES)
$(OUT)/examples/interop/hiredis: EXAMPLE_LIBS = -lhiredis
$(OUT)/examples/interop/libuv: EXAMPLE_LIBS = -luv

$(OUT)/tests/c/network_examples: | $(addprefix $(OUT)/examples/,http_server fetch_all edge)
$(OUT)/tests/c/chat_example: | $(OUT)/examples/chat

test-extra: test-io
test-io: $(OUT)/tests/io/interop $(CTEST_RUNNER) $(INTEROP_EXAMPLES) $(OUT)/examples/http_server $(OUT)/examples/fetch_all
	@$(CTEST_RUNNER) -gate '$(GATE)' -out '$(abspath $(OUT))' -filter '$(value FILTER)' -slow 20s $<

$(OUT)/tests/io/interop: tests/io/interop.c $(CTEST_HARNESS) $(CTEST_HEADERS) | $(LIB)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(CTEST_FLAGS) -iquote tests/c -o $@ $< $(CTEST_HARNESS) $(CTEST_LIBS)

$(OUT)/bench/libuv_io: PEER_LIBS := -luv
$(addprefix $(OUT)/bench/,io_load bare_epoll libuv_io): $(OUT)/bench/%: bench/c/%.c $(wildcard bench/c/*.h)
	@mkdir -p $(@D)
	$(CC) $(BENCH_CFLAGS) -o $@ $< $(PEER_LIBS)

# Each reply is checked. The timings are not judged.
test-extra: test-io-bench
test-io-bench:
	$(MAKE) bench BENCH="-suites io -repeats 1 -peers none" >/dev/null
