/* Task bodies, and ways to start them, that many cases share. For C only. */
#ifndef BODIES_H
#define BODIES_H

#include "harness.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#define ARG(number) ((void *)(intptr_t)(number))
#define NUMBER(arg) ((intptr_t)(arg))
#define HANDLE(type, arg) ((type){(uint64_t)(uintptr_t)(arg)})
#define SPAWN(fn, arg, ...) \
  fern_spawn_with(fn, arg, &(fern_spawn_options){.size = sizeof(fern_spawn_options), __VA_ARGS__})
/* Long enough to make a wait real. No case depends on anything happening within it. */
#define A_MOMENT (2 * FERN_MILLISECOND)
#define AN_HOUR (3600 * FERN_SECOND)

static inline fern_value identity(void *arg) { return NUMBER(arg); }
static inline fern_value sleep_forever(void *unused) { return (void)unused, fern_sleep(FERN_FOREVER); }
static inline fern_value interruption(void *unused) { return (void)unused, fern_interrupted(); }
static inline fern_value throw_code(void *code) { return fern_throw(NUMBER(code), "thrown on purpose"); }
static inline fern_value this_thread(void *unused) { return (void)unused, (fern_value)pthread_self(); }
static inline fern_value increment(void *counter) { return atomic_fetch_add((atomic_long *)counter, 1); }
static inline fern_value wait_for_event(void *event) { return fern_event_wait(HANDLE(fern_event, event)); }
static inline fern_value lock_and_unlock(void *mutex) {
  fern_status status = fern_mutex_lock(HANDLE(fern_mutex, mutex));
  return status ? status : fern_mutex_unlock(HANDLE(fern_mutex, mutex));
}

static inline fern_status choose_fd(int fd, uint32_t events) { return fern_choose(&(fern_case){FERN_CASE_FD, events, fd}, 1, NULL); }

/* Both are for a channel of longs. The first returns the item or a status. */
static inline fern_value receive_long(void *channel) {
  long item;
  fern_status status = fern_channel_receive(HANDLE(fern_channel, channel), &item);
  return status ? status : item;
}
static inline fern_value send_seven(void *channel) { return fern_channel_send(HANDLE(fern_channel, channel), &(long){7}); }

/* Sleeps until it is interrupted, takes a moment to clean up, then stores the sleep's status. */
static inline fern_value end_slowly(void *status) {
  fern_status why = fern_sleep(FERN_FOREVER);
  test_pause();
  *(fern_status *)status = why;
  return why;
}

/* Awaits a task that must not fail. */
#define RESULT(future)                       \
  ({                                         \
    fern_value result_;                      \
    CHECK_OK(fern_await(future, &result_)); \
    result_;                                 \
  })

/* Lets the tasks that stay on this thread run until they wait. One yield would do, but that any
 * wait may first give way to its neighbours. */
static inline void settle(void) {
  CHECK_OK(fern_shield_push());
  for (int i = 0; i < 4; i++) CHECK_OK(fern_yield());
  CHECK_OK(fern_shield_pop());
}

/* Starts a task on this thread, and returns once it waits. */
static inline fern_future parked(fern_task_fn fn, void *arg) {
  fern_future task = SPAWN(fn, arg, .flags = FERN_STAY);
  settle();
  CHECK(fern_is_alive(task));
  return task;
}

/* Holds the thread, as a computation would, without a turn point. */
static inline void hold_thread(fern_nanos duration) {
  struct timespec left = {duration / FERN_SECOND, duration % FERN_SECOND};
  while (nanosleep(&left, &left) != 0) {}
}
#define HOLD_THREAD_UNTIL(condition)                                                     \
  for (fern_nanos since_ = fern_now(); !(condition); hold_thread(50 * FERN_MICROSECOND)) \
  if (fern_now() - since_ > 20 * FERN_SECOND) FAIL("%s never became true", #condition)

/* A thread of the test's own, which runs a task's body as a host. */
typedef struct {
  pthread_t thread;
  fern_task_fn fn;
  void *arg;
  fern_value result;
} host;

static inline void *host_main(void *self) {
  host *h = self;
  h->result = h->fn(h->arg);
  return NULL;
}
static inline void host_start(host *h, fern_task_fn fn, void *arg) {
  h->fn = fn;
  h->arg = arg;
  CHECK_EQ(pthread_create(&h->thread, NULL, host_main, h), 0);
}
static inline fern_value host_join(host *h) {
  CHECK_EQ(pthread_join(h->thread, NULL), 0);
  return h->result;
}
static inline fern_value on_another_host(fern_task_fn fn, void *arg) {
  host h;
  host_start(&h, fn, arg);
  return host_join(&h);
}

/* SplitMix64. */
static inline uint64_t random_below(uint64_t *state, uint64_t bound) {
  uint64_t z = *state += 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return (z ^ z >> 31) % bound;
}

#endif
