/* fern-task's steps, through fern_run and through the batch interface. */
#include "fern.h"

static fern_reactor reactor;
static fern_step steps[MANY];
static fern_value results[MANY];
static long count, limit, width;

static fern_step again(void *frame, fern_value woken, fern_reactor r) {
  return ++count > limit ? fern_done(woken) : fern_wait(fern_reactor_register(r, woken), again, frame, NULL);
}
static void step_among(long n) {
  count = 0, limit = n - width;
  for (long i = 0; i < width; i++) steps[i] = fern_wait(fern_reactor_register(reactor, i), again, NULL, NULL);
  OK(fern_run(reactor, steps, width, results));
  CHECK(count == n && results[width - 1] == width - 1);
}

static fern_step finish(void *, fern_value woken, fern_reactor) {
  count++;
  return fern_done(woken);
}
static fern_step sleep_then_finish(fern_nanos duration) {
  return fern_wait(fern_reactor_register_timer(reactor, duration, 0), finish, NULL, NULL);
}
static void step_timers(void) {
  count = 0;
  for (long i = 0; i < MANY; i++) steps[i] = sleep_then_finish((1 + i % 10) * FERN_MILLISECOND);
  OK(fern_run(reactor, steps, MANY, results));
  CHECK(count == MANY);
}

/* The same two workloads as a binding drives them: orders, and a call through a pointer for each step that wakes. */
enum { PER_ROUND = 256 };
static fern_order orders[MANY];
static bool yield_again(void) { return ++count <= limit; }
static bool stop(void) { return count++, false; }
static bool (*volatile callback)(void);
static void drive(long given) {
  fern_woken woken[PER_ROUND];
  fern_round round = {reactor, orders, given, woken, PER_ROUND, 0};
  OK(fern_batch_begin(reactor, 0));
  for (int64_t n; (n = fern_batch_round(&round)) > 0; round.order_count = given) {
    given = 0;
    for (int64_t i = 0; i < n; i++)
      if (callback()) orders[given++] = (fern_order){FERN_ORDER_YIELD, woken[i].step, woken[i].value};
  }
  OK(fern_batch_end(reactor));
}
static void orders_among(long n) {
  count = 0, limit = n - width, callback = yield_again;
  for (long i = 0; i < width; i++) orders[i] = (fern_order){FERN_ORDER_YIELD, i, i};
  drive(width);
  CHECK(count == n);
}
static void order_timers(void) {
  count = 0, callback = stop;
  for (long i = 0; i < MANY; i++) orders[i] = (fern_order){FERN_ORDER_SLEEP, i, (1 + i % 10) * FERN_MILLISECOND};
  drive(MANY);
  CHECK(count == MANY);
}

/* All that the library holds for a step that waits on a timer; the caller's own arrays are left out. */
static fern_step weigh(void *before, fern_value, fern_reactor) {
  report((footprint() - *(double *)before) / (MANY - 1), "bytes");
  return fern_done(0);
}
static void step_bytes(void) {
  memset(steps, 1, sizeof steps), memset(results, 1, sizeof results);
  double before = footprint();
  for (long i = 1; i < MANY; i++) steps[i] = sleep_then_finish(60 * FERN_SECOND);
  steps[0] = fern_wait(fern_reactor_register(reactor, 0), weigh, &before, NULL);
  OK(fern_run(reactor, steps, MANY, results));
}

int main(int argc, char **argv) {
  read_arguments(argc, argv);
  reactor = fern_reactor_new();
  if (is("step")) width = 1, per_op(step_among, 100000);
  if (is("step_batch")) width = 1000, per_op(step_among, 100000);
  if (is("step_timers")) second_pass_cpu(step_timers, MANY);
  if (is("order_batch")) width = 1000, per_op(orders_among, 100000);
  if (is("order_timers")) second_pass_cpu(order_timers, MANY);
  if (is("step_bytes")) step_bytes();
  unsupported();
}
