# What backs docs/guarantees.md, beyond the cases in tests/c.

ifeq ($(GATE)$(ARCH),direct$(NATIVE_ARCH))
$(OUT)/tests/c/guest: | $(OUT)/tests/loader $(OUT)/tests/libgo.so
endif

$(OUT)/tests/loader: tests/c/hosts/loader.c include/fern_task.h
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(CTEST_FLAGS) -o $@ $< -ldl

$(OUT)/tests/libgo.so: tests/c/hosts/golibrary/main.go
	CGO_ENABLED=1 $(GO) build -buildvcs=false -buildmode=c-shared -o $@ ./$(<D)

$(OUT)/tests/growth: tests/soak/growth.c $(OUT)/tests/c/harness/checks.o $(CTEST_HEADERS) | $(LIB)
	$(CC) -std=gnu11 $(CTEST_FLAGS) -o $@ $< $(filter %.o,$^) -L$(OUT) -lfern_task -Wl,-rpath,'$$ORIGIN/..'

# Needs 8 GiB of memory, and Linux 6.13 for a million guarded stacks.
.PHONY: growth
growth: $(OUT)/tests/growth
	$(RUN) $<
	TEST_GIGABYTES=1 $(MAKE) test-c ONLY=limits FILTER='the_last_handle|the_largest_item'
