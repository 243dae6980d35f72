/* Scopes and the FERN_CONCURRENT block. */
#include "bodies.h"

static fern_value nap_then_increment(void *counter) {
  CHECK_OK(fern_sleep(100 * FERN_MICROSECOND));
  return increment(counter);
}
TEST(every_task_has_ended_at_the_close, .callers = HOST | TASK) {
  atomic_long ended = 0;
  fern_scope scope = fern_scope_open(0);
  for (int i = 0; i < 200; i++) CHECK_OK(fern_scope_spawn(scope, i % 2 ? increment : nap_then_increment, &ended));
  CHECK_OK(fern_scope_close(scope, NULL));
  CHECK_EQ(ended, 200);
  CHECK_EQ(fern_scope_close(scope, NULL), FERN_BAD_HANDLE);
  CHECK_EQ(fern_scope_spawn(scope, identity, NULL), FERN_BAD_HANDLE);
  CHECK_EQ(fern_scope_cancel(scope), FERN_BAD_HANDLE);
}

TEST(a_future_outlives_its_scope, .callers = HOST | TASK) {
  fern_scope scope = fern_scope_open(0);
  fern_future inside = SPAWN(identity, ARG(1), .scope = scope), after = SPAWN(identity, ARG(2), .scope = scope);
  CHECK_EQ(RESULT(inside), 1);
  CHECK_OK(fern_scope_close(scope, NULL));
  CHECK(!fern_is_alive(after));
  CHECK_EQ(RESULT(after), 2);
}

static fern_value read_copy(void *copy) { return fern_interrupted() ? -1 : *(long *)copy; }
TEST(a_member_gets_its_own_copy_and_the_scopes_cancellation, .callers = HOST | TASK) {
  for (long round = 0; round < 100; round++) {
    fern_future members[4];
    fern_scope scope = fern_scope_open(0);
    if (round % 2) CHECK_OK(fern_scope_cancel(scope));
    for (long i = 0; i < 4; i++) members[i] = SPAWN(read_copy, &i, .scope = scope, .arg_size = sizeof i);
    CHECK_OK(fern_scope_close(scope, NULL));
    for (long i = 0; i < 4; i++) {
      CHECK(!fern_is_alive(members[i]));
      CHECK_EQ(RESULT(members[i]), round % 2 ? -1 : i);
    }
  }
}

TEST(the_first_throw_cancels_the_siblings_and_the_opener, .callers = HOST | TASK) {
  fern_status siblings[5] = {0};
  fern_value code;
  fern_scope scope = fern_scope_open(0);
  for (size_t i = 0; i < COUNT(siblings); i++) CHECK_OK(fern_scope_spawn(scope, end_slowly, &siblings[i]));
  CHECK_OK(fern_scope_spawn(scope, throw_code, ARG(7)));
  CHECK_EQ(fern_sleep(AN_HOUR), FERN_CANCELLED);
  CHECK_EQ(fern_scope_close(scope, &code), FERN_THROWN);
  CHECK_EQ(code, 7);
  CHECK_TEXT(fern_thrown_message(), "thrown on purpose");
  CHECK(!fern_thrown_next(&code));
  for (size_t i = 0; i < COUNT(siblings); i++) CHECK_EQ(siblings[i], FERN_CANCELLED);
  CHECK_OK(fern_yield());
}

static fern_value throw_when_cancelled(void *code) {
  char message[32];
  CHECK_EQ(fern_sleep(AN_HOUR), FERN_CANCELLED);
  snprintf(message, sizeof message, "%ld", NUMBER(code));
  return fern_throw(NUMBER(code), message);
}
TEST(later_throws_are_not_lost, .callers = HOST | TASK) {
  fern_value code;
  fern_scope scope = fern_scope_open(0);
  for (long i = 0; i < 40; i++) CHECK_OK(fern_scope_spawn(scope, throw_when_cancelled, ARG(i)));
  CHECK_OK(fern_scope_spawn(scope, throw_code, ARG(-1)));
  CHECK_EQ(fern_scope_close(scope, &code), FERN_THROWN);
  CHECK_EQ(code, -1);
  uint64_t seen = 0;
  while (fern_thrown_next(&code)) {
    CHECK_EQ(atol(fern_thrown_message()), code);
    seen += UINT64_C(1) << code;
  }
  CHECK_EQ(seen, (UINT64_C(1) << 40) - 1);
}

