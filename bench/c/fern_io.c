/* An echo server with a task for each connection. */
#include "echo_server.h"

#include <fern_task.h>

static size_t buffer_size;

static fern_value echo(void *id) {
  fern_socket socket = {(uintptr_t)id};
  char buffer[buffer_size];
  for (size_t moved; fern_socket_read(socket, buffer, buffer_size, &moved) == FERN_OK && moved > 0;)
    if (fern_socket_write(socket, buffer, moved, NULL) != FERN_OK) break;
  return fern_socket_close(socket);
}

static fern_value accept_all(void *listener) {
  for (;;) {
    fern_socket socket = fern_accept(*(fern_socket *)listener);
    CHECK(!fern_handle_status(socket.id) && !fern_detach(fern_spawn(echo, (void *)(uintptr_t)socket.id)));
  }
  return 0;
}

int main(int argc, char **argv) {
  buffer_size = read_buffer_size(argc, argv);
  CHECK(!fern_set_carriers(threads == 1 ? 0 : threads));
  fern_socket listener = fern_listen("127.0.0.1:0");
  announce_port(fern_socket_fd(listener));
  return fern_wait_done(fern_spawn(accept_all, &listener));
}
