/* Random calls on tasks, scopes, channels and locks. */
#include "actor.h"

static atomic_long last_age, live_actors;
enum { MOST_ACTORS = 24, RESULT_VALUE = 77, THROWN_CODE = 78 };

static void drop_result(fern_value result) {
  CHECK_EQ(result, RESULT_VALUE);
  ledger.results--;
}

static void drop_local(void *value) { ledger.locals -= value == &ledger; }

static void release_mutex(actor *a) {
  if (a->held.id) CHECK_OK(fern_mutex_unlock(a->held));
  a->held.id = 0;
}

static fern_value run_actor(void *copy) {
  actor *a = copy;
  ledger.bodies--;
  act(a);
  live_actors--;
  if (below(a, 32) == 0) return fern_throw(THROWN_CODE, "by chance");
  if (below(a, 32) == 0) return increment(&ledger.results), fern_throw_owned(RESULT_VALUE, "by chance", drop_result);
  ledger.results++;
  return RESULT_VALUE;
}

static void check_outcome(actor *a, fern_status status, const fern_value *result) {
  if (EXPECT(a, status, FERN_THROWN, -EBUSY)) drop_result(*result);
  if (status != FERN_THROWN) return;
  if (*result != THROWN_CODE) drop_result(*result);
  CHECK_TEXT(fern_thrown_message(), "by chance");
}

static void publish(actor *a, enum kind kind, uint64_t id, long age) {
  end_handle(a, kind, swap_offer(kind, below(a, PLACES), (offer){id, age}).id);
}

static void spawn(actor *a) {
  if (live_actors >= MOST_ACTORS) return;
  fern_scope scope = {below(a, 2) ? pick(a, SCOPE) : 0};
  actor child = {.random = below(a, UINT64_MAX), .age = ++last_age, .calls_left = a->calls_left / 2 % 64};
  a->doomed &= scope.id != 0;
  live_actors++;
  ledger.bodies++;
  fern_future task = SPAWN(run_actor, &child, .arg_size = sizeof child, .name = below(a, 2) ? "actor" : NULL, .scope = scope,
                           .flags = below(a, 4) ? 0 : FERN_STAY, .stack_size = ONE_OF(a, 0, 0, 128 << 10), .drop_result = drop_result);
  if (EXPECT(a, (int64_t)task.id, INTERRUPTED)) {
    publish(a, FUTURE, task.id, child.age);
  } else {
    live_actors--;
    ledger.bodies--;
  }
}

static fern_future joinable(actor *a) {
  uint64_t bad = pick(a, FUTURE);
  offer task = peek_offer(FUTURE, below(a, PLACES));
  return (fern_future){a->doomed ? bad : task.age > a->age ? task.id : 0};
}

static fern_value trivial(void *unused) { return fern_yield(), NUMBER(unused); }

