/* Keeps the library usable on both sides of a fork. core/fork.go does the work. */
#include "inspect.h"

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
  note_main_thread();
  bool was_ours = around_fork(OP_AFTER_FORK_IN_CHILD);
  if (gate_ops) restart_listener();
  if (!was_ours) return;
  stands_for_main = true;
  /* The library blocked them for the sake of threads that are gone, and an exec would keep them blocked. */
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, NULL);
}

/* Its tasks would be cancelled if it ended now, as a host's are. */
void end_forked_child(void) {
  if (stands_for_main) outlast_tasks();
}

/* Handlers that are registered later run outside these, and so may use the library. The allocator's
 * must run inside them, and some allocators register theirs at their first use. */
__attribute__((constructor)) static void watch_forks(void) {
  void *volatile first_use = malloc(1);
  free(first_use);
  pthread_atfork(before_fork, in_parent, in_child);
}
