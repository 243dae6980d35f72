/* Thousands of tasks on one thread, which are woken a few at a time. */
#include "bodies.h"

#include <unistd.h>

#define ONE_THREAD .carriers = CARRIERS_0

enum { CROWD = 2000, SPREAD = 500 * FERN_MICROSECOND };

static int started, ended;
static fern_nanos first_deadline, last_seen;
static bool in_order;

static fern_value wait_to_be_interrupted(void *index) {
  /* Scrambled, and with ties. */
  fern_nanos when = first_deadline == FERN_FOREVER ? FERN_FOREVER : first_deadline + NUMBER(index) / 2 * 7919 % SPREAD;
  CHECK_OK(fern_deadline_push(when));
  started++;
  CHECK_EQ(fern_sleep(FERN_FOREVER), when == FERN_FOREVER ? FERN_CANCELLED : FERN_TIMED_OUT);
  if (when != FERN_FOREVER) CHECK_GE(fern_now(), when);
  /* A further cancellation, while the rest of the crowd has yet to be woken. */
  if (NUMBER(index) == CROWD / 2) {
    fern_scope own = fern_scope_open(0);
    CHECK_OK(fern_scope_cancel(own));
    CHECK_EQ(fern_scope_close(own, NULL), when == FERN_FOREVER ? FERN_CANCELLED : FERN_TIMED_OUT);
  }
  in_order = in_order && when >= last_seen;
  last_seen = when;
  ended++;
  return fern_deadline_pop();
}

static fern_scope park_a_crowd(fern_nanos deadline) {
  fern_scope scope = fern_scope_open(0);
  started = ended = 0, first_deadline = deadline, last_seen = 0, in_order = true;
  for (int i = 0; i < CROWD; i++) CHECK_OK(fern_scope_spawn(scope, wait_to_be_interrupted, ARG(i)));
  CHECK_OK(fern_yield());
  CHECK_EQ(started, CROWD);
  return scope;
}

/* Returns with every deadline past, and no task woken. */
static fern_scope park_an_overdue_crowd(void) {
  for (fern_nanos margin = 20 * FERN_MILLISECOND;; margin *= 2) {
    fern_scope scope = park_a_crowd(fern_now() + margin);
    if (fern_now() < first_deadline) {
      while (fern_now() < first_deadline + SPREAD) usleep(1000);
      return scope;
    }
    CHECK_OK(fern_scope_close(scope, NULL));
  }
}

static fern_scope park_a_cancelled_crowd(void) {
  fern_scope scope = park_a_crowd(FERN_FOREVER);
  CHECK_OK(fern_scope_cancel(scope));
  return scope;
}

static void finish(fern_scope scope) {
  CHECK_OK(fern_scope_close(scope, NULL));
  CHECK_EQ(ended, CROWD);
  CHECK(in_order);
}

TEST(overdue_timers_fire_in_order, ONE_THREAD) { finish(park_an_overdue_crowd()); }

TEST(a_yield_lets_a_whole_cancelled_crowd_run, ONE_THREAD) {
  fern_scope scope = park_a_cancelled_crowd();
  CHECK_OK(fern_shield_push());
  CHECK_OK(fern_yield());
  CHECK_EQ(ended, CROWD);
  CHECK_OK(fern_shield_pop());
  finish(scope);
}

static fern_channel there, back;

static fern_value echo(void *unused) {
  while (fern_channel_receive(there, unused) == FERN_OK) CHECK_OK(fern_channel_send(back, unused));
  return 0;
}
static void talk_to_a_neighbour(void) { CHECK_OK(fern_channel_send(there, NULL) + fern_channel_receive(back, NULL)); }
static void talk_to_oneself(void) { CHECK_OK(fern_channel_send(back, NULL) + fern_channel_receive(back, NULL)); }
static void await_a_child(void) { CHECK_OK(fern_await(fern_spawn(identity, NULL), NULL)); }

