/* Deadlines and shields, and what every wait does when it is interrupted. */
#include "bodies.h"

#include <unistd.h>

TEST(a_deadline_ends_a_wait_and_is_sticky, .callers = HOST | TASK) {
  fern_nanos when = fern_now() + A_MOMENT;
  CHECK_EQ(fern_deadline(), FERN_FOREVER);
  CHECK_OK(fern_deadline_push(when));
  CHECK_EQ(fern_deadline(), when);
  CHECK_EQ(fern_sleep(AN_HOUR), FERN_TIMED_OUT);
  CHECK_GE(fern_now(), when);
  CHECK_EQ(fern_interrupted(), FERN_TIMED_OUT);
  CHECK_EQ(fern_yield(), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
  CHECK_EQ(fern_deadline(), FERN_FOREVER);
  CHECK_OK(fern_interrupted());
  CHECK_OK(fern_sleep(1));
}

TEST(a_deadline_that_passes_in_a_computation_is_seen, .callers = HOST | TASK) {
  fern_channel channel = fern_channel_new(0, 1);
  CHECK_OK(fern_timeout_push(A_MOMENT));
  hold_thread(A_MOMENT);
  CHECK_EQ(fern_channel_send(channel, NULL), FERN_TIMED_OUT);
  CHECK_EQ(fern_interrupted(), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
  CHECK_OK(fern_channel_free(channel));
}

/* Timeouts in quick succession share a reading of the clock. The pauses take them in and out of that. */
TEST(a_timeout_is_never_short_and_barely_long, .carriers = CARRIERS_0) {
  static const fern_nanos durations[] = {1, 399 * FERN_MICROSECOND, 400 * FERN_MICROSECOND, AN_HOUR};
  fern_nanos last[4] = {0};
  for (int i = 0; i < 20000; i++) {
    fern_nanos duration = durations[i % 4], before = fern_now();
    CHECK_OK(fern_timeout_push(duration));
    fern_nanos deadline = fern_deadline(), after = fern_now();
    CHECK_GE(deadline, before + duration);
    CHECK_GE(after + duration + (i % 4 < 2 ? 0 : 4 * FERN_MICROSECOND), deadline);
    CHECK_GE(deadline, last[i % 4]);
    last[i % 4] = deadline;
    CHECK_OK(fern_deadline_pop());
    while (i % 101 == 0 && fern_now() < after + i / 2) continue;
  }
}

TEST(a_deadline_is_seen_neither_early_nor_late, .carriers = CARRIERS_0) {
  for (int i = 0; i < 200; i++) {
    fern_nanos when = fern_now() + i * 200;
    CHECK_OK(fern_deadline_push(when));
    for (fern_nanos before; before = fern_now(), fern_interrupted() == FERN_OK;) CHECK_GE(when, before);
    CHECK_GE(fern_now(), when);
    CHECK_OK(fern_deadline_pop());
  }
}

TEST(a_popped_deadline_never_fires, .callers = HOST | TASK) {
  CHECK_OK(fern_timeout_push(A_MOMENT));
  fern_sleep(1);
  CHECK_OK(fern_deadline_pop());
  CHECK_OK(fern_sleep(2 * A_MOMENT));
}

TEST(an_inner_deadline_can_only_shorten, .callers = HOST | TASK) {
  fern_nanos outer = fern_now() + 2 * A_MOMENT;
  CHECK_OK(fern_deadline_push(outer));
  CHECK_OK(fern_deadline_push(outer - A_MOMENT));
  CHECK_EQ(fern_deadline(), outer - A_MOMENT);
  CHECK_EQ(fern_sleep(AN_HOUR), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
  CHECK_OK(fern_timeout_push(AN_HOUR));
  CHECK_EQ(fern_deadline(), outer);
  CHECK_EQ(fern_sleep(AN_HOUR), FERN_TIMED_OUT);
  CHECK_GE(fern_now(), outer);
  CHECK_OK(fern_deadline_pop());
  CHECK_EQ(fern_yield(), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
}

TEST(extreme_deadlines_do_not_wrap, .carriers = CARRIERS_0) {
  const fern_nanos past[] = {INT64_MIN, -1, 0}, future[] = {FERN_FOREVER - 1, FERN_FOREVER};
  for (size_t i = 0; i < 2 * COUNT(past); i++) {
    CHECK_OK((i % 2 ? fern_deadline_push : fern_timeout_push)(past[i / 2]));
    CHECK_EQ(fern_yield(), FERN_TIMED_OUT);
    CHECK_OK(fern_deadline_pop());
  }
  for (size_t i = 0; i < 2 * COUNT(future); i++) {
    CHECK_OK((i % 2 ? fern_deadline_push : fern_timeout_push)(future[i / 2]));
    CHECK_OK(fern_sleep(FERN_MICROSECOND));
    CHECK_OK(fern_deadline_pop());
  }
}

static fern_value own_deadline(void *unused) { return (void)unused, fern_deadline(); }
TEST(a_plain_spawn_inherits_no_deadline, .callers = HOST | TASK) {
  CHECK_OK(fern_timeout_push(AN_HOUR));
  CHECK_EQ(RESULT(fern_spawn(own_deadline, NULL)), FERN_FOREVER);
  CHECK_OK(fern_deadline_pop());
}

TEST(cancellation_is_reported_before_expiry, .callers = HOST | TASK) {
  fern_scope scope = fern_scope_open(0);
  CHECK_OK(fern_timeout_push(0));
  CHECK_EQ(fern_yield(), FERN_TIMED_OUT);
  CHECK_OK(fern_scope_cancel(scope));
  CHECK_EQ(fern_yield(), FERN_CANCELLED);
  CHECK_EQ(fern_interrupted(), FERN_CANCELLED);
  CHECK_OK(fern_deadline_pop());
  CHECK_OK(fern_scope_close(scope, NULL));
}

TEST(a_shield_hides_a_deadline, .callers = HOST | TASK) {
  CHECK_OK(fern_timeout_push(FERN_MICROSECOND));
  CHECK_OK(fern_shield_push());
  CHECK_EQ(fern_deadline(), FERN_FOREVER);
  CHECK_OK(fern_sleep(A_MOMENT));
  CHECK_OK(fern_timeout_push(A_MOMENT));
  CHECK_EQ(fern_sleep(AN_HOUR), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
  CHECK_OK(fern_yield());
  CHECK_OK(fern_shield_pop());
  CHECK_EQ(fern_yield(), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
}

static fern_value wait_under_a_shield(void *event) {
  CHECK_OK(fern_shield_push());
  CHECK_OK(RESULT(fern_spawn(wait_for_event, event)));
  CHECK_OK(fern_interrupted());
  fern_scope scope = fern_scope_open(0);
  CHECK_OK(RESULT(SPAWN(interruption, NULL, .scope = scope)));
  CHECK_OK(fern_scope_cancel(scope));
  CHECK_EQ(fern_yield(), FERN_CANCELLED);
  CHECK_OK(fern_scope_close(scope, NULL));
  CHECK_OK(fern_yield());
  CHECK_OK(fern_shield_pop());
  return fern_yield();
}
TEST(a_shield_holds_back_a_cancellation, .callers = HOST | TASK) {
  fern_event go = fern_event_new();
  fern_future task = parked(wait_under_a_shield, ARG(go.id));
  CHECK_OK(fern_cancel(task));
  CHECK_OK(fern_sleep(A_MOMENT));
  CHECK(fern_is_alive(task));
  CHECK_OK(fern_event_set(go));
  CHECK_EQ(RESULT(task), FERN_CANCELLED);
  CHECK_OK(fern_event_free(go));
}

TEST(a_pop_must_match_the_innermost, .carriers = CARRIERS_0, .callers = HOST | TASK) {
  CHECK_EQ(fern_deadline_pop(), FERN_MISNESTED);
  CHECK_EQ(fern_shield_pop(), FERN_MISNESTED);
  CHECK_OK(fern_deadline_push(FERN_FOREVER - 1));
  CHECK_EQ(fern_shield_pop(), FERN_MISNESTED);
  fern_scope scope = fern_scope_open(0);
  CHECK_EQ(fern_deadline_pop(), FERN_MISNESTED);
  CHECK_EQ(fern_deadline(), FERN_FOREVER - 1);
  CHECK_OK(fern_shield_push());
  CHECK_EQ(fern_deadline_pop(), FERN_MISNESTED);
  CHECK_OK(fern_shield_pop());
  CHECK_OK(fern_scope_close(scope, NULL));
  CHECK_OK(fern_deadline_pop());
}

TEST(nesting_goes_as_deep_as_its_limit, .carriers = CARRIERS_0, .gate = "direct") {
  for (long i = 0; i < FERN_MAX_NESTING; i++) CHECK_OK(i % 2 ? fern_shield_push() : fern_deadline_push(i));
  CHECK_EQ(fern_shield_push(), -E2BIG);
  CHECK_EQ(fern_timeout_push(1), -E2BIG);
  CHECK_EQ(fern_handle_status(fern_scope_open(0).id), -E2BIG);
  for (long i = FERN_MAX_NESTING - 1; i >= 0; i--) {
    CHECK_EQ(fern_deadline(), i % 2 ? FERN_FOREVER : i);
    CHECK_OK(i % 2 ? fern_shield_pop() : fern_deadline_pop());
  }
}

/* One of each thing that can be waited on: all ready, or none. */
static struct {
  fern_channel to_send, to_receive;
  fern_mutex mutex, condition_mutex;
  fern_semaphore semaphore;
  fern_event event;
  fern_condition condition;
  fern_future task;
  int pipe[2];
} things;

static void make_things(bool ready) {
  things.to_send = fern_channel_new(0, ready);
  things.to_receive = fern_channel_new(0, 1);
  things.mutex = fern_mutex_new();
  things.condition_mutex = fern_mutex_new();
  things.semaphore = fern_semaphore_new(ready);
  things.event = fern_event_new();
  things.condition = fern_condition_new();
  things.task = fern_spawn(wait_for_event, ARG(things.event.id));
  CHECK_OK(pipe(things.pipe));
  if (ready) {
    CHECK_OK(fern_channel_send(things.to_receive, NULL));
    CHECK_OK(fern_event_set(things.event));
    CHECK_OK(fern_wait_done(things.task));
    CHECK_EQ(write(things.pipe[1], "x", 1), 1);
  } else {
    CHECK_OK(fern_mutex_lock(things.mutex));
  }
}

static void free_untouched_things(bool ready) {
  CHECK_EQ(fern_channel_length(things.to_send), 0);
  CHECK_EQ(fern_channel_length(things.to_receive), ready);
  CHECK_EQ(fern_semaphore_try_acquire(things.semaphore), ready ? FERN_OK : -EAGAIN);
  CHECK_EQ(fern_mutex_unlock(things.mutex), ready ? -EPERM : FERN_OK);
  CHECK_OK(fern_event_set(things.event));
  CHECK_OK(RESULT(things.task));
  CHECK_OK(fern_channel_free(things.to_send) + fern_channel_free(things.to_receive));
  CHECK_OK(fern_mutex_free(things.mutex) + fern_mutex_free(things.condition_mutex));
  CHECK_OK(fern_semaphore_free(things.semaphore) + fern_event_free(things.event) + fern_condition_free(things.condition));
  CHECK_OK(close(things.pipe[0]) + close(things.pipe[1]));
}

static fern_value wait_on_condition(void) {
  HOLD_THREAD_UNTIL(fern_mutex_try_lock(things.condition_mutex) == FERN_OK);
  fern_status status = fern_condition_wait(things.condition, things.condition_mutex);
  CHECK_OK(fern_mutex_unlock(things.condition_mutex));
  return status;
}

static fern_value choose_among_things(void) {
  const fern_case cases[] = {
      {FERN_CASE_SEND, .handle = things.to_send.id}, {FERN_CASE_RECEIVE, .handle = things.to_receive.id},
      {FERN_CASE_DONE, .handle = things.task.id},    {FERN_CASE_FD, FERN_READABLE, things.pipe[0]},
      {FERN_CASE_LOCK, .handle = things.mutex.id},   {FERN_CASE_ACQUIRE, .handle = things.semaphore.id},
      {FERN_CASE_EVENT, .handle = things.event.id}};
  int64_t chosen;
  fern_status status = fern_choose(cases, COUNT(cases), &chosen);
  CHECK_EQ(chosen, -1);
  return status;
}

enum { KINDS_OF_WAIT = 12 };
static fern_value wait_of_kind(void *kind) {
  switch (NUMBER(kind)) {
  case 0: return fern_sleep(AN_HOUR);
  case 1: return fern_wait_done(things.task);
  case 2: return fern_channel_send(things.to_send, NULL);
  case 3: return fern_channel_receive(things.to_receive, NULL);
  case 4: return fern_channel_send_many(things.to_send, NULL, 1, NULL);
  case 5: return fern_channel_receive_many(things.to_receive, NULL, 1);
  case 6: return fern_mutex_lock(things.mutex);
  case 7: return fern_semaphore_acquire(things.semaphore);
  case 8: return fern_event_wait(things.event);
  case 9: return wait_on_condition();
  case 10: return choose_fd(things.pipe[0], FERN_READABLE);
  default: return choose_among_things();
  }
}

static void check_every_wait_gives(fern_status status) {
  atomic_long ran = 0;
  for (long kind = 0; kind < KINDS_OF_WAIT; kind++)
    if (wait_of_kind(ARG(kind)) != status) FAIL("wait %ld did not give: %s", kind, fern_status_text(status));
  CHECK_EQ(fern_yield(), status);
  CHECK_EQ(fern_sleep(0), status);
  CHECK_EQ(fern_blocking(increment, &ran, NULL), status);
  CHECK_EQ(ran, 0);
}

TEST(every_wait_fails_at_once_when_interrupted_already, .callers = HOST | TASK) {
  make_things(true);
  CHECK_OK(fern_timeout_push(0));
  check_every_wait_gives(FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
  fern_scope scope = fern_scope_open(0);
  CHECK_OK(fern_scope_cancel(scope));
  check_every_wait_gives(FERN_CANCELLED);
  CHECK_OK(fern_scope_close(scope, NULL));
  free_untouched_things(true);
}

static fern_value time_out_in(void *kind) {
  CHECK_OK(fern_timeout_push(A_MOMENT));
  fern_value status = wait_of_kind(kind);
  CHECK_OK(fern_deadline_pop());
  return status;
}
TEST(every_wait_obeys_a_deadline, .callers = HOST | TASK) {
  make_things(false);
  for (long kind = 0; kind < KINDS_OF_WAIT; kind++) CHECK_EQ(RESULT(fern_spawn(time_out_in, ARG(kind))), FERN_TIMED_OUT);
  free_untouched_things(false);
}

static fern_value cancel_future(void *future) { return fern_cancel(HANDLE(fern_future, future)); }
TEST(every_wait_obeys_a_cancellation_from_any_thread, .callers = HOST | TASK) {
  make_things(false);
  for (long i = 0; i < 2 * KINDS_OF_WAIT; i++) {
    fern_future waiter = parked(wait_of_kind, ARG(i / 2));
    CHECK_OK(i % 2 ? fern_cancel(waiter) : on_another_host(cancel_future, ARG(waiter.id)));
    CHECK_EQ(RESULT(waiter), FERN_CANCELLED);
  }
  free_untouched_things(false);
}

TEST(try_calls_ignore_interruption, .carriers = CARRIERS_0) {
  make_things(true);
  CHECK_OK(fern_timeout_push(0));
  CHECK_OK(fern_channel_try_send(things.to_send, NULL));
  CHECK_OK(fern_channel_try_receive(things.to_send, NULL));
  CHECK_EQ(fern_channel_try_send_many(things.to_send, NULL, 1), 1);
  CHECK_EQ(fern_channel_try_receive_many(things.to_send, NULL, 1), 1);
  CHECK_OK(fern_mutex_try_lock(things.mutex));
  CHECK_OK(fern_mutex_unlock(things.mutex));
  CHECK_OK(fern_semaphore_try_acquire(things.semaphore));
  CHECK_OK(fern_semaphore_release(things.semaphore));
  CHECK_OK(fern_try_choose(&(fern_case){FERN_CASE_EVENT, .handle = things.event.id}, 1, &(int64_t){0}));
  CHECK_OK(fern_deadline_pop());
  free_untouched_things(true);
}
