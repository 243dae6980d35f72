/* A task that never has to wait must not starve its neighbours. */
#include "bodies.h"

#include <unistd.h>

static fern_channel channel;
static fern_mutex mutex;
static fern_semaphore semaphore;
static fern_event set_event;

static void pass_an_item(void) {
  CHECK_OK(fern_channel_send(channel, NULL));
  CHECK_OK(fern_channel_receive(channel, NULL));
}
static void pass_several(void) {
  CHECK_OK(fern_channel_send_many(channel, NULL, 3, NULL));
  CHECK_EQ(fern_channel_receive_many(channel, NULL, 3), 3);
}
static void take_the_mutex(void) { CHECK_OK(lock_and_unlock(ARG(mutex.id))); }
static void take_a_permit(void) { CHECK_OK(fern_semaphore_acquire(semaphore) + fern_semaphore_release(semaphore)); }
static void see_the_event(void) { CHECK_OK(fern_event_wait(set_event)); }
static void choose_the_event(void) {
  CHECK_OK(fern_choose(&(fern_case){.kind = FERN_CASE_EVENT, .handle = set_event.id}, 1, &(int64_t){0}));
}
static void await_a_child(void) { CHECK_OK(fern_await(SPAWN(identity, NULL, .flags = FERN_STAY), NULL)); }
static void await_a_named_child(void) { CHECK_OK(fern_await(SPAWN(identity, NULL, .name = "child"), NULL)); }
static void close_a_scope(void) { CHECK_OK(fern_scope_close(fern_scope_open(0), NULL)); }
static void yield(void) { CHECK_OK(fern_yield()); }

static void run_each_busy_loop_beside(fern_future (*start_neighbour)(void)) {
  void (*const loops[])(void) = {pass_an_item,     pass_several,  take_the_mutex, take_a_permit, see_the_event,
                                 choose_the_event, await_a_child, close_a_scope,  yield,         await_a_named_child};
  channel = fern_channel_new(0, FERN_UNBOUNDED);
  mutex = fern_mutex_new();
  semaphore = fern_semaphore_new(1);
  set_event = fern_event_new();
  CHECK_OK(fern_event_set(set_event));
  for (size_t i = 0; i < COUNT(loops); i++) {
    fern_future neighbour = start_neighbour();
    for (fern_nanos since = fern_now(); fern_is_alive(neighbour); loops[i]())
      if (fern_now() - since > 20 * FERN_SECOND) FAIL("loop %zu starved its neighbour", i);
    CHECK_GE(RESULT(neighbour), 0);
  }
  CHECK_OK(fern_channel_free(channel) + fern_mutex_free(mutex) + fern_semaphore_free(semaphore) + fern_event_free(set_event));
}

static fern_future unstarted_task(void) { return fern_spawn(identity, NULL); }
TEST(an_unstarted_task_is_served, .callers = HOST | TASK) { run_each_busy_loop_beside(unstarted_task); }

static fern_value nap(void *unused) { return (void)unused, fern_sleep(200 * FERN_MICROSECOND); }
static fern_future sleeper(void) { return SPAWN(nap, NULL, .flags = FERN_STAY); }
TEST(a_timer_is_served, .callers = HOST | TASK) { run_each_busy_loop_beside(sleeper); }

static fern_value cancel_future(void *future) { return fern_cancel(HANDLE(fern_future, future)); }
static fern_value wait_for_cancel(void *unused) { return sleep_forever(unused) - FERN_CANCELLED; }
static fern_future woken_from_afar(void) {
  fern_future task = parked(wait_for_cancel, NULL);
  CHECK_OK(on_another_host(cancel_future, ARG(task.id)));
  return task;
}
TEST(a_remote_wake_up_is_served, .callers = HOST | TASK) { run_each_busy_loop_beside(woken_from_afar); }

static int ends[2];
static fern_value read_a_byte(void *unused) {
  (void)unused;
  CHECK_OK(choose_fd(ends[0], FERN_READABLE));
  return read(ends[0], &(char){0}, 1);
}
static fern_future reader(void) {
  fern_future task = parked(read_a_byte, NULL);
  CHECK_EQ(write(ends[1], "x", 1), 1);
  return task;
}
TEST(a_descriptor_is_served, .callers = HOST | TASK) {
  CHECK_OK(pipe(ends));
  run_each_busy_loop_beside(reader);
  CHECK_OK(close(ends[0]) + close(ends[1]));
}

static fern_value receive_until_closed(void *unused) {
  while (fern_channel_receive(channel, unused) == FERN_OK) {}
  return 0;
}
TEST(two_tasks_that_wake_each_other_let_a_third_run, .callers = HOST | TASK) {
  channel = fern_channel_new(0, 0);
  fern_future partner = parked(receive_until_closed, NULL), third = sleeper(), fourth = unstarted_task();
  while (fern_is_alive(third) || fern_is_alive(fourth)) CHECK_OK(fern_channel_send(channel, NULL));
  CHECK_OK(fern_channel_free(channel));
  CHECK_OK(RESULT(partner) + RESULT(third) + RESULT(fourth));
}
