#include "glue.h"

#include <errno.h>

/* core.purpose. */
enum purpose { TO_CONNECT, TO_LISTEN, TO_BIND_DATAGRAMS, TO_CONNECT_DATAGRAMS };

/* Declared with the veneer's own result, the gate is a tail call. That spares a return, which after a
 * system call would be mispredicted. */
HIDDEN fern_status gate_for_status(enum op op, ...) __asm__("gate");

fern_value look_up(void *lookup) { return gate(OP_LOOK_UP, lookup); }

fern_socket fern_listen(const char *address) { return (fern_socket){gate(OP_OPEN_SOCKET, address, TO_LISTEN)}; }
fern_socket fern_connect(const char *address) { return (fern_socket){gate(OP_OPEN_SOCKET, address, TO_CONNECT)}; }
fern_socket fern_datagram_bind(const char *address) { return (fern_socket){gate(OP_OPEN_SOCKET, address, TO_BIND_DATAGRAMS)}; }
fern_socket fern_datagram_connect(const char *address) { return (fern_socket){gate(OP_OPEN_SOCKET, address, TO_CONNECT_DATAGRAMS)}; }
fern_socket fern_socket_adopt(int fd) { return (fern_socket){gate(OP_ADOPT, fd)}; }
fern_socket fern_accept(fern_socket listener) { return (fern_socket){gate(OP_ACCEPT, listener, true)}; }
fern_socket fern_try_accept(fern_socket listener) { return (fern_socket){gate(OP_ACCEPT, listener, false)}; }

fern_status fern_socket_read(fern_socket socket, void *buffer, size_t capacity, size_t *moved) {
  return gate_for_status(OP_READ, socket, buffer, capacity, moved, NULL);
}
fern_status fern_socket_receive_from(fern_socket socket, void *buffer, size_t capacity, size_t *moved, char *from) {
  return gate(OP_READ, socket, buffer, capacity, moved, from);
}
int64_t fern_socket_try_read(fern_socket socket, void *buffer, size_t capacity) { return gate(OP_TRY_READ, socket, buffer, capacity, NULL); }
int64_t fern_socket_try_receive_from(fern_socket socket, void *buffer, size_t capacity, char *from) {
  return gate(OP_TRY_READ, socket, buffer, capacity, from);
}

fern_status fern_socket_write(fern_socket socket, const void *bytes, size_t size, size_t *moved) {
  return gate_for_status(OP_WRITE, socket, bytes, size, moved, NULL);
}
fern_status fern_socket_write_slices(fern_socket socket, const fern_slice *slices, size_t count, size_t *moved) {
  return gate(OP_WRITE_SLICES, socket, slices, count, moved);
}
fern_status fern_socket_send_to(fern_socket socket, const void *bytes, size_t size, const char *to) {
  return to ? gate(OP_WRITE, socket, bytes, size, NULL, to) : -EINVAL;
}
int64_t fern_socket_try_write(fern_socket socket, const void *bytes, size_t size) { return gate(OP_TRY_WRITE, socket, bytes, size, NULL); }
fern_status fern_socket_try_send_to(fern_socket socket, const void *bytes, size_t size, const char *to) {
  int64_t sent = to ? gate(OP_TRY_WRITE, socket, bytes, size, to) : -EINVAL;
  return sent < 0 ? sent : FERN_OK;
}

fern_status fern_socket_shutdown(fern_socket socket, uint32_t directions) { return gate(OP_SHUT_DOWN_SOCKET, socket, directions); }
fern_status fern_socket_local_address(fern_socket socket, char *address) { return gate(OP_SOCKET_ADDRESS, socket, address, false); }
fern_status fern_socket_peer_address(fern_socket socket, char *address) { return gate(OP_SOCKET_ADDRESS, socket, address, true); }
int fern_socket_fd(fern_socket socket) { return gate(OP_SOCKET_FD, socket); }
fern_status fern_socket_close(fern_socket socket) { return gate(OP_CLOSE_SOCKET, socket); }

int32_t fern_wait_fd(int fd, uint32_t events) { return gate(OP_WAIT_FD, fd, events); }
