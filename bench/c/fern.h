/* fern-task behind the names that stackful.h uses: the public header, with default options. */
#pragma once
#include "measure.h"
#include <fern_task.h>

#define OK(call) CHECK((call) == FERN_OK)

typedef fern_future task_handle;
typedef fern_value task_result;

static inline void spawn(task_handle *task, fern_task_fn body, void *arg) { *task = fern_spawn(body, arg); }
static inline void join(task_handle *task) { OK(fern_await(*task, NULL)); }
static inline void yield_now(void) { OK(fern_yield()); }
static inline void sleep_ms(int ms) { OK(fern_sleep(ms * FERN_MILLISECOND)); }

#define CHANNEL(T) fern_channel
#define CHANNEL_NEW(T, capacity) fern_channel_new(sizeof(T), capacity)
static inline void channel_send(fern_channel channel, const void *item) { OK(fern_channel_send(channel, item)); }
static inline void channel_receive(fern_channel channel, void *item) { OK(fern_channel_receive(channel, item)); }
static inline void channel_free(fern_channel channel) { OK(fern_channel_free(channel)); }

static inline void in_scope(int count, size_t limit, fern_task_fn body) {
  fern_scope scope = fern_scope_open(limit);
  for (int i = 0; i < count; i++) OK(fern_scope_spawn(scope, body, NULL));
  OK(fern_scope_close(scope, NULL));
}

/* One thread is the caller's own. More are that many carriers. */
static inline void use_threads(void) { OK(fern_set_carriers(threads == 1 ? 0 : threads)); }

/* An await would run the body on this thread, which with a pool is one thread too many. */
static inline void run_as_task(fern_task_fn body) {
  fern_future root = fern_spawn(body, NULL);
  if (threads > 1) OK(fern_wait_done(root));
  join(&root);
}
