/* Sockets from steps. */
#include "resolver.h"

/* The value of the reactor's one token. */
static fern_value value_of(fern_reactor reactor, fern_token token) {
  fern_token drained;
  fern_value value;
  CHECK_EQ(fern_reactor_poll(reactor, &drained, &value, 1), 1);
  CHECK_EQ(drained, token);
  return value;
}

static fern_value soon_over(fern_reactor reactor, fern_token token) {
  CHECK_OK(fern_reactor_set_deadline(reactor, token, fern_now() + A_MOMENT));
  return value_of(reactor, token);
}

TEST(a_token_reports_each_readiness, .callers = HOST | TASK) {
  fern_reactor reactor = fern_reactor_new();
  endpoint listener = listening();
  fern_token token = fern_reactor_register_socket(reactor, listener.socket, FERN_READABLE);
  connection c = {OPENED(fern_connect(listener.address))};
  CHECK_EQ(value_of(reactor, token), FERN_READABLE);
  c.far = OPENED(fern_try_accept(listener.socket));
  CHECK_EQ(value_of(reactor, fern_reactor_register_socket(reactor, c.far, FERN_READABLE | FERN_WRITABLE)), FERN_WRITABLE);
  char buffer[1 << 14] = "";
  for (int round = 0; round < 3; round++) {
    CHECK_EQ(soon_over(reactor, fern_reactor_register_socket(reactor, c.far, FERN_READABLE)), FERN_TIMED_OUT);
    token = fern_reactor_register_socket(reactor, c.far, FERN_READABLE);
    say(c.near, "abcd");
    CHECK_EQ(value_of(reactor, token), FERN_READABLE);
    CHECK_EQ(fern_socket_try_read(c.far, buffer, 2), 2);
    CHECK_EQ(value_of(reactor, fern_reactor_register_socket(reactor, c.far, FERN_READABLE)), FERN_READABLE);
    CHECK_EQ(fern_socket_try_read(c.far, buffer, 2 + round), 2);
  }
  while (fern_socket_try_write(c.far, buffer, sizeof buffer) > 0) {}
  token = fern_reactor_register_socket(reactor, c.far, FERN_WRITABLE);
  fern_future reader = fern_spawn(read_to_end, ARG(c.near.id));
  CHECK_EQ(value_of(reactor, token), FERN_WRITABLE);

  token = fern_reactor_register_socket(reactor, c.far, FERN_READABLE);
  CHECK_OK(on_another_host(close_socket, ARG(c.far.id)));
  CHECK_EQ(value_of(reactor, token), FERN_CLOSED);
  CHECK_EQ(value_of(reactor, fern_reactor_register_socket(reactor, c.far, FERN_READABLE)), FERN_BAD_HANDLE);
  CHECK_GE(RESULT(reader), 1);
  close_both((connection){c.near, listener.socket});
  CHECK_OK(fern_reactor_free(reactor));
}

TEST(a_connect_token_delivers_a_socket_or_a_status) {
  fern_reactor reactor = fern_reactor_new();
  endpoint nobody = refusing(), listener = listening();
  resolver.answer[0] = nobody.address;
  resolver.answer[1] = listener.address;
  CHECK_OK(close_socket(ARG(value_of(reactor, fern_reactor_register_connect(reactor, listener.address)))));
  CHECK_OK(close_socket(ARG(value_of(reactor, fern_reactor_register_connect(reactor, "many.test:1")))));
  CHECK_EQ(value_of(reactor, fern_reactor_register_connect(reactor, nobody.address)), -ECONNREFUSED);
  CHECK_EQ(value_of(reactor, fern_reactor_register_connect(reactor, "nonsense")), FERN_BAD_ADDRESS);
  CHECK_EQ(value_of(reactor, fern_reactor_register_connect(reactor, NULL)), -EINVAL);
  resolver.answer[0] = NULL;
  resolver.held = true;
  CHECK_EQ(soon_over(reactor, fern_reactor_register_connect(reactor, "slow.test:1")), FERN_TIMED_OUT);
  resolver.held = false;
  close_both((connection){nobody.socket, listener.socket});
  CHECK_OK(fern_reactor_free(reactor));
}

/* The descriptors in every epoll of this process. */
static int polled_descriptors(void) {
  int count = 0;
  for (int fd = 0; fd < 64; fd++) {
    char line[256];
    snprintf(line, sizeof line, "/proc/self/fdinfo/%d", fd);
    FILE *info = fopen(line, "re");
    while (info && fgets(line, sizeof line, info)) count += strncmp(line, "tfd:", 4) == 0;
    if (info) fclose(info);
  }
  return count;
}