static void call_task(actor *a) {
  fern_value result;
  switch (below(a, 12)) {
  case 0: case 1: case 2: spawn(a); break;
  case 3: {
    release_mutex(a);
    fern_future task = joinable(a);
    fern_status status = fern_await(task, &result);
    check_outcome(a, status, &result);
    if (status == FERN_OK || status == FERN_THROWN) bury(FUTURE, task.id);
    break;
  }
  case 4: {
    release_mutex(a);
    fern_future tasks[3];
    size_t count = 0;
    for (int place = 0; place < 2; place++) {
      offer task = swap_offer(FUTURE, below(a, PLACES), (offer){0});
      if (task.age > a->age) tasks[count++].id = task.id;
      else end_handle(a, FUTURE, task.id);
    }
    if (count == 0 || below(a, 4) == 0) tasks[count++].id = 0;
    int64_t winner;
    check_outcome(a, (below(a, 2) ? fern_race : fern_race_ok)(tasks, count, &winner, &result), &result);
    for (size_t i = 0; i < count; i++) winner < 0 ? end_handle(a, FUTURE, tasks[i].id) : bury(FUTURE, tasks[i].id);
    break;
  }
  case 5: EXPECT(a, fern_wait_done(PICK(a, fern_future, FUTURE)), INTERRUPTED, -EDEADLK); break;
  case 6: EXPECT(a, fern_is_alive(PICK(a, fern_future, FUTURE)) ? FERN_OK : FERN_BAD_HANDLE); break;
  case 7: EXPECT(a, below(a, 2) ? fern_cancel(PICK(a, fern_future, FUTURE)) : fern_detach(PICK(a, fern_future, FUTURE)), -EBUSY); break;
  case 8: EXPECT(a, fern_sleep(ONE_OF(a, -1, 0, 1, 20000, FERN_FOREVER)), INTERRUPTED); break;
  case 9: EXPECT(a, below(a, 8) ? fern_yield() : fern_blocking(trivial, NULL, NULL), INTERRUPTED); break;
  case 10: EXPECT(a, fern_scope_spawn(PICK(a, fern_scope, SCOPE), trivial, NULL), INTERRUPTED); break;
  default: {
    /* The plainest task there is, for the fast paths. */
    fern_future plain = fern_spawn(below(a, 2) ? identity : trivial, ARG(RESULT_VALUE));
    fern_status status = fern_await(plain, &result);
    CHECK(status == FERN_OK ? result == RESULT_VALUE : forked);
  }
  }
}

static void pop_frame(actor *a) {
  uint64_t frame = a->frames[--a->frame_count];
  if (frame == DEADLINE_FRAME || frame == SHIELD_FRAME) {
    CHECK_EQ(frame == SHIELD_FRAME ? fern_deadline_pop() : fern_shield_pop(), FERN_MISNESTED);
    CHECK_OK(frame == SHIELD_FRAME ? fern_shield_pop() : fern_deadline_pop());
    return;
  }
  release_mutex(a);
  fern_status status = fern_scope_close((fern_scope){frame}, NULL);
  CHECK(status != FERN_BAD_HANDLE);
  EXPECT(a, status, INTERRUPTED, FERN_THROWN);
  bury(SCOPE, frame);
}

static void change_frames(actor *a) {
  if (a->frame_count == MOST_FRAMES || (a->frame_count > 0 && below(a, 2))) return pop_frame(a);
  uint64_t *frame = &a->frames[a->frame_count++];
  switch (*frame = below(a, 4)) {
  case DEADLINE_FRAME: CHECK_OK(fern_timeout_push(ONE_OF(a, INT64_MIN, 0, 1000000, 1000000, FERN_FOREVER))); break;
  case SHIELD_FRAME: CHECK_OK(fern_shield_push()); break;
  default:
    *frame = fern_scope_open(below(a, 3)).id;
    swap_offer(SCOPE, below(a, PLACES), (offer){*frame});
  }
}

/* Each item is a 1, and the ledger counts those in transit. */
static void call_channel(actor *a) {
  long items[5] = {1, 1, 1, 1, 1}, got[5] = {0};
  size_t count = 1 + below(a, 5), sent = 0;
  fern_channel channel = PICK(a, fern_channel, CHANNEL);
  int64_t result;
  switch (below(a, 9)) {
  case 0: sent = (result = fern_channel_send(channel, items)) == FERN_OK; break;
  case 1: sent = (result = fern_channel_try_send(channel, items)) == FERN_OK; break;
  case 2: result = fern_channel_send_many(channel, items, count, &sent); break;
  case 3: sent = (result = fern_channel_try_send_many(channel, items, count)) > 0 ? result : 0; break;
  case 4: result = fern_channel_receive(channel, got); break;
  case 5: result = fern_channel_try_receive(channel, got); break;
  case 6: result = fern_channel_receive_many(channel, got, count); break;
  case 7: result = fern_channel_try_receive_many(channel, got, count); break;
  default: result = below(a, 16) ? fern_channel_length(channel) : fern_channel_close(channel);
  }
  long received = got[0] + got[1] + got[2] + got[3] + got[4];
  CHECK(received == 0 || received == (result ? result : 1));
  ledger.items += sent - received;
  EXPECT(a, result, INTERRUPTED, FERN_CLOSED, -EAGAIN);
}

