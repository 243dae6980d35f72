/* Spawn, await, detach, cancel, yield, sleep and throw. */
#include "bodies.h"

TEST(await_gives_the_result, .callers = HOST | TASK) {
  const fern_value results[] = {0, 1, -1, FERN_THROWN, INT64_MIN, INT64_MAX};
  for (size_t i = 0; i < COUNT(results); i++) CHECK_EQ(RESULT(fern_spawn(identity, ARG(results[i]))), results[i]);
  CHECK_OK(fern_await(fern_spawn_with(identity, NULL, NULL), NULL));
}

TEST(futures_are_awaited_in_any_order, .callers = HOST | TASK) {
  enum { TASKS = 3001 };
  static fern_future futures[TASKS];
  for (long i = 0; i < TASKS; i++) futures[i] = fern_spawn(identity, ARG(i));
  for (long i = 0; i < TASKS; i++) CHECK_EQ(RESULT(futures[i * 1000 % TASKS]), i * 1000 % TASKS);
}

static fern_value fibonacci(void *n) {
  if (NUMBER(n) < 2) return NUMBER(n);
  fern_future left = fern_spawn(fibonacci, ARG(NUMBER(n) - 1)), right = fern_spawn(fibonacci, ARG(NUMBER(n) - 2));
  return RESULT(left) + RESULT(right);
}
TEST(a_tree_of_tasks_adds_up, .callers = HOST | TASK) { CHECK_EQ(fibonacci(ARG(20)), 6765); }

static fern_value chain_to_a_sleeper(void *depth) {
  if (!depth) return fern_sleep(FERN_FOREVER);
  return RESULT(fern_spawn(chain_to_a_sleeper, ARG(NUMBER(depth) - 1)));
}
TEST(cancellation_runs_down_a_long_chain_of_awaits) {
  long depth = test_rounds(5000);
  fern_future top = fern_spawn(chain_to_a_sleeper, ARG(depth));
  EVENTUALLY(test_counters().stacks == (uint64_t)depth + 1);
  CHECK_OK(fern_cancel(top));
  CHECK_EQ(RESULT(top), FERN_CANCELLED);
}

TEST(await_consumes_the_handle) {
  fern_future task = fern_spawn(identity, NULL);
  CHECK_OK(fern_handle_status(task.id));
  CHECK_GE(task.id, 1);
  CHECK_OK(fern_await(task, NULL));
  fern_future next = fern_spawn(sleep_forever, NULL);
  CHECK_EQ(fern_await(task, NULL), FERN_BAD_HANDLE);
  CHECK_EQ(fern_cancel(task), FERN_BAD_HANDLE);
  CHECK(!fern_is_alive(task));
  CHECK(fern_is_alive(next));
  CHECK_OK(fern_cancel(next));
  CHECK_EQ(RESULT(next), FERN_CANCELLED);
}

TEST(an_awaited_task_runs_next_on_the_callers_thread, .carriers = CARRIERS_0, .callers = HOST | TASK) {
  atomic_long turns = 0;
  fern_future first = fern_spawn(increment, &turns), second = fern_spawn(increment, &turns);
  CHECK_EQ(RESULT(second), 0);
  CHECK_EQ(RESULT(first), 1);
}

TEST(spawn_and_is_alive_never_switch, .callers = HOST | TASK) {
  atomic_long ran = 0;
  fern_future tasks[500];
  for (size_t i = 0; i < COUNT(tasks); i++) {
    tasks[i] = SPAWN(increment, &ran, .flags = FERN_STAY);
    CHECK(fern_is_alive(tasks[i]));
    CHECK_OK(fern_interrupted());
  }
  CHECK_EQ(ran, 0);
  for (size_t i = 0; i < COUNT(tasks); i++) CHECK_OK(fern_await(tasks[i], NULL));
}

TEST(is_alive_sees_an_end_on_another_carrier, .carriers = CARRIERS_POOL) {
  fern_future task = fern_spawn(identity, ARG(5));
  HOLD_THREAD_UNTIL(!fern_is_alive(task));
  CHECK_EQ(RESULT(task), 5);
}

static fern_value await_future(void *future) { return fern_await(HANDLE(fern_future, future), NULL); }
static fern_value wait_done(void *future) { return fern_wait_done(HANDLE(fern_future, future)); }

TEST(a_second_awaiter_is_refused, .callers = HOST | TASK) {
  fern_future task = fern_spawn(sleep_forever, NULL);
  fern_future first = parked(await_future, ARG(task.id));
  CHECK_EQ(fern_await(task, NULL), -EBUSY);
  CHECK(fern_is_alive(task));
  CHECK_OK(fern_cancel(task));
  CHECK_OK(RESULT(first));
}

