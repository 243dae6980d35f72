/* Waiting on several things. */
#include "bodies.h"

#include <unistd.h>

static fern_case send_case(fern_channel channel, long *item) { return (fern_case){FERN_CASE_SEND, 0, channel.id, item}; }
static fern_case receive_case(fern_channel channel, long *item) { return (fern_case){FERN_CASE_RECEIVE, 0, channel.id, item}; }

enum { NONE, SEND, RECEIVE, DONE, FD, LOCK, ACQUIRE, EVENT, KINDS };
static fern_case cases[KINDS];
static long outgoing = 5, incoming;

static fern_value choose_one(void *unused) {
  (void)unused;
  int64_t chosen;
  CHECK_OK(fern_choose(cases, KINDS, &chosen));
  if (chosen == LOCK) CHECK_OK(fern_mutex_unlock((fern_mutex){cases[LOCK].handle}));
  return chosen;
}

static void choose_each_kind(bool ready_first) {
  for (int kind = SEND; kind < KINDS; kind++) {
    fern_channel out = fern_channel_new(sizeof(long), 1), in = fern_channel_new(sizeof(long), 1);
    fern_future task = fern_spawn(sleep_forever, NULL);
    fern_mutex mutex = fern_mutex_new();
    fern_semaphore semaphore = fern_semaphore_new(0);
    fern_event event = fern_event_new();
    int ends[2];
    int64_t chosen;
    CHECK_OK(pipe(ends) + send_seven(ARG(out.id)) + fern_mutex_lock(mutex));
    incoming = 0;
    cases[SEND] = send_case(out, &outgoing);
    cases[RECEIVE] = receive_case(in, &incoming);
    cases[DONE] = (fern_case){FERN_CASE_DONE, .handle = task.id};
    cases[FD] = (fern_case){FERN_CASE_FD, FERN_READABLE, ends[0]};
    cases[LOCK] = (fern_case){FERN_CASE_LOCK, .handle = mutex.id};
    cases[ACQUIRE] = (fern_case){FERN_CASE_ACQUIRE, .handle = semaphore.id};
    cases[EVENT] = (fern_case){FERN_CASE_EVENT, .handle = event.id};
    CHECK_EQ(fern_try_choose(cases, LOCK, &chosen), -EAGAIN);
    CHECK_EQ(chosen, -1);

    fern_future chooser = ready_first ? (fern_future){0} : parked(choose_one, NULL);
    if (kind == SEND) CHECK_EQ(receive_long(ARG(out.id)), 7);
    if (kind == RECEIVE) CHECK_OK(send_seven(ARG(in.id)));
    if (kind == DONE) CHECK_OK(fern_cancel(task) + fern_wait_done(task));
    if (kind == FD) CHECK_EQ(write(ends[1], "x", 1), 1);
    if (kind == LOCK) CHECK_OK(fern_mutex_unlock(mutex));
    if (kind == ACQUIRE) CHECK_OK(fern_semaphore_release(semaphore));
    if (kind == EVENT) CHECK_OK(fern_event_set(event));
    CHECK_EQ(RESULT(ready_first ? fern_spawn(choose_one, NULL) : chooser), kind);

    CHECK_EQ(receive_long(ARG(out.id)), kind == SEND ? 5 : 7);
    CHECK_EQ(fern_channel_length(out) + fern_channel_length(in), 0);
    CHECK_EQ(incoming, kind == RECEIVE ? 7 : 0);
    CHECK_EQ(fern_semaphore_try_acquire(semaphore), -EAGAIN);
    if (kind != LOCK) CHECK_OK(fern_mutex_unlock(mutex));
    CHECK_OK(fern_cancel(task) + fern_await(task, NULL));
    CHECK_OK(fern_channel_free(out) + fern_channel_free(in) + fern_mutex_free(mutex));
    CHECK_OK(fern_semaphore_free(semaphore) + fern_event_free(event) + close(ends[0]) + close(ends[1]));
  }
}
TEST(each_kind_of_case_wakes_a_chooser, .callers = HOST | TASK) { choose_each_kind(false); }
TEST(each_kind_of_case_is_taken_when_ready, .callers = HOST | TASK) { choose_each_kind(true); }

/* Idle cases lie between the ready ones: a random starting point alone would favour the last. */
TEST(ready_cases_have_the_same_chance, .carriers = CARRIERS_0) {
  enum { TRIES = 6000 };
  fern_event set = fern_event_new(), clear = fern_event_new();
  CHECK_OK(fern_event_set(set));
  fern_case mix[10];
  long wins[COUNT(mix)] = {0};
  for (size_t i = 0; i < COUNT(mix); i++) mix[i] = (fern_case){FERN_CASE_EVENT, .handle = i < 2 || i == 8 ? set.id : clear.id};
  for (int i = 0; i < TRIES; i++) {
    int64_t chosen;
    CHECK_OK((i % 2 ? fern_choose : fern_try_choose)(mix, COUNT(mix), &chosen));
    wins[chosen]++;
  }
  for (size_t i = 0; i < COUNT(mix); i++) CHECK_LE(labs(wins[i] - (mix[i].handle == set.id ? TRIES / 3 : 0)), 300); /* 8 sigma */
  CHECK_OK(fern_event_free(set) + fern_event_free(clear));
}

