/* Keeps the library usable on both sides of a fork. core/fork.go does the work. */
#include "glue.h"

#include <signal.h>
#include <stdlib.h>

/* Behind the cgo gate the Go runtime is running, and does not survive a fork whatever is done here. */
static int64_t around_fork(enum op op) {
  if (!gate_ops) return 0;
  initialise_once();
  return gate_thread.carrier ? gate_enter(op, gate_thread.carrier) : without_carrier(op, NULL);
}

static void before_fork(void) { around_fork(OP_BEFORE_FORK); }
static void in_parent(void) { around_fork(OP_AFTER_FORK_IN_PARENT); }

/* Set in a child whose first thread was one of the library's. */
static __thread bool stands_for_main __attribute__((tls_model("initial-exec")));

static void in_child(void) {
  if (!around_fork(OP_AFTER_FORK_IN_CHILD)) return;
  stands_for_main = true;
  /* The library blocked them for the sake of threads that are gone, and an exec would keep them blocked. */
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, NULL);
}

/* Such a child has no main to return from, and idle carriers would keep it alive for ever. */
void end_forked_child(void) {
  if (!stands_for_main) return;
  fern_counters counters = {.size = sizeof counters};
  for (fern_nanos pause = FERN_MICROSECOND; fern_read_counters(&counters) == FERN_OK && counters.tasks;) {
    fern_sleep(pause);
    if (pause < 100 * FERN_MILLISECOND) pause *= 2;
  }
  fern_shutdown(FERN_FOREVER);
}

/* Handlers that are registered later run outside these, and so may use the library. The allocator's
 * must run inside them, and some allocators register theirs at their first use. */
__attribute__((constructor)) static void watch_forks(void) {
  void *volatile first_use = malloc(1);
  free(first_use);
  pthread_atfork(before_fork, in_parent, in_child);
}
