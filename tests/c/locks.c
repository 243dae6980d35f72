/* Mutexes, semaphores, events and conditions. */
#include "bodies.h"

static fern_mutex mutex;
static fern_semaphore semaphore;
static fern_condition condition;

/* Runs fn on six tasks and two other hosts. */
static void contend(fern_task_fn fn) {
  fern_future tasks[6];
  host hosts[2];
  for (size_t i = 0; i < COUNT(hosts); i++) host_start(&hosts[i], fn, ARG(COUNT(tasks) + i));
  for (size_t i = 0; i < COUNT(tasks); i++) tasks[i] = fern_spawn(fn, ARG(i));
  for (size_t i = 0; i < COUNT(tasks); i++) CHECK_OK(RESULT(tasks[i]));
  for (size_t i = 0; i < COUNT(hosts); i++) CHECK_OK(host_join(&hosts[i]));
}

/* Makes the wait again and again, under deadlines that race it, until it succeeds. */
#define PERSIST(seed, wait)                                                                             \
  for (fern_status status_ = FERN_TIMED_OUT; status_ != FERN_OK;) {                                     \
    CHECK_EQ(status_, FERN_TIMED_OUT);                                                                  \
    CHECK_OK(fern_timeout_push(random_below(seed, 3) ? AN_HOUR : (fern_nanos)random_below(seed, 9000))); \
    status_ = wait;                                                                                     \
    CHECK_OK(fern_deadline_pop());                                                                      \
  }

static long guarded;
static fern_value add_under_the_mutex(void *index) {
  uint64_t seed = NUMBER(index);
  for (long i = 0; i < test_rounds(1000); i++) {
    PERSIST(&seed, fern_mutex_lock(mutex));
    long seen = guarded;
    if (i % 8 == 0) CHECK_OK(fern_yield());
    guarded = seen + 1;
    CHECK_OK(fern_mutex_unlock(mutex));
  }
  return 0;
}
TEST(a_mutex_excludes_tasks_and_hosts) {
  mutex = fern_mutex_new();
  contend(add_under_the_mutex);
  CHECK_EQ(guarded, 8 * test_rounds(1000));
  CHECK_OK(fern_mutex_free(mutex));
}

static fern_value add_without_waiting(void *unused) {
  for (int i = 0; i < 1000; i++) {
    CHECK_OK(fern_mutex_lock(mutex));
    guarded++;
    CHECK_OK(fern_mutex_unlock(mutex));
  }
  for (int i = 0; i < 1000; i++) {
    CHECK_OK(fern_semaphore_acquire(semaphore));
    guarded++;
    CHECK_OK(fern_semaphore_release(semaphore));
  }
  return (void)unused, 0;
}
TEST(a_task_gives_way_before_it_takes_a_lock_or_a_permit, .carriers = CARRIERS_0) {
  mutex = fern_mutex_new(), semaphore = fern_semaphore_new(1);
  fern_future adder = fern_spawn(add_without_waiting, NULL);
  int turns = 0;
  for (; fern_is_alive(adder); turns++) {
    CHECK_OK(fern_mutex_try_lock(mutex));
    CHECK_OK(fern_mutex_unlock(mutex));
    CHECK_OK(fern_semaphore_try_acquire(semaphore));
    CHECK_OK(fern_semaphore_release(semaphore));
    CHECK_OK(fern_yield());
  }
  CHECK(turns > 10);
  CHECK_OK(RESULT(adder));
  CHECK_EQ(guarded, 2000);
  CHECK_OK(fern_semaphore_free(semaphore));
  CHECK_OK(fern_mutex_free(mutex));
}

static fern_value unlock(void *unused) { return (void)unused, fern_mutex_unlock(mutex); }
static fern_value try_lock(void *unused) { return (void)unused, fern_mutex_try_lock(mutex); }
TEST(a_mutex_knows_its_holder, .callers = HOST | TASK) {
  mutex = fern_mutex_new();
  CHECK_EQ(fern_mutex_unlock(mutex), -EPERM);
  CHECK_OK(fern_mutex_lock(mutex));
  CHECK_EQ(fern_mutex_lock(mutex), -EDEADLK);
  CHECK_EQ(fern_mutex_try_lock(mutex), -EAGAIN);
  CHECK_EQ(RESULT(fern_spawn(try_lock, NULL)), -EAGAIN);
  CHECK_EQ(RESULT(fern_spawn(unlock, NULL)), -EPERM);
  CHECK_EQ(on_another_host(unlock, NULL), -EPERM);
  CHECK_EQ(fern_mutex_free(mutex), -EBUSY);
  CHECK_OK(fern_mutex_unlock(mutex));
  CHECK_EQ(fern_mutex_unlock(mutex), -EPERM);
  CHECK_OK(fern_mutex_free(mutex));
}

