/* Both sides of a fork can use the library, whatever the other threads were doing. */
#include "bodies.h"
#include "children.h"

#include <poll.h>

#define FORKS .gate = "direct", .not_emulated = "qemu-user cannot start threads in the child of a threaded process"
#define ANY_CALLER .callers = HOST | TASK

static fern_value fibonacci(void *n) {
  if (NUMBER(n) < 2) return NUMBER(n);
  fern_future other = fern_spawn(fibonacci, ARG(NUMBER(n) - 1));
  return fibonacci(ARG(NUMBER(n) - 2)) + RESULT(other);
}

static void use_the_library(void) {
  CHECK_EQ(RESULT(fern_spawn(fibonacci, ARG(10))), 55);
  fern_channel channel = fern_channel_new(sizeof(long), 0);
  fern_future sender = fern_spawn(send_seven, ARG(channel.id));
  CHECK_EQ(receive_long(ARG(channel.id)), 7);
  CHECK_OK(RESULT(sender));
  CHECK_OK(fern_channel_free(channel));
  fern_value result;
  CHECK_OK(fern_blocking(identity, ARG(3), &result));
  CHECK_EQ(result, 3);
  CHECK_OK(fern_sleep(10 * FERN_MICROSECOND));
}

/* A host of the test's own, with tasks that wait on its thread until it is dismissed. */
typedef struct {
  host host;
  fern_task_fn fn;
  void *arg;
  fern_scope scope;
  int count;
  fern_future task; /* the last */
  fern_event ready, dismissed;
} neighbour;

static fern_value keep_tasks(void *self) {
  neighbour *n = self;
  for (int i = 0; i < n->count; i++) {
    if (i) CHECK_OK(fern_detach(n->task));
    n->task = SPAWN(n->fn, n->arg, .flags = FERN_STAY, .scope = n->scope);
  }
  settle();
  CHECK_OK(fern_event_set(n->ready));
  return fern_event_wait(n->dismissed);
}

static void neighbour_start(neighbour *n) {
  n->count += !n->count;
  n->ready = fern_event_new();
  n->dismissed = fern_event_new();
  host_start(&n->host, keep_tasks, n);
  CHECK_OK(fern_event_wait(n->ready));
}

/* Its tasks are cancelled as its thread ends. */
static fern_value neighbour_end(neighbour *n) {
  CHECK_OK(fern_event_set(n->dismissed));
  CHECK_OK(host_join(&n->host));
  CHECK_OK(fern_event_free(n->ready));
  CHECK_OK(fern_event_free(n->dismissed));
  return RESULT(n->task);
}

TEST(both_sides_go_on, ANY_CALLER, FORKS) {
  use_the_library();
  int64_t carriers = fern_carriers();
  IN_CHILD {
    CHECK_EQ(test_counters().threads, 0);
    use_the_library();
    CHECK_EQ(fern_carriers(), carriers);
    CHECK_GE(test_counters().threads, carriers);
    IN_CHILD use_the_library();
  }
  use_the_library();
}

static fern_value fork_and_use(void *unused) {
  IN_CHILD use_the_library();
  return NUMBER(unused);
}

TEST(a_helper_thread_may_fork, FORKS) { CHECK_OK(fern_blocking(fork_and_use, NULL, NULL)); }

TEST(a_thread_that_never_used_the_library_may_fork, FORKS) {
  neighbour other = {.fn = sleep_forever};
  neighbour_start(&other);
  on_another_host(fork_and_use, NULL);
  CHECK_EQ(neighbour_end(&other), FERN_CANCELLED);
}

TEST(other_threads_tasks_are_gone, ANY_CALLER, FORKS) {
  uint64_t own = test_counters().tasks;
  neighbour other = {.fn = sleep_forever};
  neighbour_start(&other);
  fern_future ended = fern_spawn(identity, ARG(5));
  CHECK_OK(fern_wait_done(ended));
  IN_CHILD {
    CHECK(!fern_is_alive(other.task));
    CHECK_EQ(fern_await(other.task, NULL), FERN_CANCELLED);
    CHECK_EQ(RESULT(ended), 5);
    CHECK_EQ(test_counters().tasks, own);
    CHECK_EQ(test_counters().stacks, own);
  }
  CHECK(fern_is_alive(other.task));
  CHECK_EQ(RESULT(ended), 5);
  CHECK_EQ(neighbour_end(&other), FERN_CANCELLED);
}

