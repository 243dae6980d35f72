/* Reports a stack overflow or a bug in the core, and passes every other fault on. */
#include "inspect.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fronts.h"

HIDDEN extern const char gate_no_goroutine[];

enum { SIGNAL_STACK_SIZE = 256 << 10, MOST_FRAMES = 32, CORE_DEPTH = 64 << 10, NIL_SIZE = 4096 };

static struct sigaction earlier;
static __thread char *signal_stack __attribute__((tls_model("initial-exec")));

struct registers {
  uintptr_t pc, sp, goroutine, *frame;
};

static struct registers registers_of(const ucontext_t *context) {
  const mcontext_t *m = &context->uc_mcontext;
#ifdef __x86_64__
  return (struct registers){m->gregs[REG_RIP], m->gregs[REG_RSP], m->gregs[REG_R14], (uintptr_t *)m->gregs[REG_RBP]};
#else
  return (struct registers){m->pc, m->sp, m->regs[28], (uintptr_t *)m->regs[29]};
#endif
}

static void print_line(const char *prefix, uintptr_t pc) {
  char place[256], line[512];
  describe_code((void *)pc, place, sizeof place);
  int length = snprintf(line, sizeof line, "%s%s\n", prefix, place);
  if (write(STDERR_FILENO, line, length) < 0) abort();
}

/* A front runs on its caller's stack, with its caller's registers. */
static bool in_front(struct registers r) {
  for (int op = 0; gate_front_sizes && op < GATE_FRONTS; op++)
    if (r.pc - gate_fronts[op].front < gate_front_sizes[op]) return true;
  return false;
}

/* Every panic and allocation reads a nil field of the stand-in goroutine, so each ends up here. */
static void report_bug(struct registers r, const struct carrier *carrier, bool is_nil) {
  print_line(is_nil ? "fern: internal error in the core, at " : "fern: a bad pointer has reached the core, at ", r.pc);
  uintptr_t *frame = r.frame;
  if (in_front(r)) {
    print_line("  called from ", frame[1] - 1);
    return;
  }
  for (int i = 0; i < MOST_FRAMES && (uintptr_t)(frame + 1) >= r.sp && (uintptr_t)frame < carrier->host.saved[0]; i++) {
    print_line("  called from ", frame[1] - 1);
    frame = (uintptr_t *)frame[0];
  }
}

static bool hit_guard(const struct context *task, uintptr_t address) { return task->low && task->low - 1 - address < GUARD_SIZE; }

/* A task starts with the core's registers, so the stand-in alone proves nothing. The core runs on the
 * thread's own stack, just below the frame that the host saved. */
static bool in_core(struct registers r, const struct carrier *carrier) {
  const struct context *task = carrier->current;
  return r.goroutine == (uintptr_t)gate_no_goroutine && carrier->host.saved[0] - r.sp < CORE_DEPTH &&
         r.sp - task->low >= task->high - task->low;
}

static void pass_on(int number, siginfo_t *info, void *context) {
  struct sigaction action = earlier;
  bool sent = info->si_code <= 0;
  if (action.sa_handler == SIG_IGN && sent) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    /* A real fault happens again, with its own registers for the core file. */
    signal(number, SIG_DFL);
    if (sent || info->si_code == SI_KERNEL) raise(number);
    return;
  }
  if (action.sa_flags & SA_RESETHAND) earlier = (struct sigaction){.sa_handler = SIG_DFL};
  sigset_t mask = ((ucontext_t *)context)->uc_sigmask;
  sigorset(&mask, &mask, &action.sa_mask);
  if (!(action.sa_flags & SA_NODEFER)) sigaddset(&mask, number);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  if (action.sa_flags & SA_SIGINFO)
    action.sa_sigaction(number, info, context);
  else
    action.sa_handler(number);
}

static void on_fault(int number, siginfo_t *info, void *context) {
  const struct carrier *carrier = gate_thread.carrier;
  struct registers r = registers_of(context);
  if (info->si_code > 0) escape_unwinder();
  if (carrier && info->si_code > 0) {
    /* A signal whose frame does not fit the stack faults with no address. */
    uintptr_t address = info->si_code == SI_KERNEL ? r.sp - SIGSTKSZ : (uintptr_t)info->si_addr;
    if (hit_guard(carrier->current, address)) {
      gate_enter(OP_REPORT_OVERFLOW);
      abort();
    }
    /* The core copies items in the program's memory, whose faults the program may be there to mend. */
    bool is_nil = address < NIL_SIZE, is_handled = earlier.sa_handler != SIG_DFL && earlier.sa_handler != SIG_IGN;
    if ((in_core(r, carrier) || in_front(r)) && (is_nil || !is_handled)) {
      report_bug(r, carrier, is_nil);
      abort();
    }
  }
  pass_on(number, info, context);
}

static void install_handler(void) {
  sigaction(SIGSEGV, NULL, &earlier);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
}

/* The handler goes in with the first task's stack, not at load. It cannot run on the stack that has
 * overflowed, so each thread gets another, unless it has one. */
fern_status watch_stacks(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, install_handler);
  stack_t present;
  if (sigaltstack(NULL, &present) == 0 && !(present.ss_flags & SS_DISABLE)) return FERN_OK;
  int saved_errno = errno;
  char *memory = mmap(NULL, SIGNAL_STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  errno = saved_errno;
  if (memory == MAP_FAILED) return -ENOMEM;
  signal_stack = memory;
  sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = SIGNAL_STACK_SIZE}, NULL);
  return FERN_OK;
}

void unwatch_stacks(void) {
  stack_t present;
  if (!signal_stack) return;
  if (sigaltstack(NULL, &present) == 0 && present.ss_sp == signal_stack) sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
  munmap(signal_stack, SIGNAL_STACK_SIZE);
  signal_stack = NULL;
}
