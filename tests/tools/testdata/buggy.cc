/* Each has one bug, in or by way of a function named planted_*. They run on stacks that were used before. */
#include "scenarios.h"

template <class Body> void in_task(Body body) {
  for (int i = 0; i < 3; i++) OK(fern_await(spawn([] { char dirt[20000]; memset(dirt, 1, sizeof dirt), use(dirt), fern_yield(); }), nullptr));
  OK(fern_await(spawn(body), nullptr));
}

NOINLINE static void planted_store(char *at) { *at = 1; }
NOINLINE static char *variable_of_a_dead_frame() {
  char variable[32], *volatile address = variable;
  fern_yield();
  return address;
}

SCENARIO(stack_buffer_overflow) {
  in_task([] { char buffer[32]; fern_yield(), planted_store(buffer + sizeof buffer); });
}

SCENARIO(use_after_return) {
  in_task([] { char *dead = variable_of_a_dead_frame(); fern_yield(), planted_store(dead); });
}

NOINLINE static char *freed_by_another_task() {
  char *block = (char *)malloc(32);
  OK(fern_await(spawn([=] { free(block); }), nullptr));
  return block;
}

SCENARIO(use_after_free) {
  in_task([] { planted_store(freed_by_another_task()); });
}

NOINLINE static void planted_send(const void *item) { OK(fern_channel_send(fern_channel_new(32, 1), item)); }

SCENARIO(send_after_free) {
  in_task([] { planted_send(freed_by_another_task()); });
}

NOINLINE static void planted_receive(fern_channel channel, void *item) { OK(fern_channel_receive(channel, item)); }

SCENARIO(receive_into_too_little) {
  in_task([] {
    fern_channel channel = fern_channel_new(32, 1);
    char item[32] = {};
    OK(fern_channel_send(channel, item));
    planted_receive(channel, malloc(16));
  });
}

NOINLINE static void *planted_allocation() { return memset(malloc(4321), 1, 4321); }

SCENARIO(leak_on_a_stack) {
  in_task([] { void *block = planted_allocation(); use(&block), fern_yield(); });
}

SCENARIO(leak_of_a_result) {
  in_task([] { OK(fern_await(fern_spawn([](void *) { return (fern_value)planted_allocation(); }, nullptr), nullptr)); });
}

SCENARIO(leak_of_an_item) {
  in_task([] {
    fern_channel channel = fern_channel_new(sizeof(void *), 4);
    void *block = planted_allocation();
    OK(fern_channel_send(channel, &block));
    OK(fern_channel_receive(channel, &block));
  });
}

alignas(8) static char shared[8];

/* The two stores come well apart, with calls between them that order nothing. */
template <class After, class Before> void race(After after_first, Before before_second) {
  Flag stored, over;
  side_by_side([&] { planted_store(shared), after_first(), stored.raise(), over.await(); },
               [&] { stored.await(), before_second(), planted_store(shared), over.raise(); });
}

static void use_own_objects() {
  fern_mutex mutex = fern_mutex_new();
  fern_channel channel = fern_channel_new(0, 0);
  OK(fern_mutex_lock(mutex));
  fern_future child = spawn([=] { OK(fern_channel_send(channel, nullptr)); });
  OK(fern_channel_receive(channel, nullptr));
  OK(fern_await(child, nullptr));
  OK(fern_mutex_unlock(mutex));
  OK(fern_sleep(FERN_MICROSECOND));
}

SCENARIO(race_despite_other_objects) {
  race([] { fern_mutex own = fern_mutex_new(); OK(fern_mutex_lock(own)), OK(fern_mutex_unlock(own)), fern_yield(); }, use_own_objects);
}

SCENARIO(race_between_senders) {
  fern_channel channel = fern_channel_new(0, 8);
  auto send = [=] { OK(fern_channel_send(channel, nullptr)); };
  race(send, send);
}

SCENARIO(race_after_a_failed_try) {
  fern_semaphore semaphore = fern_semaphore_new(0);
  race([=] { OK(fern_semaphore_release(semaphore)), OK(fern_semaphore_acquire(semaphore)); },
       [=] { MUST(fern_semaphore_try_acquire(semaphore) != FERN_OK); });
}

SCENARIO(race_on_an_item) {
  static char item[32];
  Flag stored, over;
  side_by_side([&] { planted_store(item), stored.raise(), over.await(); }, [&] { stored.await(), planted_send(item), over.raise(); });
}

SCENARIO(race_in_a_crowd) {
  fern_semaphore parked = fern_semaphore_new(0);
  for (long i = 0; i < count; i++) OK(fern_detach(spawn([=] { fern_semaphore_release(parked), fern_sleep(FERN_FOREVER); })));
  for (long i = 0; i < count; i++) OK(fern_semaphore_acquire(parked));
  race(fern_yield, fern_yield);
}

NOINLINE static void planted_branch(int *value) {
  if (*value) use(value);
}

SCENARIO(uninitialised_variable) {
  in_task([] { int unset, *volatile address = &unset; fern_yield(), planted_branch(address); });
}
