/* Small steps for the tests of reactors. */
#pragma once
#include "harness.h"

static inline fern_token endless(fern_reactor r) { return fern_reactor_register_timer(r, FERN_FOREVER, 0); }

/* Polls for one completion, which must be this token's. */
static inline fern_value value_of(fern_reactor r, fern_token token) {
  fern_token drained;
  fern_value value;
  CHECK_EQ(fern_reactor_poll(r, &drained, &value, 1), 1);
  CHECK_EQ(drained, token);
  return value;
}

static inline fern_step pass_on(void *frame, fern_value woken, fern_reactor r) {
  (void)frame, (void)r;
  return fern_done(woken);
}

static inline void count_drop(void *drops) { ++*(int *)drops; }

/* A step whose result is its token's value. drops may be NULL. */
static inline fern_step passing_on(fern_token token, int *drops) { return fern_wait(token, pass_on, drops, drops ? count_drop : NULL); }

static inline fern_value run_one(fern_reactor r, fern_token token) {
  fern_value result;
  CHECK_OK(fern_run(r, (fern_step[]){passing_on(token, NULL)}, 1, &result));
  return result;
}

static inline fern_future spawn_here(fern_task_fn fn, void *arg) {
  return fern_spawn_with(fn, arg, &(fern_spawn_options){.size = sizeof(fern_spawn_options), .flags = FERN_STAY});
}
