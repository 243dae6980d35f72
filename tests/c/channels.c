/* Channels. */
#include "bodies.h"

static const size_t capacities[] = {0, 1, 3, 64, FERN_UNBOUNDED};

static fern_value send_hundred(void *arg) {
  fern_channel channel = HANDLE(fern_channel, arg);
  for (long i = 1; i <= 100; i++) CHECK_OK(fern_channel_send(channel, &i));
  return fern_channel_close(channel);
}
static fern_value receive_in_order(void *channel) {
  long count = 0;
  for (fern_value item; (item = receive_long(channel)) != FERN_CLOSED;) CHECK_EQ(item, ++count);
  return count;
}
TEST(either_side_may_come_first, .callers = HOST | TASK) {
  for (size_t i = 0; i < 2 * COUNT(capacities); i++) {
    fern_channel channel = fern_channel_new(sizeof(long), capacities[i / 2]);
    fern_future sender = fern_spawn(send_hundred, ARG(channel.id)), receiver = fern_spawn(receive_in_order, ARG(channel.id));
    if (i % 2) CHECK_OK(RESULT(sender));
    CHECK_EQ(RESULT(receiver), 100);
    if (i % 2 == 0) CHECK_OK(RESULT(sender));
    CHECK_OK(fern_channel_free(channel));
  }
}

TEST(hosts_use_a_channel_with_no_tasks, .carriers = CARRIERS_4) {
  for (size_t i = 0; i < COUNT(capacities); i++) {
    fern_channel channel = fern_channel_new(sizeof(long), capacities[i]);
    host sender;
    host_start(&sender, send_hundred, ARG(channel.id));
    CHECK_EQ(receive_in_order(ARG(channel.id)), 100);
    CHECK_OK(host_join(&sender));
    CHECK_OK(fern_channel_free(channel));
  }
  CHECK_EQ(test_counters().threads, 0);
}

TEST(a_rendezvous_holds_nothing, .callers = HOST | TASK) {
  fern_channel channel = fern_channel_new(sizeof(long), 0);
  long item = 5;
  CHECK_EQ(fern_channel_try_send(channel, &item), -EAGAIN);
  CHECK_EQ(fern_channel_try_receive(channel, &item), -EAGAIN);
  fern_future receiver = parked(receive_long, ARG(channel.id));
  CHECK_OK(fern_channel_try_send(channel, &item));
  CHECK_EQ(fern_channel_try_send(channel, &item), -EAGAIN);
  CHECK_EQ(RESULT(receiver), 5);
  fern_future sender = parked(send_seven, ARG(channel.id));
  CHECK_EQ(fern_channel_length(channel), 0);
  CHECK_OK(fern_channel_try_receive(channel, &item));
  CHECK_EQ(item, 7);
  CHECK_OK(RESULT(sender));
  CHECK_OK(fern_channel_free(channel));
}

TEST(a_bounded_channel_holds_exactly_its_capacity, .carriers = CARRIERS_0) {
  for (long capacity = 1; capacity < 3000; capacity = capacity * 2 + capacity % 3) {
    fern_channel channel = fern_channel_new(sizeof(long), capacity);
    for (long i = 0; i < capacity; i++) CHECK_OK(fern_channel_try_send(channel, &i));
    CHECK_EQ(fern_channel_try_send(channel, &capacity), -EAGAIN);
    fern_future sender = parked(send_seven, ARG(channel.id));
    CHECK_EQ(fern_channel_length(channel), capacity);
    for (long i = 0; i < capacity; i++) CHECK_EQ(receive_long(ARG(channel.id)), i);
    CHECK_EQ(receive_long(ARG(channel.id)), 7);
    CHECK_OK(RESULT(sender));
    CHECK_OK(fern_channel_free(channel));
  }
}

TEST(a_huge_capacity_costs_only_what_it_holds, .carriers = CARRIERS_0) {
  fern_channel channel = fern_channel_new(sizeof(long), (size_t)1 << 50);
  CHECK_OK(send_seven(ARG(channel.id)));
  CHECK_EQ(receive_long(ARG(channel.id)), 7);
  CHECK_OK(fern_channel_free(channel));
}

