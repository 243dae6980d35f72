/* Where the two kinds of task meet: tokens for futures, channels, cases and other threads. */
#include <pthread.h>
#include <unistd.h>

#include "steps.h"

static fern_token performing(fern_reactor r, uint32_t kind, uint64_t handle, void *data) {
  return fern_reactor_register_case(r, &(fern_case){.kind = kind, .handle = handle, .data = data});
}

static fern_value nap(void *result) { return fern_sleep(FERN_MILLISECOND), (intptr_t)result; }

TEST(a_future_is_reported_and_not_consumed, .callers = HOST | TASK) {
  fern_reactor r = fern_reactor_new();
  fern_future task = fern_spawn(nap, (void *)7);
  CHECK_OK(fern_reactor_withdraw(r, fern_reactor_register_future(r, task)));
  CHECK_OK(run_one(r, fern_reactor_register_future(r, task)));
  CHECK(!fern_is_alive(task));
  CHECK_OK(run_one(r, fern_reactor_register_future(r, task)));
  fern_value result;
  CHECK_OK(fern_await(task, &result));
  CHECK_EQ(result, 7);
  CHECK_EQ(run_one(r, fern_reactor_register_future(r, task)), FERN_BAD_HANDLE);

  task = fern_spawn(nap, NULL);
  fern_token outliving = fern_reactor_register_future(r, task);
  CHECK_OK(fern_await(task, NULL));
  CHECK_OK(run_one(r, outliving));
  CHECK_OK(fern_reactor_free(r));
}

static fern_value send_five(void *channel) { return fern_channel_send(*(fern_channel *)channel, &(int){5}); }

TEST(a_channel_token_reports_readiness_and_moves_nothing, .callers = HOST | TASK) {
  const uint32_t both = FERN_READABLE | FERN_WRITABLE;
  fern_reactor r = fern_reactor_new();
  fern_channel channel = fern_channel_new(sizeof(int), 0);
  CHECK_OK(fern_reactor_withdraw(r, fern_reactor_register_channel(r, channel, both)));
  fern_step steps[] = {passing_on(fern_reactor_register_channel(r, channel, both), NULL),
                       passing_on(fern_reactor_register_channel(r, channel, FERN_READABLE), NULL)};
  fern_future sender = fern_spawn(send_five, &channel);
  int64_t winner, events;
  CHECK_OK(fern_select(r, steps, 2, &winner, &events));
  CHECK_EQ(events, FERN_READABLE);
  int item;
  CHECK_OK(fern_channel_try_receive(channel, &item));
  CHECK_EQ(item, 5);
  CHECK_OK(fern_await(sender, NULL));
  CHECK_EQ(run_one(r, fern_reactor_register_channel(r, channel, 0)), -EINVAL);
  fern_token closing = fern_reactor_register_channel(r, channel, both);
  CHECK_OK(fern_channel_free(channel));
  CHECK_EQ(run_one(r, closing), both);
  CHECK_EQ(run_one(r, fern_reactor_register_channel(r, channel, both)), FERN_BAD_HANDLE);
  CHECK_OK(fern_reactor_free(r));
}

TEST(two_steps_meet_on_a_rendezvous, .callers = HOST | TASK) {
  fern_reactor r = fern_reactor_new();
  fern_channel channel = fern_channel_new(sizeof(int), 0);
  int sent = 9, received = 0;
  fern_step steps[2] = {passing_on(performing(r, FERN_CASE_RECEIVE, channel.id, &received), NULL)};
  steps[1] = passing_on(performing(r, FERN_CASE_SEND, channel.id, &sent), NULL);
  fern_value results[2];
  CHECK_OK(fern_run(r, steps, 2, results));
  CHECK(results[0] == FERN_OK && results[1] == FERN_OK && received == 9);
  performing(r, FERN_CASE_RECEIVE, channel.id, &received);
  CHECK_OK(fern_reactor_free(r));
  CHECK_EQ(fern_channel_try_send(channel, &sent), -EAGAIN);
  CHECK_OK(fern_channel_free(channel));
}