static void never_called(void *unused) { FAIL("a drop ran for %p", unused); }

TEST(an_unstarted_task_runs_twice_only_if_it_stays, .carriers = CARRIERS_0, ANY_CALLER, FORKS) {
  fern_future free_to_move = SPAWN(identity, ARG(1), .drop_arg = never_called);
  fern_future staying = SPAWN(identity, ARG(2), .flags = FERN_STAY);
  IN_CHILD {
    CHECK_EQ(fern_await(free_to_move, NULL), FERN_CANCELLED);
    CHECK_EQ(RESULT(staying), 2);
  }
  CHECK_EQ(RESULT(free_to_move), 1);
  CHECK_EQ(RESULT(staying), 2);
}

TEST(no_item_is_handed_to_a_gone_receiver, ANY_CALLER, FORKS) {
  fern_channel channel = fern_channel_new(sizeof(long), 0);
  neighbour other = {.fn = receive_long, .arg = ARG(channel.id)};
  neighbour_start(&other);
  fern_future own = parked(receive_long, ARG(channel.id));
  IN_CHILD {
    CHECK_OK(fern_channel_try_send(channel, &(long){1}));
    CHECK_EQ(RESULT(own), 1);
    CHECK_EQ(fern_channel_try_send(channel, &(long){2}), -EAGAIN);
  }
  CHECK_OK(fern_channel_try_send(channel, &(long){3}));
  CHECK_OK(fern_channel_try_send(channel, &(long){4}));
  CHECK_EQ(neighbour_end(&other), 3);
  CHECK_EQ(RESULT(own), 4);
  CHECK_OK(fern_channel_free(channel));
}

static fern_value choose_among_three(void *cases) { return fern_choose(cases, 3, NULL); }

TEST(a_gone_choice_takes_nothing, FORKS) {
  fern_semaphore permits = fern_semaphore_new(0);
  fern_event event = fern_event_new();
  fern_channel channel = fern_channel_new(sizeof(long), 0);
  long item = 1;
  fern_case cases[] = {{FERN_CASE_ACQUIRE, 0, permits.id}, {FERN_CASE_EVENT, 0, event.id}, {FERN_CASE_SEND, 0, channel.id, &item}};
  neighbour other = {.fn = choose_among_three, .arg = cases};
  neighbour_start(&other);
  IN_CHILD {
    CHECK_OK(fern_event_free(event));
    CHECK_EQ(fern_channel_try_receive(channel, &item), -EAGAIN);
    CHECK_OK(fern_semaphore_release(permits));
    CHECK_OK(fern_semaphore_try_acquire(permits));
  }
  CHECK_EQ(neighbour_end(&other), FERN_CANCELLED);
  CHECK_OK(fern_event_free(event));
  CHECK_OK(fern_semaphore_free(permits));
  CHECK_OK(fern_channel_free(channel));
}

static fern_value hold_until_cancelled(void *mutex) {
  CHECK_OK(fern_mutex_lock(HANDLE(fern_mutex, mutex)));
  fern_sleep(FERN_FOREVER);
  return fern_mutex_unlock(HANDLE(fern_mutex, mutex));
}

TEST(only_gone_holders_lose_their_mutexes, ANY_CALLER, FORKS) {
  fern_mutex theirs = fern_mutex_new(), mine = fern_mutex_new();
  neighbour other = {.fn = hold_until_cancelled, .arg = ARG(theirs.id)};
  neighbour_start(&other);
  fern_future waiter = parked(lock_and_unlock, ARG(theirs.id));
  CHECK_OK(fern_mutex_lock(mine));
  IN_CHILD {
    CHECK_OK(RESULT(waiter));
    CHECK_OK(fern_mutex_free(theirs));
    CHECK_OK(fern_mutex_unlock(mine));
  }
  CHECK_OK(fern_mutex_unlock(mine));
  CHECK_OK(neighbour_end(&other));
  CHECK_OK(RESULT(waiter));
  CHECK_OK(fern_mutex_free(theirs));
  CHECK_OK(fern_mutex_free(mine));
}

