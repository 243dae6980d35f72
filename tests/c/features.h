/* Small workloads that between them use each feature. Any call in them may fail: they go on, check
 * that nothing is lost or done twice, and leave nothing open. The fault tests and the soak run them. */
#ifndef FEATURES_H
#define FEATURES_H

#include "bodies.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

static atomic_long failures;
static _Atomic fern_status last_failure;

static bool works(int64_t result) {
  if (result >= 0) return true;
  last_failure = result;
  failures++;
  return false;
}
#define MADE(handle) works((int64_t)(handle).id)

/* In a scope, one task's failure must end the others' waits. */
static fern_value or_throw(int64_t result) { return works(result) ? 0 : fern_throw(result, "failed"); }

static void spawn_or_cancel(fern_scope scope, fern_task_fn fn, void *arg) {
  if (!works(fern_scope_spawn(scope, fn, arg))) fern_scope_cancel(scope);
}

/* What has been handed to the library, and not yet seen again. */
static atomic_long arguments_out, results_out;
static void drop_argument(void *copy) { arguments_out -= *(long *)copy; }
static void drop_result(fern_value result) { results_out -= result; }

static fern_value turn_argument_into_result(void *copy) {
  fern_sleep(20 * FERN_MICROSECOND);
  results_out++;
  drop_argument(copy);
  return 1;
}

static fern_future spawn_accounted(int variety, fern_scope scope) {
  static const long argument[16] = {1};
  fern_future task = SPAWN(turn_argument_into_result, (void *)argument, .name = "accounted", .arg_size = variety % 2 ? 8 : sizeof argument,
                           .stack_size = variety % 3 ? 0 : 64 << 10, .drop_arg = drop_argument, .drop_result = drop_result, .scope = scope);
  arguments_out += MADE(task);
  return task;
}

static void take_result(fern_status status, const fern_value *result) {
  if (!works(status)) return;
  CHECK_EQ(*result, 1);
  results_out--;
}

static void use_tasks(void) {
  fern_future tasks[6];
  fern_value result;
  for (int i = 0; i < 6; i++) tasks[i] = spawn_accounted(i, (fern_scope){0});
  works(fern_detach(tasks[0]));
  works(fern_wait_done(tasks[1]));
  for (int i = 1; i < 4; i++) take_result(fern_await(tasks[i], &result), &result);
  int64_t winner;
  take_result(fern_race_ok(tasks + 4, 2, &winner, &result), &result);
  /* A race that could not begin has consumed nothing. */
  for (int i = 4; i < 6 && winner < 0; i++) take_result(fern_await(tasks[i], &result), &result);
}

static fern_value set_local_then_throw(void *key) {
  static long one = 1;
  arguments_out += works(fern_local_set(HANDLE(fern_local, key), &one));
  return fern_throw(3, "on purpose");
}

static void use_scopes(void) {
  fern_local key = fern_local_new(drop_argument);
  bool has_deadline = works(fern_timeout_push(AN_HOUR));
  fern_scope outer = fern_scope_open(2);
  for (int i = 0; i < 3; i++) works(fern_detach(spawn_accounted(i, outer)));
  bool shielded = works(fern_shield_push());
  fern_scope inner = fern_scope_open(0);
  spawn_or_cancel(inner, sleep_forever, NULL);
  spawn_or_cancel(inner, set_local_then_throw, ARG(key.id));
  fern_value code;
  fern_status status = fern_scope_close(inner, &code);
  if (status == FERN_THROWN) CHECK_EQ(code, 3);
  else works(status);
  if (shielded) CHECK_OK(fern_shield_pop());
  works(fern_scope_close(outer, NULL));
  if (has_deadline) CHECK_OK(fern_deadline_pop());
  works(fern_local_free(key));
}

typedef struct {
  fern_channel channels[2];
  long sent, received;
} conveyor;

static fern_value produce(void *self) {
  conveyor *c = self;
  fern_status status = FERN_OK;
  while (c->sent < 200 && (status = fern_channel_send(c->channels[c->sent % 50 == 49], &(long){1})) == FERN_OK) c->sent++;
  return or_throw(status);
}

static fern_value consume(void *self) {
  conveyor *c = self;
  long item;
  fern_case cases[20] = {{FERN_CASE_RECEIVE, 0, c->channels[0].id, &item}, {FERN_CASE_RECEIVE, 0, c->channels[1].id, &item}};
  fern_status status = FERN_OK;
  while (c->received < 200 && (status = fern_choose(cases, COUNT(cases), &(int64_t){0})) == FERN_OK) c->received += item;
  return or_throw(status);
}

