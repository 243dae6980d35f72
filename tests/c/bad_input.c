/* Bad handles, NULLs, absurd sizes and exhaustion: each gives a status, and the runtime goes on. */
#include "bodies.h"

#include <sys/resource.h>
#include <unistd.h>

static void check_every_call_gives(uint64_t id, fern_status status) {
  long item = 0;
  int64_t index;
  fern_future future = {id};
  CHECK_EQ(fern_await(future, NULL), status);
  CHECK_EQ(fern_wait_done(future), status);
  CHECK_EQ(fern_detach(future), status);
  CHECK_EQ(fern_cancel(future), status);
  CHECK_EQ(fern_race(&future, 1, NULL, NULL), status);
  CHECK(!fern_is_alive(future));
  fern_channel channel = {id};
  CHECK_EQ(fern_channel_send(channel, &item), status);
  CHECK_EQ(fern_channel_receive(channel, &item), status);
  CHECK_EQ(fern_channel_try_send(channel, &item), status);
  CHECK_EQ(fern_channel_try_receive(channel, &item), status);
  CHECK_EQ(fern_channel_send_many(channel, &item, 1, NULL), status);
  CHECK_EQ(fern_channel_receive_many(channel, &item, 1), status);
  CHECK_EQ(fern_channel_try_send_many(channel, &item, 1), status);
  CHECK_EQ(fern_channel_try_receive_many(channel, &item, 1), status);
  CHECK_EQ(fern_channel_length(channel), status);
  CHECK_EQ(fern_channel_close(channel), status);
  CHECK_EQ(fern_channel_free(channel), status);
  fern_scope scope = {id};
  CHECK_EQ(fern_scope_spawn(scope, identity, NULL), status);
  if (id != 0) CHECK_EQ(fern_handle_status(SPAWN(identity, NULL, .scope = scope).id), status);
  CHECK_EQ(fern_scope_cancel(scope), status);
  CHECK_EQ(fern_scope_close(scope, NULL), status);
  fern_scope_abandon(&scope);
  fern_mutex mutex = {id}, held = fern_mutex_new();
  CHECK_EQ(fern_mutex_lock(mutex), status);
  CHECK_EQ(fern_mutex_try_lock(mutex), status);
  CHECK_EQ(fern_mutex_unlock(mutex), status);
  CHECK_EQ(fern_mutex_free(mutex), status);
  fern_semaphore semaphore = {id};
  CHECK_EQ(fern_semaphore_acquire(semaphore), status);
  CHECK_EQ(fern_semaphore_try_acquire(semaphore), status);
  CHECK_EQ(fern_semaphore_release(semaphore), status);
  CHECK_EQ(fern_semaphore_free(semaphore), status);
  fern_event event = {id};
  CHECK_EQ(fern_event_wait(event), status);
  CHECK_EQ(fern_event_set(event), status);
  CHECK_EQ(fern_event_clear(event), status);
  CHECK_EQ(fern_event_free(event), status);
  CHECK(!fern_event_is_set(event));
  fern_condition condition = {id}, good = fern_condition_new();
  CHECK_OK(fern_mutex_lock(held));
  CHECK_EQ(fern_condition_wait(condition, held), status);
  CHECK_EQ(fern_condition_wait(good, mutex), status);
  CHECK_OK(fern_mutex_unlock(held) + fern_mutex_free(held) + fern_condition_free(good));
  CHECK_EQ(fern_condition_signal(condition), status);
  CHECK_EQ(fern_condition_broadcast(condition), status);
  CHECK_EQ(fern_condition_free(condition), status);
  fern_local key = {id};
  CHECK_EQ(fern_local_set(key, &item), status);
  CHECK_EQ(fern_local_free(key), status);
  CHECK(!fern_local_get(key));
  const uint32_t kinds[] = {FERN_CASE_SEND, FERN_CASE_RECEIVE, FERN_CASE_DONE, FERN_CASE_LOCK, FERN_CASE_ACQUIRE, FERN_CASE_EVENT};
  for (size_t i = 0; i < COUNT(kinds); i++) CHECK_EQ(fern_choose(&(fern_case){kinds[i], 0, id, &item}, 1, &index), status);
}

