# Each examples/NAME.c is a program, $(OUT)/examples/NAME.

EXAMPLES := $(patsubst %.c,$(OUT)/%,$(filter-out examples/compress.c,$(wildcard examples/*.c)))

.PHONY: example-compress
examples: $(EXAMPLES) example-compress

example-compress: $(LIB)
	@if echo 'int main(void) { return !zlibVersion(); }' | $(CC) -include zlib.h -x c -o /dev/null - -lz 2>/dev/null; \
	then $(MAKE) -s $(OUT)/examples/compress; \
	else echo 'skipping examples/compress.c: $(CC) cannot find zlib (Debian: zlib1g-dev)'; fi

$(OUT)/examples/compress: EXAMPLE_LIBS = -lz

$(OUT)/examples/%: examples/%.c include/fern_task.h $(wildcard examples/*.h) | $(LIB)
	@mkdir -p $(@D)
	$(CC) $(HOST_CFLAGS) -Werror -o $@ $< $(HOST_LIBS) $(EXAMPLE_LIBS)

run: $(OUT)/examples/edge $(OUT)/examples/checksum
	$(RUN) $(OUT)/examples/edge
	$(RUN) $(OUT)/examples/checksum core