/* Random batches in and out, so that the buffer grows and shrinks while it is wrapped. */
TEST(items_of_any_size_keep_their_order_and_bytes, .carriers = CARRIERS_0) {
  const size_t sizes[] = {1, 2, 3, 4, 8, 12, 16, 24, 100, 5000};
  static unsigned char batch[40 * 5000 + 1];
  uint64_t seed = 1;
  for (size_t s = 0; s < COUNT(sizes); s++) {
    size_t size = sizes[s], written = 0, read = 0;
    fern_channel channel = fern_channel_new(size, FERN_UNBOUNDED);
    for (int round = 0; round < 150 || read < written; round++) {
      size_t count = random_below(&seed, 2) ? 1 : 1 + random_below(&seed, 40);
      if (round < 150 && random_below(&seed, 5) < 3) {
        for (size_t i = 0; i < count * size; i++) batch[i] = written++ % 251;
        CHECK_OK(count == 1 ? fern_channel_send(channel, batch) : fern_channel_send_many(channel, batch, count, NULL));
      } else if (read < written) {
        size_t held = (written - read) / size, want = count < held ? count : held;
        batch[want * size] = 255;
        CHECK_EQ(count == 1 ? fern_channel_receive(channel, batch) + 1 : fern_channel_receive_many(channel, batch, count), want);
        for (size_t i = 0; i < want * size; i++) CHECK_EQ(batch[i], read++ % 251);
        CHECK_EQ(batch[want * size], 255);
      }
      CHECK_EQ(fern_channel_length(channel), (written - read) / size);
    }
    CHECK_OK(fern_channel_free(channel));
  }
}

TEST(empty_items_are_counted, .carriers = CARRIERS_0) {
  fern_channel channel = fern_channel_new(0, 5);
  CHECK_OK(fern_channel_send(channel, NULL));
  CHECK_EQ(fern_channel_try_send_many(channel, NULL, 10), 4);
  CHECK_OK(fern_channel_receive(channel, NULL));
  CHECK_EQ(fern_channel_receive_many(channel, NULL, 10), 4);
  CHECK_EQ(fern_channel_try_receive(channel, NULL), -EAGAIN);
  CHECK_OK(fern_channel_free(channel));
}

static fern_channel shared;
static fern_value send_number(void *number) { return fern_channel_send(shared, &(long){NUMBER(number)}); }

TEST(waiters_are_served_oldest_first, .callers = HOST | TASK) {
  fern_future tasks[10];
  for (long capacity = 0; capacity < 2; capacity++) {
    shared = fern_channel_new(sizeof(long), capacity);
    for (size_t i = 0; i < COUNT(tasks); i++) tasks[i] = parked(receive_long, ARG(shared.id));
    for (size_t i = 0; i < COUNT(tasks); i++) CHECK_OK(send_number(ARG(i)));
    for (size_t i = 0; i < COUNT(tasks); i++) CHECK_EQ(RESULT(tasks[i]), i);
    if (capacity) CHECK_OK(send_number(ARG(-1)));
    for (size_t i = 0; i < COUNT(tasks); i++) tasks[i] = parked(send_number, ARG(i));
    for (long i = -capacity; i < (long)COUNT(tasks); i++) CHECK_EQ(receive_long(ARG(shared.id)), i);
    for (size_t i = 0; i < COUNT(tasks); i++) CHECK_OK(RESULT(tasks[i]));
    CHECK_OK(fern_channel_free(shared));
  }
}

TEST(buffered_items_arrive_after_a_close) {
  fern_channel channel = fern_channel_new(sizeof(long), 1);
  long item = 1;
  CHECK_OK(fern_channel_send(channel, &item));
  fern_future sender = parked(send_seven, ARG(channel.id));
  CHECK_OK(fern_channel_close(channel));
  CHECK_OK(fern_channel_close(channel));
  CHECK_EQ(fern_channel_send(channel, &item), FERN_CLOSED);
  CHECK_EQ(receive_long(ARG(channel.id)), 1);
  CHECK_EQ(RESULT(sender), FERN_CLOSED);
  CHECK_EQ(fern_channel_receive(channel, &item), FERN_CLOSED);
  CHECK_EQ(fern_channel_try_send(channel, &item), FERN_CLOSED);
  CHECK_EQ(fern_channel_try_receive(channel, &item), FERN_CLOSED);
  CHECK_EQ(fern_channel_receive_many(channel, &item, 1), FERN_CLOSED);
  CHECK_EQ(fern_channel_try_send_many(channel, &item, 1), FERN_CLOSED);
  CHECK_EQ(fern_channel_try_receive_many(channel, &item, 1), FERN_CLOSED);
  CHECK_OK(fern_channel_free(channel));
}