static fern_value choose_expecting_second(void *pair) {
  int64_t chosen;
  fern_status status = fern_choose(pair, 2, &chosen);
  CHECK_EQ(chosen, 1);
  return status;
}
TEST(the_status_is_the_cases_own, .callers = HOST | TASK) {
  fern_channel idle = fern_channel_new(sizeof(long), 0), closing = fern_channel_new(sizeof(long), 0);
  fern_case pair[] = {receive_case(idle, &incoming), receive_case(closing, &incoming)};
  fern_future chooser = parked(choose_expecting_second, pair);
  CHECK_OK(fern_channel_close(closing));
  CHECK_EQ(RESULT(chooser), FERN_CLOSED);
  pair[1] = send_case(closing, &outgoing);
  CHECK_EQ(choose_expecting_second(pair), FERN_CLOSED);
  CHECK_OK(fern_channel_free(closing));
  CHECK_EQ(choose_expecting_second(pair), FERN_BAD_HANDLE);
  CHECK_EQ(fern_channel_try_send(idle, &outgoing), -EAGAIN);
  CHECK_OK(fern_channel_free(idle));
}

TEST(a_chooser_does_not_meet_itself, .callers = HOST | TASK) {
  fern_channel channel = fern_channel_new(sizeof(long), 0);
  fern_case both[] = {send_case(channel, &outgoing), receive_case(channel, &incoming)};
  int64_t chosen;
  CHECK_OK(fern_timeout_push(A_MOMENT));
  CHECK_EQ(fern_choose(both, 2, &chosen), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
  fern_future chooser = parked(choose_expecting_second, both);
  CHECK_OK(send_seven(ARG(channel.id)));
  CHECK_OK(RESULT(chooser));
  CHECK_EQ(incoming, 7);
  CHECK_OK(fern_channel_free(channel));
}

TEST(no_case_means_no_end_but_interruption, .carriers = CARRIERS_0) {
  int64_t chosen;
  CHECK_EQ(fern_try_choose(cases, 0, &chosen), -EAGAIN);
  CHECK_OK(fern_timeout_push(A_MOMENT));
  CHECK_EQ(fern_choose(cases, 1, &chosen), FERN_TIMED_OUT);
  CHECK_EQ(chosen, -1);
  CHECK_OK(fern_deadline_pop());
}

enum { MANY = 3000 };
static fern_case many[MANY];
static fern_value choose_among_many(void *unused) {
  (void)unused;
  int64_t chosen;
  CHECK_OK(fern_choose(many, MANY, &chosen));
  return chosen;
}
TEST(thousands_of_cases_take_one_item) {
  for (int i = 0; i < MANY; i++) many[i] = receive_case(fern_channel_new(sizeof(long), 1), &incoming);
  fern_future chooser = parked(choose_among_many, NULL);
  CHECK_OK(fern_channel_try_send((fern_channel){many[1234].handle}, &outgoing));
  CHECK_OK(fern_channel_try_send((fern_channel){many[5].handle}, &outgoing));
  CHECK_EQ(RESULT(chooser), 1234);
  CHECK_EQ(choose_among_many(NULL), 5);
  for (int i = 0; i < MANY; i++) CHECK_OK(fern_channel_free((fern_channel){many[i].handle}));
}

/* Every party both sends and receives on the same rendezvous channels, so choosers meet choosers. */
static fern_channel lanes[3];
static atomic_long balance, meetings;
static fern_value trade(void *party) {
  uint64_t seed = NUMBER(party);
  for (;;) {
    long gift = 1 + (long)random_below(&seed, 1000000), got = 0;
    fern_case offers[2 * COUNT(lanes)];
    for (size_t i = 0; i < COUNT(lanes); i++) offers[2 * i] = send_case(lanes[i], &gift), offers[2 * i + 1] = receive_case(lanes[i], &got);
    int64_t chosen;
    CHECK_OK(fern_timeout_push(random_below(&seed, 4) ? AN_HOUR : (fern_nanos)random_below(&seed, 5000)));
    fern_status status = fern_choose(offers, COUNT(offers), &chosen);
    CHECK_OK(fern_deadline_pop());
    CHECK_EQ(got != 0, status == FERN_OK && chosen % 2);
    if (status == FERN_CLOSED) return 0;
    if (status == FERN_TIMED_OUT) continue;
    CHECK_OK(status);
    balance += chosen % 2 ? -got : gift;
    if (++meetings == test_rounds(20000)) CHECK_OK(fern_channel_close(lanes[0]));
  }
}
TEST(choosers_that_meet_move_each_item_once) {
  fern_future traders[4];
  host outsider;
  for (size_t i = 0; i < COUNT(lanes); i++) lanes[i] = fern_channel_new(sizeof(long), 0);
  host_start(&outsider, trade, ARG(99));
  for (size_t i = 0; i < COUNT(traders); i++) traders[i] = fern_spawn(trade, ARG(i));
  for (size_t i = 0; i < COUNT(traders); i++) CHECK_OK(RESULT(traders[i]));
  CHECK_OK(host_join(&outsider));
  CHECK_EQ(balance, 0);
  CHECK_EQ(meetings % 2, 0);
  for (size_t i = 0; i < COUNT(lanes); i++) CHECK_OK(fern_channel_free(lanes[i]));
}
