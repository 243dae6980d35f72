/* A process ends with its last thread, should its first one end without an exit: by pthread_exit, or
 * in the child of a fork. Idle carriers would keep it alive for ever, and deaf to every signal. */
#include "inspect.h"

#include <stdio.h>
#include <unistd.h>

static pthread_key_t main_key;
static bool has_main_key;

static uint64_t count_tasks(uint64_t *threads) {
  fern_counters counters = {.size = sizeof counters};
  fern_read_counters(&counters);
  *threads = counters.threads + has_listener();
  return counters.tasks;
}

static void pause_longer(fern_nanos *pause) {
  fern_sleep(*pause);
  if (*pause < 200 * FERN_MILLISECOND) *pause = 2 * *pause + FERN_MICROSECOND;
}

void outlast_tasks(void) {
  uint64_t threads;
  for (fern_nanos pause = 0; count_tasks(&threads) != 0;) pause_longer(&pause);
}

/* The threads other than the first, once that has ended; else 0. */
static uint64_t count_heirs(void) {
  FILE *status = fopen("/proc/self/status", "re");
  if (!status) return 0;
  char state = 0, line[128];
  unsigned long threads = 1;
  while (fgets(line, sizeof line, status)) (void)(sscanf(line, "State: %c", &state) || sscanf(line, "Threads: %lu", &threads));
  fclose(status);
  return state == 'Z' ? threads - 1 : 0;
}

/* It has the first thread's signal mask. It looks twice, as a helper is counted just before it starts. */
static void *succeed_main(void *unused) {
  uint64_t ours;
  fern_nanos pause = 0;
  for (int looks = 0; looks < 2; pause_longer(&pause)) looks = count_tasks(&ours) == 0 && count_heirs() == ours + 1 ? looks + 1 : 0;
  fern_dump_on_signal(0);
  fern_shutdown(FERN_FOREVER);
  return unused;
}

static void main_has_ended(void *unused) {
  pthread_t successor;
  if (gate_ops && access("/proc/self/status", R_OK) == 0 && pthread_create(&successor, NULL, succeed_main, unused) == 0) pthread_detach(successor);
}

void note_main_thread(void) {
  if (has_main_key) pthread_setspecific(main_key, &main_key);
}

__attribute__((constructor)) static void watch_main_thread(void) {
  has_main_key = pthread_key_create(&main_key, main_has_ended) == 0;
  if (gettid() == getpid()) note_main_thread();
}