fern_case random_case(actor *a, long *item) {
  static const enum kind subjects[] = {[FERN_CASE_SEND] = CHANNEL, [FERN_CASE_RECEIVE] = CHANNEL,   [FERN_CASE_DONE] = FUTURE,
                                       [FERN_CASE_SOCKET] = SOCKET, [FERN_CASE_LOCK] = MUTEX,       [FERN_CASE_ACQUIRE] = SEMAPHORE,
                                       [FERN_CASE_EVENT] = EVENT};
  fern_case made = {.kind = below(a, FERN_CASE_EVENT + 1), .events = 1 + below(a, 3), .data = item};
  if (made.kind == FERN_CASE_FD) made.handle = ONE_OF(a, -1, 1 << 30, idle_descriptor, idle_descriptor, idle_descriptor);
  else if (made.kind != FERN_CASE_NONE) made.handle = pick(a, subjects[made.kind]);
  if (below(a, 64) == 0) made.kind = ONE_OF(a, FERN_CASE_EVENT + 1, UINT32_MAX);
  *item = made.kind == FERN_CASE_SEND;
  a->doomed = false;
  return made;
}

static void choose(actor *a) {
  fern_case cases[20];
  long items[20];
  size_t count = below(a, 8) ? below(a, 4) : COUNT(cases);
  release_mutex(a);
  for (size_t i = 0; i < count; i++) cases[i] = random_case(a, &items[i]);
  int64_t chosen;
  fern_status status = (below(a, 4) ? fern_choose : fern_try_choose)(cases, count, &chosen);
  bool worked = EXPECT(a, status, INTERRUPTED, FERN_CLOSED, -EAGAIN, -EINVAL, -EBADF);
  CHECK(chosen < (int64_t)count && chosen >= (worked ? 0 : -1));
  for (size_t i = 0; i < count; i++) {
    bool done = worked && (int64_t)i == chosen;
    if (cases[i].kind == FERN_CASE_RECEIVE) CHECK_EQ(items[i], done);
    ledger.items += done * ((cases[i].kind == FERN_CASE_SEND) - (cases[i].kind == FERN_CASE_RECEIVE));
    if (done && cases[i].kind == FERN_CASE_LOCK) a->held.id = cases[i].handle;
  }
}

static void call_lock(actor *a) {
  switch (below(a, 12)) {
  case 0: case 1: case 2: {
    release_mutex(a);
    fern_mutex mutex = PICK(a, fern_mutex, MUTEX);
    if (EXPECT(a, (below(a, 4) ? fern_mutex_lock : fern_mutex_try_lock)(mutex), INTERRUPTED, -EAGAIN)) a->held = mutex;
    break;
  }
  case 3: {
    fern_mutex mutex = PICK(a, fern_mutex, MUTEX);
    bool mine = mutex.id && mutex.id == a->held.id;
    CHECK_EQ(EXPECT(a, fern_mutex_unlock(mutex), -EPERM), mine);
    if (mine) a->held.id = 0;
    break;
  }
  case 4: {
    fern_status status = fern_condition_wait(PICK(a, fern_condition, CONDITION), a->held);
    EXPECT(a, status, INTERRUPTED);
    /* Its mutex is unlocked while it waits, so it may have been freed. */
    if (status == FERN_BAD_HANDLE) fern_mutex_unlock(a->held), a->held.id = 0;
    break;
  }
  case 5: EXPECT(a, (below(a, 2) ? fern_condition_signal : fern_condition_broadcast)(PICK(a, fern_condition, CONDITION))); break;
  case 6: EXPECT(a, (below(a, 4) ? fern_semaphore_acquire : fern_semaphore_try_acquire)(PICK(a, fern_semaphore, SEMAPHORE)), INTERRUPTED, -EAGAIN); break;
  case 7: EXPECT(a, fern_semaphore_release(PICK(a, fern_semaphore, SEMAPHORE))); break;
  case 8: EXPECT(a, fern_event_wait(PICK(a, fern_event, EVENT)), INTERRUPTED); break;
  case 9: EXPECT(a, (below(a, 2) ? fern_event_set : fern_event_clear)(PICK(a, fern_event, EVENT))); break;
  case 10: EXPECT(a, below(a, 4) ? FERN_OK : fern_scope_cancel(PICK(a, fern_scope, SCOPE))); break;
  default: {
    fern_local key = PICK(a, fern_local, LOCAL);
    bool was_set = fern_local_get(key);
    ledger.locals += EXPECT(a, fern_local_set(key, &ledger)) && !was_set;
  }
  }
}

