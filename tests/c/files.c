/* Files, and signals. */
#include "sockets.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

TEST(a_file_is_written_and_read_back, .callers = HOST | TASK) {
  CHECK_EQ(chdir(getenv("TMPDIR")), 0);
  CHECK_EQ(fern_file_open("file", O_RDONLY, 0), -ENOENT);
  int fd = fern_file_open("file", O_RDWR | O_CREAT, 0600);
  CHECK_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
  char text[32] = "";
  size_t moved;
  CHECK_OK(fern_file_write(fd, "hello ", 6, -1, &moved));
  CHECK_EQ(moved, 6);
  CHECK_OK(fern_file_write(fd, "J", 1, 0, NULL));
  CHECK_OK(fern_file_write(fd, "world", 5, -1, NULL));
  CHECK_OK(fern_file_sync(fd));
  CHECK_OK(fern_file_read(fd, text, sizeof text, 0, &moved));
  CHECK_EQ(moved, 11);
  CHECK_TEXT(text, "Jello world");
  CHECK_OK(fern_file_read(fd, text, sizeof text, -1, &moved));
  CHECK_EQ(moved, 0);
  CHECK_EQ(fern_file_read(fd, text, 1, -2, NULL), -EINVAL);
  CHECK_EQ(fern_file_read(fd, NULL, 1, 0, NULL), -EINVAL);
  CHECK_EQ(fern_file_open(NULL, O_RDONLY, 0), -EINVAL);

  CHECK_OK(fern_timeout_push(0));
  CHECK_EQ(fern_file_read(fd, text, 1, 0, &moved), FERN_TIMED_OUT);
  CHECK_EQ(moved, 0);
  CHECK_OK(fern_file_close(fd));
  CHECK_OK(fern_deadline_pop());
  CHECK(!is_open(fd));
  CHECK_EQ(fern_file_close(-1), -EBADF);
  CHECK_EQ(fern_file_sync(-1), -EBADF);
}

static fern_value read_fifo(void *text) {
  int fd = fern_file_open("fifo", O_RDONLY, 0);
  CHECK_OK(fern_file_read(fd, text, 6, -1, NULL));
  return fern_file_close(fd);
}

TEST(a_file_that_stalls_parks_only_its_caller) {
  CHECK(chdir(getenv("TMPDIR")) == 0 && mkfifo("fifo", 0600) == 0);
  char text[8] = "";
  fern_future reader = parked(read_fifo, text);
  int fd = fern_file_open("fifo", O_WRONLY, 0);
  CHECK_OK(fern_file_write(fd, "abc", 3, -1, NULL));
  CHECK_EQ(BRIEFLY(fern_wait_done(reader)), FERN_TIMED_OUT);
  CHECK_OK(fern_file_write(fd, "def", 3, -1, NULL));
  CHECK_OK(RESULT(reader));
  CHECK_TEXT(text, "abcdef");
  CHECK_EQ(fern_file_write(fd, "x", 1, -1, NULL), -EPIPE);
  CHECK_OK(fern_file_close(fd));
}

static atomic_int host_saw;
static void host_handler(int signal) { host_saw = signal; }
static fern_value wait_for_signal(void *signals) { return fern_signals_wait(SOCKET(signals)); }

TEST(each_socket_gets_its_signals_and_the_last_close_restores_the_handler) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = host_handler, .sa_flags = SA_ONSTACK}, NULL);
  fern_socket both = OPENED(fern_signals_open((int[]){SIGUSR1, SIGTERM, SIGUSR1}, 3)), one = OPENED(fern_signals_open((int[]){SIGUSR1}, 1));
  fern_future waiter = fern_spawn(wait_for_signal, ARG(one.id));
  kill(getpid(), SIGTERM);
  CHECK_EQ(fern_signals_wait(both), SIGTERM);
  kill(getpid(), SIGUSR1);
  CHECK_EQ(fern_signals_wait(both), SIGUSR1);
  CHECK_EQ(RESULT(waiter), SIGUSR1);
  CHECK_OK(fern_socket_close(both));
  raise(SIGUSR1);
  raise(SIGUSR1);
  for (int i = 0; i < 2; i++) CHECK_EQ(fern_signals_wait(one), SIGUSR1);
  waiter = parked(wait_for_signal, ARG(one.id));
  CHECK_OK(fern_socket_close(one));
  CHECK_EQ(RESULT(waiter), FERN_CLOSED);
  CHECK_EQ(host_saw, 0);
  raise(SIGUSR1);
  CHECK_EQ(host_saw, SIGUSR1);
}

TEST(a_signal_that_cannot_be_caught_changes_nothing, .carriers = CARRIERS_0, .gate = "direct") {
  int bad[] = {0, -1, 65, SIGKILL, SIGSTOP, SIGSEGV, 32 /* the C library's own */};
  for (size_t i = 0; i < COUNT(bad); i++) CHECK_FAILS(fern_signals_open((int[]){SIGUSR2, bad[i]}, 2), -EINVAL);
  CHECK_FAILS(fern_signals_open(NULL, 1), -EINVAL);
  CHECK(signal(SIGUSR2, SIG_DFL) == SIG_DFL);
}

TEST(parent_and_child_each_get_their_own_signals, .gate = "direct", .not_emulated = "qemu cannot start threads after a fork") {
  fern_socket signals = OPENED(fern_signals_open((int[]){SIGUSR1, SIGUSR2}, 2));
  find_empty(signals);
  raise(SIGUSR1);
  pid_t child = fork();
  if (child == 0) {
    find_empty(signals);
    raise(SIGUSR2);
    raise(SIGUSR2);
    _exit(fern_signals_wait(signals));
  }
  int status;
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK_EQ(status, SIGUSR2 << 8);
  CHECK_EQ(fern_signals_wait(signals), SIGUSR1);
  find_empty(signals);
  CHECK_OK(fern_socket_close(signals));
}
