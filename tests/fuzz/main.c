/* Fuzzes the ABI with sequences of calls. mk/trust.mk sets FUZZ_SEED, FUZZ_SEEDS and FUZZ_SECONDS.
 *
 * It stops at whichever bound comes first. A seed fixes each actor's choices, but not the timing of
 * threads and deadlines, so a failure may take several runs of its seed to come again. */
#include "actor.h"

#include <signal.h>
#include <stdio_ext.h>
#include <sys/wait.h>
#include <unistd.h>

int idle_descriptor;
static char running[64];

bool forked;

/* It leaves out the reports of throws that nobody awaited, and gives how many others there were. */
static int print_messages(const char *text) {
  int count = 0;
  for (const char *end; (end = strchr(text, '\n')); text = end + 1)
    if (!memmem(text, end - text, "by chance", strlen("by chance"))) count += printf("%.*s\n", (int)(end - text), text) > 0;
  return count;
}

static void name_the_seed(int number) {
  if (!forked) print_messages(test_capture_end());
  fflush(stdout);
  (void)!write(STDOUT_FILENO, running, strlen(running));
  if (number != SIGABRT) _exit(1);
}

/* The child's actors go on to their ends. Its ledger cannot balance, but it must end cleanly. */
void fork_and_go_on(void) {
  if (forked || test_cgo_gate() || test_emulated()) return;
  pid_t child = fork();
  int status;
  if (child == 0) {
    forked = true;
    __fpurge(stdout);
    alarm(30);
  } else {
    CHECK_EQ(waitpid(child, &status, 0), child);
    if (status != 0) abort();
  }
}

static fern_value run_host(void *self) {
  act(self);
  if (below(self, 2)) CHECK_OK(fern_thread_drain());
  if (!forked) return 0;
  CHECK_OK(fern_shutdown(FERN_FOREVER));
  CHECK_EQ(test_counters().stacks, 0);
  _exit(0);
}

static void run_seed(long seed) {
  actor actors[3];
  host hosts[COUNT(actors)];
  size_t count = 1 + seed / 3 % COUNT(actors);
  for (size_t i = 0; i < count; i++) {
    actors[i] = (actor){.random = seed * 1000 + i, .calls_left = 400};
    host_start(&hosts[i], run_host, &actors[i]);
  }
  for (size_t i = 0; i < count; i++) host_join(&hosts[i]);
  CHECK_OK(fern_shutdown(FERN_FOREVER));
  end_every_handle(&actors[0]);
}

static void check_the_ledger(void) {
  fern_counters held = test_counters();
  CHECK_EQ(held.tasks, 0);
  CHECK_EQ(held.handles, 0);
  CHECK_EQ(held.stacks, 0);
  CHECK_EQ(ledger.bodies, 0);
  CHECK_EQ(ledger.results, 0);
  CHECK_EQ(ledger.locals, 0);
  CHECK_EQ(ledger.items, 0);
  CHECK_EQ(ledger.steps, 0);
}

TEST(random_calls) {
  long first = test_setting("FUZZ_SEED"), seed = first;
  fern_nanos until = fern_now() + test_setting("FUZZ_SECONDS") * FERN_SECOND;
  int ends[2];
  CHECK_OK(pipe(ends));
  idle_descriptor = ends[0];
  int descriptors = test_descriptors();
  signal(SIGALRM, name_the_seed);
  signal(SIGABRT, name_the_seed);
  for (; seed < first + test_setting("FUZZ_SEEDS") && fern_now() < until; seed++) {
    snprintf(running, sizeof running, "seed %ld has hung or crashed\n", seed);
    printf("seed %ld: ", seed); /* seen only if a check fails */
    alarm(60);
    CHECK_OK(fern_set_carriers((int[]){0, 1, 4}[seed % 3]));
    test_capture_begin();
    run_seed(seed);
    CHECK_EQ(print_messages(test_capture_end()), 0);
    check_the_ledger();
    CHECK_EQ(test_descriptors(), descriptors);
    __fpurge(stdout);
  }
  printf("%ld seeds from %ld: %ld calls, of which %ld worked\n", seed - first, first, (long)ledger.calls, (long)ledger.successes);
  CHECK_GE(ledger.successes, ledger.calls / 5);
  alarm(0);
  CHECK_OK(close(ends[0]) | close(ends[1]));
}
