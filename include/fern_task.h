/* fern-task: tasks with guarded stacks, and stackless steps, on one scheduler.
 *
 * This header is the API reference. These rules hold for all of it:
 *
 *  - Any thread may call any function, with no set-up call, but never from a signal handler.
 *    A thread that the library did not start is a "host". "The caller" is a task or a host.
 *  - A call marked WAITS parks only the caller; other tasks of its thread run meanwhile. It obeys
 *    the caller's cancellation and deadline: it then gives FERN_CANCELLED or FERN_TIMED_OUT, even
 *    if it could have finished at once, and has had no effect.
 *  - A call marked JOINS waits for work that uses the caller's memory, so it never ends early.
 *  - No other call waits, switches task or looks at cancellation.
 *  - A task that has started never changes thread. It keeps its errno, floating-point modes and C++
 *    exception state across a wait, and shares thread-locals with its neighbours. Never hold a
 *    thread's lock, such as a pthread mutex, across a wait.
 *  - A NULL where memory is needed gives -EINVAL, a size past a FERN_MAX_ limit -E2BIG.
 */
#ifndef FERN_TASK_H
#define FERN_TASK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ==== Version ==== */

#define FERN_VERSION_MAJOR 0
#define FERN_VERSION_MINOR 1
#define FERN_VERSION_PATCH 0
#define FERN_VERSION (FERN_VERSION_MAJOR * 10000 + FERN_VERSION_MINOR * 100 + FERN_VERSION_PATCH)
/* The FERN_VERSION of the library that is loaded. */
int32_t fern_version(void);

/* ==== Values, statuses and handles ==== */

typedef int64_t fern_value;  /* an integer or a pointer */
typedef int64_t fern_nanos;  /* a duration, or a point on the monotonic clock */
typedef uint64_t fern_token; /* from 1 up in each reactor, never reused; 0 is "no token" */

#define FERN_MICROSECOND INT64_C(1000)
#define FERN_MILLISECOND INT64_C(1000000)
#define FERN_SECOND INT64_C(1000000000)
#define FERN_FOREVER INT64_MAX

/* 0 is success. An OS error is -errno; the library's own codes lie below -4095. */
typedef int32_t fern_status;
enum {
  FERN_OK = 0,
  FERN_THROWN = -4096, /* the awaited task threw */
  FERN_CANCELLED = -4097,
  FERN_TIMED_OUT = -4098,
  FERN_CLOSED = -4099,
  FERN_BAD_HANDLE = -4100,   /* zero, consumed, freed or made up */
  FERN_DRY = -4101,          /* steps still wait, and the reactor has nothing left to deliver */
  FERN_MISNESTED = -4102,    /* scopes, deadlines and shields must end in reverse order */
  FERN_WRONG_THREAD = -4103, /* the object belongs to another thread or task */
  FERN_BAD_ADDRESS = -4104,  /* the text is not an address */
  FERN_NO_SUCH_HOST = -4105  /* the name or service did not resolve */
};
/* Readable text for any status. It is static and never NULL. */
const char *fern_status_text(fern_status status);

/* Handles carry a generation: a stale one gives FERN_BAD_HANDLE, never another object.
 * A call that makes one and fails returns a handle on which every call gives that failure.
 * As an int64_t, a good id is positive and a failed one is its status. */
typedef struct { uint64_t id; } fern_future;
typedef struct { uint64_t id; } fern_channel;
typedef struct { uint64_t id; } fern_reactor;
typedef struct { uint64_t id; } fern_scope;
typedef struct { uint64_t id; } fern_mutex;
typedef struct { uint64_t id; } fern_semaphore;
typedef struct { uint64_t id; } fern_event;
typedef struct { uint64_t id; } fern_condition;
typedef struct { uint64_t id; } fern_local;
typedef struct { uint64_t id; } fern_socket;
/* FERN_OK if the call that returned this id succeeded, otherwise why it failed. */
fern_status fern_handle_status(uint64_t id);

/* ==== Limits ==== */

#define FERN_MAX_HANDLES 67107840 /* live objects of one kind, tasks included; then -EAGAIN */
#define FERN_MAX_CARRIERS 1024
#define FERN_MAX_STACK_SIZE (1 << 30)
#define FERN_MAX_ITEM_SIZE (1 << 30) /* a channel's item, or a copied argument */
#define FERN_MAX_NESTING (1 << 20)   /* scopes, deadlines and shields open in one task */
#define FERN_MAX_CASES (1 << 20)     /* cases in a choice, tasks in a race */
#define FERN_MAX_STEPS (1 << 26)     /* steps in one run, select or batch */

/* ==== Tasks ==== */

typedef fern_value (*fern_task_fn)(void *arg);
typedef void (*fern_drop_fn)(void *frame);
typedef void (*fern_drop_value_fn)(fern_value value);

/* Makes a task that runs fn(arg) on a stack of its own, and publishes it: an idle carrier may start
 * it while the spawner goes on. Await or detach every future. */
fern_future fern_spawn(fern_task_fn fn, void *arg);

