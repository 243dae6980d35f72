/* Streams and datagrams: what moves, and what a wait remembers. */
#include "sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

static void converse(connection c) {
  for (int round = 0; round < 3; round++) {
    fern_future reader = parked(read_some, ARG(c.far.id));
    say(c.near, "ping");
    CHECK_EQ(RESULT(reader), 4);
    say(c.far, "pong");
    HEAR(c.near, "pong");
  }
  CHECK_OK(fern_socket_close(c.far));
  HEAR(c.near, "");
  CHECK_OK(fern_socket_close(c.near));
}

TEST(tcp_carries_bytes_both_ways, .callers = HOST | TASK) { converse(tcp_connection()); }

TEST(so_does_ipv6) {
  fern_socket probe = fern_listen("[::1]:0");
  if (fern_socket_close(probe) != FERN_OK) test_skip("there is no IPv6 loopback");
  converse(connection_at("[::1]:0"));
}

TEST(so_do_unix_sockets) {
  char address[FERN_ADDRESS_SIZE];
  CHECK_EQ(chdir(getenv("TMPDIR")), 0);
  converse(connection_at("unix:socket"));
  snprintf(address, sizeof address, "unix:@fern-test-%d", getpid());
  converse(connection_at(address));
}

static int option(fern_socket socket, int level, int name) {
  int value;
  CHECK_EQ(getsockopt(fern_socket_fd(socket), level, name, &value, &(socklen_t){sizeof value}), 0);
  return value;
}

TEST(descriptors_are_non_blocking_close_on_exec_and_without_nagle, .carriers = CARRIERS_0) {
  connection tcp = tcp_connection(), pipe = pipe_connection(0), local = unix_connection(SOCK_STREAM);
  fern_socket all[] = {tcp.near, tcp.far, pipe.near, pipe.far, local.near, local.far, listening().socket, fern_datagram_bind("127.0.0.1:0")};
  CHECK(option(tcp.near, IPPROTO_TCP, TCP_NODELAY) && option(tcp.far, IPPROTO_TCP, TCP_NODELAY));
  for (size_t i = 0; i < COUNT(all); i++) {
    int fd = fern_socket_fd(all[i]);
    CHECK_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
    CHECK(fcntl(fd, F_GETFL) & O_NONBLOCK);
    CHECK_OK(fern_socket_close(all[i]));
    CHECK(!is_open(fd));
  }
}

enum { LARGE = 8 << 20 };
static unsigned char pattern[LARGE];

static void fill_pattern(void) {
  for (size_t i = 0; i < LARGE; i++) pattern[i] = i % 251;
}

/* Returns how many bytes came before the end, having checked each. */
static fern_value check_pattern(void *socket) {
  unsigned char buffer[30011];
  for (size_t total = 0, moved;; total += moved) {
    CHECK_OK(fern_socket_read(SOCKET(socket), buffer, sizeof buffer, &moved));
    if (!moved) return total;
    CHECK(total + moved <= LARGE && memcmp(buffer, pattern + total, moved) == 0);
  }
}

TEST(a_large_write_arrives_whole_while_the_same_socket_is_read, .callers = HOST | TASK) {
  fill_pattern();
  connection c = tcp_connection();
  fern_future mirror = fern_spawn(echo, ARG(c.far.id)), reader = fern_spawn(check_pattern, ARG(c.near.id));
  size_t moved;
  CHECK_OK(fern_socket_write(c.near, pattern, LARGE, &moved));
  CHECK_EQ(moved, LARGE);
  CHECK_OK(fern_socket_shutdown(c.near, FERN_WRITABLE));
  CHECK_EQ(RESULT(reader), LARGE);
  CHECK_OK(RESULT(mirror));
  CHECK_OK(fern_socket_close(c.near));
}

TEST(slices_arrive_in_order_however_they_are_cut) {
  static fern_slice slices[5000];
  fill_pattern();
  uint64_t seed = 1;
  size_t total = 0, moved;
  for (size_t i = 0; i < COUNT(slices); total += slices[i++].size) {
    size_t size = i < 1500 || i % 7 == 0 ? 0 : i % 500 == 1 ? 300000 : random_below(&seed, 900);
    slices[i] = (fern_slice){size ? pattern + total : NULL, size};
  }
  connection all[] = {tcp_connection(), unix_connection(SOCK_STREAM), pipe_connection(0)};
  for (connection *c = all; c < all + COUNT(all); c++) {
    fern_future reader = fern_spawn(check_pattern, ARG(c->near.id));
    CHECK_OK(fern_socket_write_slices(c->far, slices, 1500, &moved));
    CHECK_EQ(moved, 0);
    CHECK_OK(fern_socket_write_slices(c->far, slices, COUNT(slices), &moved));
    CHECK_EQ(moved, total);
    CHECK_OK(fern_socket_close(c->far));
    CHECK_EQ(RESULT(reader), total);
    CHECK_OK(fern_socket_close(c->near));
  }
}