TEST(odd_cases_deliver_a_status) {
  fern_reactor r = fern_reactor_new();
  int ends[2];
  CHECK(!pipe(ends));
  CHECK_EQ(run_one(r, fern_reactor_register_case(r, NULL)), -EINVAL);
  CHECK_EQ(run_one(r, performing(r, 99, 0, NULL)), -EINVAL);
  CHECK_EQ(run_one(r, performing(r, FERN_CASE_EVENT, 0, NULL)), FERN_BAD_HANDLE);
  CHECK_EQ(run_one(r, fern_reactor_register_case(r, &(fern_case){FERN_CASE_FD, FERN_WRITABLE, ends[1]})), FERN_WRITABLE);
  for (uint32_t kind = FERN_CASE_NONE; kind <= FERN_CASE_FD; kind += FERN_CASE_FD) {
    fern_token silent = fern_reactor_register_case(r, &(fern_case){kind, FERN_READABLE, ends[0]});
    CHECK_OK(fern_reactor_set_deadline(r, silent, 0));
    CHECK_EQ(run_one(r, silent), FERN_TIMED_OUT);
  }
  close(ends[0]), close(ends[1]);
  CHECK_OK(fern_reactor_free(r));
}

typedef struct {
  fern_reactor reactor;
  fern_mutex mutex;
} locker;

static fern_value ask_and_leave(void *arg) { return performing(((locker *)arg)->reactor, FERN_CASE_LOCK, ((locker *)arg)->mutex.id, NULL); }

TEST(a_lock_or_permit_that_nobody_hears_of_is_given_back, .callers = HOST | TASK) {
  fern_reactor r = fern_reactor_new();
  fern_mutex mutex = fern_mutex_new();
  CHECK_OK(run_one(r, performing(r, FERN_CASE_LOCK, mutex.id, NULL)));
  fern_token heard = performing(r, FERN_CASE_LOCK, mutex.id, NULL), unheard = performing(r, FERN_CASE_LOCK, mutex.id, NULL);
  CHECK_OK(fern_await(spawn_here(ask_and_leave, &(locker){r, mutex}), NULL));
  CHECK_OK(fern_mutex_unlock(mutex));
  CHECK_OK(run_one(r, heard));
  CHECK_OK(fern_mutex_unlock(mutex));
  CHECK_OK(fern_reactor_withdraw(r, unheard));
  CHECK_OK(fern_mutex_free(mutex));

  fern_semaphore semaphore = fern_semaphore_new(1);
  CHECK_OK(fern_reactor_withdraw(r, performing(r, FERN_CASE_ACQUIRE, semaphore.id, NULL)));
  CHECK_OK(fern_semaphore_try_acquire(semaphore));
  CHECK_EQ(fern_semaphore_try_acquire(semaphore), -EAGAIN);
  CHECK_OK(fern_semaphore_free(semaphore));
  CHECK_OK(fern_reactor_free(r));
}

typedef struct {
  fern_reactor reactor;
  fern_token first;
  int count;
} remotes;

static void *complete_backwards(void *arg) {
  remotes *all = arg;
  for (int i = all->count - 1; i >= 0; i--) {
    CHECK_OK(fern_reactor_complete(all->reactor, all->first + i, i));
    CHECK_EQ(fern_reactor_complete(all->reactor, all->first + i, -1), FERN_BAD_HANDLE);
  }
  return NULL;
}

TEST(another_thread_completes_remote_tokens_once, .callers = HOST | TASK) {
  enum { N = 100 };
  fern_reactor r = fern_reactor_new();
  CHECK_EQ(fern_reactor_complete(r, 1, 0), FERN_BAD_HANDLE);
  fern_step steps[N];
  fern_value results[N];
  for (int i = 0; i < N; i++) steps[i] = passing_on(fern_reactor_register_remote(r), NULL);
  pthread_t thread;
  remotes all = {r, steps[0].token, N};
  CHECK(!pthread_create(&thread, NULL, complete_backwards, &all));
  CHECK_OK(fern_run(r, steps, N, results));
  pthread_join(thread, NULL);
  for (int i = 0; i < N; i++) CHECK_EQ(results[i], i);
  CHECK_EQ(fern_reactor_complete(r, endless(r), 0), FERN_BAD_HANDLE);
  fern_token withdrawn = fern_reactor_register_remote(r), freed = fern_reactor_register_remote(r);
  CHECK_OK(fern_reactor_withdraw(r, withdrawn));
  CHECK_EQ(fern_reactor_complete(r, withdrawn, 0), FERN_BAD_HANDLE);
  CHECK_OK(fern_reactor_free(r));
  CHECK_EQ(fern_reactor_complete(r, freed, 0), FERN_BAD_HANDLE);
}

