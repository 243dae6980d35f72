/* Carriers and hosts: who runs a task, and when. */
#include "bodies.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

TEST(the_pool_starts_at_the_first_spawn) {
  int64_t carriers = atoi(getenv("FERN_CARRIERS"));
  CHECK_EQ(fern_carriers(), carriers);
  CHECK_OK(fern_sleep(1));
  CHECK_EQ(test_counters().threads, 0);
  CHECK_OK(fern_await(fern_spawn(identity, NULL), NULL));
  CHECK_EQ(test_counters().threads, carriers);
  CHECK_EQ(fern_set_carriers(2), -EBUSY);
  CHECK_EQ(fern_carriers(), carriers);
}

TEST(a_call_overrides_the_variable) {
  CHECK_EQ(fern_set_carriers(FERN_MAX_CARRIERS + 1), -E2BIG);
  CHECK_OK(fern_set_carriers(3));
  CHECK_OK(fern_set_carriers(2));
  CHECK_EQ(fern_carriers(), 2);
  CHECK_OK(fern_await(fern_spawn(identity, NULL), NULL));
  CHECK_EQ(test_counters().threads, 2);
}

TEST(the_default_follows_the_affinity_mask, .carriers = CARRIERS_0) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  CHECK_OK(sched_setaffinity(0, sizeof one, &one));
  CHECK_OK(unsetenv("FERN_CARRIERS"));
  CHECK_EQ(fern_carriers(), 1);
}

static void check_ignored(const char *value) {
  CHECK_OK(setenv("FERN_CARRIERS", value, 1));
  CHECK_EQ(RESULT(fern_spawn(identity, ARG(1))), 1);
  CHECK_GE(fern_carriers(), 1);
  CHECK_LE(fern_carriers(), sysconf(_SC_NPROCESSORS_ONLN));
}
TEST(a_variable_that_is_no_number_is_reported, .carriers = CARRIERS_0, .prints = "FERN_CARRIERS is \"0x\"") { check_ignored("0x"); }
TEST(a_variable_that_is_too_large_is_reported, .carriers = CARRIERS_0, .prints = "a number from 0 to 1024") {
  check_ignored("18446744073709551616");
}

TEST(no_carriers_means_no_threads, .carriers = CARRIERS_0, .gate = "direct", .not_emulated = "qemu has threads of its own") {
  fern_future task = fern_spawn(this_thread, NULL);
  EVENTUALLY(!fern_is_alive(task));
  CHECK_EQ(RESULT(task), pthread_self());
  CHECK_EQ(test_process_status("Threads"), 1);
}

static fern_value await_result(void *future) { return RESULT(HANDLE(fern_future, future)); }
TEST(with_no_carriers_a_task_runs_on_its_awaiter, .carriers = CARRIERS_0) {
  host awaiter;
  host_start(&awaiter, await_result, ARG(fern_spawn(this_thread, NULL).id));
  CHECK_EQ(host_join(&awaiter), awaiter.thread);
}

static void spawn_and_compute(void) {
  for (int i = 0; i < 20; i++) {
    if (i % 5 == 0) hold_thread(A_MOMENT); /* so that the peers fall asleep */
    fern_future task = fern_spawn(this_thread, NULL);
    HOLD_THREAD_UNTIL(!fern_is_alive(task));
    CHECK(RESULT(task) != (fern_value)pthread_self());
  }
}
TEST(a_carrier_runs_a_task_while_its_host_computes, .carriers = CARRIERS_POOL) { spawn_and_compute(); }
TEST(a_peer_steals_from_a_carrier_that_computes, .carriers = CARRIERS_4, .callers = TASK) {
  spawn_and_compute();
  CHECK_GE(test_counters().steals, 1);
}

static fern_value meet_the_others(void *arrived) {
  increment(arrived);
  HOLD_THREAD_UNTIL(*(atomic_long *)arrived % 4 == 0);
  return 0;
}
TEST(no_task_waits_while_a_carrier_sleeps, .carriers = CARRIERS_4, .callers = HOST | TASK) {
  atomic_long arrived = 0;
  for (int round = 0; round < 20; round++) {
    fern_future tasks[4];
    for (size_t i = 0; i < COUNT(tasks); i++) tasks[i] = fern_spawn(meet_the_others, &arrived);
    for (size_t i = 0; i < COUNT(tasks); i++) CHECK_OK(fern_wait_done(tasks[i]));
    for (size_t i = 0; i < COUNT(tasks); i++) CHECK_OK(RESULT(tasks[i]));
    if (round % 2) hold_thread(A_MOMENT);
  }
}

