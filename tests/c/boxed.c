/* The batch interface one step at a time, and the wait that takes nothing. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "harness/harness.h"

enum { NONE = 99 };

static fern_reactor new_batch(void) {
  fern_reactor reactor = fern_reactor_new();
  CHECK_OK(fern_batch_begin(reactor, 0));
  return reactor;
}

static void end_batch(fern_reactor reactor) {
  CHECK_OK(fern_batch_end(reactor));
  CHECK_OK(fern_reactor_free(reactor));
}

static int64_t order(fern_boxed_step *box, int64_t kind, int64_t argument) {
  box->order = &(fern_boxed_order){.kind = kind, .argument = argument};
  int64_t result = fern_batch_order(box);
  box->order = NULL;
  return result;
}

TEST(boxed_steps_wake_in_order_and_a_new_wait_replaces_the_old, .callers = HOST | TASK) {
  fern_reactor reactor = new_batch();
  fern_boxed_step a = {.reactor = reactor, .step = 5}, b = {.reactor = reactor}, next = {.reactor = reactor, .step = NONE};
  CHECK_OK(order(&b, FERN_ORDER_SLEEP, FERN_FOREVER));
  CHECK_EQ(fern_reactor_try_wait(reactor), -EAGAIN);
  CHECK_OK(order(&a, FERN_ORDER_YIELD, 50));
  CHECK_OK(order(&b, FERN_ORDER_YIELD, 60));
  CHECK_OK(fern_reactor_wait(reactor));
  CHECK_EQ(fern_batch_next(&next), 5);
  CHECK_EQ(a.value, 50);
  CHECK_EQ(fern_batch_next(&next), 0);
  CHECK_EQ(b.value, 60);
  CHECK_EQ(fern_batch_next(&next), NONE);
  CHECK_EQ(fern_reactor_pending(reactor), 0);

  CHECK_OK(order(&a, FERN_ORDER_SLEEP, FERN_MILLISECOND));
  CHECK_OK(fern_reactor_wait(reactor));
  CHECK_EQ(fern_batch_next(&next), 5);
  end_batch(reactor);
}

TEST(boxed_steps_queue_for_a_permit) {
  fern_reactor reactor = new_batch();
  fern_semaphore semaphore = fern_semaphore_new(1);
  fern_boxed_step a = {.reactor = reactor, .step = 1}, b = {.reactor = reactor, .step = 2, .value = 7};
  fern_boxed_step next = {.reactor = reactor, .step = NONE}, anyone = {0};
  CHECK_OK(order(&a, FERN_ORDER_ACQUIRE, semaphore.id));
  CHECK_EQ(order(&b, FERN_ORDER_ACQUIRE, semaphore.id), -EINPROGRESS);
  CHECK_EQ(order(&a, FERN_ORDER_ACQUIRE, semaphore.id), -EINPROGRESS);
  CHECK_OK(order(&anyone, FERN_ORDER_RELEASE, semaphore.id));
  CHECK_EQ(fern_batch_next(&next), 2);
  CHECK_OK(b.value);

  /* A step that is dropped gives back the permit that it was handed. */
  CHECK_OK(order(&anyone, FERN_ORDER_RELEASE, semaphore.id));
  CHECK_EQ(fern_semaphore_try_acquire(semaphore), -EAGAIN);
  CHECK_OK(order(&a, FERN_ORDER_DROP, 0));
  CHECK_OK(fern_semaphore_try_acquire(semaphore));

  CHECK_OK(fern_semaphore_free(semaphore));
  CHECK_EQ(order(&a, FERN_ORDER_ACQUIRE, semaphore.id), FERN_BAD_HANDLE);
  CHECK_EQ(order(&anyone, FERN_ORDER_RELEASE, semaphore.id), FERN_BAD_HANDLE);
  end_batch(reactor);
}

TEST(boxed_steps_meet_on_a_channel) {
  fern_reactor reactor = new_batch();
  fern_channel channel = fern_channel_new(sizeof(fern_value), 0), narrow = fern_channel_new(4, 1);
  fern_boxed_step a = {.reactor = reactor, .step = 1, .value = 7}, b = {.reactor = reactor, .step = 2}, next = {.reactor = reactor, .step = NONE};
  CHECK_EQ(order(&a, FERN_ORDER_SEND, channel.id), -EINPROGRESS);
  CHECK_EQ(order(&b, FERN_ORDER_RECEIVE, channel.id), 7);
  CHECK_EQ(fern_batch_next(&next), 1);
  CHECK_OK(a.value);

  a.value = 8;
  CHECK_EQ(order(&b, FERN_ORDER_RECEIVE, channel.id), -EINPROGRESS);
  CHECK_OK(order(&a, FERN_ORDER_SEND, channel.id));
  CHECK_EQ(fern_batch_next(&next), 2);
  CHECK_EQ(b.value, 8);

  CHECK_EQ(order(&a, FERN_ORDER_SEND, channel.id), -EINPROGRESS);
  CHECK_OK(order(&a, FERN_ORDER_INTERRUPT, 0));
  CHECK_EQ(fern_batch_next(&next), 1);
  CHECK_EQ(a.value, FERN_CANCELLED);
  CHECK_OK(fern_channel_close(channel));
  CHECK_EQ(order(&b, FERN_ORDER_RECEIVE, channel.id), FERN_CLOSED);

  CHECK_EQ(order(&a, FERN_ORDER_SEND, narrow.id), -EINVAL);
  CHECK_OK(fern_channel_free(channel));
  CHECK_OK(fern_channel_free(narrow));
  CHECK_EQ(order(&a, FERN_ORDER_SEND, narrow.id), FERN_BAD_HANDLE);
  end_batch(reactor);
}

