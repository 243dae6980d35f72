/* Reactors, fern_run, fern_select and the batch interface. steps_scenarios.c has the order of resumes. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "steps.h"

TEST(tokens_count_up_and_drain_oldest_first, .callers = HOST | TASK) {
  fern_reactor r = fern_reactor_new();
  for (int i = 1; i <= 1000; i++) CHECK_EQ(fern_reactor_register(r, -i), i);
  CHECK_OK(fern_reactor_withdraw(r, 500));
  CHECK_EQ(fern_reactor_withdraw(r, 500), FERN_BAD_HANDLE);
  CHECK_EQ(fern_reactor_pending(r), 999);
  for (int i = 1; i <= 1000; i++)
    if (i != 500) CHECK_EQ(value_of(r, i), -i);
  CHECK_EQ(fern_reactor_poll(r, &(fern_token){0}, &(fern_value){0}, 1), 0);
  CHECK_EQ(fern_reactor_set_deadline(r, 1, 0), FERN_BAD_HANDLE);
  CHECK_EQ(fern_reactor_register(r, 0), 1001);
  CHECK_OK(fern_reactor_free(r));
}

TEST(timers_are_in_order_and_never_early, .callers = HOST | TASK) {
  fern_reactor r = fern_reactor_new();
  fern_nanos began = fern_now();
  fern_token endless = fern_reactor_register_timer(r, FERN_FOREVER, 0);
  fern_token first = fern_reactor_register_timer(r, -1, 1), second = fern_reactor_register_timer(r, 5 * FERN_MILLISECOND, 2);
  CHECK_OK(fern_reactor_set_deadline(r, second, FERN_FOREVER));
  CHECK_EQ(value_of(r, first), 1);
  CHECK_EQ(value_of(r, second), 2);
  CHECK_GE(fern_now() - began, 5 * FERN_MILLISECOND);
  CHECK_OK(fern_reactor_set_deadline(r, endless, began));
  CHECK_OK(fern_reactor_set_deadline(r, endless, FERN_FOREVER));
  CHECK_EQ(value_of(r, endless), FERN_TIMED_OUT);
  CHECK_OK(fern_reactor_free(r));
}

TEST(descriptors_deliver_events_or_a_status, .callers = HOST | TASK) {
  fern_reactor r = fern_reactor_new();
  int ends[2], file = open("/proc/self/exe", O_RDONLY);
  CHECK(!pipe(ends));
  CHECK_EQ(value_of(r, fern_reactor_register_fd(r, file, FERN_READABLE)), FERN_READABLE);
  CHECK_EQ(value_of(r, fern_reactor_register_fd(r, -1, FERN_READABLE)), -EBADF);
  CHECK_EQ(value_of(r, fern_reactor_register_fd(r, ends[0], 0)), -EINVAL);
  fern_token reader = fern_reactor_register_fd(r, ends[0], FERN_READABLE);
  CHECK_EQ(value_of(r, fern_reactor_register_fd(r, ends[1], FERN_WRITABLE)), FERN_WRITABLE);
  close(ends[1]);
  CHECK_EQ(value_of(r, reader), FERN_READABLE);
  close(ends[0]), close(file);
  CHECK_OK(fern_reactor_free(r));
}

TEST(a_completion_is_kept_for_a_later_step_or_poll) {
  fern_reactor r = fern_reactor_new();
  fern_token for_step = fern_reactor_register(r, 1), for_poll = fern_reactor_register(r, 2);
  CHECK_EQ(run_one(r, fern_reactor_register(r, 3)), 3);
  fern_token newer = fern_reactor_register(r, 4);
  CHECK_EQ(run_one(r, for_step), 1);
  CHECK_EQ(value_of(r, for_poll), 2);
  CHECK_EQ(value_of(r, newer), 4);
  CHECK_OK(fern_reactor_free(r));
}

static fern_step count_down(void *frame, fern_value left, fern_reactor r) {
  return left ? fern_wait(fern_reactor_register(r, left - 1), count_down, frame, NULL) : fern_done((intptr_t)frame);
}

TEST(many_steps_give_results_in_order_and_start_no_thread, .callers = HOST | TASK) {
  enum { N = 10000 };
  static fern_step steps[N];
  static fern_value results[N];
  uint64_t threads = test_counters().threads;
  fern_reactor r = fern_reactor_new();
  for (intptr_t i = 0; i < N; i++) steps[i] = count_down((void *)i, i % 7, r);
  CHECK_OK(fern_run(r, steps, N, results));
  for (int i = 0; i < N; i++) CHECK_EQ(results[i], i);
  CHECK_EQ(test_counters().threads, threads);
  CHECK_OK(fern_reactor_free(r));
}

TEST(select_prefers_the_lower_index_to_the_older_completion) {
  enum { N = 300 };
  fern_reactor r = fern_reactor_new();
  fern_step steps[N];
  int drops = 0;
  for (int i = N - 1; i >= 0; i--) steps[i] = passing_on(fern_reactor_register(r, i + 10), &drops);
  int64_t winner, result;
  CHECK_OK(fern_select(r, steps, N, &winner, &result));
  CHECK(winner == 0 && result == 10 && drops == N - 1 && fern_reactor_pending(r) == 0);
  steps[0] = steps[1] = (fern_step){.result = 4, .frame = &drops, .drop = count_drop};
  CHECK_OK(fern_select(r, steps, 2, &winner, &result));
  CHECK(winner == 0 && result == 4 && drops == N);
  CHECK_OK(fern_reactor_free(r));
}

TEST(select_counts_a_ready_descriptor_in_every_round) {
  fern_reactor r = fern_reactor_new();
  int ends[2];
  CHECK(!pipe(ends));
  for (int i = 0; i < 100; i++) {
    fern_step steps[] = {count_down(NULL, 2, r), passing_on(fern_reactor_register_fd(r, ends[1], FERN_WRITABLE), NULL)};
    int64_t winner, result;
    CHECK_OK(fern_select(r, steps, 2, &winner, &result));
    CHECK_EQ(winner, 1);
  }
  close(ends[0]), close(ends[1]);
  CHECK_OK(fern_reactor_free(r));
}

static void check_nothing_pending(void *reactor) { CHECK_EQ(fern_reactor_pending(*(fern_reactor *)reactor), 0); }

TEST(a_loser_is_withdrawn_before_it_is_dropped) {
  fern_reactor r = fern_reactor_new();
  fern_step steps[] = {fern_wait(endless(r), pass_on, &r, check_nothing_pending), passing_on(fern_reactor_register(r, 1), NULL)};
  int64_t winner, result;
  CHECK_OK(fern_select(r, steps, 2, &winner, &result));
  CHECK_EQ(winner, 1);
  CHECK_OK(fern_reactor_free(r));
}

TEST(a_second_step_on_one_token_is_busy) {
  fern_reactor r = fern_reactor_new();
  fern_token token = fern_reactor_register(r, 5);
  fern_value results[2];
  CHECK_OK(fern_run(r, (fern_step[]){passing_on(token, NULL), passing_on(token, NULL)}, 2, results));
  CHECK(results[0] == 5 && results[1] == -EBUSY);
  CHECK_OK(fern_reactor_free(r));
}

static fern_step spin_until(void *flag, fern_value woken, fern_reactor r) {
  return *(int *)flag >= 3 ? fern_done(woken) : fern_wait(fern_reactor_register(r, 0), spin_until, flag, NULL);
}
static fern_step raise_flag(void *flag, fern_value woken, fern_reactor r) { return ++*(int *)flag, pass_on(NULL, woken, r); }
static fern_value raise_flag_as_task(void *flag) { return ++*(int *)flag; }

TEST(a_step_that_is_always_ready_starves_nothing, .callers = HOST | TASK) {
  fern_reactor r = fern_reactor_new();
  int flag = 0, ends[2];
  CHECK(!pipe(ends));
  fern_future task = spawn_here(raise_flag_as_task, &flag);
  fern_step steps[] = {spin_until(&flag, 0, r), fern_wait(fern_reactor_register_timer(r, FERN_MILLISECOND, 0), raise_flag, &flag, NULL),
                       fern_wait(fern_reactor_register_fd(r, ends[1], FERN_WRITABLE), raise_flag, &flag, NULL)};
  CHECK_OK(fern_run(r, steps, 3, (fern_value[3]){0}));
  CHECK_OK(fern_await(task, NULL));
  close(ends[0]), close(ends[1]);
  CHECK_OK(fern_reactor_free(r));
}

static void check_waits_give(fern_status want) {
  fern_reactor r = fern_reactor_new();
  int drops = 0;
  fern_value results[2];
  CHECK_EQ(fern_run(r, (fern_step[]){passing_on(endless(r), &drops), fern_done(8)}, 2, results), want);
  CHECK(drops == 1 && results[0] == -1 && results[1] == 8);
  CHECK_EQ(fern_select(r, (fern_step[]){passing_on(fern_reactor_register(r, 1), &drops)}, 1, &results[0], &results[1]), want);
  CHECK(drops == 2 && results[0] == -1 && results[1] == -1);
  CHECK_EQ(fern_select(r, (fern_step[]){{.frame = &drops, .drop = count_drop}}, 1, &results[0], &results[1]), want);
  CHECK(drops == 3 && results[0] == -1 && fern_reactor_pending(r) == 0);
  fern_reactor_register(r, 1);
  CHECK_EQ(fern_reactor_poll(r, &(fern_token){0}, results, 1), want);
  CHECK_EQ(fern_reactor_pending(r), 1);
  CHECK_OK(fern_reactor_free(r));
}

static fern_value wait_to_be_cancelled(void *unused) { return check_waits_give(FERN_CANCELLED), (intptr_t)unused; }

TEST(cancellation_drops_the_waiting_steps) {
  fern_future task = fern_spawn(wait_to_be_cancelled, NULL);
  CHECK_OK(fern_sleep(2 * FERN_MILLISECOND));
  CHECK_OK(fern_cancel(task));
  CHECK_OK(fern_await(task, NULL));
}

TEST(a_deadline_drops_the_waiting_steps, .callers = HOST | TASK) {
  CHECK_OK(fern_timeout_push(2 * FERN_MILLISECOND));
  check_waits_give(FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
}

static fern_step misuse_from_inside(void *frame, fern_value woken, fern_reactor r) {
  fern_value result;
  CHECK_EQ(fern_run(r, (fern_step[]){passing_on(endless(r), frame)}, 1, &result), -EBUSY);
  CHECK_EQ(fern_reactor_poll(r, &(fern_token){0}, &result, 1), -EBUSY);
  CHECK_EQ(fern_reactor_free(r), -EBUSY);
  fern_reactor inner = fern_reactor_new();
  result = run_one(inner, fern_reactor_register_timer(inner, 1000, woken + 1));
  CHECK_OK(fern_reactor_free(inner));
  CHECK_OK(fern_yield());
  return fern_done(result);
}

TEST(a_step_may_drive_another_reactor_but_not_its_own, .callers = HOST | TASK) {
  fern_reactor r = fern_reactor_new();
  int drops = 0;
  fern_value result;
  CHECK_OK(fern_run(r, (fern_step[]){fern_wait(fern_reactor_register(r, 1), misuse_from_inside, &drops, NULL)}, 1, &result));
  CHECK(result == 2 && drops == 1 && fern_reactor_pending(r) == 0);
  CHECK_OK(fern_reactor_free(r));
}

static fern_value withdraw_first_token(void *reactor) {
  fern_reactor r = *(fern_reactor *)reactor;
  CHECK_EQ(fern_batch_begin(r, 0), -EBUSY);
  CHECK_EQ(fern_reactor_free(r), -EBUSY);
  CHECK(fern_batch_end(r) != FERN_OK);
  CHECK_OK(fern_reactor_withdraw(r, 1));
  return 0;
}

TEST(a_withdrawal_by_a_neighbour_ends_a_wait, .callers = HOST | TASK) {
  for (int polls = 0; polls < 2; polls++) {
    fern_reactor r = fern_reactor_new();
    fern_future neighbour = spawn_here(withdraw_first_token, &r);
    fern_step step = passing_on(endless(r), NULL);
    if (polls) CHECK_EQ(fern_reactor_poll(r, &step.token, &step.result, 1), 0);
    else CHECK_EQ(fern_run(r, &step, 1, &(fern_value){0}), FERN_DRY);
    CHECK_OK(fern_await(neighbour, NULL));
    CHECK_OK(fern_reactor_free(r));
  }
}

static fern_value leave_a_batch_open(void *reactor) { return fern_batch_begin(*(fern_reactor *)reactor, 0); }

TEST(a_driver_that_ends_gives_up_its_reactor) {
  fern_reactor r = fern_reactor_new();
  fern_value begun;
  CHECK_OK(fern_await(spawn_here(leave_a_batch_open, &r), &begun));
  CHECK_OK(begun);
  CHECK_EQ(run_one(r, fern_reactor_register(r, 6)), 6);
  CHECK_OK(fern_reactor_free(r));
}

static void check_refuses(fern_reactor r, fern_status want) {
  int drops = 0;
  fern_value value;
  CHECK_EQ(fern_reactor_register(r, 1) | endless(r) | fern_reactor_register_fd(r, 0, 1) | fern_reactor_register_remote(r), 0);
  CHECK_EQ(fern_reactor_register_future(r, (fern_future){0}) | fern_reactor_register_channel(r, (fern_channel){0}, 1), 0);
  CHECK_EQ(fern_reactor_pending(r), want);
  CHECK_EQ(fern_reactor_withdraw(r, 1), want);
  CHECK_EQ(fern_reactor_set_deadline(r, 1, 0), want);
  CHECK_EQ(fern_reactor_poll(r, &(fern_token){0}, &value, 1), want);
  CHECK_EQ(fern_run(r, (fern_step[]){passing_on(1, &drops)}, 1, &value), want);
  CHECK_EQ(fern_select(r, (fern_step[]){passing_on(1, &drops)}, 1, &value, &value), want);
  CHECK_EQ(drops, 2);
  CHECK_EQ(fern_batch_begin(r, 0), want);
  CHECK_EQ(fern_batch_round(&(fern_round){r}), want);
  CHECK_EQ(fern_batch_end(r), want);
  CHECK_EQ(fern_reactor_free(r), want);
}

static void *swap_reactors(void *reactor) {
  check_refuses(*(fern_reactor *)reactor, FERN_WRONG_THREAD);
  fern_reactor left = *(fern_reactor *)reactor = fern_reactor_new();
  CHECK(endless(left) && fern_reactor_register_remote(left));
  CHECK_OK(fern_reactor_complete(left, fern_reactor_register_remote(left), 0));
  CHECK_OK(fern_batch_begin(left, 0));
  return NULL;
}

TEST(a_reactor_belongs_to_its_thread_and_ends_with_it) {
  fern_reactor mine = fern_reactor_new(), theirs = mine;
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, swap_reactors, &theirs) && !pthread_join(thread, NULL));
  CHECK_OK(fern_reactor_free(mine));
  check_refuses(theirs, FERN_BAD_HANDLE);
  check_refuses(mine, FERN_BAD_HANDLE);
  check_refuses((fern_reactor){0}, FERN_BAD_HANDLE);
}

TEST(bad_arguments_lose_no_step) {
  fern_reactor r = fern_reactor_new();
  int drops = 0;
  fern_value value;
  CHECK_EQ(fern_run(r, NULL, 1, &value), -EINVAL);
  CHECK_EQ(fern_run(r, &(fern_step){0}, SIZE_MAX, &value), -E2BIG);
  CHECK_EQ(fern_select(r, NULL, 1, &value, &value), -EINVAL);
  CHECK_EQ(fern_select(r, &(fern_step){0}, SIZE_MAX, &value, &value), -E2BIG);
  CHECK_EQ(fern_run(r, (fern_step[]){passing_on(endless(r), &drops)}, 1, NULL), -EINVAL);
  CHECK_EQ(fern_select(r, (fern_step[]){passing_on(endless(r), &drops)}, 1, NULL, NULL), -EINVAL);
  CHECK(drops == 2 && fern_reactor_pending(r) == 0);
  CHECK_EQ(fern_reactor_poll(r, NULL, &value, 1), -EINVAL);
  CHECK_EQ(fern_reactor_poll(r, &(fern_token){0}, &value, 0), -EINVAL);
  CHECK_EQ(fern_batch_round(NULL), -EINVAL);
  CHECK_EQ(fern_batch_begin(r, 4), -EINVAL);
  CHECK_EQ(fern_batch_end(r), -EINVAL);
  CHECK_OK(fern_reactor_free(r));
}

static fern_woken woken[2];
#define ROUND(r, flags, ...) \
  fern_batch_round(&(fern_round){r, (fern_order[]){__VA_ARGS__}, COUNT(((fern_order[]){__VA_ARGS__})), woken, 2, flags})
#define NEXT_ROUND(r, flags) fern_batch_round(&(fern_round){r, NULL, 0, woken, 2, flags})
#define CHECK_WOKE(place, index, want) CHECK(woken[place].step == (index) && woken[place].value == (want))

TEST(a_batch_obeys_every_order, .callers = HOST | TASK) {
  fern_reactor r = fern_reactor_new();
  CHECK_EQ(NEXT_ROUND(r, 0), -EINVAL);
  CHECK_OK(fern_batch_begin(r, 0));
  CHECK_EQ(NEXT_ROUND(r, 0), 0);
  CHECK_EQ(ROUND(r, 0, {FERN_ORDER_YIELD, 2, 20}, {FERN_ORDER_YIELD, 0, 0}, {FERN_ORDER_YIELD, 1, 10}, {FERN_ORDER_INTERRUPT, 1}), 2);
  CHECK_WOKE(0, 2, 20);
  CHECK_EQ(ROUND(r, 0, {FERN_ORDER_YIELD, 2, 21}, {FERN_ORDER_SLEEP, 0, FERN_FOREVER}, {FERN_ORDER_WAIT, 3, endless(r)}), 2);
  CHECK_WOKE(0, 1, 10);
  CHECK_WOKE(1, 2, 21);
  CHECK_EQ(NEXT_ROUND(r, FERN_ROUND_NO_WAIT), 0);
  CHECK_EQ(ROUND(r, 0, {FERN_ORDER_INTERRUPT, 0}, {FERN_ORDER_INTERRUPT, 2}), 1);
  CHECK_WOKE(0, 0, FERN_CANCELLED);
  CHECK_EQ(ROUND(r, 0, {FERN_ORDER_DEADLINE, 3, fern_now() + 1000}), 1);
  CHECK_WOKE(0, 3, FERN_TIMED_OUT);
  fern_nanos began = fern_now();
  CHECK_EQ(ROUND(r, 0, {FERN_ORDER_YIELD, 1}, {FERN_ORDER_DROP, 1}, {FERN_ORDER_SLEEP, 0, FERN_MILLISECOND}), 1);
  CHECK_WOKE(0, 0, 0);
  CHECK_GE(fern_now() - began, FERN_MILLISECOND);
  CHECK_EQ(ROUND(r, 0, {FERN_ORDER_WAIT, 0, 999}), FERN_DRY);
  fern_round failing = {r, (fern_order[]){{FERN_ORDER_SLEEP, 1, FERN_FOREVER}, {FERN_ORDER_YIELD, 1}, {FERN_ORDER_YIELD, 2}}, 3, woken, 2};
  CHECK_EQ(fern_batch_round(&failing), -EINVAL);
  CHECK(failing.order_count == 2 && fern_reactor_pending(r) == 1);
  CHECK_OK(fern_batch_end(r));
  CHECK_EQ(fern_reactor_pending(r), 0);
  CHECK_OK(fern_reactor_free(r));
}

TEST(a_cancelled_round_still_takes_its_orders) {
  fern_reactor r = fern_reactor_new();
  CHECK_OK(fern_batch_begin(r, FERN_BATCH_BY_INDEX));
  CHECK_OK(fern_deadline_push(0));
  CHECK_EQ(ROUND(r, 0, {FERN_ORDER_YIELD, 3}, {FERN_ORDER_YIELD, 2}, {FERN_ORDER_YIELD, 1}), FERN_TIMED_OUT);
  CHECK_EQ(NEXT_ROUND(r, FERN_ROUND_NO_WAIT), 2);
  CHECK_WOKE(0, 1, 0);
  CHECK_OK(fern_deadline_pop());
  CHECK_EQ(ROUND(r, 0, {FERN_ORDER_YIELD, 1}), 1);
  CHECK_WOKE(0, 3, 0);
  CHECK_OK(fern_batch_end(r));
  CHECK_OK(fern_reactor_free(r));
}

static atomic_bool enough_signals;
static void ignore(int signal) { (void)signal; }
static void *pester(void *thread) {
  for (; !enough_signals; usleep(200)) pthread_kill(*(pthread_t *)thread, SIGUSR1);
  return NULL;
}

TEST(a_signal_ends_only_an_interruptible_wait) {
  pthread_t self = pthread_self(), other;
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_RESTART | SA_ONSTACK}, NULL);
  CHECK(!pthread_create(&other, NULL, pester, &self));
  fern_reactor r = fern_reactor_new();
  CHECK_OK(fern_batch_begin(r, FERN_BATCH_INTERRUPTIBLE));
  CHECK_EQ(ROUND(r, 0, {FERN_ORDER_SLEEP, 0, FERN_FOREVER}), -EINTR);
  CHECK_OK(fern_sleep(3 * FERN_MILLISECOND));
  CHECK_OK(fern_batch_end(r));
  CHECK_EQ(run_one(r, fern_reactor_register_timer(r, 5 * FERN_MILLISECOND, 7)), 7);
  enough_signals = true;
  pthread_join(other, NULL);
  CHECK_OK(fern_reactor_free(r));
}

static fern_value make_reactor(void *reactor) { return (*(fern_reactor *)reactor = fern_reactor_new()).id; }

TEST(a_forked_child_keeps_its_own_reactors_alone, .carriers = CARRIERS_POOL, .gate = "direct", .not_emulated = "forks with threads") {
  fern_reactor r = fern_reactor_new(), others;
  fern_future maker = fern_spawn(make_reactor, &others);
  while (fern_is_alive(maker)) usleep(100);
  int ends[2], status;
  CHECK(!pipe(ends));
  fern_token readable = fern_reactor_register_fd(r, ends[0], FERN_READABLE);
  pid_t child = fork();
  if (child == 0) {
    check_refuses(others, FERN_BAD_HANDLE);
    CHECK_EQ(write(ends[1], "", 1), 1);
  }
  CHECK_EQ(value_of(r, readable), FERN_READABLE);
  if (child == 0) _exit(0);
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  close(ends[0]), close(ends[1]);
  CHECK_OK(fern_await(maker, NULL));
  CHECK_OK(fern_reactor_free(r));
  CHECK_OK(fern_shutdown(FERN_FOREVER));
}

TEST(a_tie_among_many_descriptors_goes_to_the_lowest_index) {
  enum { N = 900 };
  static fern_step steps[N];
  static int fds[N];
  fern_reactor r = fern_reactor_new();
  int ends[2];
  CHECK(!pipe(ends));
  for (int i = 0; i < N; i++) CHECK_GE(fds[i] = dup(ends[1]), 0);
  for (int i = N - 1; i >= 0; i--) steps[i] = passing_on(fern_reactor_register_fd(r, fds[i], FERN_WRITABLE), NULL);
  int64_t winner, result;
  CHECK_OK(fern_select(r, steps, N, &winner, &result));
  CHECK_EQ(winner, 0);
  for (int i = 0; i < N; i++) close(fds[i]);
  close(ends[0]), close(ends[1]);
  CHECK_OK(fern_reactor_free(r));
}

TEST(crowded_deadlines_complete_in_their_order) {
  enum { N = 500 };
  fern_reactor r = fern_reactor_new();
  fern_token tokens[N];
  fern_nanos soon = fern_now() + FERN_MILLISECOND;
  for (int i = 0; i < N; i++) tokens[i * 7 % N] = endless(r);
  for (int i = 0; i < N; i++) CHECK_OK(fern_reactor_set_deadline(r, tokens[i * 7 % N], soon + i * 7 % N));
  for (int i = 0; i < N; i++) CHECK_EQ(value_of(r, tokens[i]), FERN_TIMED_OUT);
  CHECK_OK(fern_reactor_free(r));
}

TEST(a_try_sees_timers_and_descriptors_on_a_thread_that_never_waits) {
  fern_reactor r = fern_reactor_new();
  int ends[2];
  CHECK(!pipe(ends));
  fern_token token = fern_reactor_register_fd(r, ends[0], FERN_READABLE);
  CHECK_EQ(fern_reactor_try_wait(r), -EAGAIN);
  CHECK_EQ(write(ends[1], "x", 1), 1);
  CHECK_OK(fern_reactor_try_wait(r));
  CHECK_EQ(value_of(r, token), FERN_READABLE);
  fern_reactor_register_timer(r, 0, 0);
  CHECK_OK(fern_reactor_try_wait(r));
  close(ends[0]), close(ends[1]);
  CHECK_OK(fern_reactor_free(r));
}

static fern_value wait_for_reactor(void *reactor) { return fern_reactor_wait(*(fern_reactor *)reactor); }

static fern_value leave_a_step_waiting(void *reactor) {
  CHECK_OK(leave_a_batch_open(reactor));
  fern_order sleep = {FERN_ORDER_SLEEP, 0, FERN_FOREVER};
  return fern_batch_round(&(fern_round){*(fern_reactor *)reactor, &sleep, 1, .flags = FERN_ROUND_NO_WAIT});
}

TEST(ending_a_gone_drivers_batch_wakes_whoever_waits_for_it, .seconds = 10) {
  fern_reactor r = fern_reactor_new();
  fern_value status;
  CHECK_OK(fern_await(spawn_here(leave_a_step_waiting, &r), NULL));
  fern_future waiter = spawn_here(wait_for_reactor, &r);
  for (int i = 0; i < 4; i++) CHECK_OK(fern_yield());
  CHECK_EQ(fern_reactor_free(r), -EBUSY);
  CHECK_OK(fern_await(waiter, &status));
  CHECK_OK(status);
  CHECK_OK(fern_reactor_free(r));
}

TEST(equal_durations_keep_their_order_between_tokens_and_orders, .carriers = CARRIERS_0) {
  enum { STEPS = 400 };
  fern_reactor r = fern_reactor_new();
  fern_order order;
  fern_woken woken;
  fern_round round = {r, &order, 0, &woken, 0, FERN_ROUND_NO_WAIT};
  CHECK_OK(fern_batch_begin(r, 0));
  for (int i = 0; i < STEPS; i++) {
    order = i % 2 ? (fern_order){FERN_ORDER_SLEEP, i, FERN_MILLISECOND}
                  : (fern_order){FERN_ORDER_WAIT, i, fern_reactor_register_timer(r, FERN_MILLISECOND, 0)};
    round.order_count = 1;
    CHECK_OK(fern_batch_round(&round));
  }
  round.woken_capacity = 1, round.flags = 0;
  for (int i = 0; i < STEPS; i++) {
    CHECK_EQ(fern_batch_round(&round), 1);
    CHECK_EQ(woken.step, i);
  }
  CHECK_OK(fern_batch_end(r));
  CHECK_OK(fern_reactor_free(r));
}
