/* Dumps. This file is built with -O2 and no frame pointers. */
#include "children.h"
#include "dumps.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define FRAME __attribute__((noipa))

static void end(fern_future task) {
  CHECK_OK(fern_cancel(task));
  CHECK_OK(fern_await(task, NULL));
}

/* Fails unless the parts come in this order. */
static void check_order(const char *text, const char *const *parts) {
  for (const char *rest = text; *parts; parts++) {
    CHECK_CONTAINS(rest, *parts);
    rest = strstr(rest, *parts) + strlen(*parts);
  }
}
#define CHECK_ORDER(text, ...) check_order(text, (const char *const[]){__VA_ARGS__, NULL})

static void check_wait(fern_task_fn fn, void *arg, const char *want) {
  fern_future task = parked(fn, arg);
  dump_with(want);
  end(task);
}

static fern_value acquire(void *semaphore) { return fern_semaphore_acquire(HANDLE(fern_semaphore, semaphore)); }
static fern_value wait_done(void *task) { return fern_wait_done(HANDLE(fern_future, task)); }
static fern_value wait_fd(void *fd) { return fern_wait_fd(NUMBER(fd), FERN_READABLE); }
static fern_value read_socket(void *socket) { return fern_socket_read(HANDLE(fern_socket, socket), (char[1]){0}, 1, NULL); }
static fern_value choose_two(void *cases) { return fern_choose(cases, 2, NULL); }
static fern_value race_one(void *task) { return fern_race(task, 1, NULL, NULL); }
static fern_value sleep_with_deadline(void *unused) {
  fern_timeout_push(AN_HOUR + 900 * FERN_SECOND);
  fern_sleep(AN_HOUR + 500 * FERN_SECOND);
  return (void)unused, fern_deadline_pop();
}
static fern_value wait_for_signal(void *condition) {
  fern_mutex mutex = fern_mutex_new();
  fern_mutex_lock(mutex);
  fern_condition_wait(HANDLE(fern_condition, condition), mutex);
  fern_mutex_unlock(mutex);
  return fern_mutex_free(mutex);
}
static fern_value poll_remote(void *unused) {
  fern_reactor reactor = fern_reactor_new();
  fern_reactor_register_remote(reactor);
  fern_reactor_poll(reactor, &(fern_token){0}, &(fern_value){0}, 1);
  return (void)unused, fern_reactor_free(reactor);
}

TEST(each_wait_names_its_object, .callers = HOST | TASK) {
  fern_channel channel = fern_channel_new(sizeof(long), 0);
  check_wait(receive_long, ARG(channel.id), formatted("waits to receive from channel %#" PRIx64 "\n", channel.id));
  check_wait(send_seven, ARG(channel.id), formatted("waits to send to channel %#" PRIx64 "\n", channel.id));
  fern_semaphore semaphore = fern_semaphore_new(0);
  check_wait(acquire, ARG(semaphore.id), formatted("waits for a permit of semaphore %#" PRIx64 "\n", semaphore.id));
  fern_event event = fern_event_new();
  check_wait(wait_for_event, ARG(event.id), formatted("waits for event %#" PRIx64 "\n", event.id));
  fern_condition condition = fern_condition_new();
  check_wait(wait_for_signal, ARG(condition.id), formatted("waits for a signal of condition %#" PRIx64 "\n", condition.id));
  check_wait(sleep_with_deadline, NULL, "sleeps for another 40");
  check_wait(sleep_with_deadline, NULL, " s; deadline in 44");
  check_wait(poll_remote, NULL, ", with 1 pending\n");

  int pair[2];
  CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
  check_wait(wait_fd, ARG(pair[0]), formatted("waits for descriptor %d to be readable\n", pair[0]));
  fern_case cases[] = {{FERN_CASE_EVENT, .handle = event.id}, {FERN_CASE_FD, FERN_READABLE, pair[0]}};
  check_wait(choose_two, cases, formatted("chooses: event %#" PRIx64 ", or descriptor %d to be readable\n", event.id, pair[0]));
  fern_socket socket = fern_socket_adopt(pair[0]);
  check_wait(read_socket, ARG(socket.id), formatted("waits to read from socket %#" PRIx64 " (descriptor %d)\n", socket.id, pair[0]));

  fern_future other = SPAWN(sleep_forever, NULL, .name = "other");
  check_wait(wait_done, ARG(other.id), "waits for the end of task \"other\" (#");
  check_wait(race_one, &other, "races task \"other\" (#");

  fern_socket_close(socket);
  close(pair[1]);
  fern_condition_free(condition);
  fern_event_free(event);
  fern_semaphore_free(semaphore);
  fern_channel_free(channel);
}

