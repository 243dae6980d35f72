/* A thread that sleeps in poll(2) of its own, and turns the library's loop. */
#include "sockets.h"

static int loop_fd(void) {
  int fd = fern_loop_fd();
  CHECK_GE(fd, 0);
  return fd;
}

static fern_value drive(int fd, fern_future task) {
  while (fern_is_alive(task)) {
    CHECK(is_readable(fd, 20000));
    CHECK_OK(fern_loop_turn());
  }
  return RESULT(task);
}

/* With nothing to do, the descriptor must fall silent within a few turns. */
static void fall_silent(int fd) {
  for (int turns = 0; is_readable(fd, 0); turns++) {
    CHECK_LE(turns, 10);
    CHECK_OK(fern_loop_turn());
  }
}

static fern_future staying(int fd, fern_task_fn fn, void *arg) {
  fall_silent(fd);
  fern_future task = SPAWN(fn, arg, .flags = FERN_STAY);
  CHECK(is_readable(fd, 0));
  fall_silent(fd);
  return task;
}

static fern_value sleep_and_yield(void *unused) {
  for (int i = 0; i < 100; i++) CHECK_OK(fern_sleep(i % 25 ? 0 : A_MOMENT));
  return (void)unused, 7;
}

TEST(timers_and_ready_tasks_make_it_readable) {
  int fd = loop_fd();
  CHECK_EQ(fern_loop_fd(), fd);
  CHECK_EQ(drive(fd, SPAWN(sleep_and_yield, NULL, .flags = FERN_STAY)), 7);
  fall_silent(fd);
}

TEST(so_do_sockets_also_those_that_were_awaited_before) {
  connection c = tcp_connection();
  fern_future reader = parked(read_some, ARG(c.near.id));
  int fd = loop_fd();
  for (int round = 0; round < 3; round++) {
    fall_silent(fd);
    CHECK_EQ(write(fern_socket_fd(c.far), "abc", 3), 3);
    CHECK(is_readable(fd, 20000));
    CHECK_EQ(drive(fd, reader), 3);
    reader = staying(fd, read_some, ARG(c.near.id));
  }
  close_both(c);
  CHECK_EQ(drive(fd, reader), FERN_CLOSED);
}

static fern_value cancel_task(void *task) { return fern_cancel(HANDLE(fern_future, task)); }

TEST(so_do_other_threads_and_the_threads_own_calls) {
  int fd = loop_fd();
  fern_channel channel = fern_channel_new(sizeof(long), 1);
  for (int remote = 0; remote < 2; remote++) {
    fern_future receiver = staying(fd, receive_long, ARG(channel.id));
    CHECK_OK(remote ? on_another_host(send_seven, ARG(channel.id)) : fern_channel_try_send(channel, &(long){7}));
    CHECK(is_readable(fd, 0));
    CHECK_EQ(drive(fd, receiver), 7);

    fern_future sleeper = staying(fd, sleep_forever, NULL);
    CHECK_OK(remote ? on_another_host(cancel_task, ARG(sleeper.id)) : fern_cancel(sleeper));
    CHECK(is_readable(fd, 0));
    CHECK_EQ(drive(fd, sleeper), FERN_CANCELLED);
  }
  CHECK_OK(fern_channel_free(channel));
}

static fern_value await_the_pool(void *unused) {
  for (long round = test_rounds(2000); round > 0; round--) {
    fern_future job = fern_spawn_blocking(identity, ARG(round));
    CHECK_EQ(RESULT(job), round);
  }
  return (void)unused, 0;
}

TEST(no_wake_up_from_another_thread_is_lost) { drive(loop_fd(), SPAWN(await_the_pool, NULL, .flags = FERN_STAY)); }

TEST(it_survives_plain_waits_and_a_shutdown) {
  int fd = loop_fd();
  CHECK_OK(fern_shutdown(AN_HOUR));
  fern_future task = SPAWN(sleep_and_yield, NULL, .flags = FERN_STAY);
  CHECK_OK(fern_sleep(A_MOMENT));
  CHECK_EQ(drive(fd, task), 7);
}

static fern_value embed(void *unused) { return (void)unused, fern_loop_fd(); }

TEST(it_is_for_hosts_and_ends_with_its_thread, .carriers = CARRIERS_1) {
  fern_value fd = on_another_host(embed, NULL);
  CHECK(fd >= 0 && !is_open(fd));
  fern_future task = fern_spawn(embed, NULL);
  HOLD_THREAD_UNTIL(!fern_is_alive(task));
  CHECK_EQ(RESULT(task), FERN_WRONG_THREAD);
  CHECK_EQ(RESULT(SPAWN(embed, NULL, .flags = FERN_STAY)), FERN_WRONG_THREAD);
}

TEST(idle_stacks_go_back_after_a_burst, .carriers = CARRIERS_0) {
  int fd = loop_fd();
  fern_future tasks[100];
  for (size_t i = 0; i < COUNT(tasks); i++) tasks[i] = fern_spawn(sleep_and_yield, NULL);
  for (size_t i = 0; i < COUNT(tasks); i++) drive(fd, tasks[i]);
  while (test_counters().idle_stacks > COUNT(tasks) / 2) {
    CHECK(is_readable(fd, 20000));
    CHECK_OK(fern_loop_turn());
  }
}

TEST(a_turn_ignores_the_deadline_and_needs_no_descriptor) {
  fern_future task = SPAWN(identity, NULL, .flags = FERN_STAY);
  CHECK_OK(fern_timeout_push(0));
  CHECK_OK(fern_loop_turn());
  CHECK(!fern_is_alive(task));
  CHECK_OK(fern_deadline_pop());
  RESULT(task);
}
