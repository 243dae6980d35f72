/* fern_spawn_options. Stack sizes are in stacks.c, scopes in scopes.c. */
#include "bodies.h"

static fern_value check_copy(void *copy) {
  CHECK_EQ((uintptr_t)copy % 16, 0);
  CHECK_OK(fern_yield());
  fern_value length = 0;
  for (unsigned char *byte = copy; *byte; byte++) length += *byte == 'a';
  return length;
}
TEST(an_argument_of_any_size_is_copied, .callers = HOST | TASK) {
  static char argument[1 << 21];
  const size_t sizes[] = {1, 7, 8, FERN_INLINE_ARG_SIZE, FERN_INLINE_ARG_SIZE + 1, 4096, sizeof argument};
  fern_future tasks[COUNT(sizes)];
  for (size_t i = 0; i < COUNT(sizes); i++) {
    memset(argument, 'a', sizes[i] - 1);
    tasks[i] = SPAWN(check_copy, argument, .arg_size = sizes[i]);
    memset(argument, 0, sizes[i]);
  }
  for (size_t i = 0; i < COUNT(sizes); i++) CHECK_EQ(RESULT(tasks[i]), sizes[i] - 1);
}

TEST(the_name_is_copied, .prints = "\"resize\"") {
  char name[] = "resize";
  fern_future task = SPAWN(throw_code, ARG(1), .name = name, .flags = FERN_STAY);
  strcpy(name, "xxxxxx");
  CHECK_OK(fern_detach(task));
}

TEST(a_long_name_is_accepted) {
  static char name[70000];
  memset(name, 'n', sizeof name - 1);
  CHECK_EQ(RESULT(SPAWN(identity, ARG(1), .name = name)), 1);
  CHECK_EQ(RESULT(SPAWN(identity, ARG(2), .name = "")), 2);
}

TEST(a_task_told_to_stay_is_never_stolen, .callers = HOST | TASK) {
  fern_future tasks[100];
  for (size_t i = 0; i < COUNT(tasks); i++) tasks[i] = SPAWN(this_thread, NULL, .flags = FERN_STAY);
  hold_thread(A_MOMENT);
  EVENTUALLY(!fern_is_alive(tasks[COUNT(tasks) - 1]));
  for (size_t i = 0; i < COUNT(tasks); i++) CHECK_EQ(RESULT(tasks[i]), pthread_self());
}

static fern_value await_result(void *future) { return RESULT(HANDLE(fern_future, future)); }
TEST(a_task_stays_even_when_another_thread_awaits_it) {
  fern_future task = SPAWN(this_thread, NULL, .flags = FERN_STAY);
  host awaiter;
  host_start(&awaiter, await_result, ARG(task.id));
  hold_thread(A_MOMENT);
  EVENTUALLY(!fern_is_alive(task));
  CHECK_EQ(host_join(&awaiter), pthread_self());
}

static atomic_long dropped;
static void drop_result(fern_value result) { dropped += result; }
static void never_drop_arg(void *arg) { FAIL("dropped the argument %p of a task that could run", arg); }

TEST(a_result_that_is_taken_is_not_dropped) {
  CHECK_EQ(RESULT(SPAWN(identity, ARG(1), .drop_result = drop_result, .drop_arg = never_drop_arg)), 1);
  CHECK_OK(fern_shutdown(FERN_FOREVER));
  CHECK_EQ(dropped, 0);
}

TEST(a_detached_result_is_dropped_once, .callers = HOST | TASK) {
  long rounds = test_rounds(5000);
  for (long i = 0; i < rounds; i++) {
    fern_future task = SPAWN(identity, ARG(1), .drop_result = drop_result);
    if (i % 100 == 0) CHECK_OK(fern_wait_done(task));
    CHECK_OK(fern_detach(task));
  }
  EVENTUALLY(dropped >= rounds);
  test_pause();
  CHECK_EQ(dropped, rounds);
}

TEST(a_throw_is_not_a_result_to_drop) {
  CHECK_OK(fern_detach(SPAWN(throw_code, ARG(1), .drop_result = drop_result)));
  CHECK_OK(fern_shutdown(FERN_FOREVER));
  CHECK_EQ(dropped, 0);
}

