/* What goes wrong with a socket, and sockets between threads and processes. */
#include "sockets.h"

#include <signal.h>
#include <sys/wait.h>

TEST(a_refused_connection_says_so, .callers = HOST | TASK) {
  endpoint nobody = refusing();
  CHECK_FAILS(fern_connect(nobody.address), -ECONNREFUSED);
  CHECK_OK(fern_socket_close(nobody.socket));
  CHECK_EQ(chdir(getenv("TMPDIR")), 0);
  CHECK_FAILS(fern_connect("unix:missing"), -ENOENT);
}

TEST(a_port_in_use_says_so) {
  endpoint first = listening();
  CHECK_FAILS(fern_listen(first.address), -EADDRINUSE);
  CHECK_OK(fern_socket_close(first.socket));
}

static void reset(fern_socket socket) {
  CHECK_EQ(setsockopt(fern_socket_fd(socket), SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)), 0);
  CHECK_OK(fern_socket_close(socket));
}

TEST(a_reset_reaches_a_reader_and_a_writer) {
  fern_task_fn bodies[] = {read_some, write_for_ever};
  for (size_t i = 0; i < COUNT(bodies); i++) {
    connection c = tcp_connection();
    fern_future task = parked(bodies[i], ARG(c.near.id));
    reset(c.far);
    CHECK_EQ(RESULT(task), -ECONNRESET);
    CHECK_OK(fern_socket_close(c.near));
  }
}

TEST(writing_to_a_closed_peer_raises_no_signal, .callers = HOST | TASK) {
  signal(SIGPIPE, SIG_DFL);
  connection all[] = {tcp_connection(), unix_connection(SOCK_STREAM), pipe_connection(0)};
  for (connection *c = all; c < all + COUNT(all); c++) {
    CHECK_OK(fern_socket_close(c->near));
    CHECK_EQ(write_for_ever(ARG(c->far.id)), -EPIPE);
    CHECK_EQ(fern_socket_write_slices(c->far, (fern_slice[]){{"a", 1}, {"b", 1}}, 2, NULL), -EPIPE);
    CHECK_OK(fern_socket_close(c->far));
  }
  sigset_t pending;
  sigpending(&pending);
  CHECK(!sigismember(&pending, SIGPIPE));
}

TEST(a_sigpipe_that_the_host_has_pending_stays_so, .gate = "direct") {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &set, NULL);
  raise(SIGPIPE);
  connection c = pipe_connection(0);
  CHECK_OK(fern_socket_close(c.near));
  CHECK_EQ(fern_socket_write(c.far, "x", 1, NULL), -EPIPE);
  CHECK_EQ(sigtimedwait(&set, NULL, &(struct timespec){0}), SIGPIPE);
  CHECK_OK(fern_socket_close(c.far));
}

static atomic_int interruptions;
static void count_interruption(int signal) { (void)signal, interruptions++; }
static pthread_t waiting_thread;

static fern_value interrupt_then_write(void *socket) {
  while (interruptions < 20) {
    pthread_kill(waiting_thread, SIGUSR1);
    hold_thread(A_MOMENT / 10);
  }
  return say(SOCKET(socket), "at last"), 0;
}

TEST(a_signal_handler_does_not_end_a_wait) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_interruption, .sa_flags = SA_ONSTACK}, NULL);
  connection c = tcp_connection();
  host writer;
  waiting_thread = pthread_self();
  host_start(&writer, interrupt_then_write, ARG(c.far.id));
  HEAR(c.near, "at last");
  host_join(&writer);
  close_both(c);
}