static fern_value spawn_in_scope(void *scope) { return fern_handle_status(SPAWN(identity, NULL, .scope = HANDLE(fern_scope, scope)).id); }
static fern_value spawn_detached_in_scope(void *scope) { return fern_scope_spawn(HANDLE(fern_scope, scope), identity, NULL); }

TEST(a_scope_closes_without_its_gone_tasks_and_says_so, ANY_CALLER, FORKS) {
  fern_scope scope = fern_scope_open(1);
  neighbour other = {.fn = sleep_forever, .scope = scope};
  neighbour_start(&other);
  fern_future wants_room = parked(spawn_in_scope, ARG(scope.id));
  IN_CHILD {
    CHECK_OK(RESULT(wants_room));
    CHECK_EQ(fern_scope_close(scope, NULL), FERN_CANCELLED);
    CHECK_OK(fern_interrupted());
  }
  CHECK_OK(fern_cancel(wants_room));
  CHECK_EQ(RESULT(wants_room), FERN_CANCELLED);
  CHECK_EQ(neighbour_end(&other), FERN_CANCELLED);
  CHECK_OK(fern_scope_close(scope, NULL));
}

typedef struct {
  fern_scope scope;
  long borrowed;
} opener_frame;
static opener_frame *_Atomic lent;

static fern_value open_and_lend(void *unused) {
  opener_frame frame = {fern_scope_open(1), 42};
  lent = &frame;
  fern_sleep(FERN_FOREVER);
  fern_scope_close(frame.scope, NULL);
  return NUMBER(unused);
}

static fern_value wait_then_read_borrowed(void *event) { return wait_for_event(event) + lent->borrowed; }

TEST(a_task_outlives_its_gone_opener_and_what_it_borrowed_stays, FORKS) {
  neighbour other = {.fn = open_and_lend};
  neighbour_start(&other);
  fern_event go = fern_event_new();
  fern_future member = SPAWN(wait_then_read_borrowed, ARG(go.id), .flags = FERN_STAY, .scope = lent->scope);
  fern_future wants_room = parked(spawn_detached_in_scope, ARG(lent->scope.id));
  IN_CHILD {
    CHECK_EQ(RESULT(wants_room), FERN_BAD_HANDLE);
    CHECK_EQ(fern_scope_cancel(lent->scope), FERN_BAD_HANDLE);
    CHECK_OK(fern_event_set(go));
    CHECK_EQ(RESULT(member), 42);
    CHECK_OK(fern_shutdown(FERN_FOREVER));
  }
  CHECK_OK(fern_event_set(go));
  CHECK_EQ(RESULT(member), 42);
  CHECK_OK(RESULT(wants_room));
  neighbour_end(&other);
  CHECK_OK(fern_event_free(go));
}

static fern_value await_status(void *future) { return fern_await(HANDLE(fern_future, future), NULL); }
static fern_value race_status(void *future) { return fern_race(&HANDLE(fern_future, future), 1, NULL, NULL); }

TEST(joins_under_way_end_when_their_task_is_gone, ANY_CALLER, FORKS) {
  fern_task_fn joins[] = {await_status, race_status};
  for (size_t i = 0; i < COUNT(joins); i++) {
    neighbour other = {.fn = sleep_forever};
    neighbour_start(&other);
    fern_future joiner = parked(joins[i], ARG(other.task.id));
    IN_CHILD CHECK_EQ(RESULT(joiner), FERN_CANCELLED);
    CHECK_OK(fern_cancel(other.task));
    other.task = joiner;
    CHECK_OK(neighbour_end(&other));
  }
}

static fern_value block_on_sleep(void *unused) { return fern_blocking(sleep_forever, unused, NULL); }

