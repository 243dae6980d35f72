/* The process is the program's: its signals, its threads, its other libraries, and when it ends. */
#include "bodies.h"
#include "children.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define QUIET .gate = "direct"
#define LOADS .not_emulated = "the loader and its Go library are built for this machine"

static const char *load(const char *scenario, int status) {
  static char command[256], output[4096];
  snprintf(command, sizeof command, "ulimit -c 0; cd $TEST_OUT; tests/loader %s ./libfern_task.so tests/libgo.so 2>&1", scenario);
  int got = test_shell(command, output, sizeof output);
  if (got != status) FAIL("the loader gave %d, not %d\n%s", got, status, output);
  return output;
}

TEST(loading_changes_nothing, .carriers = CARRIERS_4, QUIET, LOADS) { load("quiet", 0); }
TEST(it_can_be_loaded_and_closed_in_a_loop, QUIET, LOADS) { load("reload", 0); }

static void check_beside_go(const char *order) {
  const char *output = load(order, 128 + SIGABRT);
  CHECK_CONTAINS(output, "both work");
  CHECK_CONTAINS(output, "overflowed its 1 MiB stack");
}
TEST(it_loads_after_a_go_library, QUIET, LOADS) { check_beside_go("go-first"); }
TEST(it_loads_before_a_go_library, QUIET, LOADS) { check_beside_go("go-last"); }

static fern_value on_the_pool(fern_task_fn fn, void *arg) {
  fern_future task = fern_spawn(fn, arg);
  CHECK_OK(fern_wait_done(task));
  return RESULT(task);
}

TEST(tasks_catch_only_sigsegv_and_block_nothing, QUIET) {
  struct sigaction before[NSIG] = {0}, after;
  for (int number = 1; number < NSIG; number++) sigaction(number, NULL, &before[number]);
  sigset_t blocked;
  sigemptyset(&blocked);
  CHECK_OK(pthread_sigmask(SIG_SETMASK, &blocked, NULL));
  on_the_pool(identity, NULL);
  CHECK_OK(fern_blocking(identity, NULL, NULL));
  for (int number = 1; number < NSIG; number++)
    if (number != SIGSEGV && sigaction(number, NULL, &after) == 0) CHECK(after.sa_handler == before[number].sa_handler);
  CHECK_OK(pthread_sigmask(SIG_BLOCK, NULL, &blocked));
  CHECK(sigisemptyset(&blocked));
}

TEST(a_signal_blocked_after_the_pool_started_waits_for_the_host, QUIET) {
  on_the_pool(identity, NULL);
  CHECK_OK(fern_blocking(identity, NULL, NULL));
  sigset_t term;
  sigemptyset(&term);
  sigaddset(&term, SIGTERM);
  CHECK_OK(pthread_sigmask(SIG_BLOCK, &term, NULL));
  for (int round = 0, number; round < 20; round++) {
    CHECK_OK(kill(getpid(), SIGTERM));
    on_the_pool(identity, NULL);
    CHECK_OK(sigwait(&term, &number));
    CHECK_EQ(number, SIGTERM);
  }
}

/* A page that the program's own handler opens on demand, as a collector's write barrier would. */
static long *page;
static atomic_int faults_handled;
static struct sigaction replaced;

static void open_page(int number, siginfo_t *info, void *context) {
  if (info->si_addr != page) {
    replaced.sa_sigaction(number, info, context);
    return;
  }
  faults_handled++;
  mprotect(page, sizeof *page, PROT_READ | PROT_WRITE);
}

static void handle_faults(void) {
  page = mmap(NULL, sizeof *page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK_OK(sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = open_page, .sa_flags = SA_SIGINFO | SA_ONSTACK}, &replaced));
}

static fern_value write_page(void *unused) { return *(volatile long *)page = NUMBER(unused); }

static fern_value receive_into_page(void *unused) {
  fern_channel channel = fern_channel_new(sizeof *page, 1);
  CHECK_OK(send_seven(ARG(channel.id)));
  CHECK_OK(fern_channel_receive(channel, page));
  CHECK_EQ(*page, 7);
  return fern_channel_free(channel) + NUMBER(unused);
}

static void check_faults_reach_the_program(void) {
  /* The Go runtime takes a fault in Go code for its own. */
  fern_task_fn touches[] = {write_page, test_cgo_gate() ? write_page : receive_into_page};
  for (size_t i = 0; i < 3 * COUNT(touches); i++) {
    CHECK_OK(mprotect(page, sizeof *page, PROT_NONE));
    fern_task_fn touch = touches[i / 3];
    CHECK_OK(i % 3 == 0 ? touch(NULL) : i % 3 == 1 ? RESULT(fern_spawn(touch, NULL)) : on_the_pool(touch, NULL));
    CHECK_EQ(faults_handled, i + 1);
  }
}