TEST(a_call_that_is_too_late_has_no_effect, .callers = HOST | TASK) {
  endpoint listener = listening();
  fern_socket client = OPENED(fern_connect(listener.address));
  connection c = tcp_connection();
  say(c.far, "kept");
  size_t moved = 9;
  CHECK_OK(fern_timeout_push(0));
  CHECK_FAILS(fern_listen("127.0.0.1:0"), FERN_TIMED_OUT);
  CHECK_FAILS(fern_connect(listener.address), FERN_TIMED_OUT);
  CHECK_FAILS(fern_accept(listener.socket), FERN_TIMED_OUT);
  CHECK_EQ(read_some(ARG(c.near.id)), FERN_TIMED_OUT);
  CHECK_EQ(fern_socket_write(c.far, "lost", 4, &moved), FERN_TIMED_OUT);
  CHECK_EQ(moved, 0);
  CHECK_EQ(fern_wait_fd(fern_socket_fd(c.far), FERN_WRITABLE), FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
  HEAR(c.near, "kept");
  close_both((connection){client, OPENED(fern_accept(listener.socket))});
  CHECK_FAILS(fern_try_accept(listener.socket), -EAGAIN);
  CHECK_OK(fern_socket_close(listener.socket));
  close_both(c);
}

TEST(cancelling_and_closing_end_each_kind_of_wait) {
  for (int closing = 0; closing < 2; closing++) {
    connection c = tcp_connection();
    fern_socket listener = listening().socket;
    fern_future tasks[] = {parked(read_some, ARG(c.near.id)), parked(read_some, ARG(c.near.id)),
                           parked(write_for_ever, ARG(c.near.id)), parked(accept_one, ARG(listener.id))};
    for (size_t i = 0; i < COUNT(tasks) && !closing; i++) CHECK_OK(fern_cancel(tasks[i]));
    if (closing) close_both((connection){c.near, listener});
    for (size_t i = 0; i < COUNT(tasks); i++) {
      fern_value status = RESULT(tasks[i]);
      /* The writer may have been between two calls. */
      if (i != 2 || status != FERN_BAD_HANDLE) CHECK_EQ(status, closing ? FERN_CLOSED : FERN_CANCELLED);
    }
    if (!closing) close_both((connection){c.near, listener});
    CHECK_OK(fern_socket_close(c.far));
  }
}

TEST(a_reused_number_gets_no_stale_event) {
  for (int way = 0; way < 4; way++) {
    connection old = unix_connection(SOCK_STREAM), new = unix_connection(SOCK_STREAM);
    int number = fern_socket_fd(old.near), duplicate = way & 1 ? dup(number) : -1;
    fern_future waiter = parked(read_some, ARG(old.near.id));
    CHECK_OK(way & 2 ? on_another_host(close_socket, ARG(old.near.id)) : fern_socket_close(old.near));
    fern_socket heir = OPENED(fern_socket_adopt(dup2(fern_socket_fd(new.near), number)));
    if (duplicate >= 0) say(old.far, "stale");
    CHECK_EQ(BRIEFLY(fern_choose(&(fern_case){FERN_CASE_SOCKET, FERN_READABLE, heir.id}, 1, NULL)), FERN_TIMED_OUT);
    CHECK_EQ(RESULT(waiter), FERN_CLOSED);
    waiter = parked(read_some, ARG(heir.id));
    say(new.far, "new");
    CHECK_EQ(RESULT(waiter), 3);
    close(duplicate);
    close_both(new);
    close_both((connection){heir, old.far});
  }
}

static _Atomic uint64_t shared_socket;
static atomic_bool stop;

static fern_value write_to_shared(void *unused) {
  while (!stop) fern_socket_try_write((fern_socket){shared_socket}, "x", 1);
  return (void)unused, 0;
}

/* A write that outlived the close would land in the pair that takes the number next. */
TEST(a_close_never_lets_a_call_reach_the_next_owner, .carriers = CARRIERS_0) {
  host writer;
  host_start(&writer, write_to_shared, NULL);
  for (long round = test_rounds(5000); round > 0; round--) {
    connection c = unix_connection(SOCK_STREAM);
    shared_socket = c.near.id;
    fern_socket_try_read(c.far, &(char){0}, 1);
    CHECK_OK(fern_socket_close(c.near));
    int next[2];
    CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, next), 0);
    CHECK_OK(fern_socket_close(c.far));
    CHECK(!is_readable(next[0], 0) && !is_readable(next[1], 0));
    close(next[0]);
    close(next[1]);
  }
  stop = true;
  host_join(&writer);
}

static fern_value wait_once(void *socket) { return find_empty(SOCKET(socket)), 0; }
static fern_value say_later(void *socket) { return hold_thread(A_MOMENT), say(SOCKET(socket), "hello"), 0; }

TEST(a_waiter_needs_no_thread_that_waited_before_it) {
  connection c = tcp_connection();
  on_another_host(wait_once, ARG(c.near.id)); /* this one has exited, */
  find_empty(c.near);                         /* and this one is away in a join */
  host reader;
  host_start(&reader, read_some, ARG(c.near.id));
  say_later(ARG(c.far.id));
  CHECK_EQ(host_join(&reader), 5);
  host_start(&reader, say_later, ARG(c.far.id));
  HEAR(c.near, "hello");
  host_join(&reader);
  close_both(c);
}

TEST(readers_on_many_threads_share_every_byte, .carriers = CARRIERS_4) {
  connection c = tcp_connection();
  fern_future readers[8];
  for (size_t i = 0; i < COUNT(readers); i++) readers[i] = fern_spawn(read_to_end, ARG(c.near.id));
  long sent = test_rounds(20000);
  for (long i = 0; i < sent; i++) say(c.far, "x");
  CHECK_OK(fern_socket_close(c.far));
  for (size_t i = 0; i < COUNT(readers); i++) sent -= RESULT(readers[i]);
  CHECK_EQ(sent, 0);
  CHECK_OK(fern_socket_close(c.near));
}

