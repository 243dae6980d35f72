/* A test program's entry: it lists its cases, or runs one and proves that nothing leaked. */
#include "harness.h"

#include <dirent.h>
#include <unistd.h>

/* The main thread keeps its poller until it exits, and so may the Go runtime behind the cgo gate. */
enum { KEPT_POLLER_DESCRIPTORS = 5 };

static test_case *cases, **last_case = &cases;

void test_register(test_case *entry) {
  *last_case = entry;
  last_case = &entry->next;
}

static const char *or_empty(const char *text) { return text ? text : ""; }

static void list_cases(void) {
  for (test_case *c = cases; c; c = c->next)
    printf("%s\t%u\t%u\t%u\t%s\t%s\t%s\t%s\t\n", c->name, c->carriers ? c->carriers : CARRIERS_0 | CARRIERS_POOL,
           c->callers ? c->callers : HOST, c->seconds ? c->seconds : 30, or_empty(c->gate), or_empty(c->not_emulated),
           or_empty(c->dies), or_empty(c->prints));
}

typedef struct {
  int pollers, others;
  char listing[1024];
} descriptors;

static descriptors open_descriptors(void) {
  descriptors open = {0};
  DIR *directory = opendir("/proc/self/fd");
  CHECK(directory);
  for (struct dirent *entry; (entry = readdir(directory));) {
    char target[128] = "";
    if (readlinkat(dirfd(directory), entry->d_name, target, sizeof target - 1) < 0) continue;
    if (atoi(entry->d_name) == dirfd(directory)) continue;
    ++*(strncmp(target, "anon_inode:", strlen("anon_inode:")) == 0 ? &open.pollers : &open.others);
    size_t used = strlen(open.listing);
    if (used + sizeof target + 1 < sizeof open.listing) strcat(strcat(open.listing, " "), target);
  }
  closedir(directory);
  return open;
}

int test_descriptors(void) {
  descriptors open = open_descriptors();
  return open.pollers + open.others;
}

static bool nothing_is_held(fern_counters held) { return held.tasks == 0 && held.handles == 0 && held.stacks == 0; }

static void check_for_leaks(const descriptors *before) {
  /* A detached task may still be on its way out. */
  for (fern_nanos since = fern_now(); !nothing_is_held(test_counters()); test_pause()) {
    if (fern_now() - since < 5 * FERN_SECOND) continue;
    fern_counters held = test_counters();
    FAIL("leaked %ld tasks, %ld handles and %ld stacks", (long)held.tasks, (long)held.handles, (long)held.stacks);
  }
  CHECK_OK(fern_shutdown(20 * FERN_SECOND));
  CHECK_EQ(test_counters().threads, 0);
  descriptors after = open_descriptors();
  if (after.others > before->others || after.pollers > before->pollers + KEPT_POLLER_DESCRIPTORS)
    FAIL("leaked descriptors\n  before:%s\n  after: %s", before->listing, after.listing);
}

static fern_value run_body(void *entry) {
  ((test_case *)entry)->body();
  return 0;
}

static void run_case(test_case *entry, bool in_task) {
  test_counters(); /* behind the cgo gate, this waits for the Go runtime to open what it opens */
  descriptors before = open_descriptors();
  if (in_task) {
    fern_future task = fern_spawn(run_body, entry);
    CHECK_OK(fern_wait_done(task)); /* unlike an await, it leaves the task to the pool */
    CHECK_OK(fern_await(task, NULL));
  } else {
    entry->body();
  }
  if (entry->dies) FAIL("the process outlived its case");
  check_for_leaks(&before);
}

int main(int argc, char **argv) {
  if (argc == 1) {
    list_cases();
    return 0;
  }
  for (test_case *c = cases; c; c = c->next) {
    if (strcmp(c->name, argv[1]) != 0) continue;
    run_case(c, c->callers == TASK || (argc > 2 && strcmp(argv[2], "task") == 0));
    return 0;
  }
  FAIL("no case is named %s", argv[1]);
}