/* The completion is on its way home, unread, when the order comes. */
TEST(an_interrupt_does_not_hide_a_completion) {
  fern_reactor r = fern_reactor_new();
  remotes one = {r, fern_reactor_register_remote(r), 1};
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, complete_backwards, &one) && !pthread_join(thread, NULL));
  fern_woken woken;
  CHECK_OK(fern_batch_begin(r, 0));
  CHECK_EQ(fern_batch_round(&(fern_round){r, (fern_order[]){{FERN_ORDER_WAIT, 0, one.first}, {FERN_ORDER_INTERRUPT}}, 2, &woken, 1}), 1);
  CHECK_EQ(woken.value, 0);
  CHECK_OK(fern_batch_end(r));
  CHECK_OK(fern_reactor_free(r));
}

static void *send_numbers(void *channel) {
  for (long i = 0; i < test_rounds(20000); i++) CHECK_OK(fern_channel_send(*(fern_channel *)channel, &i));
  CHECK_OK(fern_channel_close(*(fern_channel *)channel));
  return NULL;
}

TEST(a_deadline_that_races_a_send_loses_no_item, .carriers = CARRIERS_0) {
  fern_reactor r = fern_reactor_new();
  fern_channel channel = fern_channel_new(sizeof(long), 0);
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, send_numbers, &channel));
  long expected = 0, item;
  for (fern_value got = 0, tries = 0; got != FERN_CLOSED; tries++) {
    fern_token token = performing(r, FERN_CASE_RECEIVE, channel.id, &item);
    if (tries % 16) CHECK_OK(fern_reactor_set_deadline(r, token, fern_now() + tries % 16 * 100));
    if ((got = run_one(r, token)) == FERN_OK) CHECK_EQ(item, expected++);
    else CHECK(got == FERN_TIMED_OUT || got == FERN_CLOSED);
  }
  CHECK_EQ(expected, test_rounds(20000));
  pthread_join(thread, NULL);
  CHECK_OK(fern_channel_free(channel));
  CHECK_OK(fern_reactor_free(r));
}

static fern_value relay(void *channels) {
  fern_channel *in = channels, *out = in + 1;
  fern_reactor r = fern_reactor_new();
  for (long item; run_one(r, performing(r, FERN_CASE_RECEIVE, in->id, &item)) == FERN_OK;) {
    item++;
    CHECK_OK(run_one(r, performing(r, FERN_CASE_SEND, out->id, &item)));
  }
  CHECK_OK(fern_channel_close(*out));
  return fern_reactor_free(r);
}

TEST(a_run_inside_a_task_parks_only_that_task) {
  enum { STAGES = 6 };
  fern_channel channels[STAGES + 1];
  for (int i = 0; i <= STAGES; i++) channels[i] = fern_channel_new(sizeof(long), 0);
  fern_scope scope = fern_scope_open(0);
  for (int i = 0; i < STAGES; i++) CHECK_OK(fern_scope_spawn(scope, relay, &channels[i]));
  for (long i = 0, item; i < test_rounds(500); i++) {
    CHECK_OK(fern_channel_send(channels[0], &i));
    CHECK_OK(fern_channel_receive(channels[STAGES], &item));
    CHECK_EQ(item, i + STAGES);
  }
  CHECK_OK(fern_channel_close(channels[0]));
  CHECK_OK(fern_scope_close(scope, NULL));
  for (int i = 0; i <= STAGES; i++) CHECK_OK(fern_channel_free(channels[i]));
}

TEST(a_losing_connection_is_closed, .callers = HOST | TASK) {
  fern_reactor r = fern_reactor_new();
  fern_socket listener = fern_listen("127.0.0.1:0");
  char address[FERN_ADDRESS_SIZE];
  CHECK_OK(fern_socket_local_address(listener, address));
  fern_step steps[] = {passing_on(fern_reactor_register_connect(r, address), NULL), passing_on(fern_reactor_register_connect(r, address), NULL)};
  CHECK_EQ(run_one(r, fern_reactor_register_socket(r, listener, FERN_READABLE)), FERN_READABLE);
  int64_t winner, id;
  CHECK_OK(fern_select(r, steps, 2, &winner, &id));
  CHECK_OK(fern_socket_close((fern_socket){id}));
  CHECK_EQ(test_counters().handles - test_counters().tasks, 2);
  CHECK_EQ(run_one(r, fern_reactor_register_connect(r, "no port")), FERN_BAD_ADDRESS);
  CHECK_OK(fern_socket_close(listener));
  CHECK_OK(fern_reactor_free(r));
}
