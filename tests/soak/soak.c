/* Mixed work, signals, forks and thread churn for a set time, then a burst of tasks. Memory and
 * descriptors must stay flat, with no shutdown to tidy up. mk/trust.mk has the settings. */
#include "../c/children.h"
#include "../c/features.h"

#include <sys/time.h>

enum { PERIODS = 10, WORKERS = 3, SLACK_KIB = 2048, BURST_SLACK_KIB = 16 << 10 };

static atomic_long signals_caught, echoes, forks;
static void count_signal(int number) { signals_caught += number != 0; }

/* SIGPROF reaches carriers too, wherever they are. */
static void set_interruptions(long micros) {
  struct sigaction action = {.sa_handler = count_signal, .sa_flags = SA_RESTART | SA_ONSTACK};
  CHECK_OK(sigaction(SIGPROF, &action, NULL) | sigaction(SIGUSR1, &action, NULL));
  CHECK_OK(setitimer(ITIMER_PROF, &(struct itimerval){{0, micros}, {0, micros}}, NULL));
}

static fern_value echo(void *listener) {
  fern_socket peer = fern_accept(HANDLE(fern_socket, listener));
  char bytes[64];
  for (size_t size; fern_socket_read(peer, bytes, sizeof bytes, &size) == FERN_OK && size > 0;) CHECK_OK(fern_socket_write(peer, bytes, size, NULL));
  return fern_socket_close(peer);
}

static void check_echo(fern_socket connection) {
  long sent = ++echoes, back;
  CHECK_OK(fern_socket_write(connection, &sent, sizeof sent, NULL) | fern_socket_read(connection, &back, sizeof back, NULL));
  CHECK_EQ(back, sent);
}

/* Connections are left out of most rounds, or closed ones would use up the ports. */
static fern_value work(void *connects) {
  for (size_t i = 0; i < COUNT(features); i++)
    if (connects || features[i] != use_streams) features[i]();
  return 0;
}

static fern_value fork_and_work(void *unused) {
  forks++;
  IN_CHILD {
    work(NULL);
    CHECK_EQ(failures, 0);
  }
  return NUMBER(unused);
}

static void run_round(long round, bool connects, fern_socket connection) {
  host passer_by;
  host_start(&passer_by, work, NULL);
  fern_scope scope = fern_scope_open(0);
  for (int i = 0; i < WORKERS; i++) CHECK_OK(fern_scope_spawn(scope, work, ARG(connects && i == 0)));
  CHECK_OK(kill(getpid(), SIGUSR1));
  check_echo(connection);
  /* Only a thread with no worker's task forks. In the child, such a task would find its partners gone. */
  if (round % 16 == 0) CHECK_OK(fern_blocking(fork_and_work, NULL, NULL));
  if (round % 16 == 4) on_another_host(fork_and_work, NULL);
  CHECK_OK(fern_scope_close(scope, NULL));
  EVENTUALLY(pthread_tryjoin_np(passer_by.thread, NULL) == 0);
  if (round % 16 == 8) fork_and_work(NULL);
  if (round % 16 == 12) {
    fern_future on_a_carrier = fern_spawn(fork_and_work, NULL);
    CHECK_OK(fern_wait_done(on_a_carrier) | RESULT(on_a_carrier));
  }
  if (failures) FAIL("a call gave: %s", fern_status_text(last_failure));
}

static long resident_kib(void) { return test_process_status("RssAnon") + test_process_status("VmPTE"); }

typedef struct { long resident, descriptors, handles; } level;
static long lower(long a, long b) { return a < b ? a : b; }

/* Gives the lowest levels between rounds: a leak raises the floor, and a busy moment does not. */
static level run_period(fern_nanos duration, long *round, fern_socket connection) {
  level floor = {INT32_MAX, INT32_MAX, INT32_MAX};
  fern_nanos until = fern_now() + duration, next_connect = 0;
  for (long least = *round + 16; *round < least || fern_now() < until; ++*round) {
    fern_nanos began = fern_now();
    run_round(*round, began > next_connect, connection);
    if (began > next_connect) next_connect = began + 50 * FERN_MILLISECOND;
    CHECK_OK(fern_sleep(lower((fern_now() - began) * test_setting("SOAK_REST"), FERN_SECOND)));
    floor = (level){lower(floor.resident, resident_kib()), lower(floor.descriptors, test_descriptors()),
                    lower(floor.handles, test_counters().handles)};
  }
  return floor;
}

static atomic_long parked_count;
static fern_value park(void *event) { return increment(&parked_count), wait_for_event(event); }

static void check_that_a_burst_goes_back(long count) {
  long before = resident_kib();
  fern_event go = fern_event_new();
  fern_scope scope = fern_scope_open(0);
  for (long i = 0; i < count; i++) CHECK_OK(fern_scope_spawn(scope, park, ARG(go.id)));
  while (parked_count < count) CHECK_OK(fern_sleep(10 * FERN_MILLISECOND));
  long peak = resident_kib();
  CHECK_OK(fern_event_set(go) | fern_scope_close(scope, NULL) | fern_event_free(go));
  fern_nanos ended = fern_now();
  /* Where there is a pool, this thread is away from the library meanwhile, as a program's may be. */
  while (resident_kib() > before + BURST_SLACK_KIB && fern_now() - ended < 20 * FERN_SECOND + count * 200 * FERN_MICROSECOND)
    fern_carriers() ? hold_thread(50 * FERN_MILLISECOND) : (void)fern_sleep(50 * FERN_MILLISECOND);
  printf("a burst of %ld tasks: %ld KiB before, %ld at its peak, %ld after %.1f s\n", count, before, peak, resident_kib(), (fern_now() - ended) / 1e9);
  CHECK_GE(peak - before, count * 4);
  CHECK_LE(resident_kib(), before + BURST_SLACK_KIB);
}

TEST(mixed_work) {
  if (test_cgo_gate() || test_emulated()) test_skip("it forks, and measures memory");
  setvbuf(stdout, NULL, _IOLBF, 0);
  set_interruptions(1000);
  fern_socket listener = fern_listen("127.0.0.1:0");
  char address[FERN_ADDRESS_SIZE];
  CHECK_OK(fern_socket_local_address(listener, address));
  fern_socket connection = fern_connect(address);
  fern_future server = fern_spawn(echo, ARG(listener.id));
  check_echo(connection);

  level warm = {0}, now = {0};
  long round = 0;
  for (int period = 1; period <= PERIODS; period++) {
    now = run_period(test_setting("SOAK_SECONDS") * FERN_SECOND / PERIODS, &round, connection);
    if (period <= 3) warm = now;
    printf("%ld rounds, %ld forks, %ld signals: %ld KiB, %ld descriptors, %ld handles\n", round, (long)forks, (long)signals_caught,
           now.resident, now.descriptors, now.handles);
  }
  CHECK_LE(now.resident, warm.resident + SLACK_KIB);
  /* A carrier opens its poller when it first needs one. */
  CHECK_LE(now.descriptors, warm.descriptors + 2 * fern_carriers());
  CHECK_LE(now.handles, warm.handles);
  EVENTUALLY(arguments_out == 0 && results_out == 0);

  check_that_a_burst_goes_back(test_setting("SOAK_BURST"));
  CHECK_OK(fern_socket_close(connection) | RESULT(server) | fern_socket_close(listener));
  set_interruptions(0);
}
