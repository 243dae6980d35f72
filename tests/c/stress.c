/* Random trees of scopes, cancellations, deadlines, races and channels. Every task must end, within
 * its scope; each item must arrive exactly once; and each throw must come out somewhere.
 *
 * STRESS_SEED sets the first tree's seed and STRESS_TREES their number. */
#include "allocations.h"
#include "bodies.h"

enum { LANES = 4, MOST_ITEMS = 1 << 16, DEPTH = 4, PERMITS = 2 };
enum { UNSENT, SENT };

static fern_channel lanes[LANES];
static fern_mutex mutex;
static fern_semaphore semaphore;
static fern_local key;
static atomic_char sent[MOST_ITEMS], arrived[MOST_ITEMS];
static atomic_long next_item, spawned, ended, throws, caught, values, holders;
static _Atomic uint64_t recent_scope; /* for strangers to cancel; often stale */
static uint64_t tree_seed;

#define EXPECT(condition) ((condition) ? (void)0 : FAIL("seed %llu: %s is false", (unsigned long long)tree_seed, #condition))

typedef struct {
  uint64_t random;
  int depth;
  atomic_long *running; /* the spawner's count of its tasks, on its stack */
} node;

static fern_value run_node(void *copy);
static void act(node *self);

static uint64_t roll(node *self, uint64_t sides) { return random_below(&self->random, sides); }
static fern_nanos short_time(node *self) { return (fern_nanos)roll(self, 200 << roll(self, 10)); }
static bool interrupted(int64_t status) { return status == FERN_CANCELLED || status == FERN_TIMED_OUT; }

/* Whether a wait took effect. If not, its interruption must be real. */
static bool succeeded(int64_t status) {
  EXPECT(status >= 0 || (interrupted(status) && fern_interrupted() != FERN_OK));
  return status >= 0;
}

static long new_items(long count) {
  long first = atomic_fetch_add(&next_item, count);
  EXPECT(first + count <= MOST_ITEMS);
  return first;
}

/* These run under a deadline, as nobody need be at the other end. */
static void use_a_lane(node *self) {
  fern_channel lane = lanes[roll(self, LANES)];
  long first = new_items(3), items[] = {first, first + 1, first + 2}, got[3];
  size_t given = 0;
  int64_t taken = 0, chosen;
  fern_case cases[] = {{FERN_CASE_SEND, 0, lane.id, items}, {FERN_CASE_RECEIVE, 0, lanes[roll(self, LANES)].id, got}};
  CHECK_OK(fern_timeout_push(short_time(self)));
  switch (roll(self, 7)) {
  case 0: given = succeeded(fern_channel_send(lane, items)); break;
  case 1: taken = succeeded(fern_channel_receive(lane, got)); break;
  case 2: succeeded(fern_channel_send_many(lane, items, 3, &given)); break;
  case 3: succeeded(taken = fern_channel_receive_many(lane, got, 3)); break;
  case 4: given = fern_channel_try_send(lane, items) == FERN_OK; break;
  case 5: taken = fern_channel_try_receive(lane, got) == FERN_OK; break;
  default:
    if (succeeded(fern_choose(cases, 2, &chosen))) given = chosen == 0, taken = chosen == 1;
  }
  CHECK_OK(fern_deadline_pop());
  for (size_t i = 0; i < given; i++) sent[items[i]] = SENT;
  for (int64_t i = 0; i < taken; i++) arrived[got[i]]++;
}

static void use_a_lock(node *self) {
  static bool inside;
  if (roll(self, 2)) {
    if (!succeeded(fern_mutex_lock(mutex))) return;
    EXPECT(!inside);
    inside = true;
    use_a_lane(self);
    inside = false;
    CHECK_OK(fern_mutex_unlock(mutex));
  } else if (succeeded(fern_semaphore_acquire(semaphore))) {
    EXPECT(++holders <= PERMITS);
    succeeded(fern_yield());
    holders--;
    CHECK_OK(fern_semaphore_release(semaphore));
  }
}

static fern_future spawn_child(node *self, atomic_long *running, fern_scope scope) {
  node child = {roll(self, UINT64_MAX), self->depth + 1, running};
  ++*running;
  fern_future task = SPAWN(run_node, &child, .arg_size = sizeof child, .scope = scope, .flags = roll(self, 5) ? 0 : FERN_STAY);
  if (succeeded((int64_t)task.id)) spawned++;
  else --*running;
  return task;
}

static void count_throws(fern_status status) {
  if (status != FERN_THROWN) return;
  do {
    CHECK_TEXT(fern_thrown_message(), "stress");
    caught++;
  } while (fern_thrown_next(NULL));
}

