/* The task workloads, written once for fern-task and Boost.Fiber. The includer defines:
 *
 *   task_handle, task_result, spawn(&handle, body, arg), join(&handle), yield_now(), sleep_ms(n)
 *   CHANNEL(T), CHANNEL_NEW(T, capacity), channel_send(c, &item), channel_receive(c, &item), channel_free(c)
 *
 * Results travel through a task's argument, so that Boost pays for no future. */
#pragma once
#include "jobs.h"
#include "measure.h"
#include <pthread.h>

typedef CHANNEL(uint64_t) word_channel;

static task_handle tasks[MILLION];
static uint64_t cells[MILLION];
static long counter, rounds, width;
static word_channel ping;

static void run_all(long count, task_result (*body)(void *)) {
  for (long i = 0; i < count; i++) cells[i] = i, spawn(&tasks[i], body, &cells[i]);
  for (long i = 0; i < count; i++) join(&tasks[i]);
}
static uint64_t sum_cells(long count) {
  uint64_t sum = 0;
  for (long i = 0; i < count; i++) sum += cells[i];
  return sum;
}

/* ---- Switching ---- */

static long handovers;
static void *last_to_run;

static task_result yielder(void *self) {
  for (long i = rounds; i > 0; i--) {
    counter++;
    handovers += last_to_run != self;
    last_to_run = self;
    yield_now();
  }
  return 0;
}
static void yield_among(long n) {
  counter = handovers = 0;
  rounds = n / width;
  run_all(width, yielder);
  CHECK(counter == n && handovers > n * 0.9);
}

/* ---- Spawning ---- */

static task_result increment(void *cell) {
  ++*(uint64_t *)cell;
  return 0;
}
static void spawn_each(long n, task_result (*body)(void *)) {
  uint64_t sum = 0;
  for (long i = 0; i < n; i++) {
    task_handle task;
    uint64_t value = i;
    spawn(&task, body, &value);
    join(&task);
    sum += value;
  }
  CHECK(sum == sum_below(n + 1));
}
static void spawn_await(long n) { spawn_each(n, increment); }

static void fanout(long n) {
  for (; n > 0; n -= width) {
    run_all(width, increment);
    CHECK(sum_cells(width) == sum_below(width + 1));
  }
}
static void fanout_once(void) { fanout(width); }

__attribute__((noinline)) static uint64_t descend(int kib) {
  volatile char frame[1000];
  frame[kib] = 1;
  uint64_t below = kib > 1 ? descend(kib - 1) : 0;
  return below + frame[kib];
}
static task_result dive(void *cell) {
  *(uint64_t *)cell += descend(48) / 48;
  return 0;
}
static void deep_stack(long n) { spawn_each(n, dive); }

typedef struct { uint64_t first, size, sum; } skynet_node;
static task_result skynet_task(void *arg) {
  skynet_node *node = (skynet_node *)arg, children[10];
  if (node->size == 1) {
    node->sum = node->first;
    return 0;
  }
  task_handle handles[10];
  for (int i = 0; i < 10; i++) {
    children[i].size = node->size / 10;
    children[i].first = node->first + i * children[i].size;
    spawn(&handles[i], skynet_task, &children[i]);
  }
  node->sum = 0;
  for (int i = 0; i < 10; i++) join(&handles[i]), node->sum += children[i].sum;
  return 0;
}
static void skynet(void) {
  skynet_node root = {0, MILLION, 0};
  skynet_task(&root);
  CHECK(root.sum == sum_below(MILLION));
}

/* ---- Channels ---- */

static int capacity;
static void (*spawn_partner)(task_handle *, task_result (*)(void *), void *) = spawn;