static fern_value hold_mutex(void *mutex) {
  fern_mutex_lock(HANDLE(fern_mutex, mutex));
  fern_sleep(FERN_FOREVER);
  return fern_mutex_unlock(HANDLE(fern_mutex, mutex));
}

TEST(a_mutex_names_its_holder) {
  fern_mutex mutex = fern_mutex_new();
  CHECK_OK(fern_mutex_lock(mutex));
  check_wait(lock_and_unlock, ARG(mutex.id), formatted("waits to lock mutex %#" PRIx64 ", held by host 0\n", mutex.id));
  CHECK_OK(fern_mutex_unlock(mutex));
  fern_future holder = parked(hold_mutex, ARG(mutex.id));
  check_wait(lock_and_unlock, ARG(mutex.id), ", held by task hold_mutex (#");
  end(holder);
  fern_mutex_free(mutex);
}

static fern_value open_inner_scope(void *unused) {
  fern_scope scope = fern_scope_open(3);
  fern_detach(SPAWN(sleep_forever, NULL, .name = "leaf", .scope = scope));
  return (void)unused, fern_scope_close(scope, NULL);
}

TEST(scopes_and_tasks_form_a_tree) {
  fern_future ended = parked(sleep_forever, NULL);
  fern_cancel(ended);
  fern_wait_done(ended);
  fern_scope outer = fern_scope_open(0);
  fern_detach(SPAWN(open_inner_scope, NULL, .name = "branch", .scope = outer));
  fern_detach(SPAWN(sleep_forever, NULL, .name = "a \"twig\"\n\1\xff", .scope = outer));
  fern_scope second = fern_scope_open(0);
  EVENTUALLY(occurrences(dump(), "sleeps for ever") == 2);
  fern_future unstarted = SPAWN(identity, NULL, .name = "later", .flags = FERN_STAY);
  const char *text = dump();
  CHECK_ORDER(text, "with 4 tasks\n", "\nhost 0: running\n", "at test_scopes_and_tasks_form_a_tree (dump.c:", "\n  scope 0x", ": 2 tasks\n",
              "    task \"branch\" (#", ": waits to close scope 0x", "\n      scope 0x", ": 1 task, limit 3\n", "        task \"leaf\" (#",
              "\n    task \"a \\\"twig\\\"\\n\\x01\\xff\" (#", "\n  scope 0x", ": 0 tasks\n");
  CHECK_ORDER(text, "\ntask \"later\" (#", ") on host 0: not started\n");
  CHECK_ORDER(text, "\ntask sleep_forever (#", "): ended, and not yet awaited\n");
  end(unstarted);
  end(ended);
  fern_scope_abandon(&second);
  fern_scope_abandon(&outer);
}

static FRAME long innermost(long depth) { return fern_sleep(FERN_FOREVER) + depth; }
static inline __attribute__((always_inline)) long inlined(long depth) { return 3 * innermost(depth); }
static FRAME long with_a_variable_frame(long size) {
  volatile char room[size];
  room[0] = 1;
  return inlined(size) + room[0];
}
static fern_value outermost(void *size) { return with_a_variable_frame(NUMBER(size)) + 1; }

TEST(a_backtrace_has_static_and_inlined_functions) {
  fern_future first = fern_spawn(outermost, ARG(100)), second = fern_spawn(outermost, ARG(200));
  EVENTUALLY(occurrences(dump(), "sleeps for ever") == 2);
  const char *text = dump();
  CHECK_ORDER(text, "task outermost (#", "sleeps for ever\n    at innermost (dump.c:", ")\n    at inlined (dump.c:",
              ")\n    at with_a_variable_frame (dump.c:", ")\n    at outermost (dump.c:", ")\ntask outermost (#",
              "sleeps for ever\n    at the same place as the one above\n");
  end(first);
  end(second);
}

