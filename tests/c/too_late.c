/* The waits of steps, sockets, files and signals, entered with an interruption already pending.
 * deadlines.c has the same for tasks, channels and locks. */
#include "bodies.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static int drops;
static void count_drop(void *unused) { drops += !unused; }
static fern_step never_resumed(void *frame, fern_value woken, fern_reactor reactor) {
  FAIL("%p was resumed with %ld by %lx", frame, (long)woken, (long)reactor.id);
}

static fern_reactor reactor;
static fern_socket datagrams, signals;
static char address[FERN_ADDRESS_SIZE];
static int file;

/* Each of these could finish at once. */
static void check_every_wait_gives(fern_status status) {
  fern_token token;
  fern_value value;
  CHECK_EQ(fern_reactor_poll(reactor, &token, &value, 1), status);
  CHECK_EQ(fern_reactor_wait(reactor), status);
  fern_step step = fern_wait(fern_reactor_register(reactor, 1), never_resumed, NULL, count_drop);
  CHECK_EQ(fern_run(reactor, &step, 1, &value), status);
  step.token = fern_reactor_register(reactor, 1);
  CHECK_EQ(fern_select(reactor, &step, 1, &(int64_t){0}, &value), status);
  CHECK_OK(fern_batch_begin(reactor, 0));
  CHECK_EQ(fern_batch_round(&(fern_round){reactor, &(fern_order){FERN_ORDER_YIELD}, 1, &(fern_woken){0}, 1}), status);
  CHECK_OK(fern_batch_end(reactor));

  char text[8], from[FERN_ADDRESS_SIZE];
  CHECK_EQ(fern_listen("127.0.0.1:0").id, status);
  CHECK_EQ(fern_connect(address).id, status);
  CHECK_EQ(fern_datagram_bind("127.0.0.1:0").id, status);
  CHECK_EQ(fern_datagram_connect(address).id, status);
  CHECK_EQ(fern_socket_send_to(datagrams, "lost", 4, address), status);
  CHECK_EQ(fern_socket_write_slices(datagrams, &(fern_slice){"lost", 4}, 1, NULL), status);
  CHECK_EQ(fern_socket_read(datagrams, text, sizeof text, NULL), status);
  CHECK_EQ(fern_socket_receive_from(datagrams, text, sizeof text, NULL, from), status);
  CHECK_EQ(fern_signals_wait(signals), status);
  CHECK_EQ(fern_wait_fd(file, FERN_READABLE), status);

  CHECK_EQ(fern_file_open("/dev/null", O_RDONLY, 0), status);
  CHECK_EQ(fern_file_write(file, "lost", 4, 0, NULL), status);
  CHECK_EQ(fern_file_read(file, text, sizeof text, 0, NULL), status);
  CHECK_EQ(fern_file_sync(file), status);
}

TEST(each_fails_at_once_and_has_no_effect) {
  reactor = fern_reactor_new();
  fern_token kept = fern_reactor_register(reactor, 7);
  datagrams = fern_datagram_bind("127.0.0.1:0");
  CHECK_OK(fern_socket_local_address(datagrams, address) | fern_socket_send_to(datagrams, "kept", 4, address));
  signals = fern_signals_open((int[]){SIGUSR1}, 1);
  CHECK_OK(raise(SIGUSR1));
  file = fileno(tmpfile());

  CHECK_OK(fern_timeout_push(0));
  check_every_wait_gives(FERN_TIMED_OUT);
  CHECK_OK(fern_deadline_pop());
  fern_scope scope = fern_scope_open(0);
  CHECK_OK(fern_scope_cancel(scope));
  check_every_wait_gives(FERN_CANCELLED);
  CHECK_OK(fern_scope_close(scope, NULL));

  CHECK_EQ(drops, 4);
  CHECK_EQ(fern_reactor_pending(reactor), 1);
  CHECK_OK(fern_reactor_withdraw(reactor, kept));
  char text[8] = "";
  CHECK_OK(fern_socket_read(datagrams, text, sizeof text - 1, NULL));
  CHECK_TEXT(text, "kept");
  CHECK_EQ(fern_socket_try_read(datagrams, text, sizeof text), -EAGAIN);
  CHECK_EQ(fern_signals_wait(signals), SIGUSR1);
  CHECK_EQ(lseek(file, 0, SEEK_END), 0);
  CHECK_OK(fern_reactor_free(reactor) | fern_socket_close(datagrams) | fern_socket_close(signals) | close(file));
}