enum {
  FERN_STAY = 1, /* run on the spawner's thread; on a host, whenever that host waits */
  /* For a result wider than a fern_value. fn leaves it in its copy of the argument, of 8 bytes or
   * more. An await or a race stores those arg_size bytes at result; drop_result gets their address. */
  FERN_RESULT_IN_ARG = 2
};
/* Zero is each field's default: fern_spawn_options o = {.size = sizeof o, .name = "resize"}; */
typedef struct {
  size_t size;       /* sizeof(fern_spawn_options) */
  const char *name;  /* copied; shown in messages, dumps and traces */
  size_t stack_size; /* the reserve, rounded up to a power of two, 16 KiB or more; default 1 MiB */
  uint64_t flags;
  /* If not 0, this many bytes at arg are copied, and fn gets the copy: 16-byte aligned, and valid
   * until fn returns. Up to FERN_INLINE_ARG_SIZE bytes need no allocation. */
  size_t arg_size;
  /* Called with what fn would have got, if the spawn succeeded but fn never runs because there was
   * no memory for a stack. After a failed spawn the argument is still the caller's. For a detached
   * task that a host could not start, the call comes by its next detach, drain, shutdown or exit. */
  fern_drop_fn drop_arg;
  /* Called with a result that nobody takes: a detached task's, or a race loser's. Not for a throw. */
  fern_drop_value_fn drop_result;
  /* The scope that the task joins. At the scope's limit the spawn WAITS. */
  fern_scope scope;
} fern_spawn_options;
#define FERN_INLINE_ARG_SIZE 32
/* options may be NULL. */
fern_future fern_spawn_with(fern_task_fn fn, void *arg, const fern_spawn_options *options);

/* JOINS. Consumes the handle as it returns, and reports the task's outcome alone: FERN_OK,
 * FERN_THROWN, why it could not start, or FERN_MISNESTED if it left a scope open. result may be
 * NULL. A task that has not started runs next, on the caller's thread.
 * If the caller is cancelled or passes its deadline, the task is cancelled; the caller still gets
 * the task's outcome, and sees its own cancellation at its next wait.
 * A second awaiter gets -EBUSY. A task that awaits itself, or would close a cycle (see Debugging),
 * gets -EDEADLK. Then the handle is not consumed, and the task goes on. */
fern_status fern_await(fern_future future, fern_value *result);
/* WAITS until the task has ended. It neither consumes the handle nor ever cancels the task. */
fern_status fern_wait_done(fern_future future);
/* False once the task has ended, and for a bad handle. It runs nothing. */
bool fern_is_alive(fern_future future);
/* Gives up the handle. The task runs on; if it throws outside a scope, that is printed. */
fern_status fern_detach(fern_future future);
/* From now on the task's waits give FERN_CANCELLED. Its body runs even if it has not started yet. */
fern_status fern_cancel(fern_future future);
/* WAITS. Lets every other task that is ready on this thread have a turn, unstarted ones too. */
fern_status fern_yield(void);
/* WAITS for at least this long. A duration of 0 or less is a yield. */
fern_status fern_sleep(fern_nanos duration);
/* The monotonic clock, or in a replay the virtual one. */
fern_nanos fern_now(void);
/* What a wait would give now: FERN_CANCELLED, FERN_TIMED_OUT or FERN_OK. For long computations. */
fern_status fern_interrupted(void);

/* In a task's body: `return fern_throw(7, "no such frame");` It copies the message and returns normally.
 * The await gives FERN_THROWN, with *result = 7. On a host it only returns code. */
fern_value fern_throw(fern_value code, const char *message);
/* The same, for a code that owns something. Where no await or race stores it as its result, drop is
 * called with it, as drop_result would be, and nothing is printed. */
fern_value fern_throw_owned(fern_value code, const char *message, fern_drop_value_fn drop);
/* The message behind the calling task's, or thread's, last FERN_THROWN. Valid until its next await. */
const char *fern_thrown_message(void);
/* A scope or a race can report several throws. This moves fern_thrown_message on to the next one
 * and stores its code, or returns false. code may be NULL. */
bool fern_thrown_next(fern_value *code);

/* JOINS. Runs fn(arg), which may block its thread, on one of up to 512 helper threads, which start
 * on demand and end when idle. While the call is still queued it behaves as one that WAITS. fn may
 * throw. result may be NULL. */
fern_status fern_blocking(fern_task_fn fn, void *arg, fern_value *result);
/* The same call as a future, for a caller that cannot wait. Cancelling it does not stop fn. */
fern_future fern_spawn_blocking(fern_task_fn fn, void *arg);

/* ---- Task-local values ---- */

/* A key for one value per task, or host, NULL at first. When a task ends, drop is called on its
 * stack with its value unless that is NULL, before any awaiter wakes. drop may be NULL. */
fern_local fern_local_new(fern_drop_fn drop);
/* Values that are still set are dropped as their tasks end. */
fern_status fern_local_free(fern_local key);
/* The value that it replaces is not dropped. */
fern_status fern_local_set(fern_local key, void *value);
/* NULL if unset, and for a bad key. */
void *fern_local_get(fern_local key);

/* ==== Deadlines, shields and scopes ====
 * The three nest in the caller, and end in reverse order. */

/* Until the matching pop, waits give FERN_TIMED_OUT from this point on the clock. An inner deadline
 * can only shorten an outer one. Cancellation is reported in preference to expiry. */