/* A crowd waits for a busy task no longer than one task would. */
static void keep_busy_beside(fern_scope (*park)(void)) {
  void (*const loops[])(void) = {talk_to_a_neighbour, talk_to_oneself, await_a_child};
  there = fern_channel_new(0, 1), back = fern_channel_new(0, 1);
  fern_future neighbour = fern_spawn(echo, NULL);
  for (size_t i = 0; i < COUNT(loops); i++) {
    fern_scope scope = park();
    CHECK_OK(fern_shield_push());
    for (int turns = 0; ended < CROWD; loops[i]())
      if (++turns > 300) FAIL("loop %zu held up the crowd", i);
    CHECK_OK(fern_shield_pop());
    finish(scope);
  }
  CHECK_OK(fern_cancel(neighbour) + fern_await(neighbour, NULL));
  CHECK_OK(fern_channel_free(there) + fern_channel_free(back));
}
TEST(a_busy_task_does_not_hold_up_a_cancelled_crowd, ONE_THREAD) { keep_busy_beside(park_a_cancelled_crowd); }
TEST(a_busy_task_does_not_hold_up_an_overdue_crowd, ONE_THREAD) { keep_busy_beside(park_an_overdue_crowd); }

/* Timers that are set in quick succession may be rounded up to one deadline. */
TEST(timers_of_many_reactors_may_tie, ONE_THREAD) {
  fern_scope scope = park_a_crowd(FERN_FOREVER);
  fern_reactor reactors[200];
  for (size_t i = 0; i < COUNT(reactors); i++) reactors[i] = fern_reactor_new();
  for (int round = 0; round < 3; round++) {
    for (size_t i = 0; i < COUNT(reactors); i++) CHECK(fern_reactor_register_timer(reactors[i], FERN_MILLISECOND, 0));
    CHECK_OK(fern_sleep(2 * FERN_MILLISECOND));
  }
  for (size_t i = 0; i < COUNT(reactors); i++) CHECK_OK(fern_reactor_free(reactors[i]));
  CHECK_OK(fern_scope_cancel(scope));
  finish(scope);
}

/* A task that a neighbour has just served may overtake a crowd's ready tasks, but only so often. */
static long volleys;
static fern_value volley(void *channels) {
  fern_channel *ends = channels;
  for (long item; fern_channel_receive(ends[0], &item) == FERN_OK && fern_channel_send(ends[1], &item) == FERN_OK;) volleys++;
  return 0;
}

static int woken_in_order;
static fern_value note_waking(void *channel) {
  CHECK_EQ(receive_long(channel), woken_in_order++);
  return 0;
}

TEST(partners_in_a_crowd_starve_nobody_and_keep_their_order, ONE_THREAD) {
  fern_scope scope = park_a_crowd(FERN_FOREVER);
  fern_channel ring[] = {fern_channel_new(sizeof(long), 1), fern_channel_new(sizeof(long), 1), {0}};
  ring[2] = ring[0];
  CHECK_OK(fern_scope_spawn(scope, volley, &ring[0]));
  CHECK_OK(fern_scope_spawn(scope, volley, &ring[1]));
  CHECK_OK(send_seven(ARG(ring[0].id)));
  settle();
  for (int round = 0; round < 200; round++) {
    long before = volleys;
    CHECK_OK(fern_yield());
    CHECK_LE(volleys, before + 20);
  }
  CHECK_GE(volleys, 100);
  fern_channel news = fern_channel_new(sizeof(long), 0);
  for (int i = 0; i < 50; i++) CHECK_OK(fern_scope_spawn(scope, note_waking, ARG(news.id)));
  settle();
  for (long i = 0; i < 50; i++) CHECK_OK(fern_channel_send(news, &i));
  settle();
  CHECK_EQ(woken_in_order, 50);
  CHECK_OK(fern_scope_cancel(scope));
  CHECK_OK(fern_scope_close(scope, NULL));
  CHECK_OK(fern_channel_free(ring[0]) | fern_channel_free(ring[1]) | fern_channel_free(news));
}

TEST(partners_keep_their_order_when_nothing_else_is_ready, ONE_THREAD) {
  fern_scope scope = park_a_crowd(FERN_FOREVER);
  fern_channel news = fern_channel_new(sizeof(long), 0);
  for (int i = 0; i < 50; i++) CHECK_OK(fern_scope_spawn(scope, note_waking, ARG(news.id)));
  settle();
  for (long i = 0; i < 50; i++) CHECK_OK(fern_channel_send(news, &i));
  CHECK_OK(fern_scope_cancel(scope));
  CHECK_OK(fern_scope_close(scope, NULL) | fern_channel_free(news));
  CHECK_EQ(woken_in_order, 50);
}
