/* Descriptors that come from elsewhere: adopted ones, and those of fern_wait_fd. */
#include "children.h"
#include "sockets.h"

#include <sys/eventfd.h>

static int open_terminal(int *master) {
  *master = posix_openpt(O_RDWR | O_NOCTTY);
  if (*master < 0) test_skip("there are no pseudoterminals");
  CHECK(grantpt(*master) == 0 && unlockpt(*master) == 0);
  int terminal = open(ptsname(*master), O_RDWR | O_NOCTTY);
  CHECK_GE(terminal, 0);
  return terminal;
}

static bool blocks(int fd) { return !(fcntl(fd, F_GETFL) & O_NONBLOCK); }

TEST(a_terminal_gives_each_line_and_stays_blocking_for_its_shell) {
  int master, shell = open_terminal(&master);
  fern_socket input = OPENED(fern_socket_adopt(dup(shell))), output = OPENED(fern_socket_adopt(dup(shell)));
  fern_socket keyboard = OPENED(fern_socket_adopt(master));
  CHECK(blocks(shell));
  CHECK_OK(fern_socket_close(output));
  find_empty(input);
  say(keyboard, "one\ntwo\n");
  HEAR(input, "one\n");
  HEAR(input, "two\n");
  close_both((connection){input, keyboard});
  CHECK(blocks(shell));
  close(shell);
}

TEST(whatever_is_adopted_blocks_again_after_the_close, .carriers = CARRIERS_0) {
  int fds[6];
  CHECK(pipe(fds) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, fds + 2) == 0);
  fds[4] = open_terminal(&fds[5]);
  for (size_t i = 0; i < COUNT(fds); i++) {
    int duplicate = dup(fds[i]);
    fern_socket socket = OPENED(fern_socket_adopt(duplicate));
    CHECK_EQ(fern_socket_fd(socket), duplicate);
    CHECK(!blocks(duplicate));
    CHECK_OK(fern_socket_close(socket));
    CHECK(blocks(fds[i]));
  }
  for (size_t i = 0; i < COUNT(fds); i++) close(fds[i]);
}

/* The master of a terminal cannot be opened anew, so its duplicates share one flag. */
TEST(a_shared_flag_stays_until_the_last_close, .carriers = CARRIERS_0) {
  int master, other_master, terminal = open_terminal(&master), other_terminal = open_terminal(&other_master);
  fern_socket unrelated = OPENED(fern_socket_adopt(dup(other_master)));
  fern_socket first = OPENED(fern_socket_adopt(dup(master))), second = OPENED(fern_socket_adopt(dup(master)));
  CHECK_OK(fern_socket_close(first));
  CHECK(!blocks(master));
  CHECK_OK(fern_socket_close(second));
  CHECK(blocks(master) && !blocks(other_master) && !(fcntl(master, F_GETFL) & O_APPEND));
  CHECK_OK(fern_socket_close(unrelated));
  int all[] = {master, other_master, terminal, other_terminal};
  for (size_t i = 0; i < COUNT(all); i++) close(all[i]);
}

TEST(an_adopted_file_is_always_ready) {
  CHECK_EQ(chdir(getenv("TMPDIR")), 0);
  fern_socket writer = OPENED(fern_socket_adopt(creat("file", 0600))), reader = OPENED(fern_socket_adopt(open("file", O_RDONLY)));
  say(writer, "text");
  CHECK_OK(fern_choose(&(fern_case){FERN_CASE_SOCKET, FERN_READABLE, reader.id}, 1, NULL));
  HEAR(reader, "text");
  HEAR(reader, "");
  CHECK_EQ(fern_wait_fd(fern_socket_fd(reader), FERN_READABLE), FERN_READABLE);
  close_both((connection){reader, writer});
}

static fern_value wait_readable(void *fd) { return fern_wait_fd(NUMBER(fd), FERN_READABLE); }
static fern_value wait_writable(void *fd) { return fern_wait_fd(NUMBER(fd), FERN_WRITABLE); }