TEST(close_and_free_wake_every_waiter, .callers = HOST | TASK) {
  for (int variant = 0; variant < 4; variant++) {
    fern_channel channel = fern_channel_new(sizeof(long), 0);
    fern_future waiters[10];
    for (size_t i = 0; i < COUNT(waiters); i++) waiters[i] = parked(variant & 1 ? send_seven : receive_long, ARG(channel.id));
    CHECK_OK(variant & 2 ? fern_channel_free(channel) : fern_channel_close(channel));
    fern_channel successor = fern_channel_new(sizeof(long), 1);
    for (size_t i = 0; i < COUNT(waiters); i++) CHECK_EQ(RESULT(waiters[i]), FERN_CLOSED);
    CHECK_EQ(fern_channel_length(successor), 0);
    CHECK_EQ(fern_channel_free(channel), variant & 2 ? FERN_BAD_HANDLE : FERN_OK);
    CHECK_OK(fern_channel_free(successor));
  }
}

TEST(a_cancelled_wait_moves_no_item, .callers = HOST | TASK) {
  fern_channel channel = fern_channel_new(sizeof(long), 0);
  fern_future first = parked(receive_long, ARG(channel.id)), second = parked(receive_long, ARG(channel.id));
  CHECK_OK(fern_cancel(first));
  CHECK_EQ(RESULT(first), FERN_CANCELLED);
  CHECK_OK(send_seven(ARG(channel.id)));
  CHECK_EQ(RESULT(second), 7);
  fern_future sender = parked(send_seven, ARG(channel.id));
  CHECK_OK(fern_cancel(sender));
  CHECK_EQ(RESULT(sender), FERN_CANCELLED);
  CHECK_EQ(fern_channel_try_receive(channel, &(long){0}), -EAGAIN);
  CHECK_OK(fern_channel_free(channel));
}

TEST(an_item_handed_over_beats_a_later_cancellation, .callers = HOST | TASK) {
  fern_channel channel = fern_channel_new(sizeof(long), 0);
  fern_future receiver = parked(receive_long, ARG(channel.id));
  CHECK_OK(fern_channel_try_send(channel, &(long){3}));
  CHECK_OK(fern_cancel(receiver));
  CHECK_OK(fern_channel_free(channel));
  CHECK_EQ(RESULT(receiver), 3);
}