fern_status fern_deadline_push(fern_nanos when);
/* The same, counted from now. Like any duration, it may be rounded up, by at most 1% and at most 4 microseconds. */
fern_status fern_timeout_push(fern_nanos duration);
/* Ends the innermost deadline. FERN_MISNESTED, and no effect, if something else is innermost. */
fern_status fern_deadline_pop(void);
/* The deadline in force, or FERN_FOREVER. */
fern_nanos fern_deadline(void);
/* Until the matching pop, hides the cancellation and the deadlines from outside, so that clean-up
 * can wait. Deadlines and scopes opened inside the shield work as usual. */
fern_status fern_shield_push(void);
fern_status fern_shield_pop(void);

/* Opens a scope. Its tasks have all ended when it closes. They inherit the deadline in force here,
 * and are cancelled when the opener is. The first one to throw cancels the scope. With a limit
 * other than 0, a spawn WAITS while that many run. */
fern_scope fern_scope_open(size_t limit);
/* Spawns a task in the scope, with no future to await. Any task or thread may, until the close
 * returns. For a future or options, use fern_spawn_with. */
fern_status fern_scope_spawn(fern_scope scope, fern_task_fn fn, void *arg);
/* Cancels the scope's tasks, present and future, and the opener's waits up to the close. */
fern_status fern_scope_cancel(fern_scope scope);
/* JOINS. Only the opener may call it. Consumes the handle, and gives the first of these that applies:
 *   FERN_MISNESTED  something opened inside was still open; it has been cancelled and closed too
 *   FERN_THROWN     a task threw; *code is the first throw's, and fern_thrown_next has the rest
 *   another error   a task could not start, which also cancels the scope; or -EDEADLK (see Debugging)
 *   FERN_CANCELLED or FERN_TIMED_OUT, if a wait just outside the scope would give that
 *   FERN_OK         also after fern_scope_cancel
 * code may be NULL. */
fern_status fern_scope_close(fern_scope scope, fern_value *code);

/* The block form. It stores the close's status, and a first throw's code, in a fern_outcome:
 *
 *   fern_outcome outcome;
 *   FERN_CONCURRENT(scope, &outcome) { fern_scope_spawn(scope, fetch, url); }
 *
 * `break` and `continue` end the block. Where the compiler has the cleanup attribute, leaving by
 * `return` or `goto` cancels the scope and closes it. Declare what the tasks use outside the block. */