TEST(a_throw_reaches_both_the_future_and_the_close, .callers = HOST | TASK) {
  fern_value code;
  fern_scope scope = fern_scope_open(0);
  CHECK_EQ(fern_await(SPAWN(throw_code, ARG(3), .scope = scope), &code), FERN_THROWN);
  CHECK_EQ(code, 3);
  CHECK_TEXT(fern_thrown_message(), "thrown on purpose");
  CHECK_EQ(fern_scope_close(scope, &code), FERN_THROWN);
  CHECK_EQ(code, 3);
  CHECK_TEXT(fern_thrown_message(), "thrown on purpose");
}

TEST(a_throw_in_a_scope_is_not_printed) {
  test_capture_begin();
  fern_scope scope = fern_scope_open(0);
  fern_future ended = SPAWN(throw_code, ARG(1), .scope = scope);
  CHECK_OK(fern_scope_spawn(scope, throw_code, ARG(2)));
  CHECK_OK(fern_detach(SPAWN(throw_code, ARG(3), .scope = scope)));
  CHECK_EQ(fern_scope_close(scope, NULL), FERN_THROWN);
  CHECK_OK(fern_detach(ended));
  CHECK_TEXT(test_capture_end(), "");
}

TEST(cancel_covers_present_and_future_tasks, .callers = HOST | TASK) {
  fern_status present = FERN_OK, future = FERN_OK;
  fern_scope scope = fern_scope_open(0);
  CHECK_OK(fern_scope_spawn(scope, end_slowly, &present));
  settle();
  CHECK_OK(fern_scope_cancel(scope));
  CHECK_OK(fern_scope_spawn(scope, end_slowly, &future));
  CHECK_EQ(fern_yield(), FERN_CANCELLED);
  CHECK_OK(fern_scope_close(scope, NULL));
  CHECK_EQ(present, FERN_CANCELLED);
  CHECK_EQ(future, FERN_CANCELLED);
  CHECK_OK(fern_yield());
}

static fern_value cancel_scope(void *scope) { return fern_scope_cancel(HANDLE(fern_scope, scope)); }
TEST(any_thread_may_cancel, .callers = HOST | TASK) {
  fern_scope scope = fern_scope_open(0);
  host canceller;
  host_start(&canceller, cancel_scope, ARG(scope.id));
  CHECK_EQ(fern_sleep(AN_HOUR), FERN_CANCELLED);
  CHECK_OK(host_join(&canceller));
  CHECK_OK(fern_scope_close(scope, NULL));
}

static atomic_long leaves;
static fern_value grow_tree(void *depth) {
  if (!depth) {
    leaves++;
    CHECK_EQ(fern_sleep(AN_HOUR), FERN_CANCELLED);
    return leaves--;
  }
  fern_scope scope = fern_scope_open(0);
  for (int i = 0; i < 3; i++) CHECK_OK(fern_scope_spawn(scope, grow_tree, ARG(NUMBER(depth) - 1)));
  CHECK_EQ(fern_scope_close(scope, NULL), FERN_CANCELLED);
  return 0;
}
TEST(cancellation_flows_down, .callers = HOST | TASK) {
  fern_future root = fern_spawn(grow_tree, ARG(5));
  EVENTUALLY(leaves == 243);
  CHECK_OK(fern_cancel(root));
  CHECK_OK(RESULT(root));
  CHECK_EQ(leaves, 0);
}