TEST(an_earlier_fault_handler_gets_its_faults) {
  handle_faults();
  RESULT(fern_spawn(identity, NULL));
  check_faults_reach_the_program();
}

TEST(a_later_fault_handler_gets_its_faults) {
  RESULT(fern_spawn(identity, NULL));
  handle_faults();
  check_faults_reach_the_program();
}

static fern_value recurse(void *depth) {
  volatile char frame[256];
  frame[0] = 1;
  return NUMBER(depth) < 0 ? 0 : recurse(ARG(NUMBER(depth) + 1)) + frame[0];
}

TEST(an_overflow_is_named_despite_an_earlier_handler, .dies = "overflowed its 1 MiB stack") {
  handle_faults();
  on_the_pool(recurse, NULL);
}

TEST(an_overflow_is_named_if_a_later_handler_passes_it_on, .dies = "overflowed its 1 MiB stack") {
  RESULT(fern_spawn(identity, NULL));
  handle_faults();
  on_the_pool(recurse, NULL);
}

static __thread sigjmp_buf recovery;
static void recover(int number) { siglongjmp(recovery, number); }

static fern_value survive_null(void *null) {
  if (sigsetjmp(recovery, 1)) return 1;
  return *(volatile long *)null;
}

TEST(a_null_pointer_in_a_task_is_the_programs_to_handle) {
  signal(SIGSEGV, recover);
  CHECK_EQ(RESULT(fern_spawn(survive_null, NULL)), 1);
  CHECK_EQ(on_the_pool(survive_null, NULL), 1);
}

static fern_value read_long(void *address) { return *(volatile long *)address; }

TEST(a_tasks_own_crash_is_not_blamed_on_the_library, .carriers = CARRIERS_0, QUIET) {
  test_capture_begin();
  pid_t child = fork_child();
  if (child == 0) _exit(RESULT(fern_spawn(read_long, NULL)));
  int status = child_status(child);
  CHECK(!strstr(test_capture_end(), "fern:"));
  CHECK_EQ(status, 128 + SIGSEGV);
}

TEST(a_bad_pointer_is_called_that, .carriers = CARRIERS_0, QUIET, .dies = "fern: a bad pointer has reached the core") {
  page = mmap(NULL, sizeof *page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  RESULT(fern_spawn(receive_into_page, NULL));
}

static fern_value send_often_then_from(void *address) {
  fern_channel channel = fern_channel_new(sizeof(long), 64);
  for (long i = 0; i < 20; i++) CHECK_OK(fern_channel_send(channel, &i));
  return fern_channel_send(channel, address);
}

TEST(a_bad_pointer_on_a_busy_channel_is_called_that, .carriers = CARRIERS_0, QUIET, .dies = "fern: a bad pointer has reached the core") {
  RESULT(fern_spawn(send_often_then_from, mmap(NULL, sizeof *page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)));
}

static fern_value recurse_sending(void *channel) {
  long item = 0;
  CHECK_OK(fern_channel_send(HANDLE(fern_channel, channel), &item));
  CHECK_OK(fern_channel_receive(HANDLE(fern_channel, channel), &item));
  return item ? 0 : recurse_sending(channel) + *(volatile long *)&item;
}

TEST(an_overflow_inside_a_call_is_named, .dies = "overflowed its 1 MiB stack") {
  on_the_pool(recurse_sending, ARG(fern_channel_new(sizeof(long), 1).id));
}

static atomic_long signals_seen;
static void count_signal(int number) { signals_seen += number == SIGUSR1; }

static atomic_bool pestering = true;
static fern_value pester(void *thread) {
  while (pestering) pthread_kill((pthread_t)thread, SIGUSR1), hold_thread(20 * FERN_MICROSECOND);
  return 0;
}

TEST(a_signal_handler_ends_no_wait_early) {
  CHECK_OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_ONSTACK}, NULL));
  int ends[2];
  CHECK_OK(pipe(ends));
  host other;
  host_start(&other, pester, ARG(pthread_self()));
  while (signals_seen < 300) {
    fern_nanos until = fern_now() + A_MOMENT;
    CHECK_OK(fern_sleep(A_MOMENT));
    CHECK_GE(fern_now(), until);
    CHECK_OK(fern_timeout_push(A_MOMENT));
    CHECK_EQ(fern_choose(&(fern_case){FERN_CASE_FD, FERN_READABLE, ends[0]}, 1, &(int64_t){0}), FERN_TIMED_OUT);
    CHECK_OK(fern_deadline_pop());
    for (int i = 0; i < 100; i++) CHECK_EQ(RESULT(fern_spawn(identity, ARG(i))), i);
  }
  pestering = false;
  host_join(&other);
  CHECK_OK(close(ends[0]) | close(ends[1]));
}

