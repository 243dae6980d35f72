# What backs docs/guarantees.md, beyond the cases in tests/c.
#
# make fuzz [FUZZ_SECONDS=60] [FUZZ_SEED=n]   the ABI, then the address parser, for that long each
# make soak [SOAK_SECONDS=1200] [SOAK_BURST=1000000] [SOAK_REST=0]
# make growth                                 time and memory at ten times the benchmarks' sizes
# make wake-ups [WAKE_UP_TRIES=2000000]       submit tasks one at a time while carriers fall asleep

.PHONY: fuzz soak growth wake-ups test-trust
test: test-trust

ifeq ($(GATE)$(ARCH),direct$(NATIVE_ARCH))
$(OUT)/tests/c/guest: | $(OUT)/tests/loader $(OUT)/tests/libgo.so
endif

$(OUT)/tests/loader: tests/c/hosts/loader.c include/fern_task.h
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(CTEST_FLAGS) -o $@ $< -ldl

$(OUT)/tests/libgo.so: tests/c/hosts/golibrary/main.go
	CGO_ENABLED=1 $(GO) build -buildvcs=false -buildmode=c-shared -o $@ ./$(<D)

TRUST_LINK = $(CC) -std=gnu11 $(CTEST_FLAGS) -o $@ $(filter %.c %.o,$^) -L$(OUT) -lfern_task -Wl,-rpath,'$$ORIGIN/..'

$(OUT)/tests/fuzz: $(wildcard tests/fuzz/*.[ch]) $(CTEST_HARNESS) $(CTEST_HEADERS) | $(LIB)
	$(TRUST_LINK)
$(OUT)/tests/soak: tests/soak/soak.c $(CTEST_HARNESS) $(CTEST_HEADERS) | $(LIB)
	$(TRUST_LINK)
$(OUT)/tests/growth: tests/soak/growth.c $(CTEST_HARNESS) $(CTEST_HEADERS) | $(LIB)
	$(TRUST_LINK)

test-trust: $(OUT)/tests/fuzz $(OUT)/tests/soak
	FUZZ_SEED=0 FUZZ_SEEDS=180 FUZZ_SECONDS=10 $(RUN) $(OUT)/tests/fuzz random_calls
	$(GO_NATIVE) test ./tests/fuzz/address
	FERN_CARRIERS=2 SOAK_SECONDS=4 SOAK_BURST=20000 SOAK_REST=0 $(RUN) $(OUT)/tests/soak mixed_work

FUZZ_SECONDS ?= 60
FUZZ_SEED ?= $(shell date +%s)000
fuzz: $(OUT)/tests/fuzz
	FUZZ_SEED=$(FUZZ_SEED) FUZZ_SEEDS=1000000000 FUZZ_SECONDS=$(FUZZ_SECONDS) $(RUN) $< random_calls
	$(GO_NATIVE) test ./tests/fuzz/address -run '^$$' -fuzz . -fuzztime $(FUZZ_SECONDS)s

# These two need 8 GiB of memory, and Linux 6.13 for a million guarded stacks.
SOAK_SECONDS ?= 1200
SOAK_BURST ?= 1000000
# How many times longer than each round it rests, to leave a shared machine room.
SOAK_REST ?= 0
soak: $(OUT)/tests/soak
	SOAK_SECONDS=$(SOAK_SECONDS) SOAK_BURST=$(SOAK_BURST) SOAK_REST=$(SOAK_REST) $(RUN) $< mixed_work

growth: $(OUT)/tests/growth
	$(RUN) $< every_shape
	TEST_GIGABYTES=1 $(MAKE) test-c ONLY=limits FILTER='the_last_handle|the_largest_item'

WAKE_UP_TRIES ?= 2000000
wake-ups:
	WAKE_UP_TRIES=$(WAKE_UP_TRIES) $(MAKE) test-c ONLY=pool FILTER=no_wake_up_is_lost