typedef struct { fern_status status; fern_value code; } fern_outcome;
#define FERN_CONCURRENT(name, outcome) FERN_CONCURRENT_LIMIT(name, 0, outcome)
#define FERN_CONCURRENT_LIMIT(name, limit, outcome)                                                 \
  for (fern_scope name FERN_SCOPE_CLEANUP = fern_scope_open(limit), *name##_open = &name; name##_open; \
       (outcome)->status = fern_scope_close(name, &(outcome)->code), name.id = 0, name##_open = NULL)  \
    for (bool name##_once = true; name##_once; name##_once = false)
#if defined(__GNUC__)
#define FERN_SCOPE_CLEANUP __attribute__((cleanup(fern_scope_abandon)))
#else
#define FERN_SCOPE_CLEANUP
#endif
/* JOINS. Cancels and closes *scope unless its id is 0, and prints what its tasks threw. */
void fern_scope_abandon(fern_scope *scope);

/* ==== Channels ==== */

/* Items are copied. Capacity 0 is a rendezvous. A failed send leaves the item with the sender.
 * Any number of tasks and hosts may send and receive; waiters are served oldest first.
 * The buffer grows with what it holds. With item_size 0, items may be NULL. */
#define FERN_UNBOUNDED SIZE_MAX
fern_channel fern_channel_new(size_t item_size, size_t capacity);
/* WAITS while the channel is full. FERN_CLOSED after a close. */
fern_status fern_channel_send(fern_channel channel, const void *item);
/* WAITS while it is empty. After a close, buffered items still arrive; then FERN_CLOSED. */
fern_status fern_channel_receive(fern_channel channel, void *item);
/* These give -EAGAIN where the two above would wait. */
fern_status fern_channel_try_send(fern_channel channel, const void *item);
fern_status fern_channel_try_receive(fern_channel channel, void *item);
/* WAITS until all count items are sent, in order. *sent says how many were, whatever the status;
 * sent may be NULL. */
fern_status fern_channel_send_many(fern_channel channel, const void *items, size_t count, size_t *sent);
/* WAITS for one item, then takes as many as are there, up to capacity. Returns their count, or a status. */
int64_t fern_channel_receive_many(fern_channel channel, void *items, size_t capacity);
/* These move what they can at once, and return the count, or -EAGAIN for none, or another status. */
int64_t fern_channel_try_send_many(fern_channel channel, const void *items, size_t count);
int64_t fern_channel_try_receive_many(fern_channel channel, void *items, size_t capacity);
/* The number of buffered items, or a status. */
int64_t fern_channel_length(fern_channel channel);
/* Both wake every waiter with FERN_CLOSED. Closing twice is harmless. Freeing discards buffered items. */
fern_status fern_channel_close(fern_channel channel);
fern_status fern_channel_free(fern_channel channel);

/* ==== Locks that park the task ====
 * Waiters are served oldest first. Freeing one that is held or has waiters gives -EBUSY. */

fern_mutex fern_mutex_new(void);
/* WAITS. -EDEADLK if the caller holds it already, or would close a cycle (see Debugging). */
fern_status fern_mutex_lock(fern_mutex mutex);
/* -EAGAIN if it is held. */
fern_status fern_mutex_try_lock(fern_mutex mutex);
/* -EPERM unless the caller holds it. A task or thread that ends holding it unlocks it, with a message. */
fern_status fern_mutex_unlock(fern_mutex mutex);
fern_status fern_mutex_free(fern_mutex mutex);

fern_semaphore fern_semaphore_new(size_t permits);
/* WAITS for one permit. */
fern_status fern_semaphore_acquire(fern_semaphore semaphore);
/* -EAGAIN if there is none. */
fern_status fern_semaphore_try_acquire(fern_semaphore semaphore);
/* Adds one permit. Anyone may. */
fern_status fern_semaphore_release(fern_semaphore semaphore);
fern_status fern_semaphore_free(fern_semaphore semaphore);

/* A flag, clear at first. */
fern_event fern_event_new(void);
/* WAITS until the flag is set. */
fern_status fern_event_wait(fern_event event);
/* Wakes every waiter, even if a clear follows at once. */
fern_status fern_event_set(fern_event event);
fern_status fern_event_clear(fern_event event);
bool fern_event_is_set(fern_event event);
fern_status fern_event_free(fern_event event);

fern_condition fern_condition_new(void);
/* WAITS. Unlocks the mutex, which the caller must hold (-EPERM), and waits for a signal. It returns
 * with the mutex held, cancelled or not. A waiter that reports cancellation has used up no signal. */
fern_status fern_condition_wait(fern_condition condition, fern_mutex mutex);
fern_status fern_condition_signal(fern_condition condition);
fern_status fern_condition_broadcast(fern_condition condition);
fern_status fern_condition_free(fern_condition condition);

/* ==== Waiting on several things ==== */

enum { FERN_READABLE = 1, FERN_WRITABLE = 2 };

/* One operation that can wait. Set kind, handle, and what the kind names; zero the rest. */
enum {
  FERN_CASE_NONE = 0,      /* never ready */
  FERN_CASE_SEND = 1,      /* sends the item at data to channel `handle` */
  FERN_CASE_RECEIVE = 2,   /* receives one item from channel `handle` into data */
  FERN_CASE_DONE = 3,      /* future `handle` has ended; it is not consumed */
  FERN_CASE_FD = 4,        /* descriptor `handle` is ready for events, as in fern_wait_fd */
  FERN_CASE_SOCKET = 5,    /* socket `handle` is ready for events */
  FERN_CASE_LOCK = 6,      /* locks mutex `handle` for the caller */
  FERN_CASE_ACQUIRE = 7,   /* takes a permit of semaphore `handle` */
  FERN_CASE_EVENT = 8      /* event `handle` is set */
};
typedef struct {
  uint32_t kind;
  uint32_t events; /* FERN_READABLE, FERN_WRITABLE or both */
  uint64_t handle;
  void *data;
} fern_case;
/* WAITS until one case can go ahead, and performs that one alone. Among those that are ready, each
 * has the same chance. *chosen is its index, and the status is its own: FERN_OK, FERN_CLOSED,
 * FERN_BAD_HANDLE and so on. Where no case took effect, *chosen is -1. chosen may be NULL. */
fern_status fern_choose(const fern_case *cases, size_t count, int64_t *chosen);
/* The same, with -EAGAIN if no case is ready. */
fern_status fern_try_choose(const fern_case *cases, size_t count, int64_t *chosen);

/* JOINS. Waits for the first of the tasks to end, then cancels the others, joins them and drops
 * their results. It consumes every handle and reports the winner as fern_await does. Cancelling the
 * caller cancels them all. With a bad or repeated handle it does nothing, and *winner is -1.
 * winner and result may be NULL. */
fern_status fern_race(const fern_future *futures, size_t count, int64_t *winner, fern_value *result);
/* The same, but a task that fails only drops out. If all fail, the first to fail is reported, and
 * fern_thrown_next has the other throws. */
fern_status fern_race_ok(const fern_future *futures, size_t count, int64_t *winner, fern_value *result);

/* ==== Stackless steps ==== */

typedef struct fern_step fern_step;
typedef fern_step (*fern_resume_fn)(void *frame, fern_value woken, fern_reactor reactor);
struct fern_step {
  fern_resume_fn resume; /* NULL: Done(result). Otherwise Wait(token, resume). */
  fern_token token;      /* a Wait on 0, a failed registration, resumes with FERN_BAD_HANDLE */
  fern_value result;
  void *frame;
  fern_drop_fn drop; /* called if the step is abandoned, a Done loser of select too; may be NULL */
};
fern_step fern_done(fern_value result);
fern_step fern_wait(fern_token token, fern_resume_fn resume, void *frame, fern_drop_fn drop);
/* The library exports these two as well. */
#if defined(__GNUC__)
#ifndef FERN_INLINE_
#define FERN_INLINE_ extern __inline__ __attribute__((__gnu_inline__))
#endif
FERN_INLINE_ fern_step fern_done(fern_value result) {
  fern_step step = {NULL, 0, result, NULL, NULL};
  return step;
}
FERN_INLINE_ fern_step fern_wait(fern_token token, fern_resume_fn resume, void *frame, fern_drop_fn drop) {
  fern_step step = {resume, token, 0, frame, drop};
  return step;
}
#undef FERN_INLINE_
#endif

/* A reactor belongs to the thread that made it (FERN_WRONG_THREAD), and is freed when that ends.
 * It has one driver at a time, and cannot be freed meanwhile (-EBUSY). */
fern_reactor fern_reactor_new(void);
/* Withdraws every pending token. */
fern_status fern_reactor_free(fern_reactor reactor);

/* Each returns a fresh token, or 0 if it cannot. A source that fails delivers its status. */

/* Its completion, value, is queued already. */
fern_token fern_reactor_register(fern_reactor reactor, fern_value value);
/* Delivers value, no sooner than duration from now. */
fern_token fern_reactor_register_timer(fern_reactor reactor, fern_nanos duration, fern_value value);
/* Delivers the ready events, once. A regular file is always ready. */
fern_token fern_reactor_register_fd(fern_reactor reactor, int fd, uint32_t events);
/* Delivers FERN_OK when the task has ended. fern_await then returns at once. */
fern_token fern_reactor_register_future(fern_reactor reactor, fern_future future);
/* Delivers the ready events when a receive (FERN_READABLE) or a send (FERN_WRITABLE) would not have
 * to wait. It moves no item: the step then uses a try_ call, which another party may still beat. */
fern_token fern_reactor_register_channel(fern_reactor reactor, fern_channel channel, uint32_t events);
/* Performs the case, in turn with every other waiter, and delivers its status (for a descriptor or
 * a socket, the ready events). The memory at data must stay valid while the token is pending. Two
 * steps need this to meet on a rendezvous channel. A send or receive that is withdrawn, as a loser
 * of fern_select is, may have taken effect; a lock or a permit is given back. */
fern_token fern_reactor_register_case(fern_reactor reactor, const fern_case *operation);
/* Delivers what fern_reactor_complete is given. */
fern_token fern_reactor_register_remote(fern_reactor reactor);
/* Any thread may call this, once for each remote token; FERN_BAD_HANDLE if it is no longer waiting. */
fern_status fern_reactor_complete(fern_reactor reactor, fern_token token, fern_value value);

/* Unless it has completed by this point on the clock, the token's source is withdrawn and it
 * delivers FERN_TIMED_OUT. Of several deadlines the earliest holds. */
fern_status fern_reactor_set_deadline(fern_reactor reactor, fern_token token, fern_nanos when);
/* Forgets a pending token, complete or not. A step that waits on it can no longer be woken by it. */
fern_status fern_reactor_withdraw(fern_reactor reactor, fern_token token);
/* The same, and tells whether a case took effect: FERN_OK and *value if the token had completed,
 * otherwise FERN_CANCELLED. A connection, a lock or a permit is given back all the same. */
fern_status fern_reactor_retract(fern_reactor reactor, fern_token token, fern_value *value);
/* WAITS. Drains up to capacity completions, oldest first, and returns their count, or a status. It
 * waits only while some token is pending and none is complete. */
int64_t fern_reactor_poll(fern_reactor reactor, fern_token *tokens, fern_value *values, size_t capacity);
/* Tokens registered and not yet drained, or a status. */
int64_t fern_reactor_pending(fern_reactor reactor);
/* WAITS as a poll would, or in a batch as a round would, and takes nothing. Any task of the reactor's
 * thread may call it. Meanwhile its polls, and the calls of its batch, give -EBUSY. */
fern_status fern_reactor_wait(fern_reactor reactor);
/* -EAGAIN where that would wait. */
fern_status fern_reactor_try_wait(fern_reactor reactor);

/* Both WAIT, and take over the steps: each waiting step is resumed or dropped, exactly once. Steps
 * are resumed on the caller's stack, in rounds; a new wait is seen in a later round. A second step
 * on one token resumes with -EBUSY. On cancellation, or any other failure but a NULL or oversized
 * array of steps, the waiting steps are dropped.
 *
 * fern_run stores results in step order. A step whose token can never complete gets -1, and the
 * status is FERN_DRY. */
fern_status fern_run(fern_reactor reactor, const fern_step *steps, size_t count, fern_value *results);
/* Runs until the first step is Done. Done at entry wins at once, the lowest index first; a round
 * resumes in index order. A loser is never resumed again: its token is withdrawn, then it is
 * dropped. FERN_DRY gives (-1, -1). */
fern_status fern_select(fern_reactor reactor, const fern_step *steps, size_t count, int64_t *winner, fern_value *result);

/* ---- The batch interface: what fern_run, fern_select and the bindings drive ----
 * The driver numbers its steps from 0, densely, and may reuse the number of one that is not waiting.
 * It keeps their frames itself. Each round it hands back orders, and takes the steps that woke. */

enum {
  FERN_ORDER_WAIT = 0,      /* the step, new or just woken, waits on token `argument` */
  FERN_ORDER_YIELD = 1,     /* it wakes with `argument`, behind what is complete already */
  FERN_ORDER_SLEEP = 2,     /* it wakes with 0 after `argument` nanoseconds */
  FERN_ORDER_DEADLINE = 3,  /* its present wait ends with FERN_TIMED_OUT at `argument` on the clock */
  FERN_ORDER_INTERRUPT = 4, /* its present wait ends with FERN_CANCELLED, unless already complete */
  FERN_ORDER_DROP = 5       /* its token is withdrawn, and it does not wake */
};
typedef struct { int64_t kind; int64_t step; int64_t argument; } fern_order;
typedef struct { int64_t step; fern_value value; } fern_woken;
enum {
  FERN_BATCH_BY_INDEX = 1,     /* a round is in step order, not in order of completion */
  FERN_BATCH_INTERRUPTIBLE = 2 /* a signal handler that interrupts a host's wait gives -EINTR */
};
enum { FERN_ROUND_NO_WAIT = 1 /* return 0 where the round would wait; cancellation is ignored */ };
typedef struct {
  fern_reactor reactor;
  const fern_order *orders;
  uint64_t order_count; /* set to how many, at the end, were not carried out: 0 unless one failed */
  fern_woken *woken;
  uint64_t woken_capacity; /* steps that do not fit come first in the next call, and until then still
                            * wait; 0, with FERN_ROUND_NO_WAIT, only carries out the orders. What a woken step's
                            * value owns is the driver's, so one that may stop mid-round asks for 1. */
  uint64_t flags;
} fern_round;
/* Makes the caller the reactor's driver. */
fern_status fern_batch_begin(fern_reactor reactor, uint32_t flags);
/* WAITS. Carries out the orders, even when cancelled, then waits for steps to wake and returns their
 * count. It returns 0 if no step waits, and FERN_DRY if those that wait never can wake.
 * The first three kinds of order give -EINVAL for a step that waits; the others do nothing to one
 * that does not. It gives -EINVAL outside a batch, and -EBUSY in another task's. */
int64_t fern_batch_round(fern_round *round);
/* Withdraws the tokens of the steps that still wait, and gives up the reactor. */
fern_status fern_batch_end(fern_reactor reactor);

/* ---- A batch, one step at a time ----
 * For an interpreter whose cheapest foreign call passes the address of one of its own objects. The
 * library never touches a box's header. Neither call blocks, looks at cancellation or gives -1.
 * A batch that uses them does not use fern_batch_round. */

#define FERN_BOX_HEADER_SIZE 32
/* Orders for a box alone. The channel's items are fern_values, none of them negative. */
enum {
  FERN_ORDER_SEND = 6,     /* sends the box's value to channel `argument` */
  FERN_ORDER_RECEIVE = 7,  /* receives from it into the box's value */
  FERN_ORDER_READABLE = 8, /* the step waits as on fern_reactor_register_socket, to read socket `argument` */
  FERN_ORDER_ACQUIRE = 9,  /* takes a permit of semaphore `argument`, or waits as a send does */
  FERN_ORDER_RELEASE = 10  /* fern_semaphore_release; any thread may, and the rest of the box is not read */
};
typedef struct { char header[FERN_BOX_HEADER_SIZE]; int64_t kind; int64_t argument; } fern_boxed_order;
typedef struct {
  char header[FERN_BOX_HEADER_SIZE];
  fern_reactor reactor;
  int64_t step;
  fern_value value;
  const fern_boxed_order *order;
} fern_boxed_step;
/* Carries out the box's order for its step, and returns a status. A new wait takes the place of the
 * step's present one, and the box must stay until it ends: the step's value is then stored in it.
 * A send or a receive that can go ahead does, and the receive returns its item. One that cannot gives
 * -EINPROGRESS, and the step waits: its value is the status, or the item received. After 512 of them
 * with no fern_batch_next they give -EAGAIN, and the step should yield. */
int64_t fern_batch_order(fern_boxed_step *box);
/* Carries out the box's order, if not NULL, which is one of a round's kinds. Then takes the step that
 * woke first and returns its number, or a status. If none has, it returns the box's own step, and
 * fern_reactor_wait sleeps. Once a round it looks at timers and descriptors, and gives the thread's tasks
 * a turn. After its first call, a step that wakes makes fern_loop_fd readable. */
int64_t fern_batch_next(fern_boxed_step *box);

/* ==== Sockets ====
 * A socket owns its descriptor, which is non-blocking and close-on-exec. Any task or thread may use
 * it, a reader and a writer at once. No call raises SIGPIPE. TCP has Nagle's algorithm off.
 *
 * An address is "host:port": "localhost:80", "127.0.0.1:http", "[::1]:80". ":8080" is every local
 * address to listen on, and loopback to connect to. Port 0 picks a free one. "unix:/path" and
 * "unix:@abstract" are Unix sockets. */

#define FERN_ADDRESS_SIZE 128 /* holds any address that the library writes, with its NUL */

/* These WAIT for a name to resolve, or for a connection. */
fern_socket fern_listen(const char *address);
/* Tries a name's addresses as RFC 8305 (Happy Eyeballs) describes, and closes the losers. */
fern_socket fern_connect(const char *address);
/* Out of descriptors it gives -EMFILE or -ENFILE, and the next wait on the listener lasts some
 * milliseconds, so a loop that tries again does not spin. */
fern_socket fern_accept(fern_socket listener);
/* Datagram sockets: UDP, or Unix. A connected one works with read and write. */
fern_socket fern_datagram_bind(const char *address);
fern_socket fern_datagram_connect(const char *address);
/* Takes over any descriptor: a socket, a pipe, a terminal. On failure it is still the caller's. */
fern_socket fern_socket_adopt(int fd);

/* In each of these, *moved is the number of bytes that moved, whatever the status; moved may be NULL. */

/* WAITS for at least one byte. At the end of the stream it gives FERN_OK and moves 0 bytes. */
fern_status fern_socket_read(fern_socket socket, void *buffer, size_t capacity, size_t *moved);
/* WAITS until every byte is written. */
fern_status fern_socket_write(fern_socket socket, const void *bytes, size_t size, size_t *moved);
typedef struct { const void *bytes; size_t size; } fern_slice; /* laid out as struct iovec */
fern_status fern_socket_write_slices(fern_socket socket, const fern_slice *slices, size_t count, size_t *moved);
/* WAIT to move one datagram. `to` is numeric. `from` has FERN_ADDRESS_SIZE bytes, or is NULL.
 * A datagram that does not fit fills the buffer, loses the rest and gives -EMSGSIZE, in a read too. */
fern_status fern_socket_send_to(fern_socket socket, const void *bytes, size_t size, const char *to);
fern_status fern_socket_receive_from(fern_socket socket, void *buffer, size_t capacity, size_t *moved, char *from);

/* For steps: these give -EAGAIN where the calls above would wait. The counts are bytes, or a status. */
fern_socket fern_try_accept(fern_socket listener);
int64_t fern_socket_try_read(fern_socket socket, void *buffer, size_t capacity);
int64_t fern_socket_try_write(fern_socket socket, const void *bytes, size_t size);
fern_status fern_socket_try_send_to(fern_socket socket, const void *bytes, size_t size, const char *to);
int64_t fern_socket_try_receive_from(fern_socket socket, void *buffer, size_t capacity, char *from);
/* Delivers the ready events when a try_ call is worth making. */
fern_token fern_reactor_register_socket(fern_reactor reactor, fern_socket socket, uint32_t events);
/* Delivers the id of a socket connected as by fern_connect, or a status. Withdrawn before it is
 * drained, it leaves nothing open. */
fern_token fern_reactor_register_connect(fern_reactor reactor, const char *address);

/* Ends reading (FERN_READABLE), writing (FERN_WRITABLE) or both. */
fern_status fern_socket_shutdown(fern_socket socket, uint32_t directions);
/* Both write numeric text to FERN_ADDRESS_SIZE bytes. */
fern_status fern_socket_local_address(fern_socket socket, char *address);
fern_status fern_socket_peer_address(fern_socket socket, char *address);
/* The descriptor, for setting options, or a status. It stays the socket's. */
int fern_socket_fd(fern_socket socket);
/* Consumes the handle. Its waiters wake with FERN_CLOSED. */
fern_status fern_socket_close(fern_socket socket);

/* WAITS until a descriptor that someone else owns is ready, and returns the ready events or a status.
 * Nothing about it is remembered between calls, so its owner may close it and reuse its number. */
int32_t fern_wait_fd(int fd, uint32_t events);

/* ==== Files and signals ==== */

/* These do their work on the helper threads of fern_blocking, and JOIN as it does.
 * An offset of -1 is the file's own position. */

/* As open(2), close-on-exec. Returns the descriptor, or a status. */
int fern_file_open(const char *path, int flags, uint32_t mode);
/* Fills the buffer, or stops at the end of the file. */
fern_status fern_file_read(int fd, void *buffer, size_t capacity, int64_t offset, size_t *moved);
fern_status fern_file_write(int fd, const void *bytes, size_t size, int64_t offset, size_t *moved);
fern_status fern_file_sync(int fd);
/* Closes it even when the caller is cancelled. */
fern_status fern_file_close(int fd);

/* Catches these signals, and returns a socket that reads one byte, its number, for each that
 * arrives. Closing the last such socket for a signal restores its earlier disposition. */
fern_socket fern_signals_open(const int *signals, size_t count);
/* WAITS for the next signal, and returns its number or a status. */
int fern_signals_wait(fern_socket signals);

/* ==== Inside another event loop ==== */

/* A descriptor, owned by the library, that is readable whenever the calling thread has work for
 * fern_loop_turn. Returns it, or a status: FERN_WRONG_THREAD unless the caller is a host.
 * It lasts as long as the thread. A forked child must ask again. */
int fern_loop_fd(void);
/* Gives this thread's ready tasks a turn, and completes its reactors' due tokens. It never blocks. */
fern_status fern_loop_turn(void);

/* ==== The runtime ====
 * Any host or task may fork. The parent is unaffected, and the child can use the whole library:
 *
 *  - The tasks that had started on the forking thread go on, as do those told to stay on it.
 *  - Every other task is gone, without a drop being called: its await, and the close of its scope,
 *    give FERN_CANCELLED. Its waits are withdrawn, its mutexes unlocked, its scopes closed and its
 *    stack freed. Results of tasks that had ended, and items in channels, are kept.
 *  - Carriers and helper threads start again on demand.
 *  - A carrier or helper thread that forks becomes a host with no signal blocked. That child exits
 *    with status 0 when its last task has ended.
 *
 * If main calls pthread_exit, the process ends with its last task and its last host.
 * In a library built with GATE=cgo it does not, and the child of a fork may only exec or exit. */

/* Sets the number of carrier threads, in place of the FERN_CARRIERS variable. -EBUSY once the pool
 * has started, at the first spawn without FERN_STAY. The default is one for each usable CPU. With 0, no
 * thread starts: a task runs on the thread that spawned it whenever that waits, or on one that awaits it. */
fern_status fern_set_carriers(size_t count);
/* The number in force, or that the first spawn would use; or a status. */
int64_t fern_carriers(void);

/* For a host. Cancels every task and waits up to timeout for them to end, then stops the library's
 * threads and returns its idle memory. Handles stay valid, and the library can be used again.
 * FERN_TIMED_OUT leaves the threads running for the tasks that remain. */
fern_status fern_shutdown(fern_nanos timeout);
/* JOINS. For a host, before it destroys thread-locals that its tasks may use. Cancels the tasks that
 * are left on this thread and runs them to their end, as its exit would. */
fern_status fern_thread_drain(void);
/* The number of tasks that have started on this thread, or are left to it to start, and have not ended. */
int64_t fern_thread_tasks(void);

/* A snapshot, exact when nothing else is running. */
typedef struct {
  size_t size;          /* set to sizeof(fern_counters) */
  uint64_t tasks;       /* spawned and not yet ended */
  uint64_t handles;     /* of every kind, not yet consumed or freed; detached tasks until they end */
  uint64_t stacks;      /* in use by tasks */
  uint64_t idle_stacks; /* kept for reuse */
  uint64_t threads;     /* carriers and helper threads */
  uint64_t spawns;      /* this and the rest are totals */
  uint64_t steals;
  uint64_t polls;
} fern_counters;
fern_status fern_read_counters(fern_counters *counters);

/* ==== Debugging ====
 * A cycle of awaits, mutexes and scope closes, with no deadline or cancellation in it, is printed
 * and broken within some tens of milliseconds: the call that closed it gives -EDEADLK.
 *
 *  - A scope's close still joins its tasks. The latest other wait in the cycle fails too, so that it can.
 *  - fern_condition_wait fails only if no other call can, and then returns without its mutex.
 *
 * When every thread of the process waits in the library, and nothing could end a wait, that is
 * printed once, with a dump. FERN_TRACE=file.json writes a timeline of every turn for Perfetto. */

/* Writes a dump: each thread, and the tree of scopes and tasks with what each waits for and its
 * backtrace. It blocks the calling thread, and stops the others while it looks. A thread with tasks
 * that stays in the program's code gets a SIGPROF, so a sleep or a poll there may give EINTR. */
fern_status fern_dump(int fd);
/* Calls receive once, with the whole dump as UTF-8. A NUL follows it. It is valid during the call. */
typedef void (*fern_text_fn)(void *context, const char *text, size_t size);
fern_status fern_dump_to(fern_text_fn receive, void *context);
/* From now on this signal writes a dump to standard error, from a thread kept for that. It replaces
 * the signal of an earlier call, or of the FERN_DUMP_SIGNAL variable, whose disposition it restores.
 * 0 is none. -EINVAL for SIGABRT, SIGPROF, a fault, or what cannot be caught. */
fern_status fern_dump_on_signal(int signal);
/* From now on, tasks that run fn and have no name of their own go by this one, in place of fn's symbol.
 * It is for a binding, whose functions are thunks. The name is size bytes, and a copy is kept for good. */
fern_status fern_name_function(fern_task_fn fn, const char *name, size_t size);

/* ==== Replays ====
 * For a program's own tests. A host that replays runs every task that it spawns itself, whenever it
 * waits. FERN_SEED=number makes each host replay from its first call.
 *
 *  - The seed decides who runs after each call that WAITS or JOINS, an awaited task included, which
 *    case a choice takes, and the order within a round of steps that is not by index.
 *  - The thread's clock is virtual. It jumps to the next timer when nothing can run, and moves a
 *    millisecond in each 1,024 turns while something can.
 *  - It never jumps while the thread waits for a descriptor, a remote token or a blocking call, but
 *    keeps pace with real time. It knows nothing of other threads' work.
 *  - Blocking calls run one at a time, when nothing else can, and take no time. One that lasts a
 *    real second goes on beside the tasks. */

/* For a host. Starts a replay, or starts again. -EBUSY if the thread has tasks, or the host has a
 * scope, a deadline or a shield open. Tokens' timers keep the time that they have left. */
fern_status fern_replay_begin(uint64_t seed);
/* JOINS. Ends the tasks that are left, as fern_thread_drain does, and goes back to the real clock, or
 * starts again with FERN_SEED. -EINVAL outside a replay; -EBUSY if the host has something open. */
fern_status fern_replay_end(void);
/* Whether the calling thread replays, and if so with which seed. seed may be NULL. */
bool fern_replay_seed(uint64_t *seed);
/* Lets this thread's replays jump while they wait for the descriptor: one whose peer is a task of the
 * same replay, say. Take that back before closing it. */
fern_status fern_replay_ignore_fd(int fd, bool ignored);
/* The same for a remote token. FERN_BAD_HANDLE if it is no longer waiting. */
fern_status fern_replay_ignore_token(fern_reactor reactor, fern_token token);

#ifdef __cplusplus
}
#endif
#endif
