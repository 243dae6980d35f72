/* An echo server on libuv at its fastest: one shared buffer, and writes that queue no request. */
#include "echo_server.h"

#include <uv.h>

static char buffer[64 << 10];
static size_t buffer_size;

static void lend_buffer(uv_handle_t *, size_t, uv_buf_t *lent) { *lent = uv_buf_init(buffer, buffer_size); }
static void free_handle(uv_handle_t *handle) { free(handle); }

static void on_read(uv_stream_t *stream, ssize_t moved, const uv_buf_t *) {
  if (moved < 0) uv_close((uv_handle_t *)stream, free_handle);
  if (moved > 0) CHECK(uv_try_write(stream, &(uv_buf_t){buffer, moved}, 1) == moved);
}

static void on_connection(uv_stream_t *listener, int status) {
  uv_tcp_t *client = malloc(sizeof *client);
  CHECK(!status && client && !uv_tcp_init(listener->loop, client) && !uv_accept(listener, (uv_stream_t *)client));
  CHECK(!uv_read_start((uv_stream_t *)client, lend_buffer, on_read));
}

int main(int argc, char **argv) {
  buffer_size = read_buffer_size(argc, argv);
  if (threads != 1) unsupported();
  uv_tcp_t listener;
  int fd;
  struct sockaddr_in address = any_loopback_port();
  CHECK(!uv_tcp_init(uv_default_loop(), &listener) && !uv_tcp_bind(&listener, (struct sockaddr *)&address, 0));
  CHECK(!uv_tcp_nodelay(&listener, 1) && !uv_listen((uv_stream_t *)&listener, SOMAXCONN, on_connection));
  CHECK(!uv_fileno((uv_handle_t *)&listener, &fd));
  announce_port(fd);
  return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
