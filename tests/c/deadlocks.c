/* Cycles of waits, and the report that everything waits. */
#include "children.h"
#include "dumps.h"

#include <sys/mman.h>
#include <sys/timerfd.h>

/* Long enough for a search, and for the first two looks for a stall. No case depends on either happening. */
#define SEVERAL_SEARCHES (120 * FERN_MILLISECOND)
#define A_STALLS_LOOK (1700 * FERN_MILLISECOND)

enum { MOST = 8 };
static fern_mutex mutexes[MOST];
static fern_event go[MOST];
static atomic_int holding, ring_size;

static void set_up(void) {
  for (int i = 0; i < MOST; i++) mutexes[i] = fern_mutex_new(), go[i] = fern_event_new();
  test_capture_begin();
}

static const char *tear_down(void) {
  const char *printed = test_capture_end();
  for (int i = 0; i < MOST; i++) {
    CHECK_OK(fern_mutex_free(mutexes[i]));
    CHECK_OK(fern_event_free(go[i]));
  }
  return printed;
}

static fern_value lock_own_then_next(void *place) {
  int own = NUMBER(place);
  CHECK_OK(fern_mutex_lock(mutexes[own]));
  holding++;
  CHECK_OK(fern_event_wait(go[own]));
  fern_status status = lock_and_unlock(ARG(mutexes[(own + 1) % ring_size].id));
  CHECK_OK(fern_mutex_unlock(mutexes[own]));
  return status;
}

TEST(the_lock_that_closes_a_ring_fails, .callers = HOST | TASK) {
  set_up();
  ring_size = 3;
  const char *names[] = {"a", "b", "c"};
  fern_future ring[3];
  for (int i = 0; i < 3; i++) ring[i] = SPAWN(lock_own_then_next, ARG(i), .name = names[i]);
  EVENTUALLY(holding == 3);
  fern_event_set(go[2]);
  fern_event_set(go[0]);
  EVENTUALLY(occurrences(dump(), "waits to lock") == 2);
  fern_event_set(go[1]);
  fern_value results[] = {RESULT(ring[0]), RESULT(ring[1]), RESULT(ring[2])};
  const char *printed = tear_down();
  CHECK_EQ(results[0], FERN_OK);
  CHECK_EQ(results[1], -EDEADLK);
  CHECK_EQ(results[2], FERN_OK);
  CHECK_CONTAINS(printed, "fern: deadlock: the first of these calls fails with -EDEADLK\n  task \"b\" (#");
  CHECK_CONTAINS(printed, formatted(") waits to lock mutex %#" PRIx64 ", held by task \"c\" (#", mutexes[2].id));
  CHECK_CONTAINS(printed, formatted(") waits to lock mutex %#" PRIx64 ", held by task \"a\" (#", mutexes[0].id));
  CHECK_EQ(occurrences(printed, "\n"), 4);
}

static fern_value lock_own_then_next_at_once(void *place) {
  int own = NUMBER(place);
  CHECK_OK(fern_mutex_lock(mutexes[own]));
  for (holding++; holding < ring_size;) sched_yield();
  fern_status status = lock_and_unlock(ARG(mutexes[(own + 1) % ring_size].id));
  CHECK_OK(fern_mutex_unlock(mutexes[own]));
  return status;
}

TEST(of_threads_that_close_a_ring_at_once_just_one_fails, .carriers = CARRIERS_0) {
  enum { ROUNDS = 24 };
  set_up();
  int failures[ROUNDS] = {0};
  for (int round = 0; round < ROUNDS; round++) {
    host hosts[MOST];
    holding = 0;
    ring_size = round % 4 ? 2 : MOST;
    for (int i = 0; i < ring_size; i++) host_start(&hosts[i], lock_own_then_next_at_once, ARG(i));
    for (int i = 0; i < ring_size; i++) failures[round] += host_join(&hosts[i]) == -EDEADLK;
  }
  CHECK_EQ(occurrences(tear_down(), "fern: deadlock"), ROUNDS);
  for (int round = 0; round < ROUNDS; round++) CHECK_EQ(failures[round], 1);
}

static fern_value yield_until_cancelled(void *unused) {
  while (fern_yield() == FERN_OK) {}
  return (void)unused, 0;
}

TEST(a_task_cannot_lock_what_its_awaiter_holds_even_on_a_busy_thread, .callers = HOST | TASK) {
  set_up();
  fern_future busy = parked(yield_until_cancelled, NULL);
  CHECK_OK(fern_mutex_lock(mutexes[0]));
  fern_value result = RESULT(SPAWN(lock_and_unlock, ARG(mutexes[0].id), .flags = FERN_STAY));
  CHECK_OK(fern_mutex_unlock(mutexes[0]));
  fern_cancel(busy);
  RESULT(busy);
  CHECK_CONTAINS(tear_down(), " awaits task lock_and_unlock (#");
  CHECK_EQ(result, -EDEADLK);
}