TEST(a_write_that_is_never_read_times_out_and_counts_what_moved) {
  fill_pattern();
  connection c = tcp_connection();
  CHECK_EQ(setsockopt(fern_socket_fd(c.near), SOL_SOCKET, SO_SNDBUF, &(int){1 << 16}, sizeof(int)), 0);
  size_t moved = 0;
  while (!moved) CHECK_EQ(BRIEFLY(fern_socket_write(c.near, pattern, LARGE, &moved)), FERN_TIMED_OUT);
  CHECK_OK(fern_socket_close(c.near));
  CHECK_EQ(check_pattern(ARG(c.far.id)), moved);
  CHECK_OK(fern_socket_close(c.far));
}

TEST(a_half_closed_connection_still_carries_the_answer) {
  connection c = tcp_connection();
  fern_future reader = parked(read_some, ARG(c.far.id));
  CHECK_OK(fern_socket_shutdown(c.near, FERN_WRITABLE));
  CHECK_EQ(RESULT(reader), 0);
  CHECK_EQ(fern_socket_write(c.near, "x", 1, NULL), -EPIPE);
  say(c.far, "answer");
  HEAR(c.near, "answer");
  HEAR(c.far, "");
  close_both(c);
}

TEST(shutting_reading_down_wakes_a_reader) {
  connection all[] = {tcp_connection(), unix_connection(SOCK_STREAM), unix_connection(SOCK_DGRAM)};
  for (connection *c = all; c < all + COUNT(all); c++) {
    fern_future reader = parked(read_some, ARG(c->near.id));
    CHECK_OK(fern_socket_shutdown(c->near, FERN_READABLE));
    CHECK_EQ(RESULT(reader), 0);
    close_both(*c);
  }
}

/* In the cases below, one edge stands for more than one short read. */

TEST(an_end_that_came_with_the_data_is_seen) {
  connection all[] = {tcp_connection(), unix_connection(SOCK_STREAM), pipe_connection(0)};
  for (connection *c = all; c < all + COUNT(all); c++) {
    find_empty(c->near);
    say(c->far, "last words");
    CHECK_OK(fern_socket_close(c->far));
    HEAR(c->near, "last words");
    HEAR(c->near, "");
    HEAR(c->near, "");
    CHECK_OK(fern_socket_close(c->near));
  }
}

TEST(each_of_several_packets_is_seen) {
  connection all[] = {unix_connection(SOCK_DGRAM), unix_connection(SOCK_SEQPACKET), pipe_connection(O_DIRECT)};
  for (connection *c = all; c < all + COUNT(all); c++) {
    find_empty(c->near);
    say(c->far, "one");
    say(c->far, "two");
    HEAR(c->near, "one");
    HEAR(c->near, "two");
    close_both(*c);
  }
}

TEST(what_follows_an_urgent_byte_is_seen) {
  connection c = tcp_connection();
  find_empty(c.near);
  say(c.far, "before");
  CHECK_EQ(send(fern_socket_fd(c.far), "!", 1, MSG_OOB), 1);
  say(c.far, "after");
  HEAR(c.near, "before");
  HEAR(c.near, "after");
  close_both(c);
}

