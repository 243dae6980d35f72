/* Seeded orders and the virtual clock. */
#include "programs.h"

#include <pthread.h>
#include <semaphore.h>
#include <time.h>

#define HOUR (3600 * FERN_SECOND)

static fern_nanos real_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * FERN_SECOND + now.tv_nsec;
}

static char story[4096];
static void tell(int event) { strncat(story, &(char){'a' + event}, 1); }

static fern_value sleep_for(void *duration) { return fern_sleep((fern_nanos)duration), fern_now(); }
static fern_value tell_twice(void *number) {
  tell((intptr_t)number);
  fern_sleep(HOUR);
  tell((intptr_t)number);
  return 0;
}

TEST(hours_pass_at_once_and_exactly) {
  CHECK_OK(fern_replay_begin(1));
  fern_nanos began = fern_now();
  fern_future late = fern_spawn(sleep_for, ARG(1000 * HOUR)), early = fern_spawn(sleep_for, ARG(7));
  fern_channel silent = fern_channel_new(0, 0);
  CHECK_OK(fern_timeout_push(HOUR));
  CHECK_EQ(fern_channel_receive(silent, NULL), FERN_TIMED_OUT);
  CHECK_EQ(fern_interrupted(), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
  CHECK_EQ(fern_now() - began, HOUR);

  fern_reactor reactor = fern_reactor_new();
  fern_token token = fern_reactor_register_timer(reactor, HOUR, 5);
  fern_value value;
  CHECK_EQ(fern_reactor_poll(reactor, &token, &value, 1), 1);
  CHECK_EQ(fern_now() - began, 2 * HOUR);

  CHECK_OK(fern_await(early, &value));
  CHECK_EQ(value - began, 7);
  CHECK_OK(fern_await(late, &value));
  CHECK_EQ(value - began, 1000 * HOUR);
  CHECK_EQ(test_counters().threads, 0);
  CHECK_OK(fern_reactor_free(reactor));
  CHECK_OK(fern_channel_free(silent));
  CHECK_OK(fern_replay_end());
  fern_nanos real = real_now();
  CHECK_GE(fern_now(), real);
  CHECK_LE(fern_now(), real + HOUR);
}

static int count_stories(void (*scenario)(void), int seeds) {
  static char seen[200][sizeof story];
  int count = 0;
  for (int seed = 0; seed < seeds; seed++) {
    for (int run = 0; run < 2; run++) {
      CHECK_OK(fern_replay_begin(seed));
      story[0] = '\0';
      scenario();
      sprintf(strchr(story, '\0'), " %ld", (long)fern_now());
      CHECK_OK(fern_replay_end());
      if (run == 0) strcpy(seen[count], story);
      CHECK_TEXT(story, seen[count]);
    }
    int same = 0;
    while (strcmp(seen[same], story) != 0) same++;
    count += same == count;
  }
  return count;
}

static fern_value tell_once(void *number) { return tell((intptr_t)number), 0; }

static void three_awaited(void) {
  fern_future futures[3];
  for (int i = 0; i < 3; i++) futures[i] = fern_spawn(tell_once, ARG(i));
  for (int i = 0; i < 3; i++) CHECK_OK(fern_await(futures[i], NULL));
}

static void two_that_sleep_alike(void) {
  fern_scope scope = fern_scope_open(0);
  for (int i = 0; i < 2; i++) CHECK_OK(fern_scope_spawn(scope, tell_twice, ARG(i)));
  CHECK_OK(fern_scope_close(scope, NULL));
}

static void one_choice(void) {
  fern_event set = fern_event_new();
  CHECK_OK(fern_event_set(set));
  fern_case ready = {.kind = FERN_CASE_EVENT, .handle = set.id};
  int64_t chosen;
  CHECK_OK(fern_choose((fern_case[]){ready, ready, ready}, 3, &chosen));
  tell(chosen);
  CHECK_OK(fern_event_free(set));
}

static fern_step tell_step(void *unused, fern_value woken, fern_reactor reactor) {
  (void)unused, (void)reactor;
  return tell(woken), fern_done(0);
}

static void drive_three_steps(bool select) {
  fern_reactor reactor = fern_reactor_new();
  fern_step steps[3];
  for (int i = 0; i < 3; i++) steps[i] = fern_wait(fern_reactor_register(reactor, i), tell_step, NULL, NULL);
  fern_value results[3];
  CHECK_OK(select ? fern_select(reactor, steps, 3, &results[0], &results[1]) : fern_run(reactor, steps, 3, results));
  CHECK_OK(fern_reactor_free(reactor));
}
static void run_three_steps(void) { drive_three_steps(false); }
static void select_three_steps(void) { drive_three_steps(true); }

TEST(seeds_reach_every_order_and_repeat_it, .carriers = CARRIERS_4) {
  CHECK_EQ(count_stories(three_awaited, 100), 6);
  CHECK_EQ(count_stories(two_that_sleep_alike, 100), 4);
  CHECK_EQ(count_stories(one_choice, 100), 3);
  CHECK_EQ(count_stories(run_three_steps, 100), 6);
  CHECK_EQ(count_stories(select_three_steps, 100), 1);
}

static fern_channel crossing;
static fern_value dawdle(void *number) {
  usleep(real_now() / 7 % 500);
  return tell((intptr_t)number), 0;
}
static fern_value busy_member(void *number) {
  for (int i = 0; i < 6; i++) {
    fern_timeout_push((i + 1) * FERN_MILLISECOND);
    fern_status status = (intptr_t)number % 2 ? fern_channel_send(crossing, NULL) : fern_channel_receive(crossing, NULL);
    tell(status == FERN_OK ? (intptr_t)number : 25);
    if (i % 3 == 0) fern_blocking(dawdle, number, NULL);
    for (int spins = 0; spins < 100; spins++) fern_yield();
    fern_deadline_pop();
  }
  return 0;
}
static void medley(void) {
  crossing = fern_channel_new(0, 0);
  fern_scope scope = fern_scope_open(5);
  for (int i = 0; i < 7; i++) CHECK_OK(fern_scope_spawn(scope, busy_member, ARG(i)));
  CHECK_OK(fern_scope_close(scope, NULL));
  CHECK_OK(fern_channel_free(crossing));
}

TEST(blocking_calls_of_any_length_change_no_order, .carriers = CARRIERS_4) { CHECK_EQ(count_stories(medley, 10), 10); }

TEST(a_yield_still_lets_every_other_task_run, .carriers = CARRIERS_4) {
  for (int seed = 0; seed < 50; seed++) {
    CHECK_OK(fern_replay_begin(seed));
    story[0] = '\0';
    for (int i = 0; i < 20; i++) CHECK_OK(fern_detach(fern_spawn(tell_twice, ARG(i))));
    CHECK_OK(fern_yield());
    CHECK_EQ(strlen(story), 20);
    CHECK_OK(fern_replay_end());
    CHECK_EQ(strlen(story), 40);
  }
}

TEST(loops_that_poll_see_time_pass, .carriers = CARRIERS_4) {
  CHECK_OK(fern_replay_begin(1));
  fern_future sleeper = fern_spawn(sleep_for, ARG(10 * FERN_MILLISECOND)), job = fern_spawn_blocking(tell_once, NULL);
  while (fern_is_alive(sleeper) || fern_is_alive(job)) CHECK_OK(fern_yield());
  CHECK_OK(fern_await(sleeper, NULL));
  CHECK_OK(fern_await(job, NULL));
  for (fern_nanos until = fern_now() + 10 * FERN_MILLISECOND; fern_now() < until;) {}
  CHECK_OK(fern_timeout_push(10 * FERN_MILLISECOND));
  while (fern_interrupted() == FERN_OK) {}
  CHECK_OK(fern_deadline_pop());
}

static sem_t go;
static fern_value wait_for_go(void *unused) { return (void)unused, sem_wait(&go); }
static fern_value post_later(void *unused) { return (void)unused, fern_sleep(20 * FERN_MILLISECOND), sem_post(&go); }
static fern_value block_for(void *microseconds) { return usleep((intptr_t)microseconds); }

TEST(time_does_not_jump_past_a_blocking_call, .carriers = CARRIERS_4) {
  CHECK_OK(fern_replay_begin(1));
  CHECK_OK(fern_timeout_push(HOUR));
  CHECK_OK(fern_blocking(block_for, ARG(20000), NULL));
  CHECK_OK(fern_blocking(block_for, ARG(1100000), NULL));
  CHECK_OK(fern_interrupted());

  sem_init(&go, 0, 0);
  fern_future poster = fern_spawn(post_later, NULL);
  CHECK_OK(fern_blocking(wait_for_go, NULL, NULL));
  CHECK_OK(fern_await(poster, NULL));
  CHECK_OK(fern_interrupted());
  CHECK_OK(fern_deadline_pop());
}

static int ends[2];
static fern_reactor remote_reactor;
static void *answer_later(void *token) {
  usleep(20000);
  CHECK_EQ(write(ends[1], "x", 1), 1);
  usleep(20000);
  CHECK_OK(fern_reactor_complete(remote_reactor, (fern_token)token, 9));
  return NULL;
}

TEST(time_keeps_pace_while_the_outside_may_answer, .carriers = CARRIERS_4) {
  CHECK_EQ(pipe(ends), 0);
  CHECK_OK(fern_replay_begin(1));
  fern_nanos began = fern_now(), really = real_now();
  CHECK_OK(fern_timeout_push(30 * FERN_MILLISECOND));
  CHECK_EQ(fern_wait_fd(ends[0], FERN_READABLE), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
  CHECK_EQ(fern_now() - began, 30 * FERN_MILLISECOND);
  CHECK_GE(real_now() - really, 30 * FERN_MILLISECOND);

  remote_reactor = fern_reactor_new();
  fern_token token = fern_reactor_register_remote(remote_reactor);
  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, answer_later, ARG(token)), 0);
  CHECK_OK(fern_timeout_push(HOUR));
  CHECK_EQ(fern_wait_fd(ends[0], FERN_READABLE), FERN_READABLE);
  fern_value value;
  CHECK_EQ(fern_reactor_poll(remote_reactor, &token, &value, 1), 1);
  CHECK_OK(fern_deadline_pop());
  pthread_join(thread, NULL);
  CHECK_OK(fern_reactor_free(remote_reactor));
  close(ends[0]), close(ends[1]);
}

