/* A program that is not linked to the library, for the cases of guest.c about loading it.
 * Usage: loader SCENARIO LIBRARY GO_LIBRARY */
#include <dirent.h>
#include <dlfcn.h>
#include <fern_task.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (printf("line %d: %s is false\n", __LINE__, #condition), exit(1)))
#define CALL(library, name) ((__typeof__(&name))dlsym(library, #name))

int exerciseGo(void);
static const char *fern_path, *go_path;
static void *fern, *go;

static void *load(const char *path) {
  void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
  if (!library) puts(dlerror()), exit(1);
  return library;
}

static int entries(const char *path) {
  DIR *directory = opendir(path);
  REQUIRE(directory);
  int count = 0;
  while (readdir(directory)) count++;
  closedir(directory);
  return count;
}

static char *describe_process(void) {
  char *text;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  fprintf(out, "threads %d, descriptors %d\n", entries("/proc/self/task"), entries("/proc/self/fd"));
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    if (action.sa_handler || action.sa_flags || sigismember(&blocked, number))
      fprintf(out, "signal %d: %p %#x %d\n", number, (void *)action.sa_handler, action.sa_flags, sigismember(&blocked, number));
  }
  stack_t alternate;
  sigaltstack(NULL, &alternate);
  fprintf(out, "signal stack %p\n", alternate.ss_sp);
  for (int resource = 0; resource < RLIMIT_NLIMITS; resource++) {
    struct rlimit limit;
    getrlimit(resource, &limit);
    fprintf(out, "limit %d: %ld\n", resource, (long)limit.rlim_cur);
  }
  fclose(out);
  return text;
}

static void require_unchanged(const char *before) {
  char *now = describe_process();
  if (strcmp(before, now) != 0) printf("before:\n%snow:\n%s", before, now), exit(1);
  free(now);
}

static void quiet(void) {
  /* A Go runtime would raise this one. */
  struct rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = 100;
  REQUIRE(setrlimit(RLIMIT_NOFILE, &files) == 0);
  char *before = describe_process();
  fern = load(fern_path);
  require_unchanged(before);
  fern_channel channel = CALL(fern, fern_channel_new)(0, 1);
  REQUIRE(CALL(fern, fern_channel_send)(channel, NULL) == FERN_OK);
  REQUIRE(CALL(fern, fern_sleep)(FERN_MILLISECOND) == FERN_OK);
  require_unchanged(before);
}

static fern_value body(void *unused) {
  (void)unused;
  return CALL(fern, fern_yield)() + (go ? CALL(go, exerciseGo)() : 1);
}

static void use_tasks(void) {
  fern_future awaited = CALL(fern, fern_spawn)(body, NULL), left_to_the_pool = CALL(fern, fern_spawn)(body, NULL);
  fern_value result;
  REQUIRE(CALL(fern, fern_await)(awaited, &result) == FERN_OK && result == 1);
  REQUIRE(CALL(fern, fern_wait_done)(left_to_the_pool) == FERN_OK);
  REQUIRE(CALL(fern, fern_await)(left_to_the_pool, &result) == FERN_OK && result == 1);
}

/* The thread ends after its dlclose, which is when the library takes its carrier back. */
static void *load_use_close(void *unused) {
  fern = load(fern_path);
  use_tasks();
  REQUIRE(dlclose(fern) == 0);
  return unused;
}

static void reload(void) {
  load_use_close(NULL);
  int descriptors = entries("/proc/self/fd"), threads = entries("/proc/self/task");
  for (int round = 0; round < 200; round++) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, load_use_close, NULL) == 0 && pthread_join(thread, NULL) == 0);
    load_use_close(NULL);
  }
  /* A joined thread stays listed for a moment. */
  REQUIRE(entries("/proc/self/fd") == descriptors && entries("/proc/self/task") < threads + 20);
}

static void beside_go(bool go_first) {
  if (go_first) go = load(go_path), REQUIRE(CALL(go, exerciseGo)() == 1);
  fern = load(fern_path);
  use_tasks();
  if (!go_first) go = load(go_path);
  for (int round = 0; round < 5; round++) {
    REQUIRE(CALL(go, exerciseGo)() == 1);
    use_tasks();
  }
}

static fern_value recurse(void *depth) {
  volatile char frame[256];
  frame[0] = 1;
  return (intptr_t)depth < 0 ? 0 : recurse((char *)depth + 1) + frame[0];
}

int main(int argc, char **argv) {
  REQUIRE(argc == 4);
  fern_path = argv[2];
  go_path = argv[3];
  if (strcmp(argv[1], "quiet") == 0) {
    quiet();
  } else if (strcmp(argv[1], "reload") == 0) {
    reload();
  } else {
    beside_go(strcmp(argv[1], "go-first") == 0);
    puts("both work");
    fflush(stdout);
    CALL(fern, fern_await)(CALL(fern, fern_spawn)(recurse, NULL), NULL);
  }
}
