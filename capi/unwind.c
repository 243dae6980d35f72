/* Backtraces by the compiler's unwinder: of a parked fiber, and of a thread, which is held still. */
#include "inspect.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

HIDDEN void gate_unwind(_Unwind_Trace_Fn callback, void *argument, uintptr_t saved);
HIDDEN extern const char __ehdr_start[], _etext[];

struct walk {
  struct backtrace *out;
  bool from_signal; /* the handler's frames are left out, or else gate_unwind's */
  bool begun;
  uintptr_t outermost;
};

static __thread sigjmp_buf *unwinding __attribute__((tls_model("initial-exec")));

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *argument) {
  struct walk *walk = argument;
  struct backtrace *out = walk->out;
  int interrupted = 0;
  uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
  if (!address) return _URC_END_OF_STACK;
  walk->outermost = address - !interrupted;
  if (walk->begun || interrupted) out->frames[out->count++] = walk->outermost;
  walk->begun |= interrupted || !walk->from_signal;
  return out->count < sizeof out->frames / sizeof *out->frames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void unwind(struct walk *walk, uintptr_t saved) {
  sigjmp_buf on_fault;
  walk->out->count = 0;
  if (sigsetjmp(on_fault, 0) == 0) {
    unwinding = &on_fault;
    if (walk->from_signal)
      _Unwind_Backtrace(note_frame, walk);
    else
      gate_unwind(note_frame, walk, saved);
  }
  unwinding = NULL;
}

void escape_unwinder(void) {
  if (!unwinding) return;
  sigset_t fault;
  sigemptyset(&fault);
  sigaddset(&fault, SIGSEGV);
  pthread_sigmask(SIG_UNBLOCK, &fault, NULL);
  siglongjmp(*unwinding, 1);
}

void unwind_saved(uintptr_t saved, struct backtrace *out) { unwind(&(struct walk){.out = out}, saved); }

/* Go's code has no unwind tables, so a walk from inside the core ends there. */
static bool is_core(uintptr_t address) {
  return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)_etext && !_Unwind_FindEnclosingFunction((void *)(address + 1));
}

/* SIGPROF, because carriers leave it unblocked and debuggers pass it on in silence. One dump runs at a time.
 *
 *   dumper:  answer = -thread;  signal;  wait until answer is HALTED or IN_CORE, or take it back
 *   handler: swap its own number for UNWINDING;  unwind;  answer;  wait until round changes */
enum { UNASKED, UNWINDING, HALTED, IN_CORE };
/* A halted thread may hold a lock that the dumper's unwinder needs, where libc is older than 2.35. */
enum { ANSWER_SECONDS = 2, HALT_SECONDS = 20 };

static struct {
  _Atomic int answer, round;
  struct backtrace *out;
  bool borrowed;
  struct sigaction earlier;
} halting;

static void wait_while(_Atomic int *word, int value, int seconds) {
  struct timespec until;
  clock_gettime(CLOCK_MONOTONIC, &until);
  until.tv_sec += seconds;
  while (*word == value)
    if (syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value, &until, NULL, FUTEX_BITSET_MATCH_ANY) < 0 && errno == ETIMEDOUT) return;
}

static void announce(_Atomic int *word, int value) {
  *word = value;
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static void on_halt(int number, siginfo_t *info, void *context) {
  int saved_errno = errno, asked = -syscall(SYS_gettid);
  if (atomic_compare_exchange_strong(&halting.answer, &asked, UNWINDING)) {
    int round = halting.round;
    struct walk walk = {.out = halting.out, .from_signal = true};
    unwind(&walk, 0);
    bool in_core = is_core(walk.outermost);
    announce(&halting.answer, in_core ? IN_CORE : HALTED);
    if (!in_core) wait_while(&halting.round, round, HALT_SECONDS);
  } else if (halting.earlier.sa_handler != SIG_DFL && halting.earlier.sa_handler != SIG_IGN) {
    if (halting.earlier.sa_flags & SA_SIGINFO)
      halting.earlier.sa_sigaction(number, info, context);
    else
      halting.earlier.sa_handler(number);
  }
  errno = saved_errno;
}

fern_status halt_thread(pid_t thread, struct backtrace *out) {
  int saved_errno = errno, asked = -thread;
  if (!halting.borrowed) {
    sigaction(SIGPROF, NULL, &halting.earlier);
    sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = on_halt, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART}, NULL);
    halting.borrowed = true;
  }
  halting.out = out;
  halting.answer = asked;
  if (syscall(SYS_tgkill, getpid(), thread, SIGPROF) == 0) wait_while(&halting.answer, asked, ANSWER_SECONDS);
  atomic_compare_exchange_strong(&halting.answer, &asked, UNASKED);
  while (halting.answer == UNWINDING) wait_while(&halting.answer, UNWINDING, ANSWER_SECONDS);
  errno = saved_errno;
  return halting.answer == HALTED ? FERN_OK : halting.answer == IN_CORE ? -EAGAIN : FERN_TIMED_OUT;
}

void release_threads(void) {
  if (!halting.borrowed) return;
  announce(&halting.round, halting.round + 1);
  /* Ignoring it discards any that is still pending, which could otherwise end the process. */
  sigaction(SIGPROF, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
  sigaction(SIGPROF, &halting.earlier, NULL);
  halting.borrowed = false;
}