TEST(cancellation_does_not_flow_up, .callers = HOST | TASK) {
  fern_scope outer = fern_scope_open(0);
  fern_future sibling = SPAWN(sleep_forever, NULL, .scope = outer), other = SPAWN(sleep_forever, NULL, .scope = outer);
  fern_scope inner = fern_scope_open(0);
  CHECK_OK(fern_scope_spawn(inner, throw_code, NULL));
  CHECK_EQ(fern_scope_close(inner, NULL), FERN_THROWN);
  CHECK_OK(fern_cancel(other));
  CHECK_EQ(RESULT(other), FERN_CANCELLED);
  CHECK_OK(fern_sleep(A_MOMENT));
  CHECK(fern_is_alive(sibling));
  inner = fern_scope_open(0);
  CHECK_OK(fern_scope_spawn(inner, sleep_forever, NULL));
  CHECK_OK(fern_scope_cancel(outer));
  CHECK_EQ(fern_scope_close(inner, NULL), FERN_CANCELLED);
  CHECK_OK(fern_scope_close(outer, NULL));
  CHECK_EQ(RESULT(sibling), FERN_CANCELLED);
}

static fern_value open_a_scope_and_sleep(void *status) {
  fern_scope scope = fern_scope_open(0);
  CHECK_OK(fern_scope_spawn(scope, end_slowly, status));
  return fern_scope_close(scope, NULL);
}
TEST(a_scope_opened_when_cancelled_is_cancelled) {
  fern_status child = FERN_OK;
  fern_future opener = SPAWN(open_a_scope_and_sleep, &child, .flags = FERN_STAY);
  CHECK_OK(fern_cancel(opener));
  CHECK_EQ(RESULT(opener), FERN_CANCELLED);
  CHECK_EQ(child, FERN_CANCELLED);
}

static fern_value shield_beside_a_task(void *unused) {
  fern_scope scope = fern_scope_open(0);
  fern_future child = SPAWN(sleep_forever, unused, .scope = scope);
  CHECK_OK(fern_shield_push());
  CHECK_OK(fern_wait_done(child));
  CHECK_OK(fern_shield_pop());
  CHECK_EQ(RESULT(child), FERN_CANCELLED);
  return fern_scope_close(scope, NULL);
}
TEST(a_shield_inside_a_scope_does_not_cover_its_tasks) {
  fern_future opener = parked(shield_beside_a_task, NULL);
  CHECK_OK(fern_cancel(opener));
  CHECK_EQ(RESULT(opener), FERN_CANCELLED);
}