TEST(a_blocking_call_under_way_ends_in_the_child, ANY_CALLER, FORKS) {
  fern_future caller = parked(block_on_sleep, NULL);
  uint64_t handles = test_counters().handles;
  IN_CHILD {
    CHECK_EQ(test_counters().handles, handles); /* the call's task is its caller's to collect */
    CHECK_EQ(RESULT(caller), FERN_CANCELLED);
    use_the_library();
  }
  CHECK_OK(fern_cancel(caller));
  CHECK_OK(fern_await(caller, NULL));
}

TEST(a_join_that_has_ended_but_not_yet_returned_keeps_its_task, FORKS) {
  fern_task_fn joins[] = {await_status, race_status};
  for (size_t i = 0; i < COUNT(joins); i++) {
    neighbour other = {.fn = sleep_forever};
    neighbour_start(&other);
    fern_future joiner = parked(joins[i], ARG(other.task.id));
    CHECK_OK(fern_cancel(other.task));
    HOLD_THREAD_UNTIL(!fern_is_alive(other.task));
    IN_CHILD {
      CHECK_EQ(fern_detach(other.task), -EBUSY);
      CHECK_OK(RESULT(joiner));
    }
    other.task = joiner;
    CHECK_OK(neighbour_end(&other));
  }
}

static fern_value wait_until_readable(void *fd) {
  return fern_choose(&(fern_case){FERN_CASE_FD, FERN_READABLE, NUMBER(fd)}, 1, NULL);
}

TEST(the_child_leaves_the_parents_pollers_alone, ANY_CALLER, FORKS) {
  int quiet[2], loud[2];
  CHECK_OK(pipe(quiet) | pipe(loud));
  fern_future cancelled_in_child = parked(wait_until_readable, ARG(quiet[0]));
  fern_future woken_in_both = parked(wait_until_readable, ARG(loud[0]));
  int descriptors = test_descriptors();
  neighbour other = {.fn = wait_until_readable, .arg = ARG(quiet[0])};
  neighbour_start(&other);
  IN_CHILD {
    CHECK_EQ(test_descriptors(), descriptors);
    CHECK_OK(fern_cancel(cancelled_in_child));
    CHECK_EQ(RESULT(cancelled_in_child), FERN_CANCELLED);
    CHECK_EQ(write(loud[1], "", 1), 1);
    CHECK_OK(RESULT(woken_in_both));
  }
  CHECK_OK(RESULT(woken_in_both));
  CHECK_EQ(write(quiet[1], "", 1), 1);
  CHECK_OK(RESULT(cancelled_in_child));
  CHECK_OK(fern_wait_done(other.task));
  CHECK_OK(neighbour_end(&other));
  CHECK_OK(close(quiet[0]) | close(quiet[1]) | close(loud[0]) | close(loud[1]));
}

TEST(gone_stacks_are_unmapped, FORKS) {
  enum { TASKS = 1000, KIB_EACH = 1024 };
  neighbour other = {.fn = sleep_forever, .count = TASKS};
  neighbour_start(&other);
  long mapped = test_process_status("VmSize");
  IN_CHILD CHECK_LE(test_process_status("VmSize"), mapped - TASKS * KIB_EACH);
  neighbour_end(&other);
}

static int report[2];

static fern_value report_later(void *unused) {
  fern_sleep(A_MOMENT);
  return write(report[1], "!", 1) + NUMBER(unused);
}

static fern_value fork_and_return(void *unused) {
  pid_t child = fork_child();
  if (child) return child_status(child);
  sigset_t blocked;
  CHECK_OK(pthread_sigmask(SIG_BLOCK, NULL, &blocked));
  CHECK(sigisemptyset(&blocked));
  CHECK_OK(fern_detach(fern_spawn(report_later, NULL)));
  return NUMBER(unused);
}