TEST(what_follows_a_passed_descriptor_is_seen) {
  connection c = unix_connection(SOCK_STREAM);
  find_empty(c.near);
  union { struct cmsghdr header; char space[CMSG_SPACE(sizeof(int))]; } control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
  memcpy(CMSG_DATA(&control.header), &(int){STDOUT_FILENO}, sizeof(int));
  struct msghdr message = {.msg_iov = &(struct iovec){"before", 6}, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  CHECK_EQ(sendmsg(fern_socket_fd(c.far), &message, 0), 6);
  say(c.far, "after");
  HEAR(c.near, "before");
  HEAR(c.near, "after");
  close_both(c);
}

TEST(a_try_never_waits_and_needs_no_poll) {
  endpoint listener = listening();
  CHECK_FAILS(fern_try_accept(listener.socket), -EAGAIN);
  connection c = {OPENED(fern_connect(listener.address))};
  HOLD_THREAD_UNTIL(fern_handle_status((c.far = fern_try_accept(listener.socket)).id) == FERN_OK);
  char buffer[1 << 14] = "";
  find_empty(c.near);
  CHECK_OK(fern_timeout_push(0));
  CHECK_EQ(fern_socket_try_read(c.near, buffer, 8), -EAGAIN);
  CHECK_EQ(fern_socket_try_write(c.far, "hello", 5), 5);
  HOLD_THREAD_UNTIL(fern_socket_try_read(c.near, buffer, 8) == 5);
  CHECK_TEXT(buffer, "hello");
  int64_t written;
  while ((written = fern_socket_try_write(c.far, buffer, sizeof buffer)) > 0) {}
  CHECK_EQ(written, -EAGAIN);
  CHECK_OK(fern_deadline_pop());
  close_both(c);
  CHECK_OK(fern_socket_close(listener.socket));
}

static void exchange_datagrams(const char *address) {
  endpoint server = bound(fern_datagram_bind(address)), client = bound(fern_datagram_connect(server.address));
  char buffer[8] = "", from[FERN_ADDRESS_SIZE];
  size_t moved;
  CHECK_EQ(fern_socket_try_receive_from(server.socket, buffer, sizeof buffer, from), -EAGAIN);
  fern_future reader = parked(read_some, ARG(client.socket.id));
  CHECK_OK(fern_socket_write_slices(client.socket, (fern_slice[]){{"he", 2}, {"llo", 3}}, 2, NULL));
  CHECK_OK(fern_socket_receive_from(server.socket, buffer, sizeof buffer, &moved, from));
  CHECK_EQ(moved, 5);
  CHECK_TEXT(buffer, "hello");
  CHECK_TEXT(from, client.address);
  CHECK_OK(fern_socket_send_to(server.socket, "abc", 3, from));
  CHECK_EQ(RESULT(reader), 3);

  CHECK_OK(fern_socket_try_send_to(server.socket, NULL, 0, from));
  CHECK_OK(fern_socket_send_to(server.socket, "far too long", 12, from));
  HEAR(client.socket, "");
  CHECK_EQ(fern_socket_read(client.socket, buffer, 3, &moved), -EMSGSIZE);
  CHECK(moved == 3 && memcmp(buffer, "far", 3) == 0);
  CHECK_EQ(fern_socket_send_to(server.socket, "x", 1, "localhost:9"), FERN_BAD_ADDRESS);
  close_both((connection){server.socket, client.socket});
}

TEST(udp_keeps_boundaries_and_names_the_sender) { exchange_datagrams("127.0.0.1:0"); }

TEST(so_do_unix_datagrams) {
  CHECK_EQ(chdir(getenv("TMPDIR")), 0);
  exchange_datagrams("unix:datagrams");
}

static fern_value send_to_crowded(void *socket) { return fern_socket_send_to(SOCKET(socket), "late", 4, "unix:crowded"); }

/* The kernel has no event for this: the sender's own socket stays writable. */
TEST(a_datagram_waits_for_room_that_others_have_taken) {
  CHECK_EQ(chdir(getenv("TMPDIR")), 0);
  fern_socket server = OPENED(fern_datagram_bind("unix:crowded")), sender = OPENED(fern_datagram_bind("unix:sender"));
  int queued = 0;
  for (int before = -1; queued != before;) {
    fern_socket filler = OPENED(fern_datagram_connect("unix:crowded"));
    for (before = queued; fern_socket_try_write(filler, "x", 1) == 1;) queued++;
    CHECK_OK(fern_socket_close(filler));
  }
  fern_future task = parked(send_to_crowded, ARG(sender.id));
  while (queued--) HEAR(server, "x");
  HEAR(server, "late");
  CHECK_OK(RESULT(task));
  close_both((connection){server, sender});
}

static fern_value choose_readable(void *sockets) {
  fern_socket *s = sockets;
  fern_case cases[] = {{FERN_CASE_SOCKET, FERN_READABLE, s[0].id}, {FERN_CASE_SOCKET, FERN_READABLE, s[1].id}};
  int64_t chosen;
  fern_status status = fern_choose(cases, 2, &chosen);
  return status ? status : chosen;
}

TEST(a_choice_takes_the_socket_that_is_ready) {
  connection c[] = {tcp_connection(), tcp_connection()};
  fern_socket nears[] = {c[0].near, c[1].near};
  for (int round = 0; round < 4; round++) {
    fern_future chooser = parked(choose_readable, nears);
    say(c[round % 2].far, "x");
    CHECK_EQ(RESULT(chooser), round % 2);
    CHECK_EQ(choose_readable(nears), round % 2);
    CHECK_EQ(fern_socket_try_read(nears[round % 2], &(char){0}, 1), 1);
  }
  CHECK_EQ(BRIEFLY(choose_readable(nears)), FERN_TIMED_OUT);
  CHECK_OK(fern_try_choose(&(fern_case){FERN_CASE_SOCKET, FERN_READABLE | FERN_WRITABLE, nears[0].id}, 1, NULL));
  CHECK_EQ(fern_choose(&(fern_case){FERN_CASE_SOCKET, 0, nears[0].id}, 1, NULL), -EINVAL);
  fern_future chooser = parked(choose_readable, nears);
  close_both(c[1]);
  CHECK_EQ(RESULT(chooser), FERN_CLOSED);
  close_both(c[0]);
}

enum { CLIENTS = 40 };

static fern_value chat(void *address) {
  fern_socket socket = OPENED(fern_connect(address));
  for (long round = test_rounds(200); round > 0; round--) {
    say(socket, "hello");
    HEAR(socket, "hello");
  }
  return fern_socket_close(socket);
}

TEST(many_clients_are_served_at_once, .callers = HOST | TASK) {
  endpoint listener = listening();
  fern_outcome outcome;
  FERN_CONCURRENT(scope, &outcome) {
    for (int i = 0; i < CLIENTS; i++) CHECK_OK(fern_scope_spawn(scope, chat, listener.address));
    for (int i = 0; i < CLIENTS; i++) CHECK_OK(fern_scope_spawn(scope, echo, ARG(OPENED(fern_accept(listener.socket)).id)));
  }
  CHECK_OK(outcome.status);
  CHECK_OK(fern_socket_close(listener.socket));
}

enum { ACCEPTED = 1000 };
static _Atomic pthread_t homes[ACCEPTED];
static atomic_int housed;

static fern_value note_home(void *socket) {
  homes[housed++] = pthread_self();
  return echo(socket);
}

TEST(one_accept_loop_spreads_its_connections, .carriers = CARRIERS_2 | CARRIERS_4, .callers = HOST | TASK) {
  struct rlimit descriptors;
  CHECK_EQ(getrlimit(RLIMIT_NOFILE, &descriptors), 0);
  descriptors.rlim_cur = descriptors.rlim_max; /* both ends of each connection pass the usual 1,024 */
  CHECK_EQ(setrlimit(RLIMIT_NOFILE, &descriptors), 0);
  endpoint listener = listening();
  fern_socket clients[ACCEPTED];
  for (int i = 0; i < ACCEPTED; i++) {
    clients[i] = OPENED(fern_connect(listener.address));
    CHECK_OK(fern_detach(fern_spawn(note_home, ARG(OPENED(fern_accept(listener.socket)).id))));
    say(clients[i], "hello");
    HEAR(clients[i], "hello");
  }
  for (int i = 0; i < ACCEPTED; i++) {
    int neighbours = 0;
    for (int j = 0; j < ACCEPTED; j++) neighbours += homes[i] == homes[j];
    CHECK_LE(neighbours, ACCEPTED / fern_carriers() * 3 / 2);
    CHECK_OK(fern_socket_close(clients[i]));
  }
  CHECK_OK(fern_socket_close(listener.socket));
}

/* Woken readers have their reads made together. Each must still get its own outcome. */
TEST(readers_that_wake_together_each_get_their_own) {
  enum { READERS = 24 };
  connection c[READERS];
  fern_future first[READERS], second[READERS];
  for (int i = 0; i < READERS; i++) {
    c[i] = unix_connection(SOCK_STREAM);
    first[i] = parked(read_some, ARG(c[i].near.id));
    second[i] = parked(read_some, ARG(c[i].near.id));
  }
  for (int i = 0; i < READERS; i++) CHECK_EQ(fern_socket_try_write(c[i].far, pattern, i + 1), i + 1);
  for (int i = 0; i < READERS; i++) CHECK_EQ(RESULT(first[i]), i + 1);
  for (int i = 0; i < READERS; i++) CHECK_OK(i % 3 == 0 ? fern_cancel(second[i]) : fern_socket_shutdown(c[i].far, FERN_WRITABLE));
  for (int i = 0; i < READERS; i++) {
    CHECK_EQ(RESULT(second[i]), i % 3 == 0 ? FERN_CANCELLED : 0);
    close_both(c[i]);
  }
}
