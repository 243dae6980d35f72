/* fern-task on scopes, deadlines, choices and locks. One thread only. */
#include "fern.h"

static long counter, rounds;
static fern_channel left, right;
static fern_mutex mutex;
static fern_semaphore semaphore;

static fern_value count_one(void *) { return ++counter; }
static void scope(long n) {
  counter = 0;
  for (long i = 0; i < n; i += 10) in_scope(10, 0, count_one);
  CHECK(counter == n);
}

static long receive_within_a_second(fern_channel channel) {
  long value;
  OK(fern_timeout_push(FERN_SECOND));
  channel_receive(channel, &value);
  OK(fern_deadline_pop());
  return value;
}
static void timeout_ready(long n) {
  for (long i = 0; i < n; i++) {
    channel_send(left, &i);
    CHECK(receive_within_a_second(left) == i);
  }
}

static fern_value answer(void *) {
  for (long i = 0, value; i < rounds; i++) channel_receive(left, &value), channel_send(right, &value);
  return 0;
}
static void timeout_waiting(long n) {
  rounds = n;
  fern_future partner = fern_spawn(answer, NULL);
  for (long i = 0; i < n; i++) {
    channel_send(left, &i);
    CHECK(receive_within_a_second(right) == i);
  }
  join(&partner);
}

static long receive_either(fern_channel a, fern_channel b) {
  long value;
  int64_t chosen;
  fern_case cases[] = {{FERN_CASE_RECEIVE, 0, a.id, &value}, {FERN_CASE_RECEIVE, 0, b.id, &value}};
  OK(fern_choose(cases, 2, &chosen));
  return value;
}
static void choose_ready(long n) {
  for (long i = 0; i < n; i++) {
    channel_send(i % 2 ? left : right, &i);
    CHECK(receive_either(left, right) == i);
  }
}
static void choose_waiting(long n) {
  rounds = n;
  fern_channel silent = CHANNEL_NEW(long, 1);
  fern_future partner = fern_spawn(answer, NULL);
  for (long i = 0; i < n; i++) {
    channel_send(left, &i);
    CHECK(receive_either(silent, right) == i);
  }
  join(&partner);
  channel_free(silent);
}

static void mutex_free(long n) {
  for (long i = 0; i < n; i++) {
    OK(fern_mutex_lock(mutex));
    OK(fern_mutex_unlock(mutex));
  }
}
static fern_value yield_holding_mutex(void *) {
  for (long i = 0; i < rounds; i++) {
    OK(fern_mutex_lock(mutex));
    long seen = counter;
    yield_now();
    counter = seen + 1;
    OK(fern_mutex_unlock(mutex));
  }
  return 0;
}
static void mutex_contended(long n) {
  counter = 0, rounds = n / 8;
  in_scope(8, 0, yield_holding_mutex);
  CHECK(counter == n);
}

static void semaphore_free(long n) {
  for (long i = 0; i < n; i++) {
    OK(fern_semaphore_acquire(semaphore));
    OK(fern_semaphore_release(semaphore));
  }
}
static fern_value yield_holding_permit(void *) {
  for (long i = 0; i < rounds; i++) {
    OK(fern_semaphore_acquire(semaphore));
    CHECK(++counter <= 2);
    yield_now();
    counter--;
    OK(fern_semaphore_release(semaphore));
  }
  return 0;
}
static void semaphore_contended(long n) {
  rounds = n / 8;
  in_scope(8, 0, yield_holding_permit);
}

static fern_value wait_for_cancellation(void *) {
  long never;
  counter++;
  CHECK(fern_channel_receive(left, &never) == FERN_CANCELLED);
  return counter--;
}
static void cancel(long count) {
  fern_scope scope = fern_scope_open(0);
  for (long i = 0; i < count; i++) OK(fern_scope_spawn(scope, wait_for_cancellation, NULL));
  while (counter < count) yield_now();
  stopwatch start = start_stopwatch();
  OK(fern_scope_cancel(scope));
  OK(fern_scope_close(scope, NULL));
  CHECK(counter == 0);
  report_since(start, count, "ns");
}

static fern_value root(void *) {
  left = CHANNEL_NEW(long, 1), right = CHANNEL_NEW(long, 1);
  mutex = fern_mutex_new(), semaphore = fern_semaphore_new(2);
  if (is("scope")) per_op(scope, 10000);
  if (is("timeout_ready")) per_op(timeout_ready, 10000);
  if (is("timeout_waiting")) per_op(timeout_waiting, 10000);
  if (is("choose_ready")) per_op(choose_ready, 10000);
  if (is("choose_waiting")) per_op(choose_waiting, 10000);
  if (is("mutex_free")) per_op(mutex_free, 10000);
  if (is("mutex_contended")) per_op(mutex_contended, 10000);
  if (is("semaphore_free")) per_op(semaphore_free, 10000);
  if (is("semaphore_contended")) per_op(semaphore_contended, 10000);
  if (is("cancel10k")) cancel(WIDE);
  if (is("cancel100k")) cancel(MANY);
  return 0;
}

int main(int argc, char **argv) {
  read_arguments(argc, argv);
  if (threads != 1) unsupported();
  use_threads();
  run_as_task(root);
  unsupported();
}