TEST(an_await_that_closes_a_cycle_fails_and_keeps_its_future, .callers = HOST | TASK) {
  set_up();
  CHECK_OK(fern_mutex_lock(mutexes[0]));
  fern_future task = fern_spawn(lock_and_unlock, ARG(mutexes[0].id));
  dump_with("waits to lock");
  fern_status awaited = fern_await(task, NULL), watched = fern_wait_done(task);
  CHECK_OK(fern_mutex_unlock(mutexes[0]));
  CHECK_OK(RESULT(task));
  CHECK_EQ(occurrences(tear_down(), "fern: deadlock"), 2);
  CHECK_EQ(awaited, -EDEADLK);
  CHECK_EQ(watched, -EDEADLK);
}

static fern_future pair[2];

static fern_value await_the_other(void *place) {
  CHECK_OK(fern_event_wait(go[0]));
  fern_status status = fern_await(pair[!place], NULL);
  if (status == -EDEADLK) return holding++;
  /* The one that failed is consumed, and this one is left. */
  ring_size = 1 + NUMBER(place);
  return status;
}

TEST(two_tasks_cannot_await_each_other) {
  set_up();
  for (int i = 0; i < 2; i++) pair[i] = fern_spawn(await_the_other, ARG(i));
  EVENTUALLY(test_counters().stacks == 2);
  fern_event_set(go[0]);
  EVENTUALLY(ring_size);
  CHECK_OK(RESULT(pair[ring_size - 1]));
  CHECK_EQ(occurrences(tear_down(), " awaits task await_the_other"), 2);
  CHECK_EQ(holding, 1);
}

static fern_value lock_then_tell(void *status) {
  *(fern_status *)status = lock_and_unlock(ARG(mutexes[0].id));
  return fern_event_set(go[0]);
}

TEST(a_close_that_closes_a_cycle_fails_and_still_joins, .callers = HOST | TASK) {
  set_up();
  fern_status locked = FERN_OK;
  CHECK_OK(fern_mutex_lock(mutexes[0]));
  fern_scope scope = fern_scope_open(0);
  fern_scope_spawn(scope, lock_then_tell, &locked);
  dump_with("waits to lock");
  /* The close starts this one, which cannot end before the other. */
  fern_detach(SPAWN(wait_for_event, ARG(go[0].id), .flags = FERN_STAY, .scope = scope));
  fern_status closed = fern_scope_close(scope, NULL);
  CHECK_OK(fern_mutex_unlock(mutexes[0]));
  CHECK_CONTAINS(tear_down(), formatted("waits to close scope %#" PRIx64 ", which holds task lock_then_tell (#", scope.id));
  CHECK_EQ(closed, -EDEADLK);
  CHECK_EQ(locked, -EDEADLK);
}

static fern_value nest_then_lock(void *depth) {
  if (!depth) return holding = lock_and_unlock(ARG(mutexes[0].id));
  fern_scope scope = fern_scope_open(0);
  fern_detach(SPAWN(nest_then_lock, ARG(NUMBER(depth) - 1), .flags = FERN_STAY, .scope = scope));
  return fern_scope_close(scope, NULL);
}

TEST(a_lock_closes_a_cycle_through_many_scopes) {
  set_up();
  CHECK_OK(fern_mutex_lock(mutexes[0]));
  fern_status closed = nest_then_lock(ARG(200));
  CHECK_OK(fern_mutex_unlock(mutexes[0]));
  CHECK_EQ(occurrences(tear_down(), "waits to close scope"), 200);
  CHECK_OK(closed);
  CHECK_EQ(holding, -EDEADLK);
}

TEST(a_blocking_call_is_never_the_one_to_fail) {
  set_up();
  fern_value result;
  CHECK_OK(fern_mutex_lock(mutexes[0]));
  fern_status status = fern_blocking(lock_and_unlock, ARG(mutexes[0].id), &result);
  CHECK_OK(fern_mutex_unlock(mutexes[0]));
  CHECK_CONTAINS(tear_down(), "host 0 waits for the blocking call of task lock_and_unlock");
  CHECK_OK(status);
  CHECK_EQ(result, -EDEADLK);
}