TEST(a_reader_and_a_writer_both_wake, .callers = HOST | TASK) {
  int ends[2];
  char block[4096] = "";
  CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
  CHECK_EQ(fern_wait_fd(ends[0], FERN_READABLE | FERN_WRITABLE), FERN_WRITABLE);
  while (write(ends[0], block, sizeof block) > 0) {}
  fern_future reader = parked(wait_readable, ARG(ends[0])), writer = parked(wait_writable, ARG(ends[0]));
  fern_future cancelled = parked(wait_readable, ARG(ends[0]));
  CHECK_OK(fern_cancel(cancelled));
  CHECK_EQ(RESULT(cancelled), FERN_CANCELLED);
  CHECK_EQ(write(ends[1], "x", 1), 1);
  CHECK_EQ(RESULT(reader), FERN_READABLE);
  CHECK(fern_is_alive(writer));
  while (read(ends[1], block, sizeof block) > 0) {}
  CHECK_EQ(RESULT(writer), FERN_WRITABLE);
  CHECK_EQ(fern_wait_fd(ends[0], 0), -EINVAL);
  close(ends[0]);
  close(ends[1]);
  CHECK_EQ(wait_readable(ARG(ends[0])), -EBADF);
  CHECK_EQ(wait_readable(ARG(-1)), -EBADF);
}

TEST(the_owner_may_close_and_reuse_a_number_during_a_wait) {
  for (int keep_duplicate = 0; keep_duplicate < 2; keep_duplicate++) {
    int old[2], new[2];
    CHECK(pipe(old) == 0 && pipe(new) == 0);
    int duplicate = keep_duplicate ? dup(old[0]) : -1;
    fern_future waiter = parked(wait_readable, ARG(old[0]));
    CHECK_EQ(dup2(new[0], old[0]), old[0]);
    if (keep_duplicate) CHECK_EQ(write(old[1], "x", 1), 1);
    fern_future heir = parked(wait_readable, ARG(old[0]));
    CHECK_EQ(RESULT(waiter), -EBADF);
    CHECK_EQ(BRIEFLY(fern_wait_done(heir)), FERN_TIMED_OUT);
    CHECK_EQ(write(new[1], "x", 1), 1);
    CHECK_EQ(RESULT(heir), FERN_READABLE);
    int all[] = {old[0], old[1], new[0], new[1], duplicate};
    for (size_t i = 0; i < COUNT(all); i++) close(all[i]);
  }
}

TEST(a_socket_and_its_raw_descriptor_may_be_awaited_together) {
  connection c = tcp_connection();
  void *fd = ARG(fern_socket_fd(c.near));
  for (int round = 0; round < 2; round++) {
    fern_future reader = parked(read_some, ARG(c.near.id));
    CHECK_EQ(wait_writable(fd), FERN_WRITABLE);
    say(c.far, "one");
    CHECK_EQ(RESULT(reader), 3);

    fern_future watcher = parked(wait_readable, fd);
    find_empty(c.near);
    say(c.far, "two");
    CHECK_EQ(RESULT(watcher), FERN_READABLE);
    HEAR(c.near, "two");
  }
  close_both(c);
}

static fern_value read_counter(void *socket) { return fern_socket_read(SOCKET(socket), &(uint64_t){0}, sizeof(uint64_t), NULL); }

static int blocking_listener(void) {
  endpoint listener = listening();
  int fd = dup(fern_socket_fd(listener.socket));
  CHECK_OK(fern_socket_close(listener.socket));
  CHECK_OK(fcntl(fd, F_SETFL, 0));
  return fd;
}

TEST(a_parents_close_cannot_make_its_child_block_a_thread, .carriers = CARRIERS_0, .seconds = 10, .gate = "direct") {
  struct { int fd; fern_task_fn wait; } kinds[] = {{blocking_listener(), accept_one}, {eventfd(0, 0), read_counter}};
  for (size_t i = 0; i < COUNT(kinds); i++) {
    fern_socket shared = OPENED(fern_socket_adopt(kinds[i].fd));
    pid_t child = fork_child();
    if (child == 0) {
      HOLD_THREAD_UNTIL(blocks(kinds[i].fd));
      CHECK_EQ(BRIEFLY(kinds[i].wait(ARG(shared.id))), FERN_TIMED_OUT);
      _exit(0);
    }
    CHECK_OK(fern_socket_close(shared));
    CHECK_EQ(child_status(child), 0);
  }
}

TEST(a_wrong_poller_is_reported_once_and_does_no_harm, .carriers = CARRIERS_0) {
  int ends[2];
  CHECK_OK(pipe(ends));
  CHECK_OK(setenv("FERN_POLLER", "select", true));
  test_capture_begin();
  for (int i = 0; i < 2; i++) {
    CHECK_EQ(fern_wait_fd(ends[1], FERN_WRITABLE), FERN_WRITABLE);
    CHECK_OK(fern_shutdown(FERN_FOREVER)); /* closes the poller */
  }
  CHECK_TEXT(test_capture_end(), "fern: FERN_POLLER names no poller; it accepts epoll or poll. Using epoll\n");
  close(ends[0]);
  close(ends[1]);
}
