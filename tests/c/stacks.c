/* The reserve, the guard and the pool of stacks. */
#include "bodies.h"

#include <alloca.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { KIB = 1 << 10, MIB = 1 << 20 };

/* Touches this many bytes of stack, and returns an address near its top. */
static __attribute__((noinline)) fern_value use_stack(void *bytes) {
  volatile char *frame = alloca(NUMBER(bytes));
  for (long i = NUMBER(bytes) - 1; i >= 0; i -= 16) frame[i] = 1;
  return (fern_value)__builtin_frame_address(0);
}

static __attribute__((noinline)) fern_value recurse(void *depth) {
  volatile char frame[200];
  frame[0] = 1;
  return NUMBER(depth) < 0 ? 0 : recurse(ARG(NUMBER(depth) + 1)) + frame[0];
}

TEST(a_task_can_use_nearly_all_of_its_reserve) {
  CHECK_OK(fern_await(fern_spawn(use_stack, ARG(MIB - 8 * KIB)), NULL));
  for (long size = 16 * KIB; size <= 8 * MIB; size *= 2) {
    CHECK_OK(fern_await(SPAWN(use_stack, ARG(size - 8 * KIB), .stack_size = size), NULL));
    CHECK_OK(fern_await(SPAWN(use_stack, ARG(size - 8 * KIB), .stack_size = size / 2 + 1), NULL));
  }
  CHECK_OK(fern_await(SPAWN(use_stack, ARG(8 * KIB), .stack_size = 1), NULL));
  CHECK_OK(fern_await(SPAWN(use_stack, ARG(2 * MIB), .stack_size = FERN_MAX_STACK_SIZE), NULL));
}

TEST(an_overflow_names_the_task, .dies = "fern: task \"resize\" (#") { fern_await(SPAWN(recurse, NULL, .name = "resize"), NULL); }

TEST(an_overflow_names_the_reserve, .callers = HOST | TASK, .dies = ") overflowed its 1 MiB stack\n") {
  fern_wait_done(SPAWN(recurse, NULL, .name = "resize"));
}

TEST(an_overflow_names_a_small_reserve, .dies = "overflowed its 64 KiB stack\n") {
  fern_await(SPAWN(recurse, NULL, .stack_size = 50000), NULL);
}

TEST(an_overflow_of_a_nameless_task_is_reported, .dies = "overflowed its 1 MiB stack\n") { fern_wait_done(fern_spawn(recurse, NULL)); }

static fern_value overflow_on_a_host(void *unused) { return fern_await(SPAWN(recurse, unused, .flags = FERN_STAY), NULL); }
TEST(an_overflow_on_any_host_is_reported, .dies = "overflowed its 1 MiB stack\n") { on_another_host(overflow_on_a_host, NULL); }

static __attribute__((noinline)) fern_value recurse_through_waits(void *depth) {
  volatile char frame[8];
  frame[0] = (char)fern_yield();
  return NUMBER(depth) < 0 ? 0 : recurse_through_waits(ARG(NUMBER(depth) + 1)) + frame[0];
}
TEST(an_overflow_inside_the_library_is_the_tasks, .dies = "overflowed its 16 KiB stack\n") {
  fern_await(SPAWN(recurse_through_waits, NULL, .stack_size = 16 * KIB), NULL);
}

/* Neighbours fill their stacks with a pattern, which is checked as the process aborts. */
enum { NEIGHBOURS = 8, NEIGHBOUR_STACK = 64 * KIB, PATTERN_SIZE = 56 * KIB };
static volatile char *patterns[NEIGHBOURS];

static fern_value keep_pattern(void *index) {
  volatile char pattern[PATTERN_SIZE];
  for (size_t i = 0; i < sizeof pattern; i++) pattern[i] = 'p';
  patterns[NUMBER(index)] = pattern;
  fern_sleep(FERN_FOREVER);
  return (fern_value)(patterns[NUMBER(index)] = NULL);
}

static void check_patterns(int signal) {
  (void)signal;
  for (int n = 0; n < NEIGHBOURS; n++)
    for (int i = 0; i < PATTERN_SIZE; i++)
      if (patterns[n][i] != 'p') _exit(1);
  static const char verdict[] = "the neighbours are intact\n";
  if (write(STDOUT_FILENO, verdict, sizeof verdict - 1) < 0) _exit(1);
}

static fern_task_fn overflow;
static fern_value overflow_when_cancelled(void *bytes) {
  fern_sleep(FERN_FOREVER);
  return overflow(bytes);
}