static fern_status try_to_end(enum kind kind, uint64_t id) {
  switch (kind) {
  case FUTURE: return fern_detach((fern_future){id});
  case CHANNEL:
    fern_channel_close((fern_channel){id});
    for (long item; fern_channel_try_receive((fern_channel){id}, &item) == FERN_OK;) ledger.items -= item;
    return fern_channel_free((fern_channel){id});
  case MUTEX: return fern_mutex_free((fern_mutex){id});
  case SEMAPHORE: return fern_semaphore_free((fern_semaphore){id});
  case EVENT: return fern_event_free((fern_event){id});
  case CONDITION: return fern_condition_free((fern_condition){id});
  case LOCAL: return fern_local_free((fern_local){id});
  case SOCKET: return fern_socket_close((fern_socket){id});
  default: return FERN_WRONG_THREAD; /* scopes and reactors are ended by their makers */
  }
}

void end_handle(actor *a, enum kind kind, uint64_t id) {
  fern_status status = id ? try_to_end(kind, id) : FERN_BAD_HANDLE;
  if (EXPECT(a, status, -EBUSY, FERN_WRONG_THREAD)) bury(kind, id);
  if (status == -EBUSY) postpone(kind, id);
}

static void make_object(actor *a) {
  switch (below(a, 6)) {
  case 0: return publish(a, CHANNEL, fern_channel_new(sizeof(long), ONE_OF(a, 0, 0, 1, 3, FERN_UNBOUNDED)).id, 0);
  case 1: return publish(a, MUTEX, fern_mutex_new().id, 0);
  case 2: return publish(a, SEMAPHORE, fern_semaphore_new(below(a, 3)).id, 0);
  case 3: return publish(a, EVENT, fern_event_new().id, 0);
  case 4: return publish(a, CONDITION, fern_condition_new().id, 0);
  default: return publish(a, LOCAL, fern_local_new(drop_local).id, 0);
  }
}

static void check_dump(void *unused, const char *text, size_t size) { CHECK_EQ(strlen(text) + NUMBER(unused), size); }

void act(actor *a) {
  static void (*const groups[])(actor *) = {call_task, call_task, call_task,    call_channel, call_channel, call_channel, call_lock,  call_lock,
                                            call_lock, choose,    call_reactor, call_reactor, call_steps,   call_batch,   call_socket, call_socket};
  for (; a->calls_left > 0; a->calls_left--) {
    if (below(a, 12) == 0) change_frames(a);
    if (below(a, 24) == 0) make_object(a);
    if (below(a, 1000) == 0) fork_and_go_on();
    if (below(a, 2000) == 0) CHECK_OK(fern_dump_to(check_dump, NULL));
    CHECK_OK(fern_timeout_push(ONE_OF(a, 2000, 30000, 30000, 200000)));
    groups[below(a, COUNT(groups))](a);
    CHECK_OK(fern_deadline_pop());
  }
  release_mutex(a);
  while (a->frame_count) pop_frame(a);
  if (!a->reactor.id) return;
  CHECK_OK(fern_reactor_free(a->reactor));
  bury(REACTOR, a->reactor.id);
}
