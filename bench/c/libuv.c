/* libuv. A step is an idle handle's callback: one in each turn of the loop, or a thousand. */
#include "measure.h"
#include <uv.h>

static uv_loop_t *loop;
static uv_idle_t idlers[1000];
static uv_timer_t timers[MANY];
static long count, limit, width;

static void on_idle(uv_idle_t *idler) {
  if (++count > limit) uv_idle_stop(idler);
}
static void step_among(long n) {
  count = 0, limit = n - width;
  for (long i = 0; i < width; i++) uv_idle_start(&idlers[i], on_idle);
  uv_run(loop, UV_RUN_DEFAULT);
  CHECK(count == n);
}

static void on_timer(uv_timer_t *) { count++; }
static void make_timers(void) {
  for (int i = 0; i < MANY; i++) uv_timer_init(loop, &timers[i]);
}
static void start_timers(void) {
  uv_update_time(loop);
  for (int i = 0; i < MANY; i++) uv_timer_start(&timers[i], on_timer, 1 + i % 10, 0);
}
static void step_timers(void) {
  count = 0;
  start_timers();
  uv_run(loop, UV_RUN_DEFAULT);
  CHECK(count == MANY);
}

int main(int argc, char **argv) {
  read_arguments(argc, argv);
  loop = uv_default_loop();
  for (int i = 0; i < 1000; i++) uv_idle_init(loop, &idlers[i]);
  if (is("step")) width = 1, per_op(step_among, 100000);
  if (is("step_batch")) width = 1000, per_op(step_among, 100000);
  if (is("step_timers")) make_timers(), second_pass_cpu(step_timers, MANY);
  if (is("step_bytes")) {
    double before = footprint();
    make_timers(), start_timers();
    report((footprint() - before) / MANY, "bytes");
  }
  unsupported();
}
