/* Gives each thread its carrier, and takes it back when the thread ends. */
#include "inspect.h"
#include "sanitizers.h"

#include <errno.h>
#include <signal.h>

__thread struct gate_thread gate_thread;

/* Present when a C++ runtime is. Without one, the gate swaps a dummy. */
extern void *__cxa_get_globals(void) __attribute__((weak));
static __thread uintptr_t no_exceptions[2] __attribute__((tls_model("initial-exec")));

static pthread_key_t exit_key;
static int exit_key_error;

int64_t without_carrier(enum op op, const void *argument) {
  struct carrier stand_in = {.current = &stand_in.host};
  gate_thread = (struct gate_thread){.carrier = &stand_in};
  int64_t result = gate_enter(op, argument);
  gate_thread.carrier = NULL;
  return result;
}

static void take_up(struct carrier *carrier) {
  carrier->errno_address = &errno;
  carrier->exceptions = __cxa_get_globals ? __cxa_get_globals() : no_exceptions;
  gate_thread = (struct gate_thread){.fast = tracing || sanitized ? NULL : carrier, .carrier = carrier};
}

static void leave(void *carrier) {
  struct errand errand;
  while (gate(OP_LEAVE, &errand)) errand.fn(errand.arg);
  unwatch_stacks();
  without_carrier(OP_DETACH, carrier);
}

void watch_thread_exits(void) { exit_key_error = pthread_key_create(&exit_key, leave); }

static void *serve(void *carrier) {
  pthread_setname_np(pthread_self(), "fern");
  take_up(carrier);
  while (gate(OP_SERVE, pthread_self())) run_errands();
  end_forked_child();
  leave(carrier);
  return NULL;
}

fern_status start_thread(struct carrier *carrier, pthread_t *thread) {
  static const int synchronous[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF};
  sigset_t blocked, before;
  sigfillset(&blocked);
  for (size_t i = 0; i < sizeof synchronous / sizeof *synchronous; i++) sigdelset(&blocked, synchronous[i]);
  int saved_errno = errno;
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  int error = pthread_create(thread, NULL, serve, carrier);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  errno = saved_errno;
  return -error;
}

void join_thread(pthread_t thread) { pthread_join(thread, NULL); }

static fern_status attach(void) {
  initialise_once();
  if (exit_key_error) return -exit_key_error;
  int64_t result = without_carrier(OP_ATTACH, NULL);
  if (result < 0) return result;
  struct carrier *carrier = (struct carrier *)result;
  int error = pthread_setspecific(exit_key, carrier);
  if (error)
    without_carrier(OP_DETACH, carrier);
  else
    take_up(carrier);
  return -error;
}

/* The gate comes here on a thread's first call, and on every call of one that is traced, sanitized or inside another event loop. */
HIDDEN int64_t gate_detour(enum op op, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e) {
  if (!gate_thread.carrier) {
    fern_status status = attach();
    if (status != FERN_OK) return fails_with_zero(op) ? 0 : status;
  }
  if (tracing && op != OP_SERVE && op != OP_LISTEN) gate_enter(OP_TRACE_TURN);
  int64_t result = sanitized ? sanitized_call(op, (uintptr_t[]){a, b, c, d, e}, __builtin_return_address(0)) : gate_enter(op, a, b, c, d, e);
  if (tracing) gate_enter(OP_TRACE_TURN);
  if (gate_thread.embedded && gate_thread.carrier->current == &gate_thread.carrier->host) gate_enter(OP_LEAVE_LOOP);
  return result;
}

void run_errands(void) {
  struct errand errand = {0};
  while (gate(OP_NEXT_ERRAND, &errand)) errand.fn(errand.arg);
}