static void use_channels(void) {
  conveyor c = {{fern_channel_new(sizeof(long), FERN_UNBOUNDED), fern_channel_new(sizeof(long), 0)}};
  fern_scope scope = fern_scope_open(0);
  spawn_or_cancel(scope, consume, &c);
  spawn_or_cancel(scope, produce, &c);
  works(fern_scope_close(scope, NULL));
  for (long item; fern_channel_try_receive(c.channels[0], &item) == FERN_OK;) c.received += item;
  CHECK_EQ(c.received, c.sent);
  for (int i = 0; i < 2; i++) works(fern_channel_free(c.channels[i]));
}

typedef struct {
  fern_mutex mutex;
  fern_condition changed;
  fern_semaphore permit;
  fern_event go;
  int arrived;
} meeting;

static fern_value meet(void *self) {
  meeting *m = self;
  fern_status status;
  if ((status = fern_event_wait(m->go)) || (status = fern_semaphore_acquire(m->permit))) return or_throw(status);
  fern_yield();
  CHECK_OK(fern_semaphore_release(m->permit));
  if ((status = fern_mutex_lock(m->mutex))) return or_throw(status);
  m->arrived++;
  status = fern_condition_broadcast(m->changed);
  while (status == FERN_OK && m->arrived < 3) status = fern_condition_wait(m->changed, m->mutex);
  CHECK_OK(fern_mutex_unlock(m->mutex));
  return or_throw(status);
}

static void use_locks(void) {
  meeting m = {fern_mutex_new(), fern_condition_new(), fern_semaphore_new(1), fern_event_new()};
  fern_scope scope = fern_scope_open(0);
  for (int i = 0; i < 3; i++) spawn_or_cancel(scope, meet, &m);
  if (!works(fern_event_set(m.go))) fern_scope_cancel(scope);
  works(fern_scope_close(scope, NULL));
  works(fern_mutex_free(m.mutex) | fern_condition_free(m.changed) | fern_semaphore_free(m.permit) | fern_event_free(m.go));
}

static void use_helpers(void) {
  fern_future call = fern_spawn_blocking(identity, ARG(5));
  fern_value result;
  if (works(fern_await(call, &result))) CHECK_EQ(result, 5);
  int fd = fern_file_open("/proc/self/exe", O_RDONLY, 0);
  if (!works(fd)) return;
  char magic[4];
  if (works(fern_file_read(fd, magic, sizeof magic, 0, NULL))) CHECK(memcmp(magic, "\177ELF", sizeof magic) == 0);
  CHECK_OK(fern_file_close(fd));
}

static fern_value write_soon(void *fd) {
  fern_sleep(50 * FERN_MICROSECOND);
  return write(NUMBER(fd), "!", 1) != 1;
}

static void use_descriptors(void) {
  int ends[2];
  if (!works(pipe2(ends, O_CLOEXEC))) return;
  fern_scope scope = fern_scope_open(0);
  spawn_or_cancel(scope, write_soon, ARG(ends[1]));
  if (MADE(scope)) works(fern_wait_fd(ends[0], FERN_READABLE));
  works(fern_scope_close(scope, NULL));
  CHECK_OK(close(ends[1]));
  fern_socket adopted = fern_socket_adopt(ends[0]);
  char text[2];
  size_t moved;
  if (works(fern_socket_read(adopted, text, sizeof text, &moved)) && failures == 0) CHECK_EQ(moved, 1);
  CHECK_OK(MADE(adopted) ? fern_socket_close(adopted) : close(ends[0]));
  int loop = fern_loop_fd();
  if (loop != FERN_WRONG_THREAD) works(loop);
  works(fern_loop_turn());
}

enum { STREAMED = 48 << 10 };

typedef struct {
  fern_socket listener;
  char address[FERN_ADDRESS_SIZE];
  size_t written, read;
} stream;

static fern_value accept_and_read(void *self) {
  stream *s = self;
  fern_socket peer = fern_accept(s->listener);
  unsigned char buffer[16 << 10];
  fern_status status;
  for (size_t moved; (status = fern_socket_read(peer, buffer, sizeof buffer, &moved)) == FERN_OK && moved > 0; s->read += moved)
    for (size_t i = 0; i < moved; i++) CHECK_EQ(buffer[i], (s->read + i) % 251);
  fern_socket_close(peer);
  return or_throw(status);
}

static fern_value connect_and_write(void *self) {
  stream *s = self;
  unsigned char bytes[STREAMED];
  for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = i % 251;
  fern_socket peer = fern_connect(s->address);
  fern_sleep(50 * FERN_MICROSECOND);
  fern_status status = fern_socket_write_slices(peer, (fern_slice[]){{bytes, 1}, {bytes + 1, sizeof bytes - 1}}, 2, &s->written);
  if (status == FERN_OK) status = fern_socket_shutdown(peer, FERN_WRITABLE);
  fern_socket_close(peer);
  return or_throw(status);
}