static fern_value wait_for_signal(void *condition) {
  CHECK_OK(fern_mutex_lock(mutexes[0]));
  fern_status status = fern_condition_wait(HANDLE(fern_condition, condition), mutexes[0]);
  CHECK_EQ(fern_mutex_unlock(mutexes[0]), status == FERN_OK ? FERN_OK : -EPERM);
  return holding = status;
}

TEST(a_condition_gives_up_its_mutex_only_if_nothing_else_can_fail) {
  set_up();
  fern_condition condition = fern_condition_new();
  fern_future task = parked(wait_for_signal, ARG(condition.id));
  CHECK_OK(fern_mutex_lock(mutexes[0]));
  fern_condition_signal(condition);
  fern_status awaited = fern_await(task, NULL);
  CHECK_OK(fern_mutex_unlock(mutexes[0]));
  CHECK_OK(RESULT(task));

  fern_scope scope = fern_scope_open(0);
  fern_scope_spawn(scope, wait_for_signal, ARG(condition.id));
  dump_with("waits for a signal");
  CHECK_OK(fern_mutex_lock(mutexes[0]));
  fern_condition_signal(condition);
  fern_scope_close(scope, NULL);
  CHECK_OK(fern_mutex_unlock(mutexes[0]));
  fern_condition_free(condition);
  CHECK_EQ(occurrences(tear_down(), "fern: deadlock"), 2);
  CHECK_EQ(awaited, -EDEADLK);
  CHECK_EQ(holding, -EDEADLK);
}

static fern_value lock_with_timeout(void *unused) {
  fern_timeout_push(SEVERAL_SEARCHES);
  fern_status status = lock_and_unlock(ARG(mutexes[0].id));
  fern_deadline_pop();
  return (void)unused, status;
}

TEST(a_cycle_with_a_deadline_ends_by_itself) {
  set_up();
  CHECK_OK(fern_mutex_lock(mutexes[0]));
  fern_value own_deadline = RESULT(fern_spawn(lock_with_timeout, NULL));
  fern_timeout_push(SEVERAL_SEARCHES);
  fern_value awaiters_deadline = RESULT(fern_spawn(lock_and_unlock, ARG(mutexes[0].id)));
  fern_deadline_pop();
  CHECK_OK(fern_mutex_unlock(mutexes[0]));
  CHECK_TEXT(tear_down(), "");
  CHECK_EQ(own_deadline, FERN_TIMED_OUT);
  CHECK_EQ(awaiters_deadline, FERN_CANCELLED);
}

static fern_value lock_in_order(void *seed) {
  uint64_t state = NUMBER(seed);
  for (fern_nanos until = fern_now() + 3 * SEVERAL_SEARCHES; fern_now() < until;) {
    int first = random_below(&state, MOST - 1), second = first + 1 + random_below(&state, MOST - 1 - first);
    CHECK_OK(fern_mutex_lock(mutexes[first]));
    if (random_below(&state, 50) == 0) fern_sleep(25 * FERN_MILLISECOND);
    CHECK_OK(RESULT(fern_spawn(lock_and_unlock, ARG(mutexes[second].id))));
    CHECK_OK(fern_mutex_unlock(mutexes[first]));
  }
  return 0;
}

TEST(long_chains_of_waits_are_no_cycles) {
  set_up();
  fern_outcome outcome;
  FERN_CONCURRENT(scope, &outcome) {
    for (int i = 0; i < 32; i++) fern_scope_spawn(scope, lock_in_order, ARG(i));
  }
  CHECK_TEXT(tear_down(), "");
  CHECK_OK(outcome.status);
}

#define STALL "fern: deadlock: everything waits, and nothing is left to end a wait"
#define NEEDS_ITS_THREADS .gate = "direct", .not_emulated = "qemu has a thread of its own"

static fern_value use_the_library_then_end(void *unused) {
  fern_yield();
  hold_thread(600 * FERN_MILLISECOND);
  return (void)unused, 0;
}

static void check_stall(bool with_company) {
  static char text[1 << 16];
  int log = memfd_create("log", 0);
  pid_t child = fork_child();
  if (child == 0) {
    dup2(log, STDERR_FILENO);
    host passing, second;
    fern_channel channel = fern_channel_new(sizeof(long), 0);
    if (with_company) {
      fern_dump_on_signal(SIGUSR1);
      fern_blocking(identity, NULL, NULL);
      host_start(&passing, use_the_library_then_end, NULL);
      host_start(&second, receive_long, ARG(channel.id));
    }
    fern_spawn(receive_long, ARG(channel.id));
    fern_await(SPAWN(receive_long, ARG(channel.id), .name = "starved"), NULL);
    _exit(1);
  }
  EVENTUALLY(pread(log, text, sizeof text - 1, 0) > 0);
  fern_sleep(with_company ? 3 * FERN_SECOND : 0);
  kill(child, SIGKILL);
  CHECK_EQ(child_status(child), 128 + SIGKILL);
  CHECK_GE(pread(log, text, sizeof text - 1, 0), 0);
  close(log);
  CHECK_EQ(occurrences(text, STALL), 1);
  CHECK_CONTAINS(text, "host 0: awaits task \"starved\" (#");
  CHECK_CONTAINS(text, "waits to receive from channel 0x");
  CHECK_CONTAINS(text, "at check_stall (deadlocks.c:");
}