static fern_value write_after_an_hour(void *unused) { return (void)unused, fern_sleep(HOUR), write(ends[1], "x", 1); }

TEST(an_ignored_descriptor_holds_nothing_back, .carriers = CARRIERS_4) {
  CHECK_EQ(pipe(ends), 0);
  fern_socket reader = fern_socket_adopt(ends[0]);
  CHECK_OK(fern_replay_begin(1));
  CHECK_OK(fern_replay_ignore_fd(ends[0], true));
  fern_nanos began = fern_now();
  CHECK_OK(fern_detach(fern_spawn(write_after_an_hour, NULL)));
  CHECK_OK(fern_timeout_push(2 * HOUR));
  char byte;
  CHECK_OK(fern_socket_read(reader, &byte, 1, NULL));
  CHECK_EQ(fern_now() - began, HOUR);
  CHECK_EQ(fern_wait_fd(ends[0], FERN_READABLE), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
  CHECK_OK(fern_replay_ignore_fd(ends[0], false));
  CHECK_OK(fern_socket_close(reader));
  close(ends[1]);
  CHECK_EQ(fern_replay_ignore_fd(ends[0], true), -EBADF);
  CHECK_EQ(fern_replay_ignore_fd(-1, false), -EBADF);
}

TEST(an_ignored_token_holds_nothing_back, .carriers = CARRIERS_0) {
  CHECK_OK(fern_replay_begin(1));
  fern_reactor reactor = fern_reactor_new();
  fern_token token = fern_reactor_register_remote(reactor);
  for (int twice = 0; twice < 2; twice++) CHECK_OK(fern_replay_ignore_token(reactor, token));
  CHECK_OK(fern_sleep(HOUR));
  CHECK_OK(fern_reactor_withdraw(reactor, token));
  CHECK_EQ(fern_replay_ignore_token(reactor, token), FERN_BAD_HANDLE);
  CHECK_OK(fern_sleep(HOUR));
  CHECK_OK(fern_reactor_free(reactor));
}

TEST(timers_keep_what_is_left_of_them, .carriers = CARRIERS_0) {
  fern_reactor reactor = fern_reactor_new();
  fern_token token;
  fern_value value;
  fern_reactor_register_timer(reactor, 2 * HOUR, 2);
  fern_reactor_register_timer(reactor, HOUR, 1);
  CHECK_OK(fern_replay_begin(1));
  CHECK_EQ(fern_reactor_poll(reactor, &token, &value, 1), 1);
  CHECK_EQ(value, 1);
  fern_reactor_register_timer(reactor, FERN_MILLISECOND, 3);
  CHECK_OK(fern_replay_end());
  CHECK_EQ(fern_reactor_poll(reactor, &token, &value, 1), 1);
  CHECK_EQ(value, 3);
  CHECK_EQ(fern_reactor_try_wait(reactor), -EAGAIN);
  CHECK_OK(fern_reactor_free(reactor));
}

static fern_mutex pair[2];
static fern_value lock_both(void *first) {
  CHECK_OK(fern_mutex_lock(pair[!!first]));
  CHECK_OK(fern_sleep(HOUR));
  fern_status status = fern_mutex_lock(pair[!first]);
  fern_mutex_unlock(pair[0]), fern_mutex_unlock(pair[1]);
  return status;
}

TEST(a_cycle_is_broken_before_time_moves, .carriers = CARRIERS_0, .prints = "deadlock") {
  CHECK_OK(fern_replay_begin(1));
  pair[0] = fern_mutex_new(), pair[1] = fern_mutex_new();
  fern_nanos began = fern_now();
  fern_future a = fern_spawn(lock_both, NULL), b = fern_spawn(lock_both, pair), later = fern_spawn(sleep_for, ARG(2 * HOUR));
  fern_value first, second;
  CHECK_OK(fern_await(a, &first));
  CHECK_OK(fern_await(b, &second));
  CHECK_EQ(first + second, -EDEADLK);
  CHECK_EQ(fern_now() - began, HOUR);
  CHECK_OK(fern_await(later, NULL));
  CHECK_OK(fern_mutex_free(pair[0]));
  CHECK_OK(fern_mutex_free(pair[1]));
}

static fern_value count_leaves(void *depth) {
  if (!depth) return CHECK(test_counters().stacks < 4000), 1;
  fern_future halves[] = {fern_spawn(count_leaves, (char *)depth - 1), fern_spawn(count_leaves, (char *)depth - 1)};
  fern_value left, right;
  CHECK_OK(fern_await(halves[0], &left));
  CHECK_OK(fern_await(halves[1], &right));
  return left + right;
}

TEST(a_large_tree_needs_few_stacks, .carriers = CARRIERS_0, .gate = "direct") {
  CHECK_OK(fern_replay_begin(1));
  CHECK_EQ(count_leaves(ARG(16)), 1 << 16);
}

static fern_value begin_in_task(void *unused) { return (void)unused, fern_replay_begin(1); }

TEST(misuse_is_refused) {
  uint64_t seed = 0;
  fern_value status;
  CHECK(!fern_replay_seed(&seed));
  CHECK_EQ(fern_replay_end(), -EINVAL);
  CHECK_OK(fern_await(fern_spawn(begin_in_task, NULL), &status));
  CHECK_EQ(status, FERN_WRONG_THREAD);
  CHECK_OK(fern_replay_begin(UINT64_MAX));
  CHECK(fern_replay_seed(NULL) && fern_replay_seed(&seed) && seed == UINT64_MAX);
  fern_future sleeper = fern_spawn(sleep_for, ARG(FERN_FOREVER));
  CHECK_EQ(fern_replay_begin(2), -EBUSY);
  CHECK_OK(fern_timeout_push(HOUR));
  CHECK_EQ(fern_replay_end(), -EBUSY);
  CHECK_OK(fern_deadline_pop());
  CHECK_OK(fern_replay_end());
  CHECK_OK(fern_await(sleeper, NULL));
}

TEST(the_variable_starts_a_replay, .carriers = CARRIERS_0) {
  if (getenv("FERN_SEED")) {
    uint64_t seed;
    fern_nanos began = fern_now();
    if (!fern_replay_seed(&seed)) return;
    two_that_sleep_alike();
    CHECK_EQ(fern_now() - began, HOUR);
    CHECK_OK(fern_replay_begin(3));
    CHECK_OK(fern_replay_end());
    CHECK(fern_replay_seed(&seed));
    printf("replayed %lu\n", seed);
    return;
  }
#define WITH_SEED(text) "FERN_SEED=" text " $TEST_EMULATOR \"$TEST_OUT/tests/c/replay\" the_variable_starts_a_replay 2>&1"
  char output[1024];
  CHECK_EQ(test_shell(WITH_SEED("18446744073709551615"), output, sizeof output), 0);
  CHECK_TEXT(output, "replayed 18446744073709551615\n");
  const char *wrong[] = {WITH_SEED("18446744073709551616"), WITH_SEED("-1"), WITH_SEED("1x")};
  for (size_t i = 0; i < COUNT(wrong); i++) {
    CHECK_EQ(test_shell(wrong[i], output, sizeof output), 0);
    CHECK_CONTAINS(output, "fern: FERN_SEED is \"");
    CHECK_CONTAINS(output, "it accepts a number from 0 to 18446744073709551615");
  }
}

TEST(the_example_finds_its_bug, .carriers = CARRIERS_4) {
  char output[1024];
  CHECK_EQ(test_shell(EXAMPLE("replay"), output, sizeof output), 0);
  CHECK_CONTAINS(output, "stale entry:\n  a reader finds 1\n  the writer stores 2\n  a reader caches 1\n");
}