TEST(a_close_that_races_with_waits_ends_them_all, .carriers = CARRIERS_4) {
  for (long round = test_rounds(1000); round > 0; round--) {
    connection c = unix_connection(SOCK_STREAM);
    fern_future readers[3];
    for (size_t i = 0; i < COUNT(readers); i++) readers[i] = fern_spawn(read_some, ARG(c.near.id));
    if (round % 4) CHECK_OK(fern_sleep(round % 50 * FERN_MICROSECOND));
    CHECK_OK(fern_socket_close(c.near));
    for (size_t i = 0; i < COUNT(readers); i++) {
      fern_value status = RESULT(readers[i]);
      CHECK(status == FERN_CLOSED || status == FERN_BAD_HANDLE);
    }
    CHECK_OK(fern_socket_close(c.far));
  }
}

TEST(accept_without_descriptors_does_not_spin_and_recovers, .gate = "direct") {
  for (int has_poller = 0; has_poller < 2; has_poller++) {
    endpoint listener = listening();
    fern_socket client = OPENED(fern_connect(listener.address));
    if (has_poller) find_empty(client);
    struct rlimit limit = exhaust_descriptors();
    fern_nanos began = fern_now();
    for (int i = 0; i < 4; i++) CHECK_FAILS(fern_accept(listener.socket), -EMFILE);
    for (int i = 0; i < 3; i++) {
      CHECK_OK(fern_choose(&(fern_case){FERN_CASE_SOCKET, FERN_READABLE, listener.socket.id}, 1, NULL));
      CHECK_FAILS(fern_try_accept(listener.socket), -EMFILE);
    }
    CHECK_GE(fern_now() - began, 6 * 5 * FERN_MILLISECOND);
    CHECK_FAILS(fern_connect(listener.address), -EMFILE);
    CHECK_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
    close_both((connection){client, OPENED(fern_accept(listener.socket))});
    CHECK_OK(fern_socket_close(listener.socket));
  }
}

TEST(a_socket_outlives_a_shutdown_of_the_library) {
  connection c = tcp_connection();
  find_empty(c.near);
  say(c.far, "before");
  HEAR(c.near, "before");
  CHECK_OK(fern_shutdown(AN_HOUR));
  fern_future reader = parked(read_some, ARG(c.near.id));
  say(c.far, "after");
  CHECK_EQ(RESULT(reader), 5);
  close_both(c);
}

TEST(a_forked_child_leaves_the_parents_waits_alone, .gate = "direct", .not_emulated = "qemu cannot start threads after a fork") {
  connection ours = tcp_connection(), pooled = tcp_connection(), childs = tcp_connection();
  fern_future staying = parked(read_some, ARG(ours.near.id)), elsewhere = fern_spawn(read_some, ARG(pooled.near.id));
  find_empty(childs.near);
  pid_t child = fork();
  if (child == 0) {
    close_both(ours);
    close_both(pooled);
    CHECK_EQ(RESULT(staying), FERN_CLOSED);
    fern_future reader = parked(read_some, ARG(childs.near.id));
    say(childs.far, "child");
    _exit(RESULT(reader));
  }
  int status;
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK_EQ(status, 5 << 8);
  say(ours.far, "one");
  say(pooled.far, "four");
  CHECK_EQ(RESULT(staying), 3);
  CHECK_EQ(RESULT(elsewhere), 4);
  close_both(ours);
  close_both(pooled);
  close_both(childs);
}

