# The tests through the header. tests/c/harness/harness.h says how to write and select them.

CTEST_NAMES := $(or $(ONLY),$(basename $(notdir $(wildcard tests/c/*.c tests/c/*.cc))))
CTEST_PROGRAMS = $(CTEST_NAMES:%=$(OUT)/tests/c/%)
CTEST_HARNESS = $(patsubst %.c,$(OUT)/%.o,$(wildcard tests/c/harness/*.c))
CTEST_HEADERS := include/fern_task.h $(wildcard tests/c/*.h tests/c/harness/*.h)
CTEST_FLAGS := -O2 -g -Wall -Wextra -Werror -Wno-missing-field-initializers -D_GNU_SOURCE -pthread \
	-fstack-clash-protection -Iinclude -Itests/c/harness
CTEST_LIBS = -L$(OUT) -lfern_task -lm -ldl -Wl,-rpath,'$$ORIGIN/../..'
CTEST_RUNNER := $(OUT)/tests/c-runner

.PHONY: test-c test-c-gates test-c-extra
.SECONDARY: $(CTEST_HARNESS)
test: test-c-gates
test-extra: test-c-extra

test-c: $(CTEST_PROGRAMS) $(CTEST_RUNNER) $(LIB) $(if $(filter examples,$(CTEST_NAMES)),examples)
	@$(CTEST_RUNNER) -gate '$(GATE)' -emulator '$(RUN)' -out '$(abspath $(OUT))' \
		-filter '$(value FILTER)' -repeat $(or $(REPEAT),1) -slow $(or $(SLOW),5s) $(CTEST_PROGRAMS)

test-c-gates:
	$(MAKE) test-c GATE=direct
	$(MAKE) test-c GATE=cgo

test-c-extra:
	$(MAKE) test-c FERN_POLLER=poll
	$(MAKE) test-c ARCH=arm64
	QEMU_PAGESIZE=65536 $(MAKE) test-c ARCH=arm64 ONLY='stacks shutdown'

$(CTEST_RUNNER): $(wildcard tests/c/runner/*.go)
	GOARCH= CGO_ENABLED=0 $(GO) build -o $@ ./tests/c/runner

$(OUT)/tests/c/harness/%.o: tests/c/harness/%.c $(CTEST_HEADERS)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(CTEST_FLAGS) -c -o $@ $<

# A program that needs more adds it for itself: $(OUT)/tests/c/NAME: CTEST_EXTRA = -lfoo
$(OUT)/tests/c/switching: CTEST_EXTRA = -flto -frounding-math

$(OUT)/tests/c/%: tests/c/%.c $(CTEST_HARNESS) $(CTEST_HEADERS) | $(LIB)
	$(CC) -std=gnu11 $(CTEST_FLAGS) -o $@ $< $(CTEST_HARNESS) $(CTEST_LIBS) $(CTEST_EXTRA)

$(OUT)/tests/c/%: tests/c/%.cc $(CTEST_HARNESS) $(CTEST_HEADERS) | $(LIB)
	$(CXX) -std=gnu++20 $(CTEST_FLAGS) -o $@ $< $(CTEST_HARNESS) $(CTEST_LIBS) $(CTEST_EXTRA)
