/* Workloads whose time and memory must grow in step with their size. limits.c runs each at a size
 * that anything worse would not finish, and `make growth` measures them. */
#ifndef SHAPES_H
#define SHAPES_H

#include "bodies.h"

static void *array_of(long count, size_t size) {
  void *array = calloc(count, size);
  CHECK(array);
  return array;
}

static void unstarted_tasks(long count) {
  fern_future *tasks = array_of(count, sizeof *tasks);
  for (long i = 0; i < count; i++) tasks[i] = fern_spawn(identity, ARG(i));
  for (long i = 0; i < count; i++) CHECK_EQ(RESULT(tasks[i]), i);
  free(tasks);
}

static atomic_long arrived;
static fern_value arrive_and_sleep(void *duration) { return increment(&arrived), fern_sleep(NUMBER(duration)); }

static void sleeping_tasks(long count) {
  arrived = 0;
  fern_scope scope = fern_scope_open(0);
  for (long i = 0; i < count; i++) CHECK_OK(fern_scope_spawn(scope, arrive_and_sleep, ARG(AN_HOUR + i * FERN_MILLISECOND)));
  while (arrived < count) test_pause();
  CHECK_OK(fern_scope_cancel(scope));
  CHECK_OK(fern_scope_close(scope, NULL));
}

static fern_value await_the_rest(void *count) {
  if (NUMBER(count) == 0) return increment(&arrived), fern_sleep(FERN_FOREVER);
  return RESULT(fern_spawn(await_the_rest, ARG(NUMBER(count) - 1)));
}

static void chain_of_awaits(long count) {
  arrived = 0;
  fern_future first = fern_spawn(await_the_rest, ARG(count));
  while (!arrived) test_pause();
  CHECK_OK(fern_cancel(first));
  CHECK_EQ(RESULT(first), FERN_CANCELLED);
}

static void throws_in_a_scope(long count) {
  fern_scope scope = fern_scope_open(0);
  for (long i = 0; i < count; i++) CHECK_OK(fern_scope_spawn(scope, throw_code, ARG(1)));
  CHECK_EQ(fern_scope_close(scope, NULL), FERN_THROWN);
  while (fern_thrown_next(NULL)) count--;
  CHECK_EQ(count, 1);
}

static void nested_scopes(long count) {
  fern_scope outermost = fern_scope_open(0), innermost = outermost;
  for (long i = 1; i < count; i++) CHECK_OK(fern_scope_spawn(innermost = fern_scope_open(0), identity, NULL));
  CHECK_OK(fern_scope_cancel(outermost));
  CHECK_EQ(fern_interrupted(), FERN_CANCELLED);
  CHECK_EQ(fern_scope_close(outermost, NULL), FERN_MISNESTED);
}

static void tasks_in_a_race(long count) {
  fern_future *tasks = array_of(count, sizeof *tasks);
  for (long i = 0; i < count; i++) tasks[i] = fern_spawn(i == count - 1 ? identity : throw_code, ARG(i));
  int64_t winner;
  CHECK_OK(fern_race_ok(tasks, count, &winner, NULL));
  CHECK_EQ(winner, count - 1);
  free(tasks);
}

static void buffered_items(long count) {
  fern_channel channel = fern_channel_new(sizeof(long), FERN_UNBOUNDED);
  for (long i = 0; i < count; i++) CHECK_OK(fern_channel_send(channel, &i));
  for (long i = 0; i < count; i++) CHECK_EQ(receive_long(ARG(channel.id)), i);
  CHECK_OK(fern_channel_free(channel));
}

/* The choice has to wait, for the sender cannot start before it does. */
static void choose_among(fern_case *cases, long count) {
  long item = 0;
  for (long i = 0; i < count; i++) cases[i].data = &item;
  fern_future sender = SPAWN(send_seven, ARG(cases[count - 1].handle), .flags = FERN_STAY);
  int64_t chosen;
  CHECK_OK(fern_choose(cases, count, &chosen));
  CHECK(item == 7 && cases[chosen].handle == cases[count - 1].handle);
  CHECK_OK(RESULT(sender));
}

static void cases_on_many_channels(long count) {
  fern_case *cases = array_of(count, sizeof *cases);
  for (long i = 0; i < count; i++) cases[i] = (fern_case){FERN_CASE_RECEIVE, 0, fern_channel_new(sizeof(long), 0).id};
  choose_among(cases, count);
  for (long i = 0; i < count; i++) CHECK_OK(fern_channel_free((fern_channel){cases[i].handle}));
  free(cases);
}

static void cases_on_one_channel(long count) {
  fern_case *cases = array_of(count, sizeof *cases);
  fern_channel channel = fern_channel_new(sizeof(long), 0);
  for (long i = 0; i < count; i++) cases[i] = (fern_case){i % 2 ? FERN_CASE_SEND : FERN_CASE_RECEIVE, 0, channel.id};
  choose_among(cases, count);
  CHECK_OK(fern_channel_free(channel));
  free(cases);
}

static void count_drop(void *value) { arrived += value != NULL; }

static fern_value set_locals(void *count) {
  fern_local *keys = array_of(NUMBER(count), sizeof *keys);
  for (long i = 0; i < NUMBER(count); i++) CHECK_OK(fern_local_set(keys[i] = fern_local_new(count_drop), &keys[i]));
  for (long i = 0; i < NUMBER(count); i++) CHECK(fern_local_get(keys[i]) == &keys[i] && fern_local_free(keys[i]) == FERN_OK);
  free(keys);
  return 0;
}

static void task_local_values(long count) {
  arrived = 0;
  CHECK_OK(RESULT(fern_spawn(set_locals, ARG(count))));
  CHECK_EQ(arrived, count);
}

static fern_step finish_with(void *unused, fern_value woken, fern_reactor reactor) { return (void)unused, (void)reactor, fern_done(woken); }

static void steps_on_timers(long count) {
  fern_reactor reactor = fern_reactor_new();
  fern_step *steps = array_of(count, sizeof *steps);
  fern_value *results = array_of(count, sizeof *results);
  for (long i = 0; i < count; i++) steps[i] = fern_wait(fern_reactor_register_timer(reactor, i * 7919 % A_MOMENT, i), finish_with, NULL, NULL);
  CHECK_OK(fern_run(reactor, steps, count, results));
  for (long i = 0; i < count; i++) CHECK_EQ(results[i], i);
  CHECK_OK(fern_reactor_free(reactor));
  free(steps);
  free(results);
}

/* All are woken in one round, the last first, and only the last is Done. */
static fern_step lose_unless_last(void *last, fern_value woken, fern_reactor reactor) {
  return last ? fern_done(woken) : fern_wait(fern_reactor_register_remote(reactor), lose_unless_last, NULL, NULL);
}

static void steps_in_a_select(long count) {
  fern_reactor reactor = fern_reactor_new();
  fern_step *steps = array_of(count, sizeof *steps);
  for (long i = count - 1; i >= 0; i--) steps[i] = fern_wait(fern_reactor_register(reactor, i), lose_unless_last, ARG(i == count - 1), NULL);
  int64_t winner;
  fern_value result;
  CHECK_OK(fern_select(reactor, steps, count, &winner, &result));
  CHECK(winner == count - 1 && result == winner);
  CHECK_OK(fern_reactor_free(reactor));
  free(steps);
}

#endif