TEST(a_stall_is_reported_with_no_opt_in, NEEDS_ITS_THREADS) { check_stall(false); }
TEST(a_stall_is_reported_in_the_child_of_a_sleeping_pool, .carriers = CARRIERS_4, NEEDS_ITS_THREADS) {
  CHECK_OK(fern_await(fern_spawn(identity, NULL), NULL));
  CHECK_OK(fern_sleep(50 * FERN_MILLISECOND));
  check_stall(false);
}
TEST(a_stall_is_reported_once_when_the_last_free_thread_ends, .carriers = CARRIERS_4, NEEDS_ITS_THREADS) { check_stall(true); }

/* Each way in which a wait that looks hopeless can still end. */

static fern_value set_after_holding(void *unused) {
  hold_thread(A_STALLS_LOOK);
  return (void)unused, fern_event_set(go[0]);
}
static fern_value set_after_sleeping(void *unused) {
  fern_sleep(A_STALLS_LOOK);
  return (void)unused, fern_event_set(go[0]);
}
static fern_value use_the_library_then_set(void *unused) { return fern_yield(), set_after_holding(unused); }

static void on_a_thread(fern_task_fn fn) {
  static host other;
  host_start(&other, fn, NULL);
}
static void ignore(int signal) { (void)signal; }

static void a_stranger(void) { on_a_thread(set_after_holding); }
static void a_host(void) { on_a_thread(use_the_library_then_set); }
static void a_busy_task(void) { fern_spawn(set_after_holding, NULL); }
static void a_helper(void) { fern_spawn_blocking(set_after_holding, NULL); }
static void a_timer(void) { fern_spawn(set_after_sleeping, NULL); }
static void a_descriptor(void) {
  int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 2}, NULL);
  CHECK_EQ(fern_wait_fd(timer, FERN_READABLE), FERN_READABLE);
  fern_event_set(go[0]);
}
static void a_signal(void) {
  fern_socket signals = fern_signals_open(&(int){SIGALRM}, 1);
  alarm(2);
  CHECK_EQ(fern_signals_wait(signals), SIGALRM);
  fern_event_set(go[0]);
}
static void an_interruptible_round(void) {
  fern_reactor reactor = fern_reactor_new();
  fern_token token = fern_reactor_register_case(reactor, &(fern_case){FERN_CASE_EVENT, .handle = go[0].id});
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
  ualarm(900000, 900000);
  fern_batch_begin(reactor, FERN_BATCH_INTERRUPTIBLE);
  fern_round round = {reactor, &(fern_order){FERN_ORDER_WAIT, 0, token}, 1, &(fern_woken){0}, 1};
  CHECK_EQ(fern_batch_round(&round), -EINTR);
  fern_event_set(go[0]);
}
static void a_remote_token(void) {
  fern_reactor_register_remote(fern_reactor_new());
  signal(SIGALRM, _exit);
  alarm(2);
}

TEST(there_is_no_alarm_while_anything_might_still_act, .carriers = CARRIERS_4, NEEDS_ITS_THREADS) {
  void (*const rescuers[])(void) = {a_stranger, a_host, a_busy_task, a_helper, a_timer, a_descriptor, a_signal, an_interruptible_round, a_remote_token};
  pid_t children[COUNT(rescuers)];
  int statuses[COUNT(rescuers)];
  set_up();
  for (size_t i = 0; i < COUNT(rescuers); i++) {
    if ((children[i] = fork_child()) != 0) continue;
    fern_spawn(wait_for_event, ARG(go[0].id));
    rescuers[i]();
    _exit(fern_event_wait(go[0]));
  }
  for (size_t i = 0; i < COUNT(rescuers); i++) statuses[i] = child_status(children[i]);
  CHECK_TEXT(tear_down(), "");
  for (size_t i = 0; i < COUNT(rescuers); i++) CHECK_EQ(statuses[i], rescuers[i] == a_remote_token ? SIGALRM : 0);
}
