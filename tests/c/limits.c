/* Each stated limit can be reached, and one more is refused. bad_input.c has the refusals of sizes. */
#include "shapes.h"

#include <unistd.h>

#define ALONE .carriers = CARRIERS_0
#define SLOWLY .seconds = 120

TEST(a_million_tasks, .carriers = CARRIERS_0 | CARRIERS_4, SLOWLY) { unstarted_tasks(test_rounds(1000000)); }
TEST(a_long_chain_of_awaits_is_cancelled, ALONE, SLOWLY) { chain_of_awaits(test_rounds(20000)); }
TEST(many_sleepers_are_cancelled, .carriers = CARRIERS_4, SLOWLY) { sleeping_tasks(test_rounds(20000)); }
TEST(a_scope_reports_every_throw, ALONE, SLOWLY) { throws_in_a_scope(test_rounds(1000000)); }
TEST(the_deepest_scopes, ALONE, SLOWLY) { nested_scopes(test_rounds(FERN_MAX_NESTING)); }
TEST(the_largest_race, ALONE, SLOWLY) { tasks_in_a_race(test_rounds(FERN_MAX_CASES)); }
TEST(the_largest_choice, ALONE, SLOWLY) { cases_on_many_channels(test_rounds(FERN_MAX_CASES)); }
TEST(the_largest_choice_on_one_channel, ALONE, SLOWLY) { cases_on_one_channel(FERN_MAX_CASES); }
TEST(a_million_items, ALONE, SLOWLY) { buffered_items(test_rounds(1000000)); }
TEST(a_million_task_local_values, ALONE, SLOWLY) { task_local_values(test_rounds(1000000)); }
TEST(a_million_steps, ALONE, SLOWLY) { steps_on_timers(test_rounds(1000000)); }
TEST(a_wide_select, ALONE, SLOWLY) { steps_in_a_select(test_rounds(500000)); }

static bool is_back_below(long kib) {
  CHECK_OK(RESULT(fern_spawn(identity, NULL)));
  return test_process_status("RssAnon") < kib;
}

TEST(a_burst_goes_back_though_the_work_never_pauses, ALONE, .gate = "direct", .not_emulated = "qemu returns no pages", SLOWLY) {
  long before = test_process_status("RssAnon");
  fern_scope scope = fern_scope_open(0);
  for (long i = 0; i < 300000; i++) CHECK_OK(fern_detach(SPAWN(identity, NULL, .name = "one of many", .scope = scope)));
  CHECK_GE(test_process_status("RssAnon"), before + (64 << 10));
  CHECK_OK(fern_scope_close(scope, NULL));
  EVENTUALLY(is_back_below(before + (8 << 10)));
}

TEST(too_many_steps, ALONE) {
  fern_reactor reactor = fern_reactor_new();
  fern_step step = fern_done(1);
  fern_value result;
  CHECK_EQ(fern_run(reactor, &step, FERN_MAX_STEPS + 1, &result), -E2BIG);
  CHECK_EQ(fern_select(reactor, &step, FERN_MAX_STEPS + 1, &(int64_t){0}, &result), -E2BIG);
  CHECK_OK(fern_reactor_free(reactor));
}

TEST(the_most_carriers, .carriers = CARRIERS_1, .gate = "direct", .not_emulated = "qemu is slow to start threads", SLOWLY) {
  CHECK_OK(fern_set_carriers(FERN_MAX_CARRIERS));
  sleeping_tasks(2 * FERN_MAX_CARRIERS);
  CHECK_EQ(test_counters().threads, FERN_MAX_CARRIERS);
}

static fern_value arrive_and_block(void *pipe) { return increment(&arrived), read(NUMBER(pipe), &(char){0}, 1); }

TEST(blocking_calls_past_the_last_helper_queue, ALONE, .not_emulated = "qemu is slow to start threads", SLOWLY) {
  enum { HELPERS = 512, CALLS = HELPERS + 10 };
  int ends[2];
  CHECK_OK(pipe(ends));
  fern_future calls[CALLS];
  for (int i = 0; i < CALLS; i++) calls[i] = fern_spawn_blocking(arrive_and_block, ARG(ends[0]));
  EVENTUALLY(arrived == HELPERS);
  CHECK_EQ(test_counters().threads, HELPERS);
  CHECK_OK(close(ends[1]));
  for (int i = 0; i < CALLS; i++) CHECK_EQ(RESULT(calls[i]), 0);
  CHECK_OK(close(ends[0]));
}

/* The next two touch gigabytes, which CI leaves to `make growth`. */
static void skip_unless_asked(void) {
  if (!getenv("TEST_GIGABYTES")) test_skip("make growth runs it");
}

static fern_value last_byte(void *copy) { return ((char *)copy)[FERN_MAX_ITEM_SIZE - 1]; }

TEST(the_largest_item, ALONE, .gate = "direct", SLOWLY) {
  skip_unless_asked();
  char *item = array_of(FERN_MAX_ITEM_SIZE, 1);
  item[FERN_MAX_ITEM_SIZE - 1] = 7;
  CHECK_EQ(RESULT(SPAWN(last_byte, item, .arg_size = FERN_MAX_ITEM_SIZE)), 7);
  fern_channel channel = fern_channel_new(FERN_MAX_ITEM_SIZE, 1);
  CHECK_OK(fern_channel_send(channel, item));
  item[FERN_MAX_ITEM_SIZE - 1] = 0;
  CHECK_OK(fern_channel_receive(channel, item));
  CHECK_EQ(last_byte(item), 7);
  CHECK_OK(fern_channel_free(channel));
}

TEST(the_last_handle, ALONE, .gate = "direct", SLOWLY) {
  skip_unless_asked();
  fern_local *keys = array_of(FERN_MAX_HANDLES, sizeof *keys);
  for (long i = 0; i < FERN_MAX_HANDLES; i++) CHECK_OK(fern_handle_status((keys[i] = fern_local_new(NULL)).id));
  CHECK_EQ(fern_local_new(NULL).id, -EAGAIN);
  CHECK_OK(fern_local_free(keys[0]));
  keys[0] = fern_local_new(NULL);
  for (long i = 0; i < FERN_MAX_HANDLES; i++) CHECK_OK(fern_local_free(keys[i]));
}