TEST(the_child_of_a_library_thread_ends_with_its_last_task, .carriers = CARRIERS_POOL, FORKS) {
  CHECK_OK(pipe(report));
  fern_future on_a_carrier = fern_spawn(fork_and_return, NULL);
  CHECK_OK(fern_wait_done(on_a_carrier));
  CHECK_EQ(RESULT(on_a_carrier), 0);
  CHECK_EQ(RESULT(fern_spawn_blocking(fork_and_return, NULL)), 0);
  char marks[3];
  CHECK_EQ(read(report[0], marks, sizeof marks), 2);
  CHECK_OK(close(report[0]) | close(report[1]));
}

static fern_value fork_once_cancelled(void *unused) {
  fern_sleep(FERN_FOREVER);
  pid_t child = fork_child();
  return child ? child_status(child) + 1 : NUMBER(unused);
}

TEST(a_task_may_fork_during_its_hosts_shutdown, FORKS) {
  fern_future task = parked(fork_once_cancelled, NULL);
  CHECK_OK(fern_shutdown(FERN_FOREVER));
  fern_value in_parent = RESULT(task);
  use_the_library();
  if (!in_parent) _exit(0);
  CHECK_EQ(in_parent, 1);
}

TEST(the_programs_own_fork_handlers_may_use_the_library, FORKS) {
  CHECK_OK(pthread_atfork(use_the_library, use_the_library, use_the_library));
  use_the_library();
  IN_CHILD use_the_library();
}

/* Keeps every lock, queue and table changing while the forks happen. */
static struct {
  fern_mutex mutex;
  fern_channel channel;
  fern_scope scope;
  atomic_bool over;
} storm;

static fern_value stir_once(void *unused) {
  long item = 0;
  if (fern_mutex_lock(storm.mutex) == FERN_OK) {
    fern_yield();
    CHECK_OK(fern_mutex_unlock(storm.mutex));
  }
  fern_channel_try_send(storm.channel, &item);
  CHECK_OK(fern_timeout_push(50 * FERN_MICROSECOND));
  fern_channel_receive(storm.channel, &item);
  CHECK_OK(fern_deadline_pop());
  return NUMBER(unused);
}

static fern_value stir(void *unused) {
  for (int round = 0; !storm.over; round++) {
    fern_scope inner = fern_scope_open(4);
    for (int i = 0; i < 8; i++) CHECK_OK(fern_scope_spawn(i % 2 ? inner : storm.scope, stir_once, NULL));
    if (round % 2) CHECK_OK(fern_scope_cancel(inner));
    CHECK_OK(fern_scope_close(inner, NULL));
    fern_future entrants[] = {fern_spawn(stir_once, NULL), fern_spawn(fibonacci, ARG(6)), fern_spawn_blocking(stir_once, NULL)};
    CHECK_OK(fern_race(entrants, COUNT(entrants), NULL, NULL));
  }
  return NUMBER(unused);
}

TEST(forks_amid_a_storm, ANY_CALLER, FORKS) {
  uint64_t own = test_counters().tasks;
  storm.mutex = fern_mutex_new();
  storm.channel = fern_channel_new(sizeof(long), 2);
  storm.scope = fern_scope_open(6);
  host hosts[2];
  for (size_t i = 0; i < COUNT(hosts); i++) host_start(&hosts[i], stir, NULL);
  for (int round = 0; round < 60; round++) {
    stir_once(NULL);
    IN_CHILD {
      fern_status closed = fern_scope_close(storm.scope, NULL);
      CHECK(closed == FERN_OK || closed == FERN_CANCELLED);
      storm.over = true;
      stir_once(NULL);
      use_the_library();
      EVENTUALLY(test_counters().tasks == own && test_counters().stacks == own);
      CHECK_OK(fern_mutex_free(storm.mutex));
      CHECK_OK(fern_channel_free(storm.channel));
      if (!own) CHECK_OK(fern_shutdown(FERN_FOREVER));
    }
  }
  storm.over = true;
  for (size_t i = 0; i < COUNT(hosts); i++) {
    EVENTUALLY(pthread_tryjoin_np(hosts[i].thread, NULL) == 0);
  }
  CHECK_OK(fern_scope_close(storm.scope, NULL));
  CHECK_OK(fern_mutex_free(storm.mutex));
  CHECK_OK(fern_channel_free(storm.channel));
}