enum { KINDS = 8 };
static void make_one_of_each(uint64_t ids[KINDS]) {
  const uint64_t made[] = {fern_spawn(identity, NULL).id, fern_channel_new(8, 1).id, fern_scope_open(0).id,
                           fern_mutex_new().id,           fern_semaphore_new(1).id,  fern_event_new().id,
                           fern_condition_new().id,       fern_local_new(NULL).id};
  memcpy(ids, made, sizeof made);
}
static fern_status free_as_kind(int kind, uint64_t id) {
  switch (kind) {
  case 0: return fern_await((fern_future){id}, NULL);
  case 1: return fern_channel_free((fern_channel){id});
  case 2: return fern_scope_close((fern_scope){id}, NULL);
  case 3: return fern_mutex_free((fern_mutex){id});
  case 4: return fern_semaphore_free((fern_semaphore){id});
  case 5: return fern_event_free((fern_event){id});
  case 6: return fern_condition_free((fern_condition){id});
  default: return fern_local_free((fern_local){id});
  }
}
static void free_one_of_each(const uint64_t ids[KINDS]) {
  for (int kind = 0; kind < KINDS; kind++) CHECK_OK(free_as_kind(kind, ids[kind]));
}

TEST(zero_is_no_handle, .carriers = CARRIERS_0) {
  CHECK_EQ(fern_handle_status(0), FERN_BAD_HANDLE);
  check_every_call_gives(0, FERN_BAD_HANDLE);
}

TEST(a_stale_handle_never_names_its_successor, .callers = HOST | TASK) {
  uint64_t stale[KINDS], live[KINDS];
  make_one_of_each(stale);
  free_one_of_each(stale);
  for (int kind = 0; kind < KINDS; kind++) check_every_call_gives(stale[kind], FERN_BAD_HANDLE);
  make_one_of_each(live);
  for (int kind = 0; kind < KINDS; kind++) check_every_call_gives(stale[kind], FERN_BAD_HANDLE);
  free_one_of_each(live);
}

TEST(a_handle_stays_stale_across_a_shutdown, .carriers = CARRIERS_0) {
  uint64_t stale[KINDS], live[KINDS];
  make_one_of_each(stale);
  free_one_of_each(stale);
  CHECK_OK(fern_shutdown(FERN_FOREVER));
  make_one_of_each(live);
  for (int kind = 0; kind < KINDS; kind++) check_every_call_gives(stale[kind], FERN_BAD_HANDLE);
  free_one_of_each(live);
}

TEST(a_made_up_handle_names_nothing, .carriers = CARRIERS_0) {
  uint64_t live[KINDS], seed = 1;
  make_one_of_each(live);
  for (int kind = 0; kind < KINDS; kind++) {
    for (int other = 0; other < KINDS; other++)
      if (other != kind) CHECK_EQ(free_as_kind(other, live[kind]), FERN_BAD_HANDLE);
    for (int bit = 0; bit < 64; bit++) CHECK_EQ(free_as_kind(kind, live[kind] ^ UINT64_C(1) << bit), FERN_BAD_HANDLE);
  }
  for (int i = 0; i < 100; i++) check_every_call_gives(random_below(&seed, UINT64_MAX) >> i % 63, FERN_BAD_HANDLE);
  free_one_of_each(live);
}

TEST(a_failed_handle_repeats_its_failure, .carriers = CARRIERS_0) {
  fern_future failed = fern_spawn(NULL, NULL);
  CHECK_EQ((int64_t)failed.id, -EINVAL);
  CHECK_EQ(fern_handle_status(failed.id), -EINVAL);
  check_every_call_gives(failed.id, -EINVAL);
}

