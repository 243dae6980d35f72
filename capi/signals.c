/* The handler behind fern_signals_open. core/signals.go keeps the routes, and has the protocol. */
#include "glue.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

struct signal_route {
  struct signal_route *next;
  _Atomic uint64_t signals;
  _Atomic pid_t process;
  int writer;
};

static struct signal_routes {
  struct signal_route *_Atomic first;
  _Atomic uint32_t running;
} routes;

static void forward_signal(int signal) {
  int saved_errno = errno;
  unsigned char number = signal;
  routes.running++;
  for (struct signal_route *route = routes.first; route; route = route->next) {
    /* A pipe that is full has 65,536 unread signals, and drops this one. */
    if (route->signals >> (signal - 1) & 1 && route->process == getpid()) (void)!write(route->writer, &number, 1);
  }
  routes.running--;
  errno = saved_errno;
}

fern_socket fern_signals_open(const int *signals, size_t count) {
  return (fern_socket){gate(OP_OPEN_SIGNALS, signals, count, &routes, forward_signal)};
}

int fern_signals_wait(fern_socket signals) {
  unsigned char number;
  size_t moved;
  fern_status status = fern_socket_read(signals, &number, 1, &moved);
  return status != FERN_OK ? status : moved ? number : FERN_CLOSED;
}