static fern_value end_while_holding(void *unused) { return try_lock(unused) + (sleep_forever(NULL) - FERN_CANCELLED); }
TEST(a_holder_that_ends_unlocks, .prints = "ended while holding a mutex") {
  mutex = fern_mutex_new();
  CHECK_OK(on_another_host(try_lock, NULL));
  fern_future holder = parked(end_while_holding, NULL), waiter = parked(lock_and_unlock, ARG(mutex.id));
  CHECK_OK(fern_cancel(holder));
  CHECK_OK(RESULT(holder) + RESULT(waiter));
  CHECK_OK(fern_mutex_free(mutex));
}

static atomic_long turns;
static fern_value take_turn_at_mutex(void *unused) {
  (void)unused;
  fern_status status = fern_mutex_lock(mutex);
  if (status) return status;
  long turn = turns++;
  return turn + fern_mutex_unlock(mutex);
}
static fern_value take_turn_at_semaphore(void *unused) {
  (void)unused;
  fern_status status = fern_semaphore_acquire(semaphore);
  if (status) return status;
  long turn = turns++;
  return turn + fern_semaphore_release(semaphore);
}

TEST(waiters_are_served_oldest_first, .callers = HOST | TASK) {
  mutex = fern_mutex_new();
  semaphore = fern_semaphore_new(0);
  CHECK_OK(fern_mutex_lock(mutex));
  fern_future waiters[10];
  for (size_t i = 0; i < COUNT(waiters); i++) waiters[i] = parked(i < 5 ? take_turn_at_mutex : take_turn_at_semaphore, NULL);
  CHECK_EQ(fern_semaphore_free(semaphore), -EBUSY);
  CHECK_OK(fern_mutex_unlock(mutex));
  CHECK_EQ(take_turn_at_mutex(NULL), 5);
  CHECK_OK(fern_semaphore_release(semaphore));
  CHECK_EQ(take_turn_at_semaphore(NULL), 11);
  for (size_t i = 0; i < COUNT(waiters); i++) CHECK_EQ(RESULT(waiters[i]), i < 5 ? i : i + 1);
  CHECK_OK(fern_mutex_free(mutex) + fern_semaphore_free(semaphore));
}

static long tickets;
static fern_value take_a_ticket_and_a_turn(void *at_mutex) {
  long ticket = tickets++;
  CHECK_EQ(at_mutex ? take_turn_at_mutex(NULL) : take_turn_at_semaphore(NULL), ticket);
  return 0;
}
/* So many that the carrier's turn ends inside some of their calls. */
static void serve_a_long_queue(bool at_mutex) {
  mutex = fern_mutex_new(), semaphore = fern_semaphore_new(0);
  CHECK_OK(fern_mutex_lock(mutex));
  fern_scope scope = fern_scope_open(0);
  for (int i = 0; i < 500; i++) CHECK_OK(fern_scope_spawn(scope, take_a_ticket_and_a_turn, ARG(at_mutex)));
  CHECK_OK(fern_yield());
  CHECK_OK(fern_mutex_unlock(mutex) + fern_semaphore_release(semaphore));
  CHECK_OK(fern_scope_close(scope, NULL));
  CHECK_OK(fern_mutex_free(mutex) + fern_semaphore_free(semaphore));
}
TEST(a_long_queue_for_a_mutex_keeps_its_order, .carriers = CARRIERS_0) { serve_a_long_queue(true); }
TEST(a_long_queue_for_a_permit_keeps_its_order, .carriers = CARRIERS_0) { serve_a_long_queue(false); }

TEST(a_cancelled_waiter_passes_its_wake_up_on, .callers = HOST | TASK) {
  mutex = fern_mutex_new();
  semaphore = fern_semaphore_new(1);
  for (int variant = 0; variant < 4; variant++) {
    bool locking = variant & 1, cancel_first = variant & 2;
    fern_task_fn take_turn = locking ? take_turn_at_mutex : take_turn_at_semaphore;
    CHECK_OK(locking ? fern_mutex_lock(mutex) : fern_semaphore_acquire(semaphore));
    fern_future first = parked(take_turn, NULL), second = parked(take_turn, NULL);
    if (cancel_first) CHECK_OK(fern_cancel(first));
    CHECK_OK(locking ? fern_mutex_unlock(mutex) : fern_semaphore_release(semaphore));
    CHECK_OK(fern_cancel(first));
    CHECK_GE(RESULT(second), 0);
    CHECK_OK(fern_await(first, NULL));
  }
  CHECK_OK(fern_semaphore_try_acquire(semaphore));
  CHECK_EQ(fern_semaphore_try_acquire(semaphore), -EAGAIN);
  CHECK_OK(fern_mutex_free(mutex) + fern_semaphore_free(semaphore));
}

static fern_value use_a_permit(void *index) {
  static atomic_long inside;
  uint64_t seed = NUMBER(index);
  for (long i = 0; i < test_rounds(1000); i++) {
    PERSIST(&seed, fern_semaphore_acquire(semaphore));
    CHECK_LE(++inside, 3);
    if (i % 2) CHECK_OK(fern_yield());
    inside--;
    CHECK_OK(fern_semaphore_release(semaphore));
  }
  return 0;
}
TEST(a_semaphore_neither_gains_nor_loses_permits) {
  semaphore = fern_semaphore_new(3);
  contend(use_a_permit);
  for (int i = 0; i < 3; i++) CHECK_OK(fern_semaphore_try_acquire(semaphore));
  CHECK_EQ(fern_semaphore_try_acquire(semaphore), -EAGAIN);
  CHECK_OK(fern_semaphore_free(semaphore));
}

