/* fern_race and fern_race_ok. */
#include "bodies.h"

static atomic_long dropped;
static void drop_result(fern_value result) { dropped += result; }

TEST(the_losers_are_cancelled_and_joined, .callers = HOST | TASK) {
  fern_status losers[2] = {0};
  fern_future tasks[] = {SPAWN(end_slowly, &losers[0], .drop_result = drop_result),
                         SPAWN(identity, ARG(5), .drop_result = drop_result), fern_spawn(end_slowly, &losers[1])};
  int64_t winner;
  fern_value result;
  CHECK_OK(fern_race(tasks, COUNT(tasks), &winner, &result));
  CHECK_EQ(winner, 1);
  CHECK_EQ(result, 5);
  CHECK(losers[0] == FERN_CANCELLED && losers[1] == FERN_CANCELLED);
  CHECK_EQ(dropped, FERN_CANCELLED);
  for (size_t i = 0; i < COUNT(tasks); i++) CHECK_EQ(fern_await(tasks[i], NULL), FERN_BAD_HANDLE);
  CHECK_OK(fern_yield());
}

TEST(every_result_is_taken_or_dropped, .callers = HOST | TASK) {
  for (long round = 0; round < test_rounds(500); round++) {
    fern_future tasks[12];
    size_t count = 1 + round % COUNT(tasks);
    int64_t winner;
    fern_value result;
    dropped = 0;
    for (size_t i = 0; i < count; i++) tasks[i] = SPAWN(identity, ARG(1 << i), .drop_result = drop_result);
    CHECK_OK((round % 5 ? fern_race : fern_race_ok)(tasks, count, &winner, &result));
    CHECK_EQ(result, 1 << winner);
    CHECK_EQ(dropped + result, (1 << count) - 1);
  }
}

TEST(a_winner_may_throw, .callers = HOST | TASK) {
  fern_future tasks[] = {fern_spawn(sleep_forever, NULL), fern_spawn(throw_code, ARG(6))};
  int64_t winner;
  fern_value code;
  CHECK_EQ(fern_race(tasks, COUNT(tasks), &winner, &code), FERN_THROWN);
  CHECK_EQ(winner, 1);
  CHECK_EQ(code, 6);
  CHECK_TEXT(fern_thrown_message(), "thrown on purpose");
}

static fern_value race_sleepers(void *unused) {
  (void)unused;
  fern_status ends[2] = {0};
  fern_future tasks[] = {fern_spawn(end_slowly, &ends[0]), fern_spawn(end_slowly, &ends[1])};
  CHECK_OK(fern_race(tasks, COUNT(tasks), NULL, NULL));
  CHECK(ends[0] == FERN_CANCELLED && ends[1] == FERN_CANCELLED);
  return fern_yield();
}
TEST(interrupting_the_caller_cancels_them_all, .callers = HOST | TASK) {
  fern_future racer = parked(race_sleepers, NULL);
  CHECK_OK(fern_cancel(racer));
  CHECK_EQ(RESULT(racer), FERN_CANCELLED);
  for (fern_nanos timeout = 0; timeout <= A_MOMENT; timeout += A_MOMENT) {
    CHECK_OK(fern_timeout_push(timeout));
    CHECK_EQ(race_sleepers(NULL), FERN_TIMED_OUT);
    CHECK_OK(fern_deadline_pop());
  }
}

TEST(a_bad_or_repeated_handle_changes_nothing, .callers = HOST | TASK) {
  fern_event go = fern_event_new();
  fern_future waiting = fern_spawn(wait_for_event, ARG(go.id)), ended = fern_spawn(identity, ARG(1));
  CHECK_OK(fern_wait_done(ended));
  int64_t winner = 0;
  CHECK_EQ(fern_race((fern_future[]){waiting, ended, {0}}, 3, &winner, NULL), FERN_BAD_HANDLE);
  CHECK_EQ(winner, -1);
  winner = 0;
  CHECK_LE(fern_race_ok((fern_future[]){ended, waiting, ended}, 3, &winner, NULL), -1);
  CHECK_EQ(winner, -1);
  CHECK_OK(fern_event_set(go));
  CHECK_EQ(RESULT(ended), 1);
  CHECK_OK(RESULT(waiting));
  CHECK_OK(fern_event_free(go));
}

static fern_future leader;
static fern_value follow(void *result) {
  fern_wait_done(leader);
  CHECK_OK(fern_sleep(A_MOMENT));
  return NUMBER(result) < 0 ? fern_throw(NUMBER(result), "second") : NUMBER(result);
}
TEST(race_ok_lets_a_failure_drop_out, .callers = HOST | TASK) {
  leader = fern_spawn(throw_code, ARG(1));
  fern_future tasks[] = {leader, fern_spawn(sleep_forever, NULL), fern_spawn(follow, ARG(9))};
  int64_t winner;
  fern_value result;
  CHECK_OK(fern_race_ok(tasks, COUNT(tasks), &winner, &result));
  CHECK_EQ(winner, 2);
  CHECK_EQ(result, 9);
}

TEST(race_ok_reports_every_throw_if_all_fail, .callers = HOST | TASK) {
  leader = SPAWN(throw_code, ARG(1), .flags = FERN_STAY);
  fern_future tasks[] = {fern_spawn(follow, ARG(-2)), leader};
  int64_t winner;
  fern_value code;
  CHECK_EQ(fern_race_ok(tasks, COUNT(tasks), &winner, &code), FERN_THROWN);
  CHECK_EQ(winner, 1);
  CHECK_EQ(code, 1);
  CHECK_TEXT(fern_thrown_message(), "thrown on purpose");
  CHECK(fern_thrown_next(&code));
  CHECK_EQ(code, -2);
  CHECK_TEXT(fern_thrown_message(), "second");
  CHECK(!fern_thrown_next(&code));
}

TEST(a_race_of_thousands_has_one_winner) {
  static fern_future tasks[2000];
  size_t count = test_rounds(COUNT(tasks));
  for (size_t i = 0; i < count; i++) tasks[i] = fern_spawn(i == 150 ? identity : sleep_forever, NULL);
  int64_t winner;
  CHECK_OK(fern_race(tasks, count, &winner, NULL));
  CHECK_EQ(winner, 150);
}