static fern_value keep_a_backlog(void *unused) {
  fern_future next = fern_spawn(identity, unused);
  while (fern_interrupted() == FERN_OK) {
    fern_future task = next;
    next = fern_spawn(identity, NULL);
    CHECK_OK(fern_await(fern_spawn(identity, NULL), NULL) + fern_await(task, NULL));
  }
  return fern_await(next, NULL);
}
TEST(a_carrier_with_a_backlog_still_serves_a_host, .carriers = CARRIERS_1) {
  fern_future busy = fern_spawn(keep_a_backlog, NULL);
  spawn_and_compute();
  CHECK_OK(fern_cancel(busy));
  CHECK_OK(RESULT(busy));
}

static atomic_long started;
static fern_value work_until_closed(void *channel) {
  started++;
  CHECK_EQ(receive_long(channel), FERN_CLOSED);
  return this_thread(NULL);
}

/* Starts workers on an empty channel, and returns the most that landed on one thread. */
static long most_on_one_thread(int workers, bool one_by_one) {
  static fern_future tasks[1000];
  static fern_value threads[COUNT(tasks)];
  fern_channel work = fern_channel_new(sizeof(long), 0);
  started = 0;
  for (int i = 0; i < workers; i++) {
    tasks[i] = fern_spawn(work_until_closed, ARG(work.id));
    if (one_by_one) CHECK_OK(fern_sleep(FERN_MICROSECOND));
  }
  EVENTUALLY(started == workers);
  CHECK_OK(fern_channel_close(work));
  long most = 0;
  for (int i = 0; i < workers; i++) {
    threads[i] = RESULT(tasks[i]);
    long same = 0;
    for (int j = 0; j <= i; j++) same += threads[j] == threads[i];
    most = same > most ? same : most;
  }
  CHECK_OK(fern_channel_free(work));
  return most;
}

TEST(one_worker_for_each_carrier_is_spread, .carriers = CARRIERS_4) { CHECK_EQ(most_on_one_thread(4, false), 1); }

/* Peers take over the share of a carrier that the OS keeps off the processor, so these may try again. */
TEST(workers_of_a_task_are_spread, .carriers = CARRIERS_4, .callers = TASK) { EVENTUALLY(most_on_one_thread(4, false) == 1); }
TEST(a_burst_of_long_lived_tasks_is_spread, .carriers = CARRIERS_4, .callers = HOST | TASK) {
  EVENTUALLY(most_on_one_thread(test_rounds(1000), false) <= test_rounds(400));
}
TEST(tasks_from_an_accept_loop_are_spread, .carriers = CARRIERS_4, .callers = HOST | TASK) {
  EVENTUALLY(most_on_one_thread(200, true) <= 60);
}

static fern_value leave_a_task(void *future) {
  *(fern_future *)future = fern_spawn(this_thread, NULL);
  return fern_sleep(FERN_MICROSECOND);
}
TEST(a_host_starts_only_what_it_awaits, .carriers = CARRIERS_POOL) {
  for (int i = 0; i < 50; i++) {
    fern_future own = fern_spawn(this_thread, NULL), grandchild;
    CHECK_OK(RESULT(fern_spawn(leave_a_task, &grandchild)));
    CHECK_OK(fern_yield());
    EVENTUALLY(!fern_is_alive(own) && !fern_is_alive(grandchild));
    CHECK(RESULT(own) != (fern_value)pthread_self());
    CHECK(RESULT(grandchild) != (fern_value)pthread_self());
  }
}

static long context_switches(void) {
  struct rusage usage;
  CHECK_OK(getrusage(RUSAGE_SELF, &usage));
  return usage.ru_nvcsw + usage.ru_nivcsw;
}
static fern_nanos processor_time(void) {
  struct timespec used;
  CHECK_OK(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used));
  return used.tv_sec * FERN_SECOND + used.tv_nsec;
}
static bool idle_for_a_while(void) {
  long switches = context_switches();
  fern_nanos used = processor_time();
  hold_thread(150 * FERN_MILLISECOND);
  return context_switches() - switches <= 2 && processor_time() - used < FERN_MILLISECOND;
}
TEST(an_idle_pool_uses_no_processor_time, .carriers = CARRIERS_4, .gate = "direct") {
  fern_future sleepers[8];
  for (size_t i = 0; i < COUNT(sleepers); i++) sleepers[i] = fern_spawn(sleep_forever, NULL);
  HOLD_THREAD_UNTIL(test_counters().stacks == COUNT(sleepers) && idle_for_a_while());
  for (size_t i = 0; i < COUNT(sleepers); i++) CHECK_OK(fern_cancel(sleepers[i]) + fern_await(sleepers[i], NULL));
}