static fern_step never(void *frame, fern_value woken, fern_reactor reactor) {
  (void)frame, (void)reactor;
  FAIL("a loser resumed with %ld", (long)woken);
}
static fern_step win(void *frame, fern_value woken, fern_reactor reactor) { return (void)frame, (void)reactor, fern_done(woken); }
static void drop_socket(void *socket) { CHECK_OK(close_socket(socket)); }

TEST(the_losers_of_a_select_leave_nothing_open_or_polled) {
  fern_reactor reactor = fern_reactor_new();
  dead_end silent = dead_end_at("127.0.0.1:0");
  endpoint listener = listening();
  CHECK_EQ(BRIEFLY(fern_wait_fd(fern_socket_fd(listener.socket), FERN_READABLE)), FERN_TIMED_OUT); /* opens the poller */
  int open = test_descriptors(), polled = polled_descriptors();

  fern_socket reader = OPENED(fern_connect(listener.address));
  resolver.held = true;
  fern_step steps[] = {
      fern_wait(fern_reactor_register(reactor, 7), win, NULL, NULL),
      fern_wait(fern_reactor_register_socket(reactor, reader, FERN_READABLE), never, ARG(reader.id), drop_socket),
      fern_wait(fern_reactor_register_connect(reactor, silent.listener.address), never, NULL, NULL),
      fern_wait(fern_reactor_register_connect(reactor, listener.address), never, NULL, NULL),
      fern_wait(fern_reactor_register_connect(reactor, "slow.test:1"), never, NULL, NULL),
  };
  int64_t winner;
  fern_value result;
  CHECK_OK(fern_select(reactor, steps, COUNT(steps), &winner, &result));
  CHECK_EQ(result, 7);
  CHECK_EQ(fern_reactor_pending(reactor), 0);
  CHECK_EQ(test_descriptors(), open);
  CHECK_EQ(polled_descriptors(), polled);
  resolver.held = false;
  close_dead_end(silent);
  CHECK_OK(fern_socket_close(listener.socket));
  CHECK_OK(fern_reactor_free(reactor));
}

static fern_value leave_tokens_behind(void *addresses) {
  fern_reactor reactor = fern_reactor_new();
  for (const char **address = addresses; *address; address++) CHECK(fern_reactor_register_connect(reactor, *address));
  return 0;
}

TEST(a_thread_that_exits_takes_its_connects_with_it) {
  dead_end silent = dead_end_at("127.0.0.1:0");
  endpoint listener = listening();
  resolver.answer[0] = listener.address;
  for (int round = 0; round < 20; round++)
    on_another_host(leave_tokens_behind, (const char *[]){"quick.test:1", silent.listener.address, listener.address, NULL});
  EVENTUALLY(test_counters().tasks == 0); /* the lookups read the listener's address */
  close_dead_end(silent);
  CHECK_OK(fern_socket_close(listener.socket));
}

TEST(an_outer_loop_can_drive_steps) {
  int fd = fern_loop_fd();
  fern_reactor reactor = fern_reactor_new();
  connection c = tcp_connection();
  fern_order orders[] = {{FERN_ORDER_WAIT, 0, fern_reactor_register_socket(reactor, c.near, FERN_READABLE)},
                         {FERN_ORDER_SLEEP, 1, A_MOMENT}};
  fern_woken woken;
  fern_round round = {reactor, orders, COUNT(orders), &woken, 1, FERN_ROUND_NO_WAIT};
  CHECK_OK(fern_batch_begin(reactor, 0));
  for (int step = 1; step >= 0; step--) {
    while (fern_batch_round(&round) == 0) {
      CHECK(is_readable(fd, 20000));
      CHECK_OK(fern_loop_turn());
    }
    CHECK_EQ(woken.step, step);
    say(c.far, "x");
  }

  /* A call from one of the outer loop's own callbacks wakes a step. */
  round.orders = &(fern_order){FERN_ORDER_WAIT, 0, fern_reactor_register_socket(reactor, c.far, FERN_READABLE)};
  round.order_count = 1;
  CHECK_EQ(fern_batch_round(&round), 0);
  for (int turns = 0; is_readable(fd, 0); turns++) CHECK(turns < 10 && fern_loop_turn() == FERN_OK);
  CHECK_OK(fern_socket_close(c.far));
  CHECK(is_readable(fd, 0));
  CHECK_EQ(fern_batch_round(&round), 1);
  CHECK_EQ(woken.value, FERN_CLOSED);
  CHECK_OK(fern_batch_end(reactor));
  CHECK_OK(fern_reactor_free(reactor));
  CHECK_OK(fern_socket_close(c.near));
}
