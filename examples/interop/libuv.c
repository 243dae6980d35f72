/* Tasks inside a libuv loop, on its thread. A libuv timer feeds a channel; one task sends each number
 * over a socket, and another has it squared on a helper thread and prints it. */
#include <fern_task.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

static fern_channel ticks;
static fern_socket listener;
static uv_poll_t watcher;
static uv_timer_t ticker;

static void require(int64_t status, const char *what) {
  if (status >= 0) return;
  fprintf(stderr, "libuv: %s: %s\n", what, fern_status_text(status));
  exit(1);
}

/* This callback and the uv_poll_t in main are all that joining the two loops takes. */
static void on_readable(uv_poll_t *poll, int status, int events) {
  (void)poll, (void)events;
  require(status, "watching");
  require(fern_loop_turn(), "turning");
}

static void on_tick(uv_timer_t *timer) {
  static char tick;
  tick++;
  require(fern_channel_try_send(ticks, &tick), "ticking");
  if (tick < 5) return;
  fern_channel_close(ticks);
  uv_close((uv_handle_t *)timer, NULL);
}

static fern_value forward(void *address) {
  fern_socket socket = fern_connect(address);
  for (char tick; fern_channel_receive(ticks, &tick) == FERN_OK;) {
    require(fern_sleep(FERN_MILLISECOND), "sleeping");
    require(fern_socket_write(socket, &tick, 1, NULL), "writing");
  }
  return fern_socket_close(socket);
}

static fern_value square(void *tick) { return *(char *)tick * *(char *)tick; }

static fern_value print_squares(void *unused) {
  (void)unused;
  fern_socket socket = fern_accept(listener);
  for (;;) {
    char tick;
    size_t moved;
    fern_value result;
    require(fern_socket_read(socket, &tick, 1, &moved), "reading");
    if (moved == 0) break;
    require(fern_blocking(square, &tick, &result), "squaring");
    printf("%ld\n", (long)result);
  }
  uv_close((uv_handle_t *)&watcher, NULL); /* the task is on libuv's thread, so it may call libuv */
  return fern_socket_close(socket);
}

int main(void) {
  char address[FERN_ADDRESS_SIZE];
  ticks = fern_channel_new(1, FERN_UNBOUNDED);
  listener = fern_listen("127.0.0.1:0");
  require(fern_socket_local_address(listener, address), "listening");

  uv_loop_t *loop = uv_default_loop();
  int fd = fern_loop_fd();
  require(fd, "embedding");
  require(uv_poll_init(loop, &watcher, fd), "watching");
  require(uv_poll_start(&watcher, UV_READABLE, on_readable), "watching");
  uv_timer_init(loop, &ticker);
  uv_timer_start(&ticker, on_tick, 10, 10);

  fern_spawn_options here = {.size = sizeof here, .flags = FERN_STAY};
  require(fern_detach(fern_spawn_with(forward, address, &here)), "spawning");
  require(fern_detach(fern_spawn_with(print_squares, NULL, &here)), "spawning");
  uv_run(loop, UV_RUN_DEFAULT);

  fern_socket_close(listener);
  fern_channel_free(ticks);
  return uv_loop_close(loop) != 0;
}