static void open_a_scope(node *self) {
  atomic_long running = 0;
  fern_scope scope = fern_scope_open(roll(self, 3) ? 0 : 1 + roll(self, 3));
  recent_scope = scope.id;
  for (uint64_t n = 1 + roll(self, 5); n > 0; n--) {
    fern_future task = spawn_child(self, &running, scope);
    if (fern_handle_status(task.id) != FERN_OK) continue;
    if (roll(self, 8) == 0) CHECK_OK(fern_cancel(task));
    CHECK_OK(fern_detach(task));
  }
  if (roll(self, 3) == 0) use_a_lane(self);
  if (roll(self, 8) == 0) { /* only a cancellation can end this one */
    succeeded(fern_scope_spawn(scope, sleep_forever, NULL) ?: fern_sleep(short_time(self)));
    CHECK_OK(fern_scope_cancel(scope));
  }
  fern_status status = fern_scope_close(scope, NULL);
  EXPECT(running == 0);
  EXPECT(status == FERN_THROWN || succeeded(status) || interrupted(status));
  count_throws(status);
}

static void await_a_child(node *self) {
  atomic_long running = 0;
  fern_future task = spawn_child(self, &running, (fern_scope){0});
  if (roll(self, 2)) use_a_lane(self);
  if (roll(self, 4) == 0) CHECK_OK(fern_cancel(task));
  if (roll(self, 4) == 0) succeeded(fern_wait_done(task));
  fern_status status = fern_await(task, NULL);
  EXPECT(running == 0 && (status == FERN_OK || status == FERN_THROWN));
  count_throws(status);
}

static fern_value run_racer(void *copy) {
  act(copy);
  return --*((node *)copy)->running;
}
static void race_children(node *self) {
  atomic_long running = 3;
  fern_future tasks[3];
  for (size_t i = 0; i < COUNT(tasks); i++) {
    node child = {roll(self, UINT64_MAX), self->depth + 1, &running};
    tasks[i] = SPAWN(run_racer, &child, .arg_size = sizeof child);
  }
  EXPECT(fern_race(tasks, COUNT(tasks), NULL, NULL) == FERN_OK && running == 0);
}

static void act(node *self) {
  switch (roll(self, self->depth < DEPTH ? 16 : 10)) {
  case 0: succeeded(fern_sleep(short_time(self))); break;
  case 1: succeeded(fern_yield()); break;
  case 2: use_a_lock(self); break;
  case 3:
    if (roll(self, 4) == 0) fern_scope_cancel((fern_scope){recent_scope});
    break;
  case 4:
    CHECK_OK(fern_timeout_push(10 * short_time(self)));
    act(self);
    CHECK_OK(fern_deadline_pop());
    break;
  case 5:
    CHECK_OK(fern_shield_push());
    EXPECT(fern_yield() == FERN_OK);
    act(self);
    CHECK_OK(fern_shield_pop());
    break;
  case 10: case 11: case 12: open_a_scope(self); break;
  case 13: case 14: await_a_child(self); break;
  case 15: race_children(self); break;
  default: use_a_lane(self);
  }
}

static void drop_value(void *value) { values -= NUMBER(value); }

static fern_value run_node(void *copy) {
  node *self = copy;
  fern_value thread = this_thread(NULL);
  if (roll(self, 4) == 0) values += 1 + fern_local_set(key, ARG(1));
  for (uint64_t n = 1 + roll(self, 4); n > 0; n--) act(self);
  EXPECT(this_thread(NULL) == thread);
  ended++;
  --*self->running;
  return roll(self, 16) ? 0 : fern_throw(++throws, "stress");
}

static fern_value grow_tree(void *seed) {
  node root = {(uintptr_t)seed, 0, NULL};
  open_a_scope(&root);
  return 0;
}

static void check_one_tree(void) {
  const size_t capacities[LANES] = {0, 0, 2, FERN_UNBOUNDED};
  for (int i = 0; i < LANES; i++) lanes[i] = fern_channel_new(sizeof(long), capacities[i]);
  host other;
  host_start(&other, grow_tree, ARG(~tree_seed));
  grow_tree(ARG(tree_seed));
  host_join(&other);
  for (int i = 0; i < LANES; i++) {
    for (long item; fern_channel_try_receive(lanes[i], &item) == FERN_OK;) arrived[item]++;
    CHECK_OK(fern_channel_free(lanes[i]));
  }
  for (long item = atomic_exchange(&next_item, 0) - 1; item >= 0; item--)
    EXPECT(atomic_exchange(&arrived[item], 0) == atomic_exchange(&sent[item], UNSENT));
  EXPECT(ended == spawned);
  EXPECT(caught == throws);
  EXPECT(values == 0);
}

static long setting(const char *name, long otherwise) { return getenv(name) ? atol(getenv(name)) : otherwise; }

TEST(random_trees_end_and_lose_nothing, .seconds = 300) {
  mutex = fern_mutex_new();
  semaphore = fern_semaphore_new(PERMITS);
  key = fern_local_new(drop_value);
  long trees = setting("STRESS_TREES", test_rounds(200));
  tree_seed = setting("STRESS_SEED", 1);
  for (long i = 0; i < trees; i++, tree_seed++) check_one_tree();
  CHECK_GE(spawned, trees);
  CHECK_LE(blocks_kept(), MOST_BLOCKS_KEPT);
  CHECK_OK(fern_mutex_free(mutex) + fern_semaphore_free(semaphore) + fern_local_free(key));
}