static const long ten[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
static size_t sent;
static fern_value send_ten(void *channel) { return fern_channel_send_many(HANDLE(fern_channel, channel), ten, COUNT(ten), &sent); }

TEST(send_many_waits_for_all, .callers = HOST | TASK) {
  for (size_t i = 0; i < COUNT(capacities); i++) {
    fern_channel channel = fern_channel_new(sizeof(long), capacities[i]);
    fern_future receiver = fern_spawn(receive_in_order, ARG(channel.id));
    CHECK_OK(send_ten(ARG(channel.id)));
    CHECK_EQ(sent, 10);
    CHECK_OK(fern_channel_close(channel));
    CHECK_EQ(RESULT(receiver), 10);
    CHECK_OK(fern_channel_free(channel));
  }
}

TEST(send_many_says_how_far_it_got, .callers = HOST | TASK) {
  for (int closing = 0; closing < 2; closing++) {
    fern_channel channel = fern_channel_new(sizeof(long), 3);
    fern_future sender = parked(send_ten, ARG(channel.id));
    CHECK_EQ(receive_long(ARG(channel.id)), 1);
    settle();
    CHECK_OK(closing ? fern_channel_close(channel) : fern_cancel(sender));
    CHECK_EQ(RESULT(sender), closing ? FERN_CLOSED : FERN_CANCELLED);
    CHECK_EQ(sent, 4);
    long rest[10];
    CHECK_EQ(fern_channel_try_receive_many(channel, rest, COUNT(rest)), 3);
    CHECK_EQ(memcmp(rest, ten + 1, 3 * sizeof(long)), 0);
    CHECK_OK(fern_channel_free(channel));
    CHECK_EQ(send_ten(ARG(channel.id)), FERN_BAD_HANDLE);
    CHECK_EQ(sent, 0);
  }
}

static fern_value receive_up_to_ten(void *channel) { return fern_channel_receive_many(HANDLE(fern_channel, channel), (long[10]){0}, 10); }
TEST(receive_many_waits_for_one_only, .callers = HOST | TASK) {
  fern_channel channel = fern_channel_new(sizeof(long), 4);
  fern_future receiver = parked(receive_up_to_ten, ARG(channel.id));
  CHECK_OK(send_seven(ARG(channel.id)));
  CHECK_EQ(RESULT(receiver), 1);
  CHECK_EQ(fern_channel_try_receive_many(channel, (long[2]){0}, 2), -EAGAIN);
  CHECK_EQ(fern_channel_try_send_many(channel, ten, 10), 4);
  CHECK_EQ(fern_channel_try_send_many(channel, ten, 10), -EAGAIN);
  CHECK_EQ(receive_up_to_ten(ARG(channel.id)), 4);
  CHECK_OK(fern_channel_send_many(channel, ten, 0, &sent));
  CHECK_EQ(sent, 0);
  CHECK_OK(fern_channel_free(channel));
}

/* Senders retry until an item is theirs no more, while deadlines and cancellation cut waits short. */
enum { PARTIES = 4, MOST_ITEMS = 2000 };
static long items_each;
static bool interrupting;
static atomic_char arrivals[PARTIES * MOST_ITEMS];

static fern_value cancel_scope(void *scope) { return fern_scope_cancel(HANDLE(fern_scope, scope)); }

static fern_scope begin_attempt(uint64_t *seed) {
  fern_scope scope = fern_scope_open(0);
  CHECK_OK(fern_timeout_push(interrupting && random_below(seed, 2) ? (fern_nanos)random_below(seed, 20000) : AN_HOUR));
  if (interrupting && random_below(seed, 4) == 0) CHECK_OK(fern_detach(fern_spawn(cancel_scope, ARG(scope.id))));
  return scope;
}
static void end_attempt(fern_scope scope, int64_t status) {
  CHECK(status >= 0 || status == FERN_CLOSED || (interrupting && (status == FERN_CANCELLED || status == FERN_TIMED_OUT)));
  CHECK_OK(fern_deadline_pop());
  CHECK_OK(fern_scope_close(scope, NULL));
}

static fern_value send_share(void *party) {
  uint64_t seed = NUMBER(party);
  for (long next = NUMBER(party) * items_each, end = next + items_each; next < end;) {
    long batch[] = {next, next + 1, next + 2};
    size_t count = 0;
    fern_scope attempt = begin_attempt(&seed);
    fern_status status;
    if (end - next >= 3 && random_below(&seed, 4) == 0) status = fern_channel_send_many(shared, batch, 3, &count);
    else count = (status = fern_channel_send(shared, batch)) == FERN_OK;
    end_attempt(attempt, status);
    next += count;
  }
  return 0;
}

static fern_value receive_share(void *party) {
  uint64_t seed = NUMBER(party) + PARTIES;
  long last[PARTIES] = {0};
  for (int64_t count = 0; count != FERN_CLOSED;) {
    long batch[5];
    fern_scope attempt = begin_attempt(&seed);
    if (random_below(&seed, 4) == 0) count = fern_channel_receive_many(shared, batch, COUNT(batch));
    else count = fern_channel_receive(shared, batch) ?: 1;
    end_attempt(attempt, count);
    for (int64_t i = 0; i < count; i++) {
      CHECK_GE(batch[i], last[batch[i] / items_each]);
      last[batch[i] / items_each] = batch[i];
      arrivals[batch[i]]++;
    }
  }
  return 0;
}

static fern_value exchange_among_tasks(void *unused) {
  (void)unused;
  fern_future senders[PARTIES], receivers[PARTIES];
  for (long i = 1; i < PARTIES; i++) senders[i] = fern_spawn(send_share, ARG(i)), receivers[i] = fern_spawn(receive_share, ARG(i));
  send_share(ARG(0));
  for (long i = 1; i < PARTIES; i++) CHECK_OK(RESULT(senders[i]));
  CHECK_OK(fern_channel_close(shared));
  for (long i = 1; i < PARTIES; i++) CHECK_OK(RESULT(receivers[i]));
  return 0;
}

static void exchange_at_each_capacity(void) {
  items_each = test_rounds(interrupting ? MOST_ITEMS / 4 : MOST_ITEMS);
  for (size_t c = 0; c < COUNT(capacities); c++) {
    shared = fern_channel_new(sizeof(long), capacities[c]);
    host others;
    host_start(&others, exchange_among_tasks, NULL);
    receive_share(ARG(0));
    host_join(&others);
    for (long i = 0; i < PARTIES * items_each; i++) CHECK_EQ(arrivals[i], c + 1);
    CHECK_OK(fern_channel_free(shared));
  }
}
TEST(each_item_arrives_once_among_many) { exchange_at_each_capacity(); }
TEST(each_item_arrives_once_or_stays_with_its_sender) {
  interrupting = true;
  exchange_at_each_capacity();
}
