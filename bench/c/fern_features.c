/* fern-task on the rest of the header: what a program does besides spawn, await, send and receive. */
#include "fern.h"
#include <stdatomic.h>

static long counter, rounds;
static atomic_long ended;

/* ---- Other ways to start tasks ---- */

static fern_value count_one(void *) { return atomic_fetch_add_explicit(&ended, 1, memory_order_relaxed); }

static void detach(long n) {
  for (; n > 0; n -= 1000) {
    ended = 0;
    for (int i = 0; i < 1000; i++) OK(fern_detach(fern_spawn(count_one, NULL)));
    while (ended < 1000) yield_now();
  }
}

static fern_value same(void *arg) { return (fern_value)arg; }
static void named(long n) {
  fern_spawn_options options = {.size = sizeof options, .name = "resize the frame"};
  for (fern_value i = 0, result; i < n; i++) {
    OK(fern_await(fern_spawn_with(same, (void *)i, &options), &result));
    CHECK(result == i);
  }
}

static void wide_scopes(long n, size_t limit) {
  ended = 0;
  for (long i = 0; i < n; i += WIDE) in_scope(WIDE, limit, count_one);
  CHECK(ended == n);
}
static void scope10k(long n) { wide_scopes(n, 0); }
static void scope_limit(long n) { wide_scopes(n, 8); }

static fern_event never;
static fern_value lose(void *) { return fern_event_wait(never); }
static void race(long n) {
  for (fern_value i = 0, winner, result; i < n; i++) {
    fern_future runners[] = {fern_spawn(lose, NULL), fern_spawn(same, (void *)i)};
    OK(fern_race(runners, 2, &winner, &result));
    CHECK(winner == 1 && result == i);
  }
}

static fern_value call_blocking(void *) {
  for (fern_value i = 0, result; i < rounds; i++) {
    OK(fern_blocking(same, (void *)i, &result));
    CHECK(result == i);
  }
  return 0;
}
static void blocking(long n) { rounds = n, call_blocking(NULL); }
static void blocking100(long n) { rounds = n / 100, in_scope(100, 0, call_blocking); }

static fern_local key;
static void task_local(long n) {
  OK(fern_local_set(key, &key));
  for (long i = 0; i < n; i++) CHECK(fern_local_get(key) == &key);
}

/* ---- Events, conditions and a shared mutex ---- */

static fern_event asked, answered;
static fern_mutex mutex;
static fern_condition changed;

static void wait_and_clear(fern_event event) {
  OK(fern_event_wait(event));
  OK(fern_event_clear(event));
}
static fern_value answer_events(void *) {
  for (long i = 0; i < rounds; i++) {
    wait_and_clear(asked);
    counter++;
    OK(fern_event_set(answered));
  }
  return 0;
}
static void event(long n) {
  counter = 0, rounds = n;
  fern_future partner = fern_spawn(answer_events, NULL);
  for (long i = 0; i < n; i++) {
    OK(fern_event_set(asked));
    wait_and_clear(answered);
    CHECK(counter == i + 1);
  }
  join(&partner);
}

static fern_value take_turns(void *parity) {
  for (long i = 0; i < rounds; i++) {
    OK(fern_mutex_lock(mutex));
    while (counter % 2 != (long)parity) OK(fern_condition_wait(changed, mutex));
    counter++;
    OK(fern_mutex_unlock(mutex));
    OK(fern_condition_signal(changed));
  }
  return 0;
}
static void condition(long n) {
  counter = 0, rounds = n;
  fern_future partner = fern_spawn(take_turns, (void *)1);
  take_turns((void *)0);
  join(&partner);
  CHECK(counter == 2 * n);
}

static fern_value count_under_mutex(void *) {
  for (long i = rounds; i > 0; i--) {
    OK(fern_mutex_lock(mutex));
    counter++;
    OK(fern_mutex_unlock(mutex));
  }
  return 0;
}
static void mutex_shared(long n) {
  counter = 0, rounds = n / 8;
  in_scope(8, 0, count_under_mutex);
  CHECK(counter == n);
}

/* ---- Other ways to use channels ---- */

static fern_channel channels[16];

static void try_channel(long n) {
  for (long i = 0, value; i < n; i++) {
    OK(fern_channel_try_send(channels[0], &i));
    OK(fern_channel_try_receive(channels[0], &value));
    CHECK(value == i);
  }
}

static fern_value produce(void *channel) {
  for (long i = 0, n = rounds; i < n; i++) channel_send(*(fern_channel *)channel, &i);
  return 0;
}
static void deadline_pipeline(long n) {
  rounds = n;
  OK(fern_timeout_push(60 * FERN_SECOND));
  fern_scope scope = fern_scope_open(0);
  OK(fern_scope_spawn(scope, produce, &channels[0]));
  for (long i = 0, value; i < n; i++) {
    channel_receive(channels[0], &value);
    CHECK(value == i);
  }
  OK(fern_scope_close(scope, NULL));
  OK(fern_deadline_pop());
}

static inline long receive_from_any(int count) {
  long value;
  fern_case cases[16];
  for (int i = 0; i < count; i++) cases[i] = (fern_case){FERN_CASE_RECEIVE, 0, channels[i].id, &value};
  OK(fern_choose(cases, count, NULL));
  return value;
}
static void choose16(long n) {
  for (long i = 0; i < n; i++) {
    channel_send(channels[i % 16], &i);
    CHECK(receive_from_any(16) == i);
  }
}
static void choose_merge(long n) {
  uint64_t sum = 0;
  rounds = n / 2;
  fern_future producers[] = {fern_spawn(produce, &channels[0]), fern_spawn(produce, &channels[1])};
  for (long i = 0; i < n; i++) sum += receive_from_any(2);
  join(&producers[0]), join(&producers[1]);
  CHECK(sum == 2 * sum_below(n / 2));
}

static fern_value root(void *) {
  never = fern_event_new(), asked = fern_event_new(), answered = fern_event_new();
  mutex = fern_mutex_new(), changed = fern_condition_new(), key = fern_local_new(NULL);
  for (int i = 0; i < 16; i++) channels[i] = CHANNEL_NEW(long, 1024);
  if (is("detach")) per_op(detach, WIDE);
  if (is("named")) per_op(named, 10000);
  if (is("scope10k")) per_op(scope10k, WIDE);
  if (is("scope_limit")) per_op(scope_limit, WIDE);
  if (is("race")) per_op(race, 1000);
  if (is("blocking")) per_op(blocking, 100);
  if (is("blocking100")) per_op(blocking100, 1000);
  if (is("task_local")) per_op(task_local, 100000);
  if (is("event")) per_op(event, 1000);
  if (is("condition")) per_op(condition, 1000);
  if (is("mutex_shared")) per_op(mutex_shared, 10000);
  if (is("try_channel")) per_op(try_channel, 100000);
  if (is("deadline_pipeline")) per_op(deadline_pipeline, 100000);
  if (is("choose16")) per_op(choose16, 10000);
  if (is("choose_merge")) per_op(choose_merge, 10000);
  return 0;
}

int main(int argc, char **argv) {
  read_arguments(argc, argv);
  use_threads();
  run_as_task(root);
  unsupported();
}
