/* Sockets, and task bodies for them, that the cases of input and output share. All of it is on loopback. */
#ifndef SOCKETS_H
#define SOCKETS_H

#include "bodies.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CARRIERS_2 = 1 << 2 };

#define SOCKET(arg) HANDLE(fern_socket, arg)
#define OPENED(call)                          \
  ({                                          \
    fern_socket socket_ = (call);             \
    CHECK_OK(fern_handle_status(socket_.id)); \
    socket_;                                  \
  })
#define CHECK_FAILS(call, status) CHECK_EQ(fern_handle_status((call).id), status)
/* The status or result of a call, made with a deadline that is soon over. */
#define BRIEFLY(call)                      \
  ({                                       \
    CHECK_OK(fern_timeout_push(A_MOMENT)); \
    __auto_type outcome_ = (call);         \
    CHECK_OK(fern_deadline_pop());         \
    outcome_;                              \
  })

typedef struct { fern_socket socket; char address[FERN_ADDRESS_SIZE]; } endpoint;

static inline endpoint bound(fern_socket socket) {
  endpoint e = {OPENED(socket)};
  CHECK_OK(fern_socket_local_address(socket, e.address));
  return e;
}
static inline endpoint listening(void) { return bound(fern_listen("127.0.0.1:0")); }

typedef struct { fern_socket near, far; } connection;

static inline connection connection_at(const char *address) {
  endpoint listener = bound(fern_listen(address));
  connection c = {OPENED(fern_connect(listener.address))};
  c.far = OPENED(fern_accept(listener.socket));
  CHECK_OK(fern_socket_close(listener.socket));
  return c;
}
static inline connection tcp_connection(void) { return connection_at("127.0.0.1:0"); }

static inline connection adopted(int near, int far) { return (connection){OPENED(fern_socket_adopt(near)), OPENED(fern_socket_adopt(far))}; }
static inline connection unix_connection(int style) {
  int ends[2];
  CHECK_EQ(socketpair(AF_UNIX, style, 0, ends), 0);
  return adopted(ends[0], ends[1]);
}
/* near reads what far writes. */
static inline connection pipe_connection(int flags) {
  int ends[2];
  CHECK_EQ(pipe2(ends, flags), 0);
  return adopted(ends[0], ends[1]);
}
static inline void close_both(connection c) {
  CHECK_OK(fern_socket_close(c.near));
  CHECK_OK(fern_socket_close(c.far));
}

/* A listener that accepts nothing and whose backlog is full, so that a connect to it hangs. */
typedef struct { endpoint listener; fern_socket filler; } dead_end;
static inline dead_end dead_end_at(const char *address) {
  dead_end d = {bound(fern_listen(address))};
  CHECK_EQ(listen(fern_socket_fd(d.listener.socket), 0), 0);
  d.filler = OPENED(fern_connect(d.listener.address));
  CHECK_EQ(poll(&(struct pollfd){fern_socket_fd(d.listener.socket), POLLIN}, 1, -1), 1);
  return d;
}
static inline void close_dead_end(dead_end d) { close_both((connection){d.filler, d.listener.socket}); }

/* A port that is ours and refuses connections, for as long as the socket is open. */
static inline endpoint refusing(void) {
  struct sockaddr loopback = {AF_INET, {0, 0, 127, 0, 0, 1}};
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  CHECK_EQ(bind(fd, &loopback, sizeof loopback), 0);
  return bound(fern_socket_adopt(fd));
}

static inline void say(fern_socket socket, const char *text) { CHECK_OK(fern_socket_write(socket, text, strlen(text), NULL)); }

/* One read must give exactly this; "" is the end of the stream. */
#define HEAR(socket, want)                                                \
  do {                                                                    \
    char heard_[64] = "";                                                 \
    size_t moved_ = 99;                                                   \
    CHECK_OK(fern_socket_read(socket, heard_, sizeof heard_ - 1, &moved_)); \
    CHECK_TEXT(heard_, want);                                             \
    CHECK_EQ(moved_, strlen(want));                                       \
  } while (0)

/* Returns the count of bytes that one read gives, or its status. */
static inline fern_value read_some(void *socket) {
  char buffer[64];
  size_t moved;
  fern_status status = fern_socket_read(SOCKET(socket), buffer, sizeof buffer, &moved);
  return status ? status : (fern_value)moved;
}
static inline fern_value read_to_end(void *socket) {
  fern_value total = 0;
  for (fern_value got; (got = read_some(socket)) != 0; total += got) CHECK_GE(got, 1);
  return total;
}
static inline fern_value write_for_ever(void *socket) {
  static const char zeros[1 << 16];
  fern_status status;
  while ((status = fern_socket_write(SOCKET(socket), zeros, sizeof zeros, NULL)) == FERN_OK) {}
  return status;
}
static inline fern_value accept_one(void *listener) { return fern_accept(SOCKET(listener)).id; }
static inline fern_value close_socket(void *socket) { return fern_socket_close(SOCKET(socket)); }

/* Echoes until the end of the stream, and closes the socket. */
static inline fern_value echo(void *socket) {
  char buffer[4096];
  for (size_t moved; fern_socket_read(SOCKET(socket), buffer, sizeof buffer, &moved) == FERN_OK && moved;)
    CHECK_OK(fern_socket_write(SOCKET(socket), buffer, moved, NULL));
  return close_socket(socket);
}

/* Makes this thread's next read of an idle socket rely on what it remembers. */
static inline void find_empty(fern_socket socket) { CHECK_EQ(BRIEFLY(read_some(ARG(socket.id))), FERN_TIMED_OUT); }

static inline bool is_readable(int fd, int milliseconds) { return poll(&(struct pollfd){fd, POLLIN}, 1, milliseconds) == 1; }
static inline bool is_open(int fd) { return fcntl(fd, F_GETFD) >= 0; }

/* Leaves no descriptor to be had, and returns the limit to restore. */
static inline struct rlimit exhaust_descriptors(void) {
  struct rlimit before;
  CHECK_EQ(getrlimit(RLIMIT_NOFILE, &before), 0);
  int lowest_free = dup(STDOUT_FILENO);
  close(lowest_free);
  CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){lowest_free, before.rlim_max}), 0);
  return before;
}

#endif