TEST(null_is_refused_where_memory_is_needed, .callers = HOST | TASK) {
  fern_scope scope = fern_scope_open(0);
  fern_channel channel = fern_channel_new(sizeof(long), 2);
  int64_t index;
  CHECK_OK(send_seven(ARG(channel.id)));
  CHECK_EQ(fern_spawn_with(NULL, NULL, NULL).id, -EINVAL);
  CHECK_EQ(SPAWN(NULL, NULL, .name = "nothing").id, -EINVAL);
  CHECK_EQ(SPAWN(identity, NULL, .arg_size = 8).id, -EINVAL);
  CHECK_EQ(fern_scope_spawn(scope, NULL, NULL), -EINVAL);
  CHECK_EQ(fern_blocking(NULL, NULL, NULL), -EINVAL);
  CHECK_EQ(fern_spawn_blocking(NULL, NULL).id, -EINVAL);
  CHECK_EQ(fern_channel_send(channel, NULL), -EINVAL);
  CHECK_EQ(fern_channel_receive(channel, NULL), -EINVAL);
  CHECK_EQ(fern_channel_try_send(channel, NULL), -EINVAL);
  CHECK_EQ(fern_channel_try_receive(channel, NULL), -EINVAL);
  CHECK_EQ(fern_channel_send_many(channel, NULL, 1, NULL), -EINVAL);
  CHECK_EQ(fern_channel_receive_many(channel, NULL, 1), -EINVAL);
  CHECK_EQ(fern_channel_try_send_many(channel, NULL, 1), -EINVAL);
  CHECK_EQ(fern_channel_try_receive_many(channel, NULL, 1), -EINVAL);
  CHECK_EQ(fern_choose(NULL, 1, &index), -EINVAL);
  CHECK_EQ(fern_choose(&(fern_case){FERN_CASE_RECEIVE, .handle = channel.id}, 1, &index), -EINVAL);
  CHECK_EQ(fern_try_choose(&(fern_case){FERN_CASE_SEND, .handle = channel.id}, 1, &index), -EINVAL);
  CHECK_EQ(fern_race(NULL, 1, NULL, NULL), -EINVAL);
  CHECK_EQ(fern_read_counters(NULL), -EINVAL);
  fern_scope_abandon(NULL);
  CHECK_EQ(fern_channel_length(channel), 1);
  CHECK_OK(fern_channel_free(channel) + fern_scope_close(scope, NULL));
}

TEST(absurd_sizes_are_refused, .carriers = CARRIERS_0) {
  long item = 0;
  int64_t index;
  fern_channel channel = fern_channel_new(sizeof(long), FERN_UNBOUNDED);
  for (int huge = 0; huge < 2; huge++) {
#define PAST(limit) (huge ? SIZE_MAX : (size_t)(limit) + 1)
    CHECK_EQ(SPAWN(identity, NULL, .stack_size = PAST(FERN_MAX_STACK_SIZE)).id, -E2BIG);
    CHECK_EQ(SPAWN(identity, &item, .arg_size = PAST(FERN_MAX_ITEM_SIZE)).id, -E2BIG);
    CHECK_EQ(fern_channel_new(PAST(FERN_MAX_ITEM_SIZE), 1).id, -E2BIG);
    CHECK_EQ(fern_choose(&(fern_case){0}, PAST(FERN_MAX_CASES), &index), -E2BIG);
    CHECK_EQ(fern_race(&(fern_future){0}, PAST(FERN_MAX_CASES), NULL, NULL), -E2BIG);
    CHECK_EQ(fern_set_carriers(PAST(FERN_MAX_CARRIERS)), -E2BIG);
  }
  CHECK_EQ(fern_channel_new(sizeof item, SIZE_MAX - 1).id, -E2BIG);
  CHECK_EQ(fern_channel_send_many(channel, &item, SIZE_MAX, NULL), -E2BIG);
  CHECK_EQ(fern_channel_try_send_many(channel, &item, SIZE_MAX / sizeof item + 2), -E2BIG);
  CHECK_EQ(fern_channel_length(channel), 0);
  CHECK_OK(fern_channel_free(channel));
  fern_scope scope = fern_scope_open(SIZE_MAX);
  CHECK_OK(fern_scope_spawn(scope, identity, NULL));
  CHECK_OK(fern_scope_close(scope, NULL));
}

TEST(nonsense_is_refused, .carriers = CARRIERS_0) {
  int64_t index;
  CHECK_EQ(fern_spawn_with(identity, NULL, &(fern_spawn_options){.name = "no size"}).id, -EINVAL);
  CHECK_EQ(SPAWN(identity, NULL, .flags = UINT64_C(1) << 40).id, -EINVAL);
  CHECK_EQ(fern_read_counters(&(fern_counters){0}), -EINVAL);
  CHECK_EQ(fern_choose(&(fern_case){.kind = 99}, 1, &index), -EINVAL);
  CHECK_EQ(fern_choose(&(fern_case){FERN_CASE_FD, 0, STDIN_FILENO}, 1, &index), -EINVAL);
  CHECK_EQ(fern_choose(&(fern_case){FERN_CASE_FD, FERN_READABLE, 1000000}, 1, &index), -EBADF);
  CHECK_EQ(fern_race(&(fern_future){0}, 0, NULL, NULL), -EINVAL);
}