static void drop_by_waiting(fern_value result) { dropped += RESULT(fern_spawn(identity, ARG(result))); }
TEST(a_drop_may_use_the_library, .callers = HOST | TASK) {
  CHECK_OK(fern_detach(SPAWN(identity, ARG(1), .drop_result = drop_by_waiting)));
  fern_future ended = SPAWN(identity, ARG(2), .drop_result = drop_by_waiting);
  CHECK_OK(fern_wait_done(ended));
  CHECK_OK(fern_detach(ended));
  EVENTUALLY(dropped == 3);
}

TEST(a_longer_struct_may_only_hold_defaults) {
  struct {
    fern_spawn_options known;
    uint64_t unknown;
  } options = {.known.size = sizeof options};
  CHECK_EQ(RESULT(fern_spawn_with(identity, ARG(3), &options.known)), 3);
  options.unknown = 1;
  CHECK_LE(fern_handle_status(fern_spawn_with(identity, NULL, &options.known).id), -1);
}

TEST(a_task_that_stays_starts_no_thread) {
  fern_future task = fern_spawn_with(identity, NULL, &(fern_spawn_options){.size = sizeof(fern_spawn_options), .flags = FERN_STAY});
  CHECK_OK(fern_await(task, NULL));
  fern_counters counters = {.size = sizeof counters};
  CHECK_OK(fern_read_counters(&counters));
  CHECK_EQ(counters.threads, 0);
}

static fern_value throw_owned(void *code) { return fern_throw_owned((fern_value)code, "owned", drop_result); }
TEST(an_owned_throw_is_dropped_unless_it_is_taken, .callers = HOST | TASK) {
  fern_value code;
  CHECK_EQ(fern_await(fern_spawn(throw_owned, ARG(1)), &code), FERN_THROWN);
  CHECK_EQ(dropped, 0);
  CHECK_OK(fern_detach(fern_spawn(throw_owned, ARG(1))));
  fern_future ended = fern_spawn(throw_owned, ARG(1));
  CHECK_OK(fern_wait_done(ended));
  CHECK_OK(fern_detach(ended));
  EVENTUALLY(dropped == 2);
}

static fern_value double_in_place(void *copy) {
  fern_value *words = copy;
  for (int i = 1; i <= words[0]; i++) words[i] *= 2;
  return 0;
}
static void drop_last_word(fern_value address) { dropped += ((fern_value *)address)[*(fern_value *)address]; }
TEST(a_result_may_be_as_wide_as_the_argument, .callers = HOST | TASK) {
  for (int count = 3; count <= 5; count += 2) {
    fern_value words[6] = {count, 1, 2, 3, 4, 5}, result[6] = {0};
    fern_spawn_options o = {.size = sizeof o, .flags = FERN_RESULT_IN_ARG, .arg_size = 8 * (count + 1), .drop_result = drop_last_word};
    CHECK_OK(fern_await(fern_spawn_with(double_in_place, words, &o), result));
    CHECK_EQ(result[count], 2 * count);
    dropped = 0;
    CHECK_OK(fern_detach(fern_spawn_with(double_in_place, words, &o)));
    fern_future ended = fern_spawn_with(double_in_place, words, &o);
    CHECK_OK(fern_wait_done(ended));
    CHECK_OK(fern_detach(ended));
    EVENTUALLY(dropped == 4 * count);
    o.arg_size = 7;
    CHECK_EQ(fern_handle_status(fern_spawn_with(double_in_place, words, &o).id), -EINVAL);
  }
}

static fern_value sleep_until_drained(void *duration) {
  CHECK_EQ(fern_thread_drain(), FERN_WRONG_THREAD);
  return fern_sleep((fern_nanos)duration);
}
TEST(a_drain_ends_the_tasks_that_stay, .callers = HOST) {
  fern_future left = SPAWN(sleep_until_drained, ARG(FERN_FOREVER), .flags = FERN_STAY);
  CHECK_EQ(fern_thread_tasks(), 1);
  CHECK_OK(fern_yield());
  CHECK_EQ(fern_thread_tasks(), 1);
  CHECK_OK(fern_thread_drain());
  CHECK_EQ(fern_thread_tasks(), 0);
  CHECK_EQ(RESULT(left), FERN_CANCELLED);
}
