/* Calls on the helper threads. */
#include "bodies.h"

#include <semaphore.h>

static sem_t gate;
static atomic_long entered;
static fern_value block_at_the_gate(void *result) {
  entered++;
  while (sem_wait(&gate) != 0) {}
  return NUMBER(result);
}
static fern_value call_blocking(void *result) {
  fern_value got;
  fern_status status = fern_blocking(block_at_the_gate, result, &got);
  return status ? status : got;
}

TEST(the_call_runs_on_another_thread, .callers = HOST | TASK) {
  fern_value thread;
  CHECK_OK(fern_blocking(this_thread, NULL, &thread));
  CHECK(thread != (fern_value)pthread_self());
  CHECK_OK(fern_blocking(identity, NULL, NULL));
  CHECK(RESULT(fern_spawn_blocking(this_thread, NULL)) != (fern_value)pthread_self());
}

TEST(only_the_caller_parks, .callers = HOST | TASK) {
  sem_init(&gate, 0, 0);
  fern_future callers[8];
  for (size_t i = 0; i < COUNT(callers); i++) callers[i] = parked(call_blocking, ARG(i));
  EVENTUALLY(entered == COUNT(callers));
  for (size_t i = 0; i < COUNT(callers); i++) sem_post(&gate);
  for (size_t i = 0; i < COUNT(callers); i++) CHECK_EQ(RESULT(callers[i]), i);
}

TEST(the_call_may_throw, .callers = HOST | TASK) {
  fern_value code;
  CHECK_EQ(fern_blocking(throw_code, ARG(5), &code), FERN_THROWN);
  CHECK_EQ(code, 5);
  CHECK_TEXT(fern_thrown_message(), "thrown on purpose");
  CHECK_OK(fern_blocking(identity, NULL, NULL));
  CHECK_EQ(fern_await(fern_spawn_blocking(throw_code, ARG(6)), &code), FERN_THROWN);
  CHECK_EQ(code, 6);
}

TEST(a_running_call_is_joined_despite_cancellation, .callers = HOST | TASK) {
  sem_init(&gate, 0, 0);
  fern_future tasks[] = {parked(call_blocking, ARG(3)), fern_spawn_blocking(block_at_the_gate, ARG(4))};
  EVENTUALLY(entered == 2);
  CHECK_OK(fern_cancel(tasks[0]) + fern_cancel(tasks[1]));
  CHECK_OK(fern_sleep(A_MOMENT));
  CHECK(fern_is_alive(tasks[0]) && fern_is_alive(tasks[1]));
  sem_post(&gate);
  sem_post(&gate);
  CHECK_EQ(RESULT(tasks[0]), 3);
  CHECK_EQ(RESULT(tasks[1]), 4);
}

static fern_value use_tasks(void *channel) { return RESULT(fern_spawn(receive_long, channel)) + fern_sleep(FERN_MICROSECOND); }
TEST(the_call_may_use_the_library, .callers = HOST | TASK) {
  fern_channel channel = fern_channel_new(sizeof(long), 0);
  fern_future call = fern_spawn_blocking(use_tasks, ARG(channel.id));
  CHECK_OK(send_seven(ARG(channel.id)));
  CHECK_EQ(RESULT(call), 7);
  CHECK_OK(fern_channel_free(channel));
}

TEST(a_detached_call_runs) {
  static atomic_long ran;
  for (int i = 0; i < 100; i++) CHECK_OK(fern_detach(fern_spawn_blocking(increment, &ran)));
  HOLD_THREAD_UNTIL(ran == 100);
}

TEST(calls_in_a_row_share_threads, .carriers = CARRIERS_0) {
  atomic_long ran = 0;
  for (int i = 0; i < 500; i++) CHECK_OK(fern_blocking(increment, &ran, NULL));
  CHECK_EQ(ran, 500);
  CHECK_LE(test_counters().threads, 50);
}

TEST(threads_are_bounded_and_a_queued_call_can_be_cancelled, .carriers = CARRIERS_0) {
  enum { THREADS = 512 };
  static fern_future calls[THREADS + 10];
  sem_init(&gate, 0, 0);
  for (size_t i = 0; i < COUNT(calls); i++) calls[i] = fern_spawn_blocking(block_at_the_gate, ARG(i));
  EVENTUALLY(entered == THREADS);
  fern_future queued = parked(call_blocking, NULL);
  CHECK_OK(fern_cancel(queued));
  CHECK_EQ(RESULT(queued), FERN_CANCELLED);
  CHECK_OK(fern_timeout_push(A_MOMENT));
  CHECK_EQ(call_blocking(NULL), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
  CHECK_EQ(test_counters().threads, THREADS);
  for (size_t i = 0; i < COUNT(calls); i++) sem_post(&gate);
  for (size_t i = 0; i < COUNT(calls); i++) CHECK_EQ(RESULT(calls[i]), i);
  CHECK_EQ(entered, COUNT(calls));
}

TEST(idle_threads_end, .carriers = CARRIERS_0, .gate = "direct") {
  CHECK_OK(fern_blocking(identity, NULL, NULL));
  HOLD_THREAD_UNTIL((hold_thread(A_MOMENT), test_counters().threads == 0));
  CHECK_OK(fern_blocking(identity, NULL, NULL));
}