static void set_limit(int resource, rlim_t value) {
  struct rlimit limit;
  CHECK_OK(getrlimit(resource, &limit));
  limit.rlim_cur = value < limit.rlim_max ? value : limit.rlim_max;
  CHECK_OK(setrlimit(resource, &limit));
}
#define SHORT_OF_MEMORY .gate = "direct", .not_emulated = "qemu ignores a limit on memory"
static void leave_memory(rlim_t bytes) { set_limit(RLIMIT_AS, test_process_status("VmSize") * 1024 + bytes); }

static atomic_long dropped;
static void drop_copy(void *copy) { dropped += *(long *)copy; }
static fern_future spawn_too_large(fern_scope scope) {
  return SPAWN(identity, &(long){1}, .arg_size = sizeof(long), .stack_size = FERN_MAX_STACK_SIZE, .drop_arg = drop_copy, .scope = scope);
}

TEST(no_memory_for_a_stack_is_reported_by_the_await, SHORT_OF_MEMORY) {
  CHECK_OK(fern_await(fern_spawn(identity, NULL), NULL));
  leave_memory(FERN_MAX_STACK_SIZE / 2);
  CHECK_EQ(fern_await(spawn_too_large((fern_scope){0}), NULL), -ENOMEM);
  CHECK_EQ(dropped, 1);
  fern_scope scope = fern_scope_open(0);
  CHECK_OK(fern_scope_spawn(scope, sleep_forever, NULL));
  CHECK_OK(fern_detach(spawn_too_large(scope)));
  CHECK_EQ(fern_scope_close(scope, NULL), -ENOMEM);
  CHECK_EQ(dropped, 2);
  CHECK_OK(fern_detach(spawn_too_large((fern_scope){0})));
  EVENTUALLY(fern_detach(fern_spawn(identity, NULL)) == FERN_OK && dropped == 3);
  CHECK_EQ(RESULT(fern_spawn(identity, ARG(1))), 1);
}

TEST(a_drain_drops_the_argument_of_a_task_that_could_not_start, .carriers = CARRIERS_0, SHORT_OF_MEMORY) {
  leave_memory(FERN_MAX_STACK_SIZE / 2);
  CHECK_OK(fern_detach(spawn_too_large((fern_scope){0})));
  CHECK_OK(fern_thread_drain());
  CHECK_EQ(dropped, 1);
}

TEST(no_memory_loses_no_item, .carriers = CARRIERS_0, SHORT_OF_MEMORY) {
  fern_channel channel = fern_channel_new(sizeof(long), FERN_UNBOUNDED);
  leave_memory(2 << 20);
  long count = 0;
  fern_status status;
  while ((status = fern_channel_send(channel, &count)) == FERN_OK) count++;
  CHECK_EQ(status, -ENOMEM);
  CHECK_EQ(fern_channel_length(channel), count);
  for (long i = 0; i < count; i++) CHECK_EQ(receive_long(ARG(channel.id)), i);
  set_limit(RLIMIT_AS, RLIM_INFINITY);
  CHECK_OK(fern_channel_free(channel));
}

TEST(no_memory_fails_a_spawn_and_no_other, .carriers = CARRIERS_0, SHORT_OF_MEMORY) {
  static fern_future tasks[1 << 18];
  CHECK_OK(fern_await(fern_spawn(identity, NULL), NULL));
  leave_memory(2 << 20);
  size_t count = 0;
  while (fern_handle_status((tasks[count] = fern_spawn(identity, ARG(count))).id) == FERN_OK) CHECK_LE(++count, COUNT(tasks) - 1);
  CHECK_EQ(tasks[count].id, -ENOMEM);
  set_limit(RLIMIT_AS, RLIM_INFINITY);
  for (size_t i = 0; i < count; i++) CHECK_EQ(RESULT(tasks[i]), i);
}

static fern_value nap(void *unused) { return (void)unused, fern_sleep(A_MOMENT); }
TEST(tasks_and_timers_need_no_descriptors, .gate = "direct") {
  int ends[2];
  CHECK_OK(pipe(ends));
  set_limit(RLIMIT_NOFILE, 3);
  fern_future task = fern_spawn(nap, NULL);
  CHECK_OK(fern_wait_done(task));
  CHECK_OK(RESULT(task));
  CHECK_OK(fern_timeout_push(A_MOMENT));
  CHECK_EQ(choose_fd(ends[0], FERN_READABLE), -EMFILE);
  CHECK_OK(fern_deadline_pop());
  set_limit(RLIMIT_NOFILE, 1024);
  CHECK_OK(choose_fd(ends[1], FERN_WRITABLE));
  CHECK_OK(close(ends[0]) + close(ends[1]));
}
