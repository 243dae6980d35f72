/* The fuzzer's actors: tasks and threads that make random calls on a shared supply of handles.
 *
 * They may do anything but deadlock by their own fault, so:
 *  - every wait is under a short deadline;
 *  - an actor joins only tasks that are younger than itself;
 *  - it holds one mutex at most, and none while it joins. */
#pragma once
#include "../c/bodies.h"

enum kind { FUTURE, CHANNEL, SCOPE, MUTEX, SEMAPHORE, EVENT, CONDITION, LOCAL, REACTOR, SOCKET, KINDS };
enum { PLACES = 4, MOST_FRAMES = 4, TOKENS = 8 };

typedef struct {
  uint64_t random;
  long age; /* larger is younger */
  int calls_left;
  fern_mutex held;
  int frame_count;
  uint64_t frames[MOST_FRAMES]; /* a scope's id, or one of the two below */
  fern_reactor reactor;
  fern_token tokens[TOKENS];
  bool doomed; /* the last handle that it picked names nothing */
} actor;
enum { DEADLINE_FRAME, SHIELD_FRAME };

static inline uint64_t below(actor *a, uint64_t bound) { return random_below(&a->random, bound); }
#define ONE_OF(a, ...) ((int64_t[]){__VA_ARGS__}[below(a, COUNT(((int64_t[]){__VA_ARGS__})))])

/* handles.c */
typedef struct { uint64_t id; long age; } offer;
/* Mostly a handle that has been offered; else one that is stale, of another kind, made up or failed. */
uint64_t pick(actor *a, enum kind kind);
#define PICK(a, type, kind) ((type){pick(a, kind)})
/* Puts a handle on offer, and gives what it displaces, which is then the caller's to end. */
offer swap_offer(enum kind kind, int place, offer new_offer);
offer peek_offer(enum kind kind, int place);
/* Records that a handle is stale for good. */
void bury(enum kind kind, uint64_t id);
/* Keeps a handle that is in use for end_every_handle, which runs when no actor does. */
void postpone(enum kind kind, uint64_t id);
void end_every_handle(actor *a);
/* Checks a call's status against those that it may give, and against its handle. It gives whether the call worked. */
#define EXPECT(a, call, ...) expect(a, call, #call, (const fern_status[]){__VA_ARGS__ __VA_OPT__(, ) 0})
bool expect(actor *a, int64_t result, const char *call, const fern_status *allowed);
#define INTERRUPTED FERN_CANCELLED, FERN_TIMED_OUT

/* What must balance once everything has ended. */
extern struct ledger {
  atomic_long calls, successes, bodies, results, locals, items, steps;
} ledger;

/* main.c */
extern int idle_descriptor; /* the end of a pipe that nothing writes to */
extern bool forked;         /* in a child, where any task may be gone */
void fork_and_go_on(void);

/* calls.c */
void act(actor *a);
void end_handle(actor *a, enum kind kind, uint64_t id);
fern_case random_case(actor *a, long *item);

/* sources.c */
void call_reactor(actor *a);
void call_steps(actor *a);
void call_batch(actor *a);
void call_socket(actor *a);