static FRAME fern_value recurse(void *depth) {
  volatile long here = NUMBER(depth);
  return (here ? recurse(ARG(here - 1)) : fern_sleep(FERN_FOREVER)) + here;
}

TEST(a_long_backtrace_is_cut) { check_wait(recurse, ARG(500), "and further frames\n"); }

TEST(an_overflow_names_a_static_function, .dies = "fern: task recurse (#") { fern_await(fern_spawn(recurse, ARG(1 << 30)), NULL); }

TEST(a_function_can_be_given_another_name, .dies = "fern: task second\\nname (#") {
  CHECK_EQ(fern_name_function(NULL, "x", 1), -EINVAL);
  CHECK_EQ(fern_name_function(recurse, NULL, 0), -EINVAL);
  CHECK_OK(fern_name_function(recurse, "first", SIZE_MAX));
  CHECK_OK(fern_name_function(recurse, "second\nname and no more", 11));
  size_t heap = mallinfo2().uordblks;
  for (int i = 0; i < 1000; i++) CHECK_OK(fern_name_function(recurse, i % 2 ? "second\nname" : "first", SIZE_MAX));
  CHECK_EQ(mallinfo2().uordblks, heap);
  fern_await(fern_spawn(recurse, ARG(1 << 30)), NULL);
}

/* With a variable frame, the unwinder follows the frame pointer that its callee has saved. */
static FRAME long spoil_saved_frame_pointer(void) {
  uintptr_t *volatile saved = __builtin_frame_address(0), kept = *saved;
  *saved = 64;
  fern_sleep(FERN_FOREVER);
  *saved = kept;
  return 1;
}
static FRAME fern_value on_a_broken_stack(void *size) {
  volatile char room[NUMBER(size)];
  room[0] = 1;
  return spoil_saved_frame_pointer() + room[0];
}

TEST(a_broken_stack_only_ends_its_backtrace, .gate = "direct") { check_wait(on_a_broken_stack, ARG(100), "at spoil_saved_frame_pointer (dump.c:"); }

static atomic_int stuck, released;

static FRAME long spin_in_place(void) {
  for (stuck = 1; !released;) {}
  return 1;
}
static fern_value compute(void *unused) {
  fern_future neighbour = parked(outermost, ARG(8)), behind = SPAWN(identity, NULL, .flags = FERN_STAY);
  spin_in_place();
  end(neighbour);
  return (void)unused, fern_await(behind, NULL);
}

TEST(a_stuck_carrier_shows_where, .carriers = CARRIERS_POOL) {
  fern_future task = fern_spawn(compute, NULL);
  EVENTUALLY(stuck);
  const char *text = dump();
  CHECK_ORDER(text, "): stuck in the code of task compute (#", "); 1 task in line behind it\n");
  CHECK_ORDER(text, "\ntask compute (#", ": running\n", "    at spin_in_place (dump.c:", "    at compute (dump.c:");
  CHECK_ORDER(text, "task outermost (#", "at innermost (dump.c:");
  released = 1;
  CHECK_OK(RESULT(task));
}

static FRAME fern_value block_in_read(void *fd) {
  stuck = 1;
  return read(NUMBER(fd), (char[1]){0}, 1) + 1;
}

TEST(a_blocked_helper_shows_where_and_is_undisturbed) {
  int ends[2];
  CHECK_OK(pipe(ends));
  fern_future job = fern_spawn_blocking(block_in_read, ARG(ends[0]));
  EVENTUALLY(stuck);
  CHECK_ORDER(dump(), "helper ", "stuck in the code of task block_in_read", "at block_in_read (dump.c:");
  CHECK_EQ(write(ends[1], "x", 1), 1);
  CHECK_EQ(RESULT(job), 2);
  close(ends[0]);
  close(ends[1]);
}

static fern_value spin_with_signals_blocked(void *unused) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  spin_in_place();
  return (void)unused, pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void profile(int signal) { (void)signal; }

TEST(a_thread_that_blocks_the_signal_is_listed_and_unharmed, .carriers = CARRIERS_1, .gate = "direct") {
  fern_future task = fern_spawn(spin_with_signals_blocked, NULL);
  EVENTUALLY(stuck);
  CHECK_ORDER(dump(), "cannot be stopped", "task spin_with_signals_blocked (#");
  released = 1;
  CHECK_OK(RESULT(task));
}