/* One token is drained, and the other left to the reactor's end. */
static void connect_by_tokens(const char *address) {
  fern_reactor reactor = fern_reactor_new();
  fern_token token;
  fern_value connected;
  for (int i = 0; i < 2; i++) works(fern_reactor_register_connect(reactor, address) ? FERN_OK : -ENOMEM);
  int64_t count = fern_reactor_poll(reactor, &token, &connected, 1);
  if (works(count) && count > 0 && works(connected)) CHECK_OK(fern_socket_close((fern_socket){connected}));
  works(fern_reactor_free(reactor));
}

static void use_streams(void) {
  stream s = {fern_listen("127.0.0.1:0")};
  if (works(fern_socket_local_address(s.listener, s.address))) {
    fern_scope scope = fern_scope_open(0);
    spawn_or_cancel(scope, accept_and_read, &s);
    spawn_or_cancel(scope, connect_and_write, &s);
    if (works(fern_scope_close(scope, NULL)) && failures == 0) CHECK_EQ(s.read, STREAMED);
    CHECK_LE(s.read, s.written);
    connect_by_tokens(s.address);
  }
  fern_socket_close(s.listener);
}

static void use_datagrams(void) {
  fern_socket server = fern_datagram_bind("127.0.0.1:0");
  char address[FERN_ADDRESS_SIZE], from[FERN_ADDRESS_SIZE], text[8] = "";
  if (works(fern_socket_local_address(server, address))) {
    fern_socket client = fern_datagram_connect(address);
    if (works(fern_socket_write(client, "ping", 4, NULL)) && works(fern_socket_receive_from(server, text, 7, NULL, from)) &&
        works(fern_socket_send_to(server, text, 4, from)) && works(fern_socket_read(client, text + 1, 6, NULL)))
      CHECK_TEXT(text, "pping");
    fern_socket_close(client);
  }
  fern_socket_close(server);
  /* A lookup that has no reason to ask a name server. */
  fern_status status = fern_handle_status(fern_datagram_connect("127.0.0.1:no-such-service").id);
  if (status != FERN_NO_SUCH_HOST) CHECK(!works(status));
}

static void use_signals(void) {
  fern_socket signals = fern_signals_open((int[]){SIGUSR2}, 1);
  if (!MADE(signals)) return;
  /* Not to the process: the signal must have arrived by the time that its handler goes. */
  sigset_t only, before;
  sigemptyset(&only);
  sigaddset(&only, SIGUSR2);
  pthread_sigmask(SIG_UNBLOCK, &only, &before);
  raise(SIGUSR2);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  int number = fern_signals_wait(signals);
  if (works(number)) CHECK_EQ(number, SIGUSR2);
  CHECK_OK(fern_socket_close(signals));
}

typedef struct {
  int waits_left;
  long *ends; /* resumed for the last time, or dropped */
} countdown;

static void end_countdown(void *frame) { ++*((countdown *)frame)->ends; }

static fern_step count_down(void *frame, fern_value woken, fern_reactor reactor) {
  countdown *c = frame;
  if (!works(woken) || c->waits_left == 0) return end_countdown(c), fern_done(woken);
  fern_token token = --c->waits_left % 2 ? fern_reactor_register(reactor, 1) : fern_reactor_register_timer(reactor, 10 * FERN_MICROSECOND, 1);
  return fern_wait(token, count_down, c, end_countdown);
}

static void use_steps(void) {
  fern_reactor reactor = fern_reactor_new();
  fern_channel channel = fern_channel_new(0, 1);
  fern_future task = fern_spawn(identity, NULL);
  fern_token remote = fern_reactor_register_remote(reactor);
  works(fern_reactor_complete(reactor, remote, 1));
  fern_token firsts[20] = {remote, fern_reactor_register_future(reactor, task),
                           fern_reactor_register_channel(reactor, channel, FERN_READABLE | FERN_WRITABLE),
                           fern_reactor_register_case(reactor, &(fern_case){FERN_CASE_SEND, 0, channel.id})};
  countdown frames[COUNT(firsts)];
  fern_step steps[COUNT(firsts)];
  fern_value results[COUNT(firsts)];
  long ends = 0;
  for (size_t i = 0; i < 2 * COUNT(steps); i++) {
    size_t at = i % COUNT(steps);
    frames[at] = (countdown){2, &ends};
    steps[at] = fern_wait(i < 4 ? firsts[i] : fern_reactor_register(reactor, 1), count_down, &frames[at], end_countdown);
    if (i == COUNT(steps) - 1) works(fern_run(reactor, steps, COUNT(steps), results));
  }
  works(fern_select(reactor, steps, COUNT(steps), &(int64_t){0}, results));
  CHECK_EQ(ends, 2 * COUNT(steps));
  works(fern_await(task, NULL) | fern_channel_free(channel) | fern_reactor_free(reactor));
}

static void (*const features[])(void) = {use_tasks,       use_scopes,  use_channels,  use_locks,   use_helpers,
                                         use_descriptors, use_streams, use_datagrams, use_signals, use_steps};

static inline void use_everything(void) {
  for (size_t i = 0; i < COUNT(features); i++) features[i]();
}

#endif
