/* The glue between the gate and ASan, LSan, TSan or Valgrind. */
#pragma once
#include "glue.h"

/* sanitizer.Hooks. */
struct hooks {
  void *run_task, *map_again, *start_switch, *finish_switch, *in_fake_stack, *unpoison, *add_root, *remove_root;
  void *current_fiber, *create_fiber, *destroy_fiber, *switch_to_fiber, *release, *acquire, *valgrind;
};

/* One of them watches the process, and every call goes by way of sanitized_call. */
HIDDEN extern bool sanitized;

/* Comes before the core has its glue, and may replace the allocator there. */
HIDDEN void find_sanitizers(struct glue *glue);
HIDDEN int64_t sanitized_call(enum op op, const uintptr_t arguments[5], void *caller);

enum { IS_RUNNING_ON_VALGRIND = 0x1001, MAKE_DEFINED = 'M' << 24 | 'C' << 16 | 2, CHECK_ADDRESSABLE = 'M' << 24 | 'C' << 16 | 4 };
HIDDEN uintptr_t ask_valgrind(uintptr_t request, uintptr_t a, uintptr_t b);

/* The core reads and writes the caller's memory unseen. These show that to the tools. */
HIDDEN void show_accesses_before(enum op op, const uintptr_t arguments[5], void *caller);
HIDDEN void show_accesses_after(enum op op, const uintptr_t arguments[5], int64_t result, void *caller);
HIDDEN void show_read(const void *bytes, size_t size, void *caller);
HIDDEN void show_room(void *buffer, size_t capacity);
HIDDEN void show_write(void *buffer, size_t size, void *caller);
