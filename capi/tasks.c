#include "glue.h"

/* After an op that can leave a drop to call. */
static fern_status after_errands(fern_status status) {
  run_errands();
  return status;
}

fern_status fern_await(fern_future future, fern_value *result) {
  fern_status status = gate_await(future, result);
  return __builtin_expect(status == FERN_OK, 1) ? status : after_errands(status);
}
fern_status fern_wait_done(fern_future future) { return gate(OP_WAIT_DONE, future); }
bool fern_is_alive(fern_future future) { return gate(OP_IS_ALIVE, future); }
fern_status fern_detach(fern_future future) {
  fern_status status = gate(OP_DETACH_TASK, future);
  return status == FERN_OK ? status : after_errands(status < 0 ? status : FERN_OK);
}
fern_status fern_cancel(fern_future future) { return gate(OP_CANCEL, future); }
fern_status fern_interrupted(void) { return gate(OP_INTERRUPTED); }

fern_value fern_throw(fern_value code, const char *message) { return fern_throw_owned(code, message, NULL); }
fern_value fern_throw_owned(fern_value code, const char *message, fern_drop_value_fn drop) {
  gate(OP_THROW, code, message, drop);
  return code;
}
const char *fern_thrown_message(void) {
  const char *message = (const char *)gate(OP_THROWN_MESSAGE);
  return message ? message : "";
}
bool fern_thrown_next(fern_value *code) { return gate(OP_THROWN_NEXT, code); }

fern_status fern_blocking(fern_task_fn fn, void *arg, fern_value *result) { return gate(OP_BLOCKING, fn, arg, result); }
fern_future fern_spawn_blocking(fern_task_fn fn, void *arg) { return (fern_future){gate(OP_SPAWN_BLOCKING, fn, arg)}; }

fern_local fern_local_new(fern_drop_fn drop) { return (fern_local){gate(OP_NEW_LOCAL, drop)}; }
fern_status fern_local_free(fern_local key) { return gate(OP_FREE_LOCAL, key); }
fern_status fern_local_set(fern_local key, void *value) { return gate(OP_SET_LOCAL, key, value); }
void *fern_local_get(fern_local key) { return (void *)gate(OP_GET_LOCAL, key); }

fern_status fern_deadline_push(fern_nanos when) { return gate(OP_PUSH_DEADLINE, when); }
fern_nanos fern_deadline(void) {
  fern_nanos when = gate(OP_DEADLINE);
  return when < 0 ? FERN_FOREVER : when;
}
fern_status fern_shield_push(void) { return gate(OP_PUSH_SHIELD); }
fern_status fern_shield_pop(void) { return gate(OP_POP_SHIELD); }

fern_scope fern_scope_open(size_t limit) { return (fern_scope){gate(OP_OPEN_SCOPE, limit)}; }
fern_status fern_scope_cancel(fern_scope scope) { return gate(OP_CANCEL_SCOPE, scope); }
fern_status fern_scope_close(fern_scope scope, fern_value *code) {
  fern_status status = gate(OP_CLOSE_SCOPE, scope, code);
  return status == FERN_OK ? status : after_errands(status);
}
void fern_scope_abandon(fern_scope *scope) {
  if (!scope || !scope->id) return;
  fern_scope_cancel(*scope);
  fern_status status = fern_scope_close(*scope, NULL);
  if (status == FERN_THROWN || status == FERN_MISNESTED) gate(OP_REPORT_CAUGHT);
  scope->id = 0;
}

fern_status fern_try_choose(const fern_case *cases, size_t count, int64_t *chosen) { return gate(OP_TRY_CHOOSE, cases, count, chosen); }
fern_status fern_race(const fern_future *futures, size_t count, int64_t *winner, fern_value *result) {
  return after_errands(gate(OP_RACE, futures, count, winner, result, false));
}
fern_status fern_race_ok(const fern_future *futures, size_t count, int64_t *winner, fern_value *result) {
  return after_errands(gate(OP_RACE, futures, count, winner, result, true));
}