static void overflow_among_neighbours(fern_task_fn fn, long bytes) {
  struct sigaction action = {.sa_handler = check_patterns, .sa_flags = SA_RESETHAND | SA_ONSTACK};
  CHECK_OK(sigaction(SIGABRT, &action, NULL));
  overflow = fn;
  fern_future culprit = {0};
  for (long i = 0; i < NEIGHBOURS; i++) {
    if (i == NEIGHBOURS / 2)
      culprit = SPAWN(overflow_when_cancelled, ARG(bytes), .stack_size = NEIGHBOUR_STACK, .flags = FERN_STAY);
    SPAWN(keep_pattern, ARG(i), .stack_size = NEIGHBOUR_STACK, .flags = FERN_STAY);
  }
  settle();
  fern_cancel(culprit);
  fern_await(culprit, NULL);
}

/* As a library that was built without -fstack-clash-protection would, it writes the far end first. */
static __attribute__((noinline, optimize("no-stack-clash-protection"))) fern_value jump_down(void *bytes) {
  volatile char *frame = alloca(NUMBER(bytes));
  return frame[0] = 1;
}

#define OVERFLOW_SPARES_NEIGHBOURS \
  .carriers = CARRIERS_0, .dies = "overflowed its 64 KiB stack\n", .prints = "the neighbours are intact"
TEST(small_frames_spare_the_neighbours, OVERFLOW_SPARES_NEIGHBOURS) { overflow_among_neighbours(recurse, 0); }
TEST(one_large_frame_spares_the_neighbours, OVERFLOW_SPARES_NEIGHBOURS) { overflow_among_neighbours(use_stack, 4 * MIB); }
TEST(an_unprobed_frame_lands_in_the_guard, OVERFLOW_SPARES_NEIGHBOURS) {
  overflow_among_neighbours(jump_down, NEIGHBOUR_STACK + 56 * KIB);
}

/* The resident bytes of the default stack whose top is near this address. */
static long resident_below(fern_value top) {
  long page = sysconf(_SC_PAGESIZE), size = MIB - 2 * page, resident = 0;
  unsigned char pages[MIB / 4096];
  if (mincore(ARG((top & -page) + page - size), size, pages) != 0) return errno == ENOMEM ? 0 : MIB;
  for (long i = 0; i < size / page; i++) resident += (pages[i] & 1) * page;
  return resident;
}
static fern_value own_resident_bytes(void *unused) { return (void)unused, resident_below((fern_value)__builtin_frame_address(0)); }

TEST(a_shallow_task_holds_16_kib_at_most) {
  CHECK_LE(resident_below(RESULT(fern_spawn(use_stack, ARG(1)))), 16 * KIB);
}

TEST(a_shallow_task_does_not_inherit_a_deep_ones_memory, .callers = HOST | TASK) {
  for (long depth = 24 * KIB; depth < MIB; depth *= 2) {
    CHECK_OK(fern_await(SPAWN(use_stack, ARG(depth), .flags = FERN_STAY), NULL));
    CHECK_LE(RESULT(SPAWN(own_resident_bytes, NULL, .flags = FERN_STAY)), 16 * KIB);
  }
}

static __attribute__((noinline, optimize("no-stack-clash-protection"))) fern_value use_stack_sparsely(void *unused) {
  (void)unused;
  volatile char *frame = alloca(512 * KIB);
  for (long i = 0; i < 256 * KIB; i += 512) frame[i] = 1;
  return (fern_value)__builtin_frame_address(0);
}
TEST(a_sparse_frame_is_cut_back_in_the_end, .carriers = CARRIERS_0) {
  fern_value top = RESULT(fern_spawn(use_stack_sparsely, NULL));
  for (long i = 0; resident_below(top) > 16 * KIB; i++) {
    CHECK_LE(i, 1000);
    for (int j = 0; j < 1000; j++) CHECK_OK(fern_await(fern_spawn(identity, NULL), NULL));
  }
}

TEST(stack_tops_vary_within_a_page, .carriers = CARRIERS_0) {
  fern_future tasks[64];
  uint64_t lines = 0;
  for (size_t i = 0; i < COUNT(tasks); i++) {
    tasks[i] = parked(sleep_forever, NULL);
    lines |= UINT64_C(1) << RESULT(fern_spawn(use_stack, ARG(1))) / 64 % 64;
  }
  CHECK_GE(__builtin_popcountll(lines), 8);
  for (size_t i = 0; i < COUNT(tasks); i++) CHECK_OK(fern_cancel(tasks[i]) + fern_await(tasks[i], NULL));
}

#ifdef __x86_64__
static volatile char dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;
static volatile long system_calls;