static task_result ponger(void *channels) {
  word_channel in = ((word_channel *)channels)[0], out = ((word_channel *)channels)[1];
  for (long i = rounds; i > 0; i--) {
    uint64_t value;
    channel_receive(in, &value);
    value++;
    channel_send(out, &value);
  }
  return 0;
}
static task_result pinger(void *) {
  word_channel out = CHANNEL_NEW(uint64_t, capacity), in = CHANNEL_NEW(uint64_t, capacity), both[] = {out, in};
  task_handle partner;
  uint64_t value = 0;
  spawn_partner(&partner, ponger, both);
  for (long i = rounds; i > 0; i--) channel_send(out, &value), channel_receive(in, &value);
  join(&partner);
  channel_free(out), channel_free(in);
  CHECK(value == (uint64_t)rounds);
  return 0;
}
static void pingpong(long n) { rounds = n, pinger(NULL); }
static void pairs(long n) { rounds = n / 1000, run_all(1000, pinger); }

#define DEFINE_PIPELINE(name, element, count, room)                              \
  typedef struct { element part[count]; } name##_item;                           \
  static task_result name##_producer(void *arg) {                                \
    CHANNEL(name##_item) channel = *(CHANNEL(name##_item) *)arg;                 \
    name##_item item = {{0}};                                                    \
    for (long i = 0, n = rounds; i < n; i++) {                                   \
      item.part[count - 1] = (element)i;                                         \
      channel_send(channel, &item);                                              \
    }                                                                            \
    return 0;                                                                    \
  }                                                                              \
  static void name(long n) {                                                     \
    CHANNEL(name##_item) channel = CHANNEL_NEW(name##_item, room);               \
    name##_item item;                                                            \
    rounds = n;                                                                  \
    spawn_partner(&tasks[0], name##_producer, &channel);                         \
    for (long i = 0; i < n; i++) {                                               \
      channel_receive(channel, &item);                                           \
      CHECK(item.part[count - 1] == (element)i);                                 \
    }                                                                            \
    join(&tasks[0]);                                                             \
    channel_free(channel);                                                       \
  }
DEFINE_PIPELINE(pipeline, uint64_t, 1, 1024)
DEFINE_PIPELINE(pipeline_cap1, uint64_t, 1, 1)
DEFINE_PIPELINE(pipeline_cap16, uint64_t, 1, 16)
DEFINE_PIPELINE(pipeline_1b, uint8_t, 1, 1024)
DEFINE_PIPELINE(pipeline_4k, uint64_t, 512, 64)

static task_result send_or_receive(void *cell) {
  word_channel channel = ping;
  uint64_t sum = 0, n = rounds, value;
  if (*(uint64_t *)cell % 2)
    for (uint64_t i = 0; i < n; i++) value = i, channel_send(channel, &value);
  else
    for (uint64_t i = 0; i < n; i++) channel_receive(channel, &value), sum += value;
  *(uint64_t *)cell = sum;
  return 0;
}
static void channel_4x4(long n) {
  ping = CHANNEL_NEW(uint64_t, 1024), rounds = n / 4;
  run_all(8, send_or_receive);
  channel_free(ping);
  CHECK(sum_cells(8) == 4 * sum_below(rounds));
}

/* ---- Sharing out CPU-bound work ---- */

static task_result do_job(void *cell) {
  *(uint64_t *)cell = churn(job_size(*(uint64_t *)cell)) != 0;
  return 0;
}
static void uneven_jobs(void) {
  run_all(JOBS, do_job);
  CHECK(sum_cells(JOBS) == JOBS);
}

static task_result worker(void *cell) {
  uint64_t job, done = 0;
  while (channel_receive(ping, &job), job < JOBS) done += churn(job_size(job)) != 0;
  *(uint64_t *)cell = done;
  return 0;
}
static void worker_per_cpu(void) {
  ping = CHANNEL_NEW(uint64_t, 1024);
  for (int i = 0; i < threads; i++) spawn(&tasks[i], worker, &cells[i]);
  yield_now();
  for (uint64_t job = 0; job < (uint64_t)JOBS + threads; job++) channel_send(ping, &job);
  for (int i = 0; i < threads; i++) join(&tasks[i]);
  channel_free(ping);
  CHECK(sum_cells(threads) == JOBS);
}

/* ---- Sleeping and idling ---- */

static task_result sleeper(void *cell) {
  sleep_ms(1 + *(uint64_t *)cell % 10);
  return increment(cell);
}
static void timers(void) {
  run_all(MANY, sleeper);
  CHECK(sum_cells(MANY) == sum_below(MANY + 1));
}

enum { SAMPLES = 51 };

static void timer_lateness(void) {
  double late[SAMPLES];
  for (int i = 0; i < SAMPLES; i++) {
    double start = wall_ns();
    sleep_ms(1);
    late[i] = wall_ns() - start - 1e6;
  }
  report_median_us(late, SAMPLES);
}

static void *send_the_time(void *) {
  for (int i = 0; i < SAMPLES; i++) {
    usleep(1000);
    uint64_t now = wall_ns();
    channel_send(ping, &now);
  }
  return NULL;
}
static void wake_from_idle(void) {
  double late[SAMPLES];
  pthread_t sender;
  ping = CHANNEL_NEW(uint64_t, 64);
  CHECK(!pthread_create(&sender, NULL, send_the_time, NULL));
  for (int i = 0; i < SAMPLES; i++) {
    uint64_t sent;
    channel_receive(ping, &sent);
    late[i] = wall_ns() - sent;
  }
  report_median_us(late, SAMPLES);
}

static void idle(void) {
  width = WIDE, fanout_once();
  sleep_ms(50);
  double start = cpu_ns();
  sleep_ms(250);
  report((cpu_ns() - start) * 4 / 1e3, "CPU-µs/s");
}

static task_result park(void *) {
  uint64_t never;
  counter++;
  channel_receive(ping, &never);
  _exit(1);
}
static void parked(long count) {
  ping = CHANNEL_NEW(uint64_t, 1);
  memset((void *)tasks, 0, count * sizeof *tasks);
  double before = footprint();
  for (long i = 0; i < count; i++) spawn(&tasks[i], park, NULL);
  while (counter < count) sleep_ms(1);
  report((footprint() - before) / count, "bytes");
}

/* Returns only if the workload is none of these. */
static void run_task_workload(void) {
  if (is("spawn_await")) per_op(spawn_await, 10000);
  if (is("deep_stack")) per_op(deep_stack, 100);
  if (is("fanout")) width = WIDE, per_op(fanout, WIDE);
  if (is("fanout10")) width = 10, per_op(fanout, WIDE);
  if (is("fanout1m")) width = MILLION, second_pass(fanout_once, MILLION, "ns");
  if (is("skynet")) second_pass(skynet, 1e6, "ms");
  if (is("pingpong")) capacity = 1, per_op(pingpong, 1000);
  if (is("rendezvous")) capacity = 0, per_op(pingpong, 1000);
  if (is("pipeline")) per_op(pipeline, 100000);
  if (is("pairs")) capacity = 1, per_op(pairs, 100000);
  if (is("pipeline_cap1")) per_op(pipeline_cap1, 1000);
  if (is("pipeline_cap16")) per_op(pipeline_cap16, 10000);
  if (is("pipeline_1b")) per_op(pipeline_1b, 100000);
  if (is("pipeline_4k")) per_op(pipeline_4k, 10000);
  if (is("channel_4x4")) per_op(channel_4x4, 100000);
  if (is("uneven_jobs")) second_pass(uneven_jobs, 1e6, "ms");
  if (is("worker_per_cpu")) second_pass(worker_per_cpu, 1e6, "ms");
  if (is("timers")) second_pass_cpu(timers, MANY);
  if (is("timer_lateness")) timer_lateness();
  if (is("wake_from_idle")) wake_from_idle();
  if (is("idle")) idle();
  if (is("cold_fanout")) {
    stopwatch start = start_stopwatch();
    width = WIDE, fanout_once();
    report_since(start, WIDE, "ns");
  }
  if (threads != 1) return; /* the rest count in plain variables */
  if (is("yield2")) width = 2, per_op(yield_among, 100000);
  if (is("yield1000")) width = 1000, per_op(yield_among, 100000);
  if (is("parked")) parked(MANY);
  if (is("parked1m")) parked(MILLION);
}