TEST(a_profilers_handler_is_put_back, .carriers = CARRIERS_1, .gate = "direct") {
  signal(SIGPROF, profile);
  fern_future task = fern_spawn(compute, NULL);
  EVENTUALLY(stuck);
  CHECK_CONTAINS(dump(), "at spin_in_place");
  CHECK(signal(SIGPROF, SIG_DFL) == profile);
  released = 1;
  CHECK_OK(RESULT(task));
}

static fern_value sleep_as_a_thread(void *unused) {
  fern_yield();
  for (stuck = 1; !released;) CHECK_OK(usleep(50000));
  return (void)unused, 0;
}

TEST(a_host_without_tasks_is_not_interrupted, .carriers = CARRIERS_0) {
  host sleeper;
  host_start(&sleeper, sleep_as_a_thread, NULL);
  EVENTUALLY(stuck);
  CHECK_CONTAINS(dump(), "in its own code, with no tasks\n");
  released = 1;
  host_join(&sleeper);
}

static fern_mutex contended;

static fern_value branch(void *depth) {
  if (!depth) {
    fern_mutex_lock(contended);
    fern_yield();
    fern_mutex_unlock(contended);
    return fern_choose(&(fern_case){FERN_CASE_NONE}, 1, NULL);
  }
  fern_timeout_push(300 * FERN_MICROSECOND);
  fern_scope scope = fern_scope_open(2);
  /* Stacks of many sizes, which are seldom reused. */
  for (int i = 0; i < 3; i++)
    fern_detach(SPAWN(branch, ARG(NUMBER(depth) - 1), .name = i ? NULL : "named", .stack_size = 65536 << (i + NUMBER(depth)), .scope = scope));
  fern_scope_close(scope, NULL);
  return fern_deadline_pop();
}
static fern_value grow_trees(void *unused) {
  for (int i = 0; i < 5; i++) {
    fern_future racers[] = {fern_spawn(branch, ARG(3)), fern_spawn(branch, ARG(2))};
    fern_race(racers, 2, NULL, NULL);
    CHECK_EQ(RESULT(fern_spawn(identity, ARG(i))), i);
  }
  return (void)unused, 0;
}
static fern_value churn(void *unused) {
  while (!released) on_another_host(grow_trees, NULL);
  return (void)unused, 0;
}
static fern_value take_dumps(void *count) {
  for (int i = 0; i < NUMBER(count); i++) CHECK(!strstr(dump(), "at ? (0x"));
  return 0;
}

TEST(dumps_are_safe_while_tasks_and_threads_come_and_go, .seconds = 120) {
  contended = fern_mutex_new();
  host churners[2], dumper;
  for (int i = 0; i < 2; i++) host_start(&churners[i], churn, NULL);
  host_start(&dumper, take_dumps, ARG(test_rounds(40)));
  take_dumps(ARG(test_rounds(40)));
  host_join(&dumper);
  released = 1;
  for (int i = 0; i < 2; i++) host_join(&churners[i]);
  fern_mutex_free(contended);
}

static fern_value nest(void *depth) {
  if (!depth) return fern_sleep(FERN_FOREVER);
  fern_scope scope = fern_scope_open(0);
  fern_scope_spawn(scope, nest, ARG(NUMBER(depth) - 1));
  return fern_scope_close(scope, NULL);
}

TEST(a_deep_tree_is_whole_and_of_linear_size, .carriers = CARRIERS_0) {
  long depth = test_rounds(10000);
  fern_future root = fern_spawn(nest, ARG(depth));
  EVENTUALLY((long)test_counters().stacks == depth + 1);
  const char *text = dump();
  CHECK_EQ(occurrences(text, "task nest (#"), depth + 1);
  CHECK_LE(strlen(text), 1000 * depth);
  end(root);
}

TEST(a_dump_goes_to_a_descriptor_or_fails_cleanly) {
  test_capture_begin();
  CHECK_OK(fern_dump(STDERR_FILENO));
  CHECK_ORDER(test_capture_end(), formatted("fern: dump in process %d, with 0 tasks\n", getpid()), "at main (");
  int ends[2];
  CHECK_OK(pipe(ends));
  close(ends[0]);
  CHECK_EQ(fern_dump(ends[1]), -EPIPE);
  close(ends[1]);
  CHECK_EQ(fern_dump(ends[1]), -EBADF);
  CHECK_EQ(fern_dump(-1), -EBADF);
  CHECK_EQ(fern_dump_to(NULL, NULL), -EINVAL);
}