/* Pauses of every length up to 100 us catch a carrier at each point of its way to sleep.
 * WAKE_UP_TRIES asks for a longer run. */
TEST(no_wake_up_is_lost_as_carriers_fall_asleep, .carriers = CARRIERS_POOL, .seconds = 600) {
  const char *asked = getenv("WAKE_UP_TRIES");
  long tries = asked ? atol(asked) : 2000;
  uint64_t seed = (uint64_t)fern_now();
  fern_nanos give_up = asked ? FERN_FOREVER : fern_now() + FERN_SECOND;
  for (long i = 0; i < tries && fern_now() < give_up; i++) {
    fern_future task = fern_spawn(identity, ARG(i));
    if (i % 2) CHECK_OK(fern_wait_done(task));
    for (fern_nanos since = fern_now(); fern_is_alive(task); sched_yield()) CHECK_LE(fern_now() - since, 20 * FERN_SECOND);
    CHECK_EQ(RESULT(task), i);
    for (fern_nanos until = fern_now() + random_below(&seed, 100 << random_below(&seed, 11)); fern_now() < until;) {}
  }
}

static fern_status left_status;
static fern_future left_parked, left_unstarted;
static fern_value exit_with_tasks(void *unused) {
  left_parked = parked(end_slowly, &left_status);
  left_unstarted = SPAWN(sleep_forever, unused, .flags = FERN_STAY);
  return 0;
}
TEST(thread_exit_cancels_and_drains_its_tasks) {
  on_another_host(exit_with_tasks, NULL);
  CHECK_EQ(left_status, FERN_CANCELLED);
  CHECK(!fern_is_alive(left_unstarted));
  CHECK_EQ(RESULT(left_parked), FERN_CANCELLED);
  CHECK_EQ(RESULT(left_unstarted), FERN_CANCELLED);
}

static fern_value spawn_waiter(void *event) { return (fern_value)fern_spawn(wait_for_event, event).id; }
TEST(a_published_task_outlives_its_host, .carriers = CARRIERS_POOL) {
  fern_event go = fern_event_new();
  fern_future tasks[50];
  for (size_t i = 0; i < COUNT(tasks); i++) tasks[i].id = on_another_host(spawn_waiter, ARG(go.id));
  CHECK_OK(fern_event_set(go));
  for (size_t i = 0; i < COUNT(tasks); i++) CHECK_OK(RESULT(tasks[i]));
  CHECK_OK(fern_event_free(go));
}

static fern_value exit_with_a_scope_open(void *status) {
  CHECK_OK(fern_timeout_push(AN_HOUR));
  return fern_scope_spawn(fern_scope_open(0), end_slowly, status);
}
TEST(thread_exit_closes_its_scopes) {
  fern_status status = FERN_OK;
  CHECK_OK(on_another_host(exit_with_a_scope_open, &status));
  CHECK_EQ(status, FERN_CANCELLED);
}

static fern_value spawn_in_batches(void *counter) {
  for (long round = 0; round < test_rounds(200); round++) {
    fern_future tasks[20];
    for (size_t i = 0; i < COUNT(tasks); i++) tasks[i] = fern_spawn(increment, counter);
    for (size_t i = 0; i < COUNT(tasks); i++) CHECK_OK(fern_await(tasks[i], NULL));
  }
  return 0;
}
TEST(many_hosts_spawn_at_once) {
  atomic_long ran = 0;
  host hosts[6];
  for (size_t i = 0; i < COUNT(hosts); i++) host_start(&hosts[i], spawn_in_batches, &ran);
  for (size_t i = 0; i < COUNT(hosts); i++) host_join(&hosts[i]);
  CHECK_EQ(ran, COUNT(hosts) * test_rounds(200) * 20);
  CHECK_EQ(test_counters().spawns, ran);
}