TEST(permits_do_not_wrap, .carriers = CARRIERS_0) {
  semaphore = fern_semaphore_new(SIZE_MAX);
  CHECK_EQ(fern_semaphore_release(semaphore), -EOVERFLOW);
  CHECK_OK(fern_semaphore_try_acquire(semaphore));
  CHECK_OK(fern_semaphore_free(semaphore));
}

TEST(an_event_wakes_all_even_if_cleared_at_once, .callers = HOST | TASK) {
  fern_event event = fern_event_new();
  fern_future waiters[10];
  CHECK(!fern_event_is_set(event));
  for (size_t i = 0; i < COUNT(waiters); i++) waiters[i] = parked(wait_for_event, ARG(event.id));
  CHECK_EQ(fern_event_free(event), -EBUSY);
  CHECK_OK(fern_event_set(event));
  CHECK(fern_event_is_set(event));
  CHECK_OK(fern_event_clear(event));
  CHECK(!fern_event_is_set(event));
  fern_future late = parked(wait_for_event, ARG(event.id));
  for (size_t i = 0; i < COUNT(waiters); i++) CHECK_OK(RESULT(waiters[i]));
  CHECK(fern_is_alive(late));
  CHECK_OK(fern_event_set(event));
  CHECK_OK(fern_event_wait(event));
  CHECK_OK(fern_event_free(event));
  CHECK_OK(RESULT(late));
}

static fern_value wait_for_a_signal(void *unused) {
  (void)unused;
  CHECK_OK(fern_mutex_lock(mutex));
  fern_status status = fern_condition_wait(condition, mutex);
  CHECK_OK(fern_mutex_unlock(mutex));
  return status;
}
static void make_condition(void) { mutex = fern_mutex_new(), condition = fern_condition_new(); }
static void free_condition(void) { CHECK_OK(fern_condition_free(condition) + fern_mutex_free(mutex)); }

TEST(a_signal_wakes_the_oldest_and_a_broadcast_all, .callers = HOST | TASK) {
  make_condition();
  CHECK_EQ(fern_condition_wait(condition, mutex), -EPERM);
  CHECK_OK(fern_condition_signal(condition));
  fern_future waiters[5];
  for (size_t i = 0; i < COUNT(waiters); i++) waiters[i] = parked(wait_for_a_signal, NULL);
  CHECK_EQ(fern_condition_free(condition), -EBUSY);
  CHECK_OK(fern_condition_signal(condition));
  CHECK_OK(RESULT(waiters[0]));
  settle();
  for (size_t i = 1; i < COUNT(waiters); i++) CHECK(fern_is_alive(waiters[i]));
  CHECK_OK(fern_condition_broadcast(condition));
  for (size_t i = 1; i < COUNT(waiters); i++) CHECK_OK(RESULT(waiters[i]));
  free_condition();
}

TEST(a_cancelled_condition_wait_retakes_the_mutex, .callers = HOST | TASK) {
  make_condition();
  fern_future waiter = parked(wait_for_a_signal, NULL);
  CHECK_OK(fern_mutex_lock(mutex));
  CHECK_OK(fern_cancel(waiter));
  CHECK_OK(fern_sleep(A_MOMENT));
  CHECK(fern_is_alive(waiter));
  CHECK_OK(fern_mutex_unlock(mutex));
  CHECK_EQ(RESULT(waiter), FERN_CANCELLED);
  free_condition();
}

TEST(a_cancelled_waiter_uses_up_no_signal, .callers = HOST | TASK) {
  make_condition();
  for (int cancel_first = 0; cancel_first < 2; cancel_first++) {
    fern_future first = parked(wait_for_a_signal, NULL), second = parked(wait_for_a_signal, NULL);
    if (cancel_first) CHECK_OK(fern_cancel(first));
    CHECK_OK(fern_condition_signal(condition));
    CHECK_OK(fern_cancel(first));
    fern_value outcome = RESULT(first);
    settle();
    CHECK_EQ(fern_is_alive(second), outcome == FERN_OK);
    CHECK_OK(fern_condition_signal(condition));
    CHECK_OK(RESULT(second));
  }
  free_condition();
}

static fern_value pass_the_baton(void *index) {
  uint64_t seed = NUMBER(index);
  CHECK_OK(fern_mutex_lock(mutex));
  for (long i = 0; i < test_rounds(200); i++) {
    while (guarded % 8 != NUMBER(index)) PERSIST(&seed, guarded % 8 == NUMBER(index) ? FERN_OK : fern_condition_wait(condition, mutex));
    guarded++;
    CHECK_OK(fern_condition_broadcast(condition));
  }
  return fern_mutex_unlock(mutex);
}
TEST(a_condition_loses_no_signal_across_threads) {
  make_condition();
  contend(pass_the_baton);
  CHECK_EQ(guarded, 8 * test_rounds(200));
  free_condition();
}