static bool was_printed(const char *part) {
  static char text[1 << 16];
  text[pread(STDERR_FILENO, text, sizeof text - 1, 0)] = '\0';
  return strstr(text, part);
}

TEST(a_signal_gives_a_dump_until_it_is_turned_off) {
  const int refused[] = {-1, SIGSEGV, SIGKILL, SIGPROF, SIGABRT, 65};
  for (size_t i = 0; i < COUNT(refused); i++) CHECK_EQ(fern_dump_on_signal(refused[i]), -EINVAL);
  signal(SIGUSR1, SIG_IGN);
  CHECK_OK(fern_dump_on_signal(SIGUSR1));
  CHECK_OK(fern_dump_on_signal(SIGUSR2));
  CHECK(signal(SIGUSR1, SIG_IGN) == SIG_IGN);
  fern_future task = parked(outermost, ARG(8));
  test_capture_begin();
  kill(getpid(), SIGUSR2);
  HOLD_THREAD_UNTIL(was_printed("at outermost"));
  CHECK_ORDER(test_capture_end(), "host 0: running\n", "at test_a_signal_gives_a_dump_until_it_is_turned_off (");
  end(task);
  CHECK_OK(fern_dump_on_signal(0));
  CHECK(signal(SIGUSR2, SIG_IGN) == SIG_DFL);
}

TEST(a_forked_child_dumps_on_the_signal_too, .gate = "direct", .not_emulated = "qemu cannot start a thread in a forked child") {
  CHECK_OK(fern_dump_on_signal(SIGUSR1));
  fern_future task = parked(outermost, ARG(8));
  IN_CHILD {
    test_capture_begin();
    kill(getpid(), SIGUSR1);
    HOLD_THREAD_UNTIL(was_printed("at outermost"));
    CHECK_CONTAINS(test_capture_end(), formatted("host 0 (thread %d)", getpid()));
  }
  end(task);
  CHECK_OK(fern_dump_on_signal(0));
}

TEST(the_signals_thread_does_not_keep_a_process_alive, .gate = "direct", .not_emulated = "qemu has a thread of its own") {
  IN_CHILD {
    CHECK_OK(fern_dump_on_signal(SIGUSR1));
    fern_detach(fern_spawn(identity, NULL));
    pthread_exit(NULL);
  }
}

/* Run again by the next case, with the variable set. */
TEST(the_variable_names_the_signal, .carriers = CARRIERS_0) {
  if (!getenv("TEST_RAISE")) return;
  test_capture_begin();
  kill(getpid(), test_setting("TEST_RAISE"));
  EVENTUALLY(was_printed("fern: dump in process"));
  test_capture_end();
}

TEST(the_variable_takes_names_and_numbers_and_refuses_the_rest, .carriers = CARRIERS_0) {
  const char *command = "%s $TEST_EMULATOR $TEST_OUT/tests/c/dump the_variable_names_the_signal 2>&1";
  const char *good[] = {"FERN_DUMP_SIGNAL=QUIT TEST_RAISE=3", "FERN_DUMP_SIGNAL=SIGUSR1 TEST_RAISE=10", "FERN_DUMP_SIGNAL=12 TEST_RAISE=12"};
  const char *bad[] = {"FERN_DUMP_SIGNAL=yes", "FERN_DUMP_SIGNAL=9", "FERN_DUMP_SIGNAL=0", "FERN_DUMP_SIGNAL=4294967299"};
  char output[4096];
  for (size_t i = 0; i < COUNT(good); i++) {
    CHECK_EQ(test_shell(formatted(command, good[i]), output, sizeof output), 0);
    CHECK_TEXT(output, "");
  }
  for (size_t i = 0; i < COUNT(bad); i++) {
    CHECK_EQ(test_shell(formatted(command, bad[i]), output, sizeof output), 0);
    CHECK_ORDER(output, "fern: FERN_DUMP_SIGNAL is \"", "it accepts QUIT, USR1");
  }
}