TEST(boxed_steps_that_never_wait_are_told_to_yield) {
  fern_reactor reactor = new_batch();
  fern_channel channel = fern_channel_new(sizeof(fern_value), FERN_UNBOUNDED);
  fern_boxed_step box = {.reactor = reactor, .step = 3};
  for (int i = 0; i < 512; i++) CHECK_OK(order(&box, FERN_ORDER_SEND, channel.id));
  CHECK_EQ(order(&box, FERN_ORDER_SEND, channel.id), -EAGAIN);
  CHECK_EQ(fern_channel_length(channel), 512);
  box.order = &(fern_boxed_order){.kind = FERN_ORDER_YIELD, .argument = 4};
  CHECK_EQ(fern_batch_next(&box), 3);
  CHECK_EQ(box.value, 4);
  CHECK_OK(order(&box, FERN_ORDER_SEND, channel.id));
  CHECK_OK(fern_channel_free(channel));
  end_batch(reactor);
}

TEST(boxed_steps_wait_to_read_a_socket) {
  fern_reactor reactor = new_batch();
  int ends[2];
  CHECK_OK(pipe(ends));
  fern_socket socket = fern_socket_adopt(ends[0]);
  fern_boxed_step box = {.reactor = reactor, .step = 1}, next = {.reactor = reactor, .step = NONE};
  char byte;
  CHECK_EQ(fern_socket_try_read(socket, &byte, 1), -EAGAIN);
  CHECK_OK(order(&box, FERN_ORDER_READABLE, socket.id));
  CHECK_EQ(fern_batch_next(&next), NONE);
  CHECK_OK(close(ends[1]));
  CHECK_OK(fern_reactor_wait(reactor));
  CHECK_EQ(fern_batch_next(&next), 1);
  CHECK_EQ(box.value, FERN_READABLE);
  CHECK_OK(fern_socket_close(socket));
  end_batch(reactor);
}

TEST(boxed_bad_input) {
  fern_reactor reactor = new_batch();
  fern_boxed_step box = {.reactor = reactor};
  CHECK_EQ(fern_batch_order(NULL), -EINVAL);
  CHECK_EQ(fern_batch_next(NULL), -EINVAL);
  CHECK_EQ(fern_batch_order(&box), -EINVAL);
  CHECK_EQ(order(&box, 99, 0), -EINVAL);
  box.step = -1;
  CHECK_EQ(order(&box, FERN_ORDER_YIELD, 0), -EINVAL);
  end_batch(reactor);
  CHECK_EQ(fern_batch_next(&box), FERN_BAD_HANDLE);
  CHECK_EQ(fern_reactor_wait(reactor), FERN_BAD_HANDLE);
  CHECK_EQ(fern_reactor_try_wait(reactor), FERN_BAD_HANDLE);
}

static fern_value wait_for_reactor(void *arg) { return fern_reactor_wait(*(fern_reactor *)arg); }

TEST(boxed_calls_are_busy_while_another_task_waits_on_the_reactor) {
  fern_reactor reactor = new_batch();
  fern_boxed_step box = {.reactor = reactor};
  CHECK_OK(order(&box, FERN_ORDER_SLEEP, FERN_FOREVER));
  fern_future waiter = fern_spawn_with(wait_for_reactor, &reactor, &(fern_spawn_options){.size = sizeof(fern_spawn_options), .flags = FERN_STAY});
  EVENTUALLY(fern_batch_next(&box) == -EBUSY);
  CHECK_EQ(fern_reactor_wait(reactor), -EBUSY);
  CHECK_OK(fern_cancel(waiter));
  fern_value result;
  CHECK_OK(fern_await(waiter, &result));
  CHECK_EQ((fern_status)result, FERN_CANCELLED);
  end_batch(reactor);
}

TEST(boxed_steps_make_the_loop_descriptor_readable) {
  fern_reactor reactor = new_batch();
  fern_boxed_step box = {.reactor = reactor};
  struct pollfd loop = {.fd = fern_loop_fd(), .events = POLLIN};
  CHECK_EQ(fern_batch_next(&box), 0);
  CHECK_OK(order(&box, FERN_ORDER_YIELD, 0));
  CHECK_EQ(poll(&loop, 1, 0), 1);
  end_batch(reactor);
}
