/* Task-local values. */
#include "bodies.h"

static fern_local key, other_key;
static atomic_long dropped;
static void drop(void *value) { dropped += NUMBER(value); }

static fern_value keep_own_value(void *value) {
  CHECK(!fern_local_get(key));
  CHECK_OK(fern_local_set(key, value));
  CHECK_OK(fern_yield());
  return NUMBER(fern_local_get(key));
}

TEST(each_task_and_host_has_its_own_value, .callers = HOST | TASK) {
  key = fern_local_new(NULL);
  fern_future tasks[20];
  CHECK_EQ(keep_own_value(ARG(100)), 100);
  for (size_t i = 0; i < COUNT(tasks); i++) tasks[i] = fern_spawn(keep_own_value, ARG(i + 1));
  for (size_t i = 0; i < COUNT(tasks); i++) CHECK_EQ(RESULT(tasks[i]), i + 1);
  CHECK_EQ(RESULT(fern_spawn(keep_own_value, ARG(50))), 50);
  CHECK_EQ(on_another_host(keep_own_value, ARG(60)), 60);
  CHECK_EQ(on_another_host(keep_own_value, ARG(70)), 70);
  CHECK_EQ(fern_local_get(key), 100);
  CHECK_OK(fern_local_free(key));
}

static void drop_slowly(void *value) {
  test_pause();
  drop(value);
}
static fern_value replace_value(void *value) {
  CHECK_OK(fern_local_set(key, ARG(1000)));
  return fern_local_set(key, value);
}
TEST(the_last_value_is_dropped_before_the_awaiter_wakes, .callers = HOST | TASK) {
  key = fern_local_new(drop_slowly);
  CHECK_OK(RESULT(fern_spawn(replace_value, ARG(1))));
  CHECK_EQ(dropped, 1);
  fern_scope scope = fern_scope_open(0);
  CHECK_OK(fern_scope_spawn(scope, replace_value, ARG(2)));
  CHECK_OK(fern_scope_close(scope, NULL));
  CHECK_EQ(dropped, 3);
  CHECK_OK(fern_local_free(key));
}

static void never_drop(void *value) { FAIL("dropped %p", value); }
TEST(null_is_not_dropped) {
  key = fern_local_new(never_drop);
  CHECK_OK(RESULT(fern_spawn(replace_value, NULL)));
  CHECK_OK(fern_local_free(key));
}

TEST(a_hosts_value_is_dropped_at_thread_exit) {
  key = fern_local_new(drop);
  CHECK_OK(on_another_host(replace_value, ARG(4)));
  CHECK_EQ(dropped, 4);
  CHECK_OK(fern_local_free(key));
}

static fern_value set_and_throw(void *value) { return replace_value(value) + throw_code(ARG(2)); }
TEST(a_throw_survives_the_drops) {
  key = fern_local_new(drop_slowly);
  fern_value code;
  CHECK_EQ(fern_await(fern_spawn(set_and_throw, ARG(1)), &code), FERN_THROWN);
  CHECK_EQ(code, 2);
  CHECK_EQ(dropped, 1);
  CHECK_OK(fern_local_free(key));
}

static void move_to_other_key(void *value) { CHECK_OK(fern_local_set(other_key, value)); }
TEST(a_value_set_by_a_drop_is_dropped_too) {
  other_key = fern_local_new(drop);
  key = fern_local_new(move_to_other_key);
  CHECK_OK(RESULT(fern_spawn(replace_value, ARG(6))));
  CHECK_EQ(dropped, 6);
  CHECK_OK(fern_local_free(key) + fern_local_free(other_key));
}

static fern_value outlive_the_key(void *value) {
  CHECK_OK(fern_local_set(key, value));
  fern_sleep(FERN_FOREVER);
  CHECK(!fern_local_get(key));
  CHECK_EQ(fern_local_set(key, value), FERN_BAD_HANDLE);
  CHECK(!fern_local_get(other_key));
  return fern_local_set(other_key, ARG(10));
}
TEST(a_value_outlives_its_key_and_is_not_its_successors) {
  key = fern_local_new(drop);
  fern_future task = parked(outlive_the_key, ARG(1));
  CHECK_OK(fern_local_free(key));
  other_key = fern_local_new(drop);
  CHECK_OK(fern_cancel(task));
  CHECK_OK(RESULT(task));
  CHECK_EQ(dropped, 11);
  CHECK_OK(fern_local_free(other_key));
}

static fern_local keys[2000];
static fern_value use_every_key(void *unused) {
  (void)unused;
  for (size_t i = COUNT(keys); i > 0; i--) CHECK_OK(fern_local_set(keys[i - 1], ARG(i)));
  for (size_t i = 0; i < COUNT(keys); i++) CHECK_EQ(fern_local_get(keys[i]), i + 1);
  return 0;
}
TEST(a_task_may_have_thousands_of_values, .carriers = CARRIERS_0) {
  for (size_t i = 0; i < COUNT(keys); i++) keys[i] = fern_local_new(drop);
  CHECK_OK(RESULT(fern_spawn(use_every_key, NULL)));
  CHECK_EQ(dropped, COUNT(keys) * (COUNT(keys) + 1) / 2);
  for (size_t i = 0; i < COUNT(keys); i++) CHECK_OK(fern_local_free(keys[i]));
}
