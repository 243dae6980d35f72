# What backs docs/guarantees.md, beyond the cases in tests/c.

ifeq ($(GATE)$(ARCH),direct$(NATIVE_ARCH))
$(OUT)/tests/c/guest: | $(OUT)/tests/loader $(OUT)/tests/libgo.so
endif

$(OUT)/tests/loader: tests/c/hosts/loader.c include/fern_task.h
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(CTEST_FLAGS) -o $@ $< -ldl

$(OUT)/tests/libgo.so: tests/c/hosts/golibrary/main.go
	CGO_ENABLED=1 $(GO) build -buildvcs=false -buildmode=c-shared -o $@ ./$(<D)
