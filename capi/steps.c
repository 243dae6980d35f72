/* fern_run and fern_select: loops over the batch interface that keep the steps' frames and call them. */
#include <errno.h>
#include <stdlib.h>

#define FERN_INLINE_ /* so that fern_done and fern_wait are defined here */
#include "glue.h"

/* These keep a batch within 3 KiB of the caller's stack. */
enum { STEPS_PER_CALL = 64, STEPS_ON_STACK = 8 };

struct waiting {
  fern_resume_fn resume; /* NULL once the step is Done */
  void *frame;
  fern_drop_fn drop;
};

struct batch {
  fern_round round;
  struct waiting *steps;
  struct waiting few[STEPS_ON_STACK];
  fern_order orders[STEPS_PER_CALL];
  fern_woken woken[STEPS_PER_CALL];
};

/* Abandons steps that no batch has taken, but for one. Done ones are dropped only if they have lost. */
static void abandon(fern_reactor reactor, const fern_step *steps, size_t count, bool done_lose, int64_t spared) {
  for (size_t i = 0; i < count; i++)
    if (steps[i].resume) gate(OP_WITHDRAW_TOKEN, reactor, steps[i].token);
  for (size_t i = 0; i < count; i++)
    if (steps[i].drop && (steps[i].resume || done_lose) && (int64_t)i != spared) steps[i].drop(steps[i].frame);
}

/* Begins a batch in which each step that is not Done waits. After a failure there is no batch. */
static fern_status begin(struct batch *b, fern_reactor reactor, uint32_t flags, const fern_step *steps, size_t count) {
  fern_status status = gate(OP_BEGIN_BATCH, reactor, flags);
  if (status) return status;
  b->steps = count <= STEPS_ON_STACK ? b->few : malloc(count * sizeof *b->steps);
  b->round = (fern_round){.reactor = reactor, .orders = b->orders, .woken = b->woken, .flags = FERN_ROUND_NO_WAIT};
  if (!b->steps) status = -ENOMEM;
  for (size_t i = 0; i < count && !status; i++) {
    b->steps[i] = (struct waiting){steps[i].resume, steps[i].frame, steps[i].drop};
    if (steps[i].resume) b->orders[b->round.order_count++] = (fern_order){FERN_ORDER_WAIT, i, steps[i].token};
    if (b->round.order_count == STEPS_PER_CALL) status = fern_batch_round(&b->round);
  }
  b->round.flags = 0;
  if (status) {
    gate(OP_END_BATCH, reactor);
    if (b->steps != b->few) free(b->steps);
  }
  return status;
}

/* Withdraws the tokens of the steps that still wait, then drops those steps. `given` is the count of the last orders. */
static void end(struct batch *b, size_t count, size_t given) {
  for (size_t i = given - b->round.order_count; i < given; i++) gate(OP_WITHDRAW_TOKEN, b->round.reactor, b->orders[i].argument);
  gate(OP_END_BATCH, b->round.reactor);
  for (size_t i = 0; i < count; i++)
    if (b->steps[i].resume && b->steps[i].drop) b->steps[i].drop(b->steps[i].frame);
  if (b->steps != b->few) free(b->steps);
}

/* Resumes a step. It reports whether that is Done, with *result, or else writes its next order. */
static inline bool resume(struct waiting *steps, const fern_woken *woken, fern_reactor reactor, fern_order *order, fern_value *result) {
  struct waiting *step = &steps[woken->step];
  fern_step next = step->resume(step->frame, woken->value, reactor);
  step->resume = next.resume;
  if (__builtin_expect(!next.resume, 0)) {
    *result = next.result;
    return true;
  }
  step->frame = next.frame, step->drop = next.drop;
  *order = (fern_order){FERN_ORDER_WAIT, woken->step, next.token};
  return false;
}

fern_status fern_run(fern_reactor reactor, const fern_step *steps, size_t count, fern_value *results) {
  if (count > FERN_MAX_STEPS) return -E2BIG;
  if (count && !steps) return -EINVAL;
  for (size_t i = 0; results && i < count; i++) results[i] = steps[i].resume ? -1 : steps[i].result;
  struct batch b;
  fern_status status = count && !results ? -EINVAL : begin(&b, reactor, 0, steps, count);
  if (status) {
    abandon(reactor, steps, count, false, -1);
    return status;
  }
  b.round.woken_capacity = STEPS_PER_CALL;
  struct waiting *waiting = b.steps;
  size_t given = b.round.order_count;
  int64_t woken;
  while ((woken = fern_batch_round(&b.round)) > 0) {
    fern_order *order = b.orders;
    for (const fern_woken *next = b.woken; next < b.woken + woken; next++) order += !resume(waiting, next, reactor, order, results + next->step);
    b.round.order_count = given = order - b.orders;
  }
  end(&b, woken ? count : 0, given);
  return woken;
}

static int64_t first_done(const fern_step *steps, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!steps[i].resume) return i;
  return -1;
}

fern_status fern_select(fern_reactor reactor, const fern_step *steps, size_t count, int64_t *winner, fern_value *result) {
  if (winner) *winner = -1;
  if (result) *result = -1;
  if (count > FERN_MAX_STEPS) return -E2BIG;
  if (count && !steps) return -EINVAL;
  int64_t done = first_done(steps, count);
  struct batch b;
  fern_status status = !winner || !result ? -EINVAL : begin(&b, reactor, FERN_BATCH_BY_INDEX, steps, done < 0 ? count : 0);
  if (status) {
    abandon(reactor, steps, count, true, -1);
    return status;
  }
  /* One step at a time, so that no loser's value has been drained when the winner is found. */
  b.round.woken_capacity = 1;
  size_t given = b.round.order_count;
  int64_t woken;
  while ((woken = fern_batch_round(&b.round)) > 0) {
    if (resume(b.steps, b.woken, reactor, b.orders, result)) {
      *winner = b.woken[0].step;
      break;
    }
    b.round.order_count = given = 1;
  }
  end(&b, done < 0 ? count : 0, given);
  if (done >= 0) {
    if (woken == 0) *winner = done, *result = steps[done].result;
    abandon(reactor, steps, count, true, *winner);
  }
  return *winner >= 0 ? FERN_OK : woken ? woken : FERN_DRY;
}
