/* libev. A step is an idle watcher's callback: one in each turn of the loop, or a thousand. */
#include "measure.h"
#include <ev.h>

static struct ev_loop *loop;
static ev_idle idlers[1000];
static ev_timer timers[MANY];
static long count, limit, width;

static void on_idle(struct ev_loop *, ev_idle *idler, int) {
  if (++count > limit) ev_idle_stop(loop, idler);
}
static void step_among(long n) {
  count = 0, limit = n - width;
  for (long i = 0; i < width; i++) {
    ev_idle_init(&idlers[i], on_idle);
    ev_idle_start(loop, &idlers[i]);
  }
  ev_run(loop, 0);
  CHECK(count == n);
}

static void on_timer(struct ev_loop *, ev_timer *, int) { count++; }
static void start_timers(void) {
  ev_now_update(loop);
  for (int i = 0; i < MANY; i++) {
    ev_timer_init(&timers[i], on_timer, (1 + i % 10) * 1e-3, 0);
    ev_timer_start(loop, &timers[i]);
  }
}
static void step_timers(void) {
  count = 0;
  start_timers();
  ev_run(loop, 0);
  CHECK(count == MANY);
}

int main(int argc, char **argv) {
  read_arguments(argc, argv);
  CHECK((loop = ev_loop_new(EVBACKEND_EPOLL)));
  if (is("step")) width = 1, per_op(step_among, 100000);
  if (is("step_batch")) width = 1000, per_op(step_among, 100000);
  if (is("step_timers")) second_pass_cpu(step_timers, MANY);
  if (is("step_bytes")) {
    double before = footprint();
    start_timers();
    report((footprint() - before) / MANY, "bytes");
  }
  unsupported();
}
