/* What the veneers and the process glue share. */
#pragma once
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>

#include "../include/fern_task.h"
#include "ops.h"

#define HIDDEN __attribute__((visibility("hidden")))

/* The heads of stacks.Context and core.Carrier. */
struct context {
  uintptr_t saved[6];
  uintptr_t low, high;
};
struct carrier {
  struct context *current;
  int *errno_address;
  void *exceptions;
  uintptr_t reserved[5];
  struct context host;
};
enum { GUARD_SIZE = 64 << 10 };

/* sys.Glue. */
struct glue {
  void *thunk, *clock_gettime, *calloc, *free, *memmove, *getenv, *relax, *prefetch, *status_text, *start_thread, *join_thread,
      *watch_stacks, *describe_code;
  uintptr_t page_size;
  void *getaddrinfo, *freeaddrinfo, *sigaction, *inet_pton, *inet_ntop, *look_up, *trim_heap;
  void *unwind_saved, *halt_thread, *release_threads, *describe_frame;
  void *read_counter;
  uintptr_t least_counter_hz;
};

/* core.Errand. */
struct errand {
  void (*fn)(void *);
  void *arg, *last;
};

struct gate_thread {
  struct carrier *fast; /* NULL sends every call by way of gate_detour */
  struct carrier *carrier;
  bool embedded; /* fern_loop_fd has been called */
};
HIDDEN extern __thread struct gate_thread gate_thread __attribute__((tls_model("initial-exec")));

/* Runs an op, with up to five arguments that each fit a register. */
HIDDEN int64_t gate(enum op op, ...);
HIDDEN int64_t gate_enter(enum op op, ...);
/* The hottest calls have no veneer: stacks/gate/hot.h lists them. */
HIDDEN fern_status gate_await(fern_future future, fern_value *result);

/* Runs an op that never switches, on a thread that has no carrier. */
HIDDEN int64_t without_carrier(enum op op, const void *argument);
/* In the direct build, the constructor points this at the op table: interfaces that hold func values. */
HIDDEN extern const struct op_entry { void *type, **function; } *gate_ops;
HIDDEN void initialise_once(void);
HIDDEN void watch_thread_exits(void);
HIDDEN fern_status start_thread(struct carrier *carrier, pthread_t *thread);
HIDDEN void join_thread(pthread_t thread);
HIDDEN void read_seed(void);
HIDDEN void end_forked_child(void);
HIDDEN void note_main_thread(void);
/* Waits until no task is left in the process. */
HIDDEN void outlast_tasks(void);

/* Calls the drops that the last op has left for the caller. */
HIDDEN void run_errands(void);

/* The body of a job that resolves a name. */
HIDDEN fern_value look_up(void *lookup);

HIDDEN fern_status watch_stacks(void);
HIDDEN void unwatch_stacks(void);
HIDDEN void describe_code(void *address, char *text, size_t size);
