/* Runs each shape at the benchmarks' size and at ten times that, and fails unless it grows linearly. */
#include "../c/shapes.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHAPE(run, size) {#run, run, size}
static const struct shape {
  const char *name;
  void (*run)(long);
  long size;
} shapes[] = {
    SHAPE(unstarted_tasks, 1000000),       SHAPE(sleeping_tasks, 100000),       SHAPE(chain_of_awaits, 100000),
    SHAPE(throws_in_a_scope, 100000),      SHAPE(nested_scopes, 100000),        SHAPE(tasks_in_a_race, 100000),
    SHAPE(buffered_items, 1000000),        SHAPE(cases_on_many_channels, 100000), SHAPE(cases_on_one_channel, 100000),
    SHAPE(task_local_values, 100000),      SHAPE(steps_on_timers, 1000000),     SHAPE(steps_in_a_select, 100000),
};

/* Caches that the smaller size fits and the larger does not, and buffers that double, account for this much. */
enum { MOST_TIME_RATIO = 4, MOST_MEMORY_RATIO = 2 };

typedef struct { double nanos, bytes; } cost;

static cost cost_of_each(const struct shape *shape, long size) {
  fflush(stdout);
  pid_t child = fork();
  if (child == 0) shape->run(size), _exit(0);
  int status;
  struct rusage used;
  CHECK(wait4(child, &status, 0, &used) == child && status == 0);
  double micros = (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1e6 + used.ru_utime.tv_usec + used.ru_stime.tv_usec;
  return (cost){micros * 1000 / size, used.ru_maxrss * 1024.0 / size};
}

TEST(every_shape) {
  bool linear = true;
  puts("| Shape | Size | CPU ns each | at 10x | Peak bytes each | at 10x |\n| --- | --- | --- | --- | --- | --- |");
  for (const struct shape *s = shapes; s < shapes + COUNT(shapes); s++) {
    cost small = cost_of_each(s, s->size), large = cost_of_each(s, 10 * s->size);
    printf("| %s | %ld | %.0f | %.0f | %.0f | %.0f |\n", s->name, s->size, small.nanos, large.nanos, small.bytes, large.bytes);
    linear &= large.nanos < MOST_TIME_RATIO * small.nanos && large.bytes < MOST_MEMORY_RATIO * small.bytes;
  }
  CHECK(linear);
}
