/* A thread that has an object to itself uses it without locked instructions. These cases let it
 * settle in, again and again, and then intrude from another thread. */
#include "bodies.h"

static atomic_bool over;

static void intrude_now_and_then(void (*intrude)(void)) {
  uint64_t seed = 1;
  fern_nanos give_up = fern_now() + FERN_SECOND;
  for (int i = 0; i < 500 && fern_now() < give_up; i++) {
    hold_thread(random_below(&seed, 100 * FERN_MICROSECOND));
    intrude();
  }
  over = true;
}

enum { TOKENS = 8 };
static fern_channel channel;
static fern_semaphore semaphore;
static atomic_char held[TOKENS];

static void cycle_a_token(void) {
  long token = receive_long(ARG(channel.id));
  CHECK(0 <= token && token < TOKENS && held[token]++ == 0);
  held[token]--;
  CHECK_OK(fern_channel_send(channel, &token));
  CHECK_OK(fern_semaphore_acquire(semaphore) + fern_semaphore_release(semaphore));
}
static fern_value cycle_tokens(void *unused) {
  (void)unused;
  while (!over) cycle_a_token();
  return 0;
}

TEST(an_intruder_on_a_channel_loses_nothing, .carriers = CARRIERS_1) {
  channel = fern_channel_new(sizeof(long), TOKENS);
  semaphore = fern_semaphore_new(TOKENS);
  for (long token = 0; token < TOKENS; token++) CHECK_OK(fern_channel_send(channel, &token));
  fern_future owner = fern_spawn(cycle_tokens, NULL);
  intrude_now_and_then(cycle_a_token);
  CHECK_OK(RESULT(owner));
  long seen = 0;
  for (long token; fern_channel_try_receive(channel, &token) == FERN_OK;) {
    seen += 1 << token;
    CHECK_OK(fern_semaphore_try_acquire(semaphore));
  }
  CHECK_EQ(seen, (1 << TOKENS) - 1);
  CHECK_EQ(fern_semaphore_try_acquire(semaphore), -EAGAIN);
  CHECK_OK(fern_channel_free(channel) + fern_semaphore_free(semaphore));
}

static _Atomic uint64_t latest;
static atomic_long ran, collected;

/* Whoever comes second finds the future taken or gone. */
static void try_to_collect(fern_future task) {
  fern_value result;
  fern_status status = fern_await(task, &result);
  if (status == FERN_OK) collected += result;
  else CHECK(status == -EBUSY || status == FERN_BAD_HANDLE);
}
static fern_value count_a_run(void *unused) {
  (void)unused;
  ran++;
  return 1;
}
static fern_value spawn_and_await(void *unused) {
  long spawned = 0;
  for (; !over; spawned++) {
    fern_future task = fern_spawn(count_a_run, unused);
    atomic_store_explicit(&latest, task.id, memory_order_release);
    try_to_collect(task);
  }
  return spawned;
}
static void meddle_with_the_latest(void) {
  static int turn;
  fern_future task = {latest};
  fern_status status = turn % 3 == 0 ? fern_cancel(task) : turn % 3 == 1 ? fern_wait_done(task) : FERN_OK;
  CHECK(status == FERN_OK || status == FERN_BAD_HANDLE);
  turn++;
  try_to_collect((fern_future){latest});
}

TEST(an_intruder_on_a_carrier_loses_no_task) {
  host owner;
  host_start(&owner, spawn_and_await, NULL);
  intrude_now_and_then(meddle_with_the_latest);
  fern_value spawned = host_join(&owner);
  CHECK_EQ(ran, spawned);
  CHECK_EQ(collected, spawned);
}

/* The record behind a freed channel goes straight to the next one. */
static fern_value make_and_free(void *unused) {
  (void)unused;
  for (long stamp = 0; !over; stamp++) {
    fern_channel own = fern_channel_new(sizeof own.id, 4);
    CHECK_OK(fern_channel_send(own, &own.id));
    atomic_store_explicit(&latest, own.id, memory_order_release);
    if (stamp % 2) CHECK_OK(fern_yield());
    CHECK_OK(fern_channel_free(own));
  }
  return 0;
}
static void receive_from_the_latest(void) {
  uint64_t id = latest, item;
  fern_status status = fern_channel_receive((fern_channel){id}, &item);
  if (status == FERN_OK) CHECK_EQ(item, id);
  else CHECK(status == FERN_CLOSED || status == FERN_BAD_HANDLE);
}

TEST(a_call_that_races_a_free_never_reaches_the_successor, .carriers = CARRIERS_1) {
  fern_future owner = fern_spawn(make_and_free, NULL);
  intrude_now_and_then(receive_from_the_latest);
  CHECK_OK(RESULT(owner));
}
