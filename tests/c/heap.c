/* Every way for a task to end gives back what it took from the heap. */
#include "allocations.h"
#include "bodies.h"

static fern_local key;
static char large[1000];
static void ignore_result(fern_value result) { (void)result; }

static fern_future laden(fern_task_fn fn, fern_scope scope) {
  return SPAWN(fn, large, .name = "laden", .arg_size = sizeof large, .drop_result = ignore_result, .scope = scope);
}

static fern_value throw_twice(void *arg) { return throw_code(arg), throw_code(arg); }
static fern_value catch_and_ignore(void *arg) { return fern_await(fern_spawn(throw_twice, arg), NULL); }
static fern_value set_a_local(void *arg) { return fern_local_set(key, arg); }
static fern_value time_out_choosing(void *unused) {
  (void)unused;
  static const fern_case idle[40];
  fern_timeout_push(20 * FERN_MICROSECOND);
  return fern_choose(idle, 3, NULL) + fern_deadline_pop() + fern_timeout_push(20 * FERN_MICROSECOND) + fern_choose(idle, 40, NULL);
}
static fern_value leave_things_open(void *arg) {
  fern_scope_spawn(fern_scope_open(0), throw_twice, arg);
  fern_shield_push();
  return fern_scope_spawn(fern_scope_open(1), throw_twice, arg) + throw_code(arg);
}
static fern_value close_out_of_order(void *arg) {
  fern_scope outer = fern_scope_open(0);
  leave_things_open(arg);
  return fern_scope_close(outer, NULL);
}
static fern_value fail_to_spawn(void *unused) {
  fern_scope full = fern_scope_open(1);
  fern_scope_spawn(full, sleep_forever, unused);
  fern_scope_cancel(full);
  fern_detach(laden(identity, full));
  fern_scope_close(full, NULL);
  return fern_detach(laden(identity, full));
}
static fern_value free_a_full_channel(void *unused) {
  (void)unused;
  fern_channel channel = fern_channel_new(1, FERN_UNBOUNDED);
  fern_channel_try_send_many(channel, large, 10);
  fern_channel_try_send_many(channel, large, sizeof large);
  return fern_channel_free(channel);
}

static fern_value end_in_every_way(void *unused) {
  const fern_task_fn bodies[] = {identity,          throw_twice,        catch_and_ignore, set_a_local,        time_out_choosing,
                                 leave_things_open, close_out_of_order, fail_to_spawn,    free_a_full_channel};
  const fern_scope none = {0};
  for (size_t i = 0; i < COUNT(bodies); i++) {
    fern_task_fn body = bodies[i];
    fern_await(laden(body, none), NULL);
    CHECK_OK(fern_detach(laden(body, none)));
    fern_future ended = laden(body, none);
    CHECK_OK(fern_wait_done(ended) + fern_detach(ended));
    fern_scope scope = fern_scope_open(0);
    fern_future member = laden(body, scope);
    CHECK_OK(fern_detach(laden(body, scope)));
    fern_scope_close(scope, NULL);
    fern_await(member, NULL);
    fern_race((fern_future[]){laden(body, none), laden(body, none)}, 2, NULL, NULL);
    fern_race_ok((fern_future[]){laden(body, none), laden(body, none)}, 2, NULL, NULL);
    fern_blocking(body, large, NULL);
    on_another_host(body, unused);
  }
  return 0;
}

TEST(no_way_of_ending_leaks, .gate = "direct") {
  key = fern_local_new(NULL);
  test_capture_begin();
  for (int i = 0; i < 2 * MOST_BLOCKS_KEPT; i++) on_another_host(end_in_every_way, NULL);
  long kept = blocks_kept();
  test_capture_end();
  CHECK_LE(kept, MOST_BLOCKS_KEPT);
  CHECK_OK(fern_local_free(key));
}
