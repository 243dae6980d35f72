/* fern_shutdown. */
#include "bodies.h"

TEST(shutdown_of_an_unused_library_is_harmless) {
  CHECK_OK(fern_shutdown(0));
  CHECK_OK(fern_shutdown(FERN_FOREVER));
}

TEST(shutdown_cancels_and_drains_every_task) {
  fern_status ends[30] = {0};
  fern_future kept = fern_spawn(end_slowly, &ends[0]);
  for (size_t i = 1; i < COUNT(ends); i++) {
    CHECK_OK(fern_detach(SPAWN(end_slowly, &ends[i], .flags = i % 3 ? 0 : FERN_STAY)));
    if (i == COUNT(ends) / 2) CHECK_OK(fern_sleep(A_MOMENT));
  }
  CHECK_OK(fern_shutdown(FERN_FOREVER));
  for (size_t i = 0; i < COUNT(ends); i++) CHECK_EQ(ends[i], FERN_CANCELLED);
  fern_counters left = test_counters();
  CHECK_EQ(left.tasks + left.stacks + left.idle_stacks + left.threads, 0);
  CHECK_EQ(RESULT(kept), FERN_CANCELLED);
}

static fern_value spawn_a_successor(void *left) {
  fern_sleep(FERN_FOREVER);
  return left ? fern_detach(fern_spawn(spawn_a_successor, ARG(NUMBER(left) - 1))) : 0;
}
TEST(tasks_spawned_during_shutdown_are_cancelled_too) {
  CHECK_OK(fern_detach(fern_spawn(spawn_a_successor, ARG(20))));
  CHECK_OK(fern_shutdown(20 * FERN_SECOND));
  CHECK_EQ(test_counters().spawns, 21);
}

TEST(the_library_can_be_used_again) {
  fern_channel channel = fern_channel_new(sizeof(long), 1);
  for (size_t round = 0; round < 20; round++) {
    CHECK_OK(send_seven(ARG(channel.id)));
    CHECK_OK(fern_shutdown(FERN_FOREVER));
    CHECK_OK(fern_set_carriers(round % 4));
    fern_future receiver = fern_spawn(receive_long, ARG(channel.id));
    CHECK_EQ(test_counters().threads, round % 4);
    CHECK_OK(fern_wait_done(receiver));
    CHECK_EQ(RESULT(receiver), 7);
    CHECK_OK(fern_blocking(identity, NULL, NULL));
  }
  CHECK_OK(fern_channel_free(channel));
}

static fern_value resist(void *event) {
  CHECK_OK(fern_shield_push());
  CHECK_OK(wait_for_event(event));
  CHECK_OK(fern_shield_pop());
  return fern_interrupted();
}
TEST(a_timeout_leaves_the_pool_running) {
  fern_event go = fern_event_new();
  fern_future task = fern_spawn(resist, ARG(go.id));
  CHECK_EQ(fern_shutdown(A_MOMENT), FERN_TIMED_OUT);
  CHECK_EQ(test_counters().threads, fern_carriers());
  CHECK_OK(RESULT(fern_spawn(interruption, NULL)));
  CHECK_OK(fern_event_set(go));
  CHECK_EQ(RESULT(task), FERN_CANCELLED);
  CHECK_OK(fern_event_free(go));
}

static fern_value hold_then_increment(void *counter) {
  increment(counter);
  hold_thread(5 * A_MOMENT);
  return increment(counter);
}
TEST(shutdown_waits_for_a_blocking_call) {
  static atomic_long steps;
  CHECK_OK(fern_detach(fern_spawn_blocking(hold_then_increment, &steps)));
  HOLD_THREAD_UNTIL(steps);
  CHECK_OK(fern_shutdown(FERN_FOREVER));
  CHECK_EQ(steps, 2);
}

static fern_value await_a_sleeper(void *unused) { return RESULT(SPAWN(sleep_forever, unused, .flags = FERN_STAY)); }
TEST(shutdown_reaches_the_tasks_of_other_hosts) {
  host other;
  host_start(&other, await_a_sleeper, NULL);
  EVENTUALLY(test_counters().stacks == 1);
  CHECK_OK(fern_shutdown(FERN_FOREVER));
  CHECK_EQ(host_join(&other), FERN_CANCELLED);
}

static fern_value shut_down(void *unused) { return (void)unused, fern_shutdown(FERN_FOREVER); }
TEST(a_task_cannot_shut_down) {
  CHECK_EQ(RESULT(fern_spawn(shut_down, NULL)), FERN_WRONG_THREAD);
  CHECK_EQ(RESULT(fern_spawn_blocking(shut_down, NULL)), FERN_WRONG_THREAD);
}

static fern_value spawn_and_shut_down(void *counter) {
  for (long i = 0; i < test_rounds(100); i++) {
    fern_future task = fern_spawn(increment, counter);
    fern_status status = i % 3 ? FERN_OK : shut_down(NULL);
    CHECK(status == FERN_OK || status == -EBUSY);
    CHECK_OK(fern_wait_done(task));
    CHECK_OK(fern_await(task, NULL));
  }
  return 0;
}
TEST(a_spawn_that_races_a_shutdown_still_runs) {
  atomic_long ran = 0;
  host hosts[3];
  for (size_t i = 0; i < COUNT(hosts); i++) host_start(&hosts[i], spawn_and_shut_down, &ran);
  for (size_t i = 0; i < COUNT(hosts); i++) host_join(&hosts[i]);
  CHECK_EQ(ran, COUNT(hosts) * test_rounds(100));
}

static fern_value shut_down_soon(void *unused) {
  EVENTUALLY(test_counters().threads > 0);
  return shut_down(unused);
}
/* The spawner never waits, so only a pool that starts again can run its task. */
TEST(a_spawn_that_spans_a_shutdown_restarts_the_pool, .carriers = CARRIERS_1) {
  static char argument[16 << 20]; /* copying it keeps the spawn in progress for a while */
  for (int i = 0; i < 4; i++) {
    host closer;
    CHECK_OK(fern_shutdown(FERN_FOREVER));
    host_start(&closer, shut_down_soon, NULL);
    fern_future task = SPAWN(identity, argument, .arg_size = sizeof argument);
    HOLD_THREAD_UNTIL(!fern_is_alive(task));
    CHECK_OK(fern_await(task, NULL) + host_join(&closer));
  }
}

TEST(threads_and_memory_go_back, .gate = "direct", .not_emulated = "qemu has threads and memory of its own") {
  enum { TASKS = 3000 };
  long before = test_process_status("RssAnon");
  for (int i = 0; i < TASKS; i++) CHECK_OK(fern_detach(fern_spawn(sleep_forever, NULL)));
  EVENTUALLY(test_counters().stacks == TASKS);
  long used = test_process_status("RssAnon") - before;
  CHECK_OK(fern_shutdown(FERN_FOREVER));
  CHECK_LE(test_process_status("RssAnon") - before, used / 10);
  HOLD_THREAD_UNTIL(test_process_status("Threads") == 1);
}

static fern_value clean_up_behind_a_shield(void *unused) {
  fern_sleep(FERN_FOREVER);
  CHECK_OK(fern_shield_push());
  CHECK_OK(fern_sleep(A_MOMENT));
  return fern_shield_pop() + NUMBER(unused);
}

/* Meanwhile the host wakes inside the library, looks at the count of tasks, and parks again. */
TEST(a_task_is_still_itself_after_the_hosts_turn_in_a_shutdown) {
  fern_future task = parked(clean_up_behind_a_shield, NULL);
  CHECK_OK(fern_shutdown(FERN_FOREVER));
  CHECK_OK(RESULT(task));
}