static fern_value await_self(void *future) { return fern_await(*(fern_future *)future, NULL); }
TEST(a_task_cannot_await_itself) {
  fern_future self = SPAWN(await_self, &self, .flags = FERN_STAY);
  CHECK_OK(fern_wait_done(self));
  CHECK_EQ(RESULT(self), -EDEADLK);
}

TEST(many_can_wait_for_one_end, .callers = HOST | TASK) {
  fern_future task = fern_spawn(sleep_forever, NULL), watchers[20];
  for (size_t i = 0; i < COUNT(watchers); i++) watchers[i] = parked(wait_done, ARG(task.id));
  CHECK_OK(fern_cancel(task));
  CHECK_EQ(RESULT(task), FERN_CANCELLED);
  for (size_t i = 0; i < COUNT(watchers); i++) CHECK_OK(RESULT(watchers[i]));
}

TEST(wait_done_leaves_the_task_alone, .callers = HOST | TASK) {
  fern_event go = fern_event_new();
  fern_future task = fern_spawn(wait_for_event, ARG(go.id));
  CHECK_OK(fern_timeout_push(A_MOMENT));
  CHECK_EQ(fern_wait_done(task), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
  CHECK_OK(fern_event_set(go));
  CHECK_OK(fern_wait_done(task));
  CHECK_OK(fern_wait_done(task));
  CHECK(!fern_is_alive(task));
  CHECK_OK(RESULT(task));
  CHECK_OK(fern_event_free(go));
}

TEST(a_detached_task_runs_on, .callers = HOST | TASK) {
  static atomic_long ran;
  for (int i = 0; i < 100; i++) CHECK_OK(fern_detach(fern_spawn(increment, &ran)));
  EVENTUALLY(ran == 100);
}

TEST(detach_gives_up_the_handle) {
  fern_event go = fern_event_new();
  fern_future task = parked(wait_for_event, ARG(go.id));
  CHECK_OK(fern_detach(task));
  CHECK_EQ(fern_detach(task), FERN_BAD_HANDLE);
  CHECK_EQ(fern_await(task, NULL), FERN_BAD_HANDLE);
  CHECK_EQ(test_counters().tasks, 1);
  CHECK_OK(fern_event_set(go));
  CHECK_OK(fern_event_free(go));
}

TEST(a_detached_throw_is_printed, .prints = "thrown on purpose") { CHECK_OK(fern_detach(fern_spawn(throw_code, ARG(3)))); }

TEST(a_throw_is_printed_if_the_detach_comes_later, .prints = "thrown on purpose") {
  fern_future task = fern_spawn(throw_code, ARG(3));
  CHECK_OK(fern_wait_done(task));
  CHECK_OK(fern_detach(task));
}

static fern_value throw_text(void *text) { return fern_throw(1, text); }
TEST(a_name_of_any_length_is_copied_whole, .carriers = CARRIERS_0) {
  for (int length = 40; length >= 0; length--) {
    char name[41] = {0}, quoted[48];
    memset(name, 'n', length);
    snprintf(quoted, sizeof quoted, "\"%s\"", name);
    test_capture_begin();
    fern_future task = SPAWN(throw_text, "thrown", .name = name);
    memset(name, 'x', length);
    CHECK_OK(fern_wait_done(task));
    CHECK_OK(fern_detach(task));
    const char *printed = test_capture_end();
    CHECK_CONTAINS(printed, quoted);
  }
}
TEST(printed_text_cannot_forge_a_line) {
  test_capture_begin();
  fern_future task = SPAWN(throw_text, "one\nfern: two\033[2J", .name = "a\nb");
  CHECK_OK(fern_wait_done(task));
  CHECK_OK(fern_detach(task));
  EVENTUALLY(test_counters().handles == 0);
  const char *printed = test_capture_end();
  CHECK_CONTAINS(printed, "two");
  CHECK(!strchr(printed, '\033'));
  CHECK_TEXT(strchr(printed, '\n'), "\n");
}

static fern_value wait_three_times(void *unused) {
  (void)unused;
  CHECK_EQ(fern_sleep(FERN_FOREVER), FERN_CANCELLED);
  CHECK_EQ(fern_interrupted(), FERN_CANCELLED);
  CHECK_EQ(fern_yield(), FERN_CANCELLED);
  return 42;
}
TEST(cancellation_is_sticky, .callers = HOST | TASK) {
  fern_future task = parked(wait_three_times, NULL);
  CHECK_OK(fern_cancel(task));
  CHECK_OK(fern_cancel(task));
  CHECK_EQ(RESULT(task), 42);
}

TEST(a_task_cancelled_before_its_start_still_runs, .callers = HOST | TASK) {
  for (int i = 0; i < 200; i++) {
    fern_future task = fern_spawn(wait_three_times, NULL);
    CHECK_OK(fern_cancel(task));
    CHECK_EQ(RESULT(task), 42);
  }
}

TEST(cancelling_an_ended_task_keeps_its_result) {
  fern_future task = fern_spawn(identity, ARG(9));
  CHECK_OK(fern_wait_done(task));
  CHECK_OK(fern_cancel(task));
  CHECK_EQ(RESULT(task), 9);
  CHECK_OK(RESULT(fern_spawn(interruption, NULL)));
}

static fern_value compute_until_interrupted(void *started) {
  increment(started);
  HOLD_THREAD_UNTIL(fern_interrupted());
  return fern_interrupted();
}
TEST(a_computation_sees_its_cancellation, .carriers = CARRIERS_POOL) {
  atomic_long started = 0;
  fern_future task = fern_spawn(compute_until_interrupted, &started);
  HOLD_THREAD_UNTIL(started);
  CHECK_OK(fern_cancel(task));
  CHECK_EQ(RESULT(task), FERN_CANCELLED);
}

static fern_value await_a_computation(void *started) { return RESULT(fern_spawn(compute_until_interrupted, started)); }
static fern_value await_that_awaiter(void *started) { return RESULT(fern_spawn(await_a_computation, started)); }
TEST(a_computation_sees_its_awaiters_deadline, .callers = HOST | TASK) {
  CHECK_OK(fern_timeout_push(A_MOMENT));
  CHECK_EQ(await_that_awaiter(&(atomic_long){0}), FERN_CANCELLED);
  CHECK_OK(fern_deadline_pop());
}

TEST(a_computation_sees_its_awaiters_cancellation, .carriers = CARRIERS_POOL) {
  atomic_long started = 0;
  fern_future awaiter = fern_spawn(await_that_awaiter, &started);
  HOLD_THREAD_UNTIL(started);
  CHECK_OK(fern_cancel(awaiter));
  CHECK_EQ(RESULT(awaiter), FERN_CANCELLED);
}

static fern_value await_a_slow_ender(void *unused) {
  (void)unused;
  fern_status child = FERN_OK;
  CHECK_EQ(RESULT(fern_spawn(end_slowly, &child)), FERN_CANCELLED);
  CHECK_EQ(child, FERN_CANCELLED);
  return fern_yield();
}
TEST(cancelling_an_awaiter_cancels_and_joins_the_awaited, .callers = HOST | TASK) {
  fern_future awaiter = parked(await_a_slow_ender, NULL);
  CHECK_OK(fern_cancel(awaiter));
  CHECK_EQ(RESULT(awaiter), FERN_CANCELLED);
}

TEST(an_awaiter_cancelled_already_still_joins, .callers = HOST | TASK) {
  fern_future awaiter = SPAWN(await_a_slow_ender, NULL, .flags = FERN_STAY);
  CHECK_OK(fern_cancel(awaiter));
  CHECK_EQ(RESULT(awaiter), FERN_CANCELLED);
}

TEST(an_awaiters_deadline_cancels_the_awaited, .callers = HOST | TASK) {
  CHECK_OK(fern_timeout_push(A_MOMENT));
  CHECK_EQ(await_a_slow_ender(NULL), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
}

static char turns[16];
static fern_value take_three_turns(void *letter) {
  for (int i = 0; i < 3; i++) {
    turns[strlen(turns)] = (char)NUMBER(letter);
    CHECK_OK(i % 2 ? fern_sleep(-i) : fern_yield());
  }
  return 0;
}
TEST(yielders_take_turns, .callers = HOST | TASK) {
  fern_future b = SPAWN(take_three_turns, ARG('b'), .flags = FERN_STAY);
  fern_future c = SPAWN(take_three_turns, ARG('c'), .flags = FERN_STAY);
  take_three_turns(ARG('a'));
  CHECK_OK(RESULT(b) + RESULT(c));
  CHECK_TEXT(turns, "abcabcabc");
}

TEST(one_yield_starts_every_unstarted_task, .carriers = CARRIERS_0, .callers = HOST | TASK) {
  static atomic_long ran;
  for (int i = 0; i < 1000; i++) CHECK_OK(fern_detach(fern_spawn(increment, &ran)));
  CHECK_OK(fern_yield());
  CHECK_EQ(ran, 1000);
}

static fern_value sleep_long_enough(void *duration) {
  fern_nanos start = fern_now();
  CHECK_OK(fern_sleep(NUMBER(duration)));
  CHECK_GE(fern_now() - start, NUMBER(duration));
  return 0;
}
TEST(a_sleep_is_never_short, .callers = HOST | TASK) {
  fern_future sleepers[300];
  for (size_t i = 0; i < COUNT(sleepers); i++) sleepers[i] = fern_spawn(sleep_long_enough, ARG(i * i * 50));
  sleep_long_enough(ARG(1));
  sleep_long_enough(ARG(A_MOMENT));
  for (size_t i = 0; i < COUNT(sleepers); i++) CHECK_OK(RESULT(sleepers[i]));
}

TEST(a_huge_sleep_does_not_wrap) {
  fern_future sleeper = parked(sleep_forever, NULL);
  CHECK_OK(fern_timeout_push(A_MOMENT));
  CHECK_EQ(fern_sleep(FERN_FOREVER - 1), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
  CHECK_OK(fern_sleep(INT64_MIN));
  CHECK_OK(fern_cancel(sleeper));
  CHECK_EQ(RESULT(sleeper), FERN_CANCELLED);
}

TEST(now_is_the_monotonic_clock, .carriers = CARRIERS_0) {
  struct timespec clock;
  fern_nanos before = fern_now();
  clock_gettime(CLOCK_MONOTONIC, &clock);
  CHECK_LE(before, clock.tv_sec * FERN_SECOND + clock.tv_nsec);
  CHECK_GE(fern_now(), clock.tv_sec * FERN_SECOND + clock.tv_nsec);
}

static fern_value throw_from_a_buffer(void *number) {
  char message[32];
  snprintf(message, sizeof message, "frame %ld", NUMBER(number));
  fern_value code = fern_throw(NUMBER(number), message);
  memset(message, 'x', sizeof message);
  CHECK_OK(fern_yield());
  return code;
}
static fern_value catch_own_throw(void *number) {
  fern_value code;
  char want[32];
  CHECK_EQ(fern_await(fern_spawn(throw_from_a_buffer, number), &code), FERN_THROWN);
  CHECK_EQ(code, NUMBER(number));
  CHECK_OK(fern_yield());
  snprintf(want, sizeof want, "frame %ld", NUMBER(number));
  CHECK_TEXT(fern_thrown_message(), want);
  CHECK(!fern_thrown_next(NULL));
  return 0;
}
TEST(each_awaiter_keeps_its_own_message, .callers = HOST | TASK) {
  fern_future catchers[50];
  for (size_t i = 0; i < COUNT(catchers); i++) catchers[i] = fern_spawn(catch_own_throw, ARG(i));
  catch_own_throw(ARG(-7));
  for (size_t i = 0; i < COUNT(catchers); i++) CHECK_OK(RESULT(catchers[i]));
}

TEST(a_message_of_any_length_arrives_whole) {
  static char message[100001];
  for (size_t length = 0; length < sizeof message; length = length * 3 + 1) {
    memset(message, 'm', length);
    CHECK_EQ(fern_await(fern_spawn(throw_text, message), NULL), FERN_THROWN);
    CHECK_EQ(strlen(fern_thrown_message()), length);
  }
  CHECK_EQ(fern_await(fern_spawn(throw_text, NULL), NULL), FERN_THROWN);
  CHECK_TEXT(fern_thrown_message(), "");
}

static fern_value rethrow(void *unused) {
  (void)unused;
  fern_value code;
  CHECK_EQ(fern_await(fern_spawn(throw_code, ARG(4)), &code), FERN_THROWN);
  return fern_throw(code + 1, fern_thrown_message());
}
TEST(a_caught_message_can_be_thrown_again) {
  fern_value code;
  CHECK_EQ(fern_await(fern_spawn(rethrow, NULL), &code), FERN_THROWN);
  CHECK_EQ(code, 5);
  CHECK_TEXT(fern_thrown_message(), "thrown on purpose");
}

TEST(a_throw_on_a_host_only_returns_its_code) {
  CHECK_EQ(fern_throw(11, "ignored"), 11);
  CHECK_TEXT(fern_thrown_message(), "");
  CHECK(!fern_thrown_next(NULL));
  CHECK_EQ(RESULT(fern_spawn(identity, ARG(1))), 1);
}

TEST(counters_follow_a_task) {
  fern_counters before = test_counters();
  fern_future task = SPAWN(sleep_forever, NULL, .flags = FERN_STAY);
  CHECK_EQ(test_counters().tasks, 1);
  CHECK_EQ(test_counters().stacks, 0);
  settle();
  CHECK_EQ(test_counters().stacks, 1);
  CHECK_OK(fern_cancel(task));
  CHECK_OK(fern_wait_done(task));
  fern_counters after = test_counters();
  CHECK_EQ(after.tasks, 0);
  CHECK_EQ(after.stacks, 0);
  CHECK_EQ(after.handles, 1);
  CHECK_GE(after.idle_stacks, 1);
  CHECK_EQ(after.spawns, before.spawns + 1);
  CHECK_OK(fern_await(task, NULL));
}

TEST(counters_fit_the_callers_struct, .carriers = CARRIERS_0) {
  fern_counters shorter = {.size = offsetof(fern_counters, stacks), .stacks = 99};
  CHECK_EQ(fern_read_counters(&shorter), -EINVAL);
  CHECK_EQ(shorter.stacks, 99);
}