static void count_and_repeat_call(int signal, siginfo_t *call, void *context) {
  (void)signal;
  dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;
  system_calls++;
  ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] -= 2;
  ((ucontext_t *)context)->uc_mcontext.gregs[REG_RAX] = call->si_syscall;
}

TEST(a_tight_loop_makes_no_system_calls, .carriers = CARRIERS_0, .callers = HOST | TASK, .gate = "direct") {
  enum { ROUNDS = 100000 };
  CHECK_OK(fern_await(fern_spawn(identity, NULL), NULL));
  struct sigaction action = {.sa_sigaction = count_and_repeat_call, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  CHECK_OK(sigaction(SIGSYS, &action, NULL));
  if (prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &dispatch) != 0)
    test_skip("the kernel cannot trap system calls");
  dispatch = SYSCALL_DISPATCH_FILTER_BLOCK;
  getppid();
  CHECK_EQ(system_calls, 1);
  dispatch = SYSCALL_DISPATCH_FILTER_BLOCK;
  fern_now();
  if (system_calls > 1) test_skip("reading the clock is a system call here");
  for (long i = 0; i < ROUNDS; i++) {
    dispatch = SYSCALL_DISPATCH_FILTER_BLOCK;
    CHECK_EQ(RESULT(fern_spawn(identity, ARG(i))), i);
  }
  dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;
  /* What is left is the amortised check for sparse frames. */
  CHECK_LE(system_calls, ROUNDS / 1000);
}
#endif

/* Makes the kernel answer as one older than 6.13 does. */
static void refuse_guard_install(void) {
  enum { GUARD_INSTALL = 102 };
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_madvise, 3, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_madvise, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JEQ, GUARD_INSTALL, 0, 1),
      BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EINVAL),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
  };
  CHECK_OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(rules), rules}) != 0)
    test_skip("the kernel has no seccomp filters");
}

enum { CROWD = 40000 };
static int probe[2];
static atomic_long started;

/* A system call that reads a guard gives EFAULT. */
static fern_value park_guarded(void *event) {
  char *below = (char *)__builtin_frame_address(0) - MIB - 8 * KIB;
  CHECK(write(probe[1], below, 1) == -1 && errno == EFAULT);
  started++;
  return wait_for_event(event);
}

static void park_a_crowd(void) {
  static fern_future tasks[CROWD];
  CHECK_OK(pipe(probe));
  fern_event go = fern_event_new();
  for (int i = 0; i < CROWD; i++) tasks[i] = fern_spawn(park_guarded, ARG(go.id));
  EVENTUALLY(test_counters().tasks == (uint64_t)started);
  CHECK_OK(fern_event_set(go));
  long refused = 0;
  for (int i = 0; i < CROWD; i++) {
    fern_status status = fern_await(tasks[i], NULL);
    if (status != FERN_OK) CHECK_EQ(status, -ENOMEM);
    refused += status != FERN_OK;
  }
  CHECK_EQ(started + refused, CROWD);
  CHECK_GE(started, 20000);
  CHECK_EQ(RESULT(fern_spawn(identity, ARG(1))), 1);
  CHECK_OK(fern_event_free(go) + close(probe[0]) + close(probe[1]));
}

#define CROWDED .carriers = CARRIERS_0, .gate = "direct", .not_emulated = "qemu has neither light guards nor seccomp"
TEST(a_crowd_is_guarded, CROWDED) { park_a_crowd(); }
TEST(a_crowd_is_guarded_or_refused_on_an_old_kernel, CROWDED) {
  refuse_guard_install();
  park_a_crowd();
}

TEST(an_overflow_is_reported_on_an_old_kernel, .not_emulated = "qemu has no seccomp", .dies = "overflowed its 1 MiB stack\n") {
  refuse_guard_install();
  fern_wait_done(fern_spawn(recurse, NULL));
}

static fern_value park_deep(void *event) {
  use_stack(ARG(12 * KIB));
  started++;
  return wait_for_event(event);
}
TEST(surplus_stacks_go_back_once_idle, .not_emulated = "the resident memory includes the emulator's") {
  enum { TASKS = 2000 };
  long before = test_process_status("RssAnon");
  fern_event go = fern_event_new();
  for (int i = 0; i < TASKS; i++) CHECK_OK(fern_detach(fern_spawn(park_deep, ARG(go.id))));
  EVENTUALLY(started == TASKS);
  CHECK_GE(test_process_status("RssAnon") - before, TASKS * 12);
  CHECK_OK(fern_event_set(go));
  EVENTUALLY(fern_sleep(50 * FERN_MILLISECOND) == FERN_OK && test_process_status("RssAnon") - before < TASKS * 4);
  CHECK_OK(fern_event_free(go));
}