TEST(one_timeout_covers_a_whole_tree, .callers = HOST | TASK) {
  fern_status grandchild = FERN_OK;
  CHECK_OK(fern_timeout_push(A_MOMENT));
  fern_scope scope = fern_scope_open(0);
  fern_future child = SPAWN(open_a_scope_and_sleep, &grandchild, .scope = scope);
  CHECK_EQ(fern_scope_close(scope, NULL), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
  CHECK_EQ(RESULT(child), FERN_TIMED_OUT);
  CHECK_EQ(grandchild, FERN_TIMED_OUT);
}

static fern_value own_deadline(void *unused) { return (void)unused, fern_deadline(); }
TEST(tasks_inherit_the_deadline_of_the_open, .callers = HOST | TASK) {
  fern_nanos when = fern_now() + AN_HOUR;
  CHECK_OK(fern_deadline_push(when));
  fern_scope scope = fern_scope_open(0);
  CHECK_OK(fern_deadline_push(when - 1));
  CHECK_EQ(RESULT(SPAWN(own_deadline, NULL, .scope = scope)), when);
  CHECK_OK(fern_deadline_pop());
  CHECK_OK(fern_scope_close(scope, NULL));
  CHECK_OK(fern_deadline_pop());
}

TEST(a_throw_is_reported_before_an_interruption) {
  CHECK_OK(fern_timeout_push(0));
  fern_scope scope = fern_scope_open(0);
  CHECK_OK(fern_scope_spawn(scope, throw_code, NULL));
  CHECK_EQ(fern_scope_close(scope, NULL), FERN_THROWN);
  CHECK_EQ(fern_scope_close(fern_scope_open(0), NULL), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
}

static fern_scope shared;
static atomic_long running, finished;
static fern_value run_within_limit(void *limit) {
  CHECK_LE(++running, NUMBER(limit));
  CHECK_OK(fern_yield());
  running--;
  return finished++;
}
static fern_value spawn_fifty(void *limit) {
  for (int i = 0; i < 50; i++) CHECK_OK(fern_scope_spawn(shared, run_within_limit, limit));
  return 0;
}
TEST(a_limit_makes_spawners_wait, .callers = HOST | TASK) {
  for (long limit = 1; limit <= 3; limit++) {
    shared = fern_scope_open(limit);
    fern_future other = fern_spawn(spawn_fifty, ARG(limit));
    spawn_fifty(ARG(limit));
    CHECK_OK(RESULT(other));
    CHECK_OK(fern_scope_close(shared, NULL));
    CHECK_EQ(finished, 100 * limit);
  }
}

static fern_value spawn_an_increment(void *counter) { return fern_scope_spawn(shared, increment, counter); }
TEST(a_wait_at_the_limit_can_be_interrupted, .callers = HOST | TASK) {
  atomic_long ran = 0;
  shared = fern_scope_open(1);
  fern_future holder = SPAWN(sleep_forever, NULL, .scope = shared);
  CHECK_OK(fern_timeout_push(A_MOMENT));
  CHECK_EQ(spawn_an_increment(&ran), FERN_TIMED_OUT);
  CHECK_EQ(fern_handle_status(SPAWN(increment, &ran, .scope = shared, .name = "late").id), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
  fern_future first = parked(spawn_an_increment, &ran), second = parked(spawn_an_increment, &ran);
  CHECK_OK(fern_cancel(first));
  CHECK_EQ(RESULT(first), FERN_CANCELLED);
  CHECK_OK(fern_cancel(holder));
  CHECK_EQ(RESULT(holder), FERN_CANCELLED);
  CHECK_OK(RESULT(second));
  CHECK_OK(fern_scope_close(shared, NULL));
  CHECK_EQ(ran, 1);
}

static fern_value relay(void *left) {
  finished++;
  return left ? fern_scope_spawn(shared, relay, ARG(NUMBER(left) - 1)) : 0;
}
TEST(tasks_may_spawn_into_a_closing_scope, .callers = HOST | TASK) {
  shared = fern_scope_open(0);
  CHECK_OK(fern_scope_spawn(shared, relay, ARG(999)));
  CHECK_OK(fern_scope_close(shared, NULL));
  CHECK_EQ(finished, 1000);
}

static fern_value spawn_until_refused(void *counter) {
  long accepted = 0;
  fern_status status = FERN_OK;
  while (accepted < 50 && (status = spawn_an_increment(counter)) == FERN_OK) accepted++;
  CHECK(status == FERN_OK || status == FERN_BAD_HANDLE);
  return accepted;
}
TEST(a_spawn_that_races_the_close_is_joined_or_refused) {
  uint64_t seed = 1;
  for (long round = 0; round < test_rounds(200); round++) {
    atomic_long ran = 0;
    host spawner;
    shared = fern_scope_open(round % 3);
    host_start(&spawner, spawn_until_refused, &ran);
    CHECK_OK(fern_sleep(random_below(&seed, 100 * FERN_MICROSECOND)));
    CHECK_OK(fern_scope_close(shared, NULL));
    long joined = ran;
    CHECK_EQ(host_join(&spawner), joined);
  }
}

static fern_value close_scope(void *scope) { return fern_scope_close(HANDLE(fern_scope, scope), NULL); }
TEST(only_the_opener_may_close, .callers = HOST | TASK) {
  fern_scope scope = fern_scope_open(0);
  CHECK_EQ(RESULT(SPAWN(close_scope, ARG(scope.id), .scope = scope)), FERN_WRONG_THREAD);
  CHECK_EQ(on_another_host(close_scope, ARG(scope.id)), FERN_WRONG_THREAD);
  CHECK_OK(fern_scope_close(scope, NULL));
}

TEST(closing_out_of_order_closes_what_is_inside, .callers = HOST | TASK) {
  fern_status inner_task = FERN_OK;
  fern_scope outer = fern_scope_open(0);
  CHECK_OK(fern_shield_push());
  fern_scope inner = fern_scope_open(0);
  CHECK_OK(fern_timeout_push(AN_HOUR));
  CHECK_OK(fern_scope_spawn(inner, end_slowly, &inner_task));
  CHECK_EQ(fern_scope_close(outer, NULL), FERN_MISNESTED);
  CHECK_EQ(inner_task, FERN_CANCELLED);
  CHECK_EQ(fern_scope_close(inner, NULL), FERN_BAD_HANDLE);
  CHECK_EQ(fern_deadline_pop(), FERN_MISNESTED);
  CHECK_EQ(fern_shield_pop(), FERN_MISNESTED);
  CHECK_OK(fern_yield());
}

static fern_value return_with_a_scope_open(void *status) { return fern_scope_spawn(fern_scope_open(0), end_slowly, status); }
TEST(a_body_that_leaves_a_scope_open_is_misnested, .callers = HOST | TASK) {
  fern_status child = FERN_OK;
  CHECK_EQ(fern_await(fern_spawn(return_with_a_scope_open, &child), NULL), FERN_MISNESTED);
  CHECK_EQ(child, FERN_CANCELLED);
  fern_scope scope = fern_scope_open(0);
  CHECK_OK(fern_scope_spawn(scope, return_with_a_scope_open, &child));
  CHECK_EQ(fern_scope_close(scope, NULL), FERN_MISNESTED);
}

static fern_value return_with_a_deadline_open(void *unused) { return (void)unused, fern_timeout_push(0); }
TEST(a_deadline_left_open_dies_with_its_task, .carriers = CARRIERS_0) {
  fern_await(fern_spawn(return_with_a_deadline_open, NULL), NULL);
  CHECK_EQ(RESULT(fern_spawn(own_deadline, NULL)), FERN_FOREVER);
  CHECK_OK(fern_yield());
}

TEST(the_block_form_stores_its_outcome, .callers = HOST | TASK) {
  fern_outcome outer, inner;
  atomic_long ran = 0;
  FERN_CONCURRENT(scope, &outer) {
    CHECK_OK(fern_scope_spawn(scope, nap_then_increment, &ran));
    FERN_CONCURRENT_LIMIT(limited, 1, &inner) { CHECK_OK(fern_scope_spawn(limited, throw_code, ARG(8))); }
  }
  CHECK_OK(outer.status);
  CHECK_EQ(inner.status, FERN_THROWN);
  CHECK_EQ(inner.code, 8);
  CHECK_EQ(ran, 1);
}

TEST(break_and_continue_end_the_block) {
  atomic_long ran = 0;
  for (int i = 0; i < 2; i++) {
    fern_outcome outcome = {.status = 1};
    FERN_CONCURRENT(scope, &outcome) {
      CHECK_OK(fern_scope_spawn(scope, nap_then_increment, &ran));
      if (i) break;
      continue;
    }
    CHECK_OK(outcome.status);
    CHECK_EQ(ran, i + 1);
  }
}

static void return_from_a_block(fern_status *child, bool misnested) {
  fern_outcome outcome;
  FERN_CONCURRENT(scope, &outcome) {
    CHECK_OK(fern_scope_spawn(scope, end_slowly, child));
    CHECK_OK(fern_scope_spawn(scope, throw_when_cancelled, ARG(31415)));
    if (misnested) CHECK_OK(fern_timeout_push(AN_HOUR));
    return;
  }
}
TEST(return_cancels_the_block_and_prints_its_throws, .callers = HOST | TASK) {
  for (int misnested = 0; misnested < 2; misnested++) {
    fern_status child = FERN_OK;
    test_capture_begin();
    return_from_a_block(&child, misnested);
    CHECK_CONTAINS(test_capture_end(), "threw 31415");
    CHECK_EQ(child, FERN_CANCELLED);
    CHECK_OK(fern_yield());
  }
}

TEST(a_huge_scope_is_cancelled, .carriers = CARRIERS_4) {
  const long tasks = test_rounds(20000);
  fern_scope scope = fern_scope_open(0);
  for (long i = 0; i < tasks; i++) CHECK_OK(fern_scope_spawn(scope, grow_tree, NULL));
  EVENTUALLY(leaves == tasks);
  CHECK_OK(fern_scope_cancel(scope));
  CHECK_OK(fern_scope_close(scope, NULL));
  CHECK_EQ(leaves, 0);
}
