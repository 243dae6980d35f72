/* What a task keeps across a wait. This file is built with link-time optimisation. */
#include "bodies.h"

#include <fcntl.h>
#include <fenv.h>
#include <unistd.h>

static void run_eight(fern_task_fn fn) {
  fern_future tasks[8];
  for (size_t i = 0; i < COUNT(tasks); i++) tasks[i] = SPAWN(fn, ARG(i), .flags = i < 4 ? FERN_STAY : 0);
  fn(ARG(COUNT(tasks)));
  for (size_t i = 0; i < COUNT(tasks); i++) CHECK_OK(RESULT(tasks[i]));
}

static fern_value echo(void *channels) {
  fern_channel *pair = channels;
  for (long item; fern_channel_receive(pair[0], &item) == FERN_OK;) CHECK_OK(fern_channel_send(pair[1], &item));
  return 0;
}

/* A hot call that is used often ends without the gate, or switches without an op. */
static inline __attribute__((always_inline)) void use_hot_calls(void) {
  fern_channel pair[] = {fern_channel_new(sizeof(long), 1), fern_channel_new(sizeof(long), 1)};
  fern_mutex mutex = fern_mutex_new();
  fern_semaphore semaphore = fern_semaphore_new(1);
  fern_reactor reactor = fern_reactor_new();
  fern_future partner = SPAWN(echo, pair, .flags = FERN_STAY);
  fern_scope scope = fern_scope_open(0);
  for (long i = 0, item; i < 40; i++) {
    for (int n = 0; n <= i % 3; n++) CHECK_OK(fern_channel_send(pair[0], &i));
    for (int n = 0; n <= i % 3; n++) CHECK(fern_channel_receive(pair[1], &item) == FERN_OK && item == i);
    CHECK_OK(fern_mutex_lock(mutex));
    CHECK_OK(fern_mutex_unlock(mutex));
    CHECK_EQ(fern_mutex_unlock(mutex), -EPERM);
    CHECK_OK(fern_semaphore_acquire(semaphore));
    CHECK_OK(fern_semaphore_release(semaphore));
    CHECK_OK(fern_timeout_push(AN_HOUR));
    CHECK_OK(fern_deadline_pop());
    CHECK_OK(fern_scope_spawn(scope, identity, NULL));
    CHECK_OK(fern_await(SPAWN(identity, &i, .arg_size = sizeof i), NULL));
    CHECK(fern_reactor_register(reactor, i) != 0);
  }
  CHECK_OK(fern_scope_close(scope, NULL));
  CHECK_OK(fern_channel_free(pair[0]));
  CHECK_OK(RESULT(partner));
  CHECK_OK(fern_channel_free(pair[1]) | fern_mutex_free(mutex) | fern_semaphore_free(semaphore) | fern_reactor_free(reactor));
}

static inline __attribute__((always_inline)) void wait_somehow(int round) {
  if (round % 4 == 0) CHECK_OK(fern_yield());
  if (round % 4 == 1) CHECK_OK(fern_sleep(20 * FERN_MICROSECOND));
  if (round % 4 == 2) CHECK_OK(fern_await(fern_spawn(identity, NULL), NULL));
  if (round % 4 == 3) use_hot_calls();
}

static fern_value keep_errno(void *index) {
  pid_t thread = gettid();
  for (int round = 0; round < 12; round++) {
    bool odd = (NUMBER(index) + round) % 2;
    CHECK_EQ(odd ? close(-1) : open("", O_RDONLY), -1);
    wait_somehow(round);
    CHECK_EQ(errno, odd ? EBADF : ENOENT);
    CHECK_EQ(gettid(), thread);
  }
  return 0;
}
TEST(a_task_keeps_its_errno_and_its_thread, .callers = HOST | TASK) { run_eight(keep_errno); }

static fern_value keep_rounding(void *index) {
  const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TONEAREST, FE_TOWARDZERO};
  volatile double one = 1, ten = 10;
  int mode = modes[NUMBER(index) % 4];
  CHECK_EQ(fegetround(), FE_TONEAREST);
  CHECK_OK(fesetround(mode));
  volatile double tenth = one / ten;
  for (int round = 0; round < 9; round++) {
    wait_somehow(round);
    CHECK_EQ(fegetround(), mode);
    CHECK(one / ten == tenth);
  }
  return 0;
}
TEST(a_task_keeps_its_rounding_mode_to_itself, .callers = HOST | TASK) { run_eight(keep_rounding); }

TEST(a_mode_dies_with_its_task) {
  for (long i = 0; i < 4; i++) CHECK_OK(RESULT(fern_spawn(keep_rounding, ARG(i))));
  CHECK_EQ(fegetround(), FE_TONEAREST);
}

typedef float vector __attribute__((vector_size(16)));
static fern_value use_vectors(void *index) {
  volatile vector stored = {1, 2, 3, 4};
  volatile uintptr_t address = (uintptr_t)&stored;
  CHECK_EQ(address % 16, 0);
  char text[32], want[32];
  snprintf(text, sizeof text, "%f %.1Lf", stored[1] + NUMBER(index), 1.5L);
  snprintf(want, sizeof want, "%ld.000000 1.5", NUMBER(index) + 2);
  CHECK_TEXT(text, want);
  return fern_yield();
}
TEST(a_fresh_stack_is_aligned) { run_eight(use_vectors); }

/* More live values than there are registers that a call must preserve. */
static fern_value keep_registers(void *index) {
  volatile long seed = NUMBER(index);
#define EACH(use) use(1) use(2) use(3) use(4) use(5) use(6) use(7) use(8) use(9) use(10) use(11) use(12)
#define LOAD(n) long whole##n = seed * n; double real##n = (double)seed + n;
#define VERIFY(n) CHECK(whole##n == seed * n && real##n == (double)seed + n);
  EACH(LOAD)
  for (int round = 0; round < 6; round++) {
    wait_somehow(round);
    EACH(VERIFY)
  }
  return 0;
}
TEST(a_task_keeps_its_registers, .callers = HOST | TASK) { run_eight(keep_registers); }

#ifdef __aarch64__
#include <sys/mman.h>

/* bti c; stp x29, x30, [sp, #-16]!; blr x0; ldp x29, x30, [sp], #16; ret */
static const uint32_t call_argument[] = {0xd503245f, 0xa9bf7bfd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};

static fern_value yield_from(void *code) {
  for (int round = 0; round < 4; round++) CHECK_OK(((fern_status(*)(fern_status(*)(void)))code)(fern_yield));
  return 0;
}

/* A return address is no landing pad, so only a real return may reach it. */
TEST(a_wait_returns_to_code_that_has_branch_protection) {
  size_t size = sizeof call_argument;
  char *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(code != MAP_FAILED);
  memcpy(code, call_argument, size);
  __builtin___clear_cache(code, code + size);
  if (mprotect(code, size, PROT_READ | PROT_EXEC | PROT_BTI) != 0) test_skip("the processor has no branch protection");
  fern_future neighbour = SPAWN(yield_from, code, .flags = FERN_STAY);
  yield_from(code);
  CHECK_OK(RESULT(neighbour));
}
#endif
