/* Finds an ordering bug by trying seeds, and then replays the seed that shows it.
 *
 * A writer and a reader each come to a cache after an hour. The bug is in `look_up`. */
#include <fern_task.h>
#include <inttypes.h>
#include <stdio.h>

#define HOUR (3600 * FERN_SECOND)

static fern_mutex lock;
static int stored, cached; /* the cache holds 0 for nothing */
static bool narrate;

static void say(const char *what, int value) {
  if (narrate) printf("  %s %d\n", what, value);
}

static fern_value look_up(void *unused) {
  (void)unused;
  fern_mutex_lock(lock);
  int value = cached ? cached : stored;
  say("a reader finds", value);
  fern_mutex_unlock(lock);
  /* An update that comes just here is undone below. */
  fern_mutex_lock(lock);
  cached = value;
  say("a reader caches", value);
  fern_mutex_unlock(lock);
  return value;
}

static fern_value update(void *unused) {
  (void)unused;
  fern_sleep(HOUR);
  fern_mutex_lock(lock);
  stored++, cached = 0;
  say("the writer stores", stored);
  fern_mutex_unlock(lock);
  return 0;
}

static fern_value read_hourly(void *unused) {
  fern_sleep(HOUR);
  return look_up(unused);
}

static bool cache_stays_fresh(uint64_t seed) {
  fern_replay_begin(seed);
  stored = 1, cached = 0;
  fern_outcome outcome;
  FERN_CONCURRENT(scope, &outcome) {
    fern_scope_spawn(scope, update, NULL);
    fern_scope_spawn(scope, read_hourly, NULL);
  }
  bool fresh = look_up(NULL) == stored;
  fern_replay_end();
  return fresh;
}

int main(void) {
  lock = fern_mutex_new();
  for (uint64_t seed = 0; seed < 1000; seed++) {
    if (cache_stays_fresh(seed)) continue;
    printf("seed %" PRIu64 " leaves a stale entry:\n", seed);
    narrate = true;
    return cache_stays_fresh(seed);
  }
  puts("no seed found the bug");
  return 1;
}