TEST(bad_arguments_give_a_status, .carriers = CARRIERS_0) {
  connection c = tcp_connection();
  fern_socket listener = listening().socket;
  char text[FERN_ADDRESS_SIZE];
  size_t moved = 9;
  find_empty(c.near);
  CHECK_EQ(fern_socket_read(c.near, NULL, 1, &moved), -EINVAL);
  CHECK_EQ(moved, 0);
  CHECK_OK(fern_socket_read(c.near, NULL, 0, NULL));
  CHECK_OK(fern_socket_write(c.near, NULL, 0, NULL));
  CHECK_EQ(fern_socket_write(c.near, text, SIZE_MAX, NULL), -EINVAL);
  CHECK_EQ(fern_socket_try_write(c.near, NULL, 1), -EINVAL);
  CHECK_EQ(fern_socket_write_slices(c.near, NULL, 1, NULL), -EINVAL);
  CHECK_EQ(fern_socket_write_slices(c.near, (fern_slice[]){{"a", 1}, {NULL, 1}}, 2, NULL), -EINVAL);
  CHECK_EQ(fern_socket_send_to(c.near, "x", 1, NULL), -EINVAL);
  CHECK_EQ(fern_socket_receive_from(c.near, text, 1, NULL, text), -EOPNOTSUPP);
  CHECK_EQ(fern_socket_shutdown(c.near, 4), -EINVAL);
  CHECK_EQ(fern_socket_local_address(c.near, NULL), -EINVAL);
  CHECK_EQ(fern_socket_peer_address(listener, text), -ENOTCONN);
  CHECK_FAILS(fern_accept(c.near), -EINVAL);
  CHECK_FAILS(BRIEFLY(fern_accept(listener)), FERN_TIMED_OUT);
  CHECK_EQ(read_some(ARG(listener.id)), -ENOTCONN);
  CHECK_FAILS(fern_connect(NULL), -EINVAL);
  CHECK_FAILS(fern_socket_adopt(-1), -EBADF);
  CHECK_EQ(fern_socket_try_read(c.far, text, 1), -EAGAIN);
  close_both(c);
  CHECK_OK(fern_socket_close(listener));

  fern_socket bad[] = {c.near, {0}, fern_connect("")};
  for (size_t i = 0; i < COUNT(bad); i++) {
    fern_status want = i == 2 ? FERN_BAD_ADDRESS : FERN_BAD_HANDLE;
    CHECK_EQ(read_some(ARG(bad[i].id)), want);
    CHECK_EQ(fern_socket_try_write(bad[i], "x", 1), want);
    CHECK_FAILS(fern_accept(bad[i]), want);
    CHECK_EQ(fern_socket_shutdown(bad[i], FERN_READABLE), want);
    CHECK_EQ(fern_socket_local_address(bad[i], text), want);
    CHECK_EQ(fern_socket_fd(bad[i]), want);
    CHECK_EQ(fern_choose(&(fern_case){FERN_CASE_SOCKET, FERN_READABLE, bad[i].id}, 1, NULL), want);
    CHECK_EQ(fern_socket_close(bad[i]), want);
  }
}

/* Reads in one of the ways there are, often giving up at once. */
static fern_value read_somehow(fern_socket socket, uint64_t *seed, unsigned char *buffer) {
  size_t capacity = 1 + random_below(seed, 40), moved = 0;
  fern_value result;
  CHECK_OK(fern_timeout_push(random_below(seed, 3) ? AN_HOUR : (fern_nanos)random_below(seed, 50 * FERN_MICROSECOND)));
  switch (random_below(seed, 5)) {
    case 0: result = fern_choose(&(fern_case){FERN_CASE_SOCKET, FERN_READABLE, socket.id}, 1, NULL); break;
    case 1: result = fern_wait_fd(fern_socket_fd(socket), FERN_READABLE); break;
    case 2: result = FERN_OK; break;
    default: result = fern_socket_read(socket, buffer, capacity, &moved);
  }
  CHECK_OK(fern_deadline_pop());
  if (result >= 0) result = moved ? (fern_value)moved : fern_socket_try_read(socket, buffer, capacity);
  return result == -EAGAIN || result == FERN_TIMED_OUT ? 0 : result;
}

typedef struct { fern_socket socket; uint64_t seed; } player;

/* Takes one message, whose every byte is its length, and sends another. A lost edge stops the game. */
static fern_value return_ball(void *arg) {
  player *p = arg;
  unsigned char ball[128];
  fern_value size = 0;
  while (size == 0 || size < ball[0]) {
    fern_value got = read_somehow(p->socket, &p->seed, ball + size);
    CHECK_GE(got, 0);
    size += got;
  }
  CHECK(size == ball[0] && size == ball[size - 1]);
  size = 1 + random_below(&p->seed, 80);
  return fern_socket_write(p->socket, memset(ball, size, size), size, NULL);
}

static fern_value play(void *arg) {
  player *p = arg;
  for (long round = test_rounds(1500); round > 0; round--) {
    if (random_below(&p->seed, 4)) {
      CHECK_OK(return_ball(p));
      continue;
    }
    fern_future elsewhere = random_below(&p->seed, 2) ? fern_spawn(return_ball, p) : fern_spawn_blocking(return_ball, p);
    CHECK_OK(fern_wait_done(elsewhere));
    CHECK_OK(RESULT(elsewhere));
  }
  return 0;
}

TEST(no_mix_of_threads_and_ways_to_wait_loses_an_edge) {
  connection c[] = {tcp_connection(), tcp_connection(), unix_connection(SOCK_STREAM)};
  player players[2 * COUNT(c)];
  fern_future games[COUNT(players)];
  for (size_t i = 0; i < COUNT(players); i++) {
    players[i] = (player){i % 2 ? c[i / 2].near : c[i / 2].far, i};
    if (i % 2) say(players[i].socket, "\1");
    games[i] = fern_spawn(play, &players[i]);
  }
  for (size_t i = 0; i < COUNT(games); i++) CHECK_OK(RESULT(games[i]));
  for (size_t i = 0; i < COUNT(c); i++) close_both(c[i]);
}