static fern_value live_briefly(void *writable) {
  CHECK_OK(fern_detach(parked(sleep_forever, NULL)));
  fern_channel channel = fern_channel_new(sizeof(long), 0);
  fern_future sender = fern_spawn(send_seven, ARG(channel.id));
  CHECK_EQ(receive_long(ARG(channel.id)), 7);
  CHECK_OK(RESULT(sender) | fern_channel_free(channel));
  /* The wrong end of a pipe, so that the thread needs a poller. */
  CHECK_OK(fern_timeout_push(FERN_MICROSECOND * 50));
  CHECK_EQ(fern_choose(&(fern_case){FERN_CASE_FD, FERN_READABLE, NUMBER(writable)}, 1, &(int64_t){0}), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
  CHECK_EQ(fern_await(fern_spawn(throw_code, ARG(1)), NULL), FERN_THROWN);
  return RESULT(fern_spawn(identity, ARG(1)));
}

TEST(short_lived_threads_leave_nothing_behind, .carriers = CARRIERS_0 | CARRIERS_4, .not_emulated = "qemu leaks memory of its own") {
  int ends[2];
  CHECK_OK(pipe(ends));
  for (int i = 0; i < 100; i++) on_another_host(live_briefly, ARG(ends[1]));
  long resident = test_process_status("RssAnon"), mapped = test_process_status("VmSize");
  int descriptors = test_descriptors();
  for (long i = 0; i < test_rounds(3000); i++) CHECK_EQ(on_another_host(live_briefly, ARG(ends[1])), 1);
  CHECK_EQ(test_descriptors(), descriptors);
  if (!test_cgo_gate()) {
    CHECK_LE(test_process_status("RssAnon") - resident, 1024);
    /* A carrier that starts late maps a heap and an arena of stacks. A signal stack for each thread would be more. */
    CHECK_LE(test_process_status("VmSize") - mapped, 600 << 10);
  }
  CHECK_OK(close(ends[0]) | close(ends[1]));
}

static fern_value compute_for_ever(void *unused) {
  for (;;) hold_thread(FERN_MILLISECOND);
  return NUMBER(unused);
}

static fern_value exit_with(void *status) { exit(NUMBER(status)); }
static void use_tasks_at_exit(void) { CHECK_EQ(RESULT(fern_spawn(identity, ARG(1))), 1); }

static void check_exit_is_prompt(fern_status (*call_exit)(void)) {
  pid_t child = fork_child();
  if (child == 0) {
    atexit(use_tasks_at_exit);
    for (int i = 0; i < 100; i++) CHECK_OK(fern_scope_spawn(fern_scope_open(0), sleep_forever, NULL));
    CHECK_OK(fern_detach(fern_spawn_blocking(compute_for_ever, NULL)));
    if (fern_carriers() > 1) CHECK_OK(fern_detach(fern_spawn(compute_for_ever, NULL)));
    _exit(call_exit());
  }
  CHECK_EQ(child_status(child), 7);
}

static fern_status from_the_host(void) { exit(7); }
static fern_status from_a_task(void) { return fern_wait_done(fern_spawn(exit_with, ARG(7))); }
static fern_status from_a_helper(void) { return fern_blocking(exit_with, ARG(7), NULL); }

TEST(exit_does_not_wait_for_tasks, QUIET) {
  check_exit_is_prompt(from_the_host);
  check_exit_is_prompt(from_a_task);
  check_exit_is_prompt(from_a_helper);
}

static int evidence[2];

static fern_value write_later(void *delay) { return fern_sleep(NUMBER(delay)) + write(evidence[1], "!", 1); }

static fern_value start_work_later(void *unused) {
  hold_thread(5 * A_MOMENT);
  return fern_detach(fern_spawn(write_later, ARG(A_MOMENT))) + NUMBER(unused);
}

#define OUTLIVES_MAIN .carriers = CARRIERS_POOL, QUIET, .not_emulated = "qemu has a thread of its own"

TEST(after_main_has_ended_the_process_ends_with_its_last_task, OUTLIVES_MAIN) {
  CHECK_OK(pipe(evidence));
  IN_CHILD {
    static host other;
    CHECK_OK(fern_detach(fern_spawn(write_later, ARG(A_MOMENT))));
    host_start(&other, start_work_later, NULL);
    pthread_exit(NULL);
  }
  char marks[3];
  CHECK_EQ(read(evidence[0], marks, sizeof marks), 2);
  CHECK_OK(close(evidence[0]) | close(evidence[1]));
}

TEST(after_main_has_ended_a_signal_still_ends_the_process, OUTLIVES_MAIN) {
  pid_t child = fork_child();
  if (child == 0) {
    CHECK_OK(fern_detach(fern_spawn(sleep_forever, NULL)));
    ualarm(50000, 0);
    pthread_exit(NULL);
  }
  CHECK_EQ(child_status(child), 128 + SIGALRM);
}
