/* What the glue for dumps and traces shares. */
#pragma once
#include "glue.h"

/* sys.Backtrace. Each address lies within its frame's present instruction. */
struct backtrace {
  size_t count;
  uintptr_t frames[64];
};

/* sys.Place. */
struct place {
  char function[256], source[256];
};

HIDDEN void unwind_saved(uintptr_t saved, struct backtrace *out);
/* For the fault handler. It does not return if the unwinder has met a broken stack. */
HIDDEN void escape_unwinder(void);
HIDDEN fern_status halt_thread(pid_t thread, struct backtrace *out);
HIDDEN void release_threads(void);

HIDDEN size_t describe_frame(uintptr_t address, struct place *places, size_t capacity);

HIDDEN extern bool tracing;
/* Acts on FERN_TRACE and FERN_DUMP_SIGNAL. */
HIDDEN void start_inspection(void);
/* The thread that dumps on a signal. */
HIDDEN bool has_listener(void);
HIDDEN void restart_listener(void);
