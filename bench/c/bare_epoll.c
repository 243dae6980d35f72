/* The floor for an echo server: edge-triggered epoll, one recv and one send for each request, and no runtime. */
#include "echo_server.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>

static char buffer[64 << 10];
static ssize_t buffer_size;

static void watch(int poller, int fd) { CHECK(!epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN | EPOLLET, {.fd = fd}})); }

static void echo(int fd) {
  for (ssize_t moved = buffer_size; moved == buffer_size;) {
    moved = recv(fd, buffer, buffer_size, 0);
    if (moved > 0) CHECK(send(fd, buffer, moved, MSG_NOSIGNAL) == moved);
    else if (moved == 0 || errno != EAGAIN) close(fd);
  }
}

int main(int argc, char **argv) {
  buffer_size = read_buffer_size(argc, argv);
  if (threads != 1) unsupported();
  int poller = epoll_create1(0), listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  struct sockaddr_in address = any_loopback_port();
  CHECK(!setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
  CHECK(!bind(listener, (struct sockaddr *)&address, sizeof address) && !listen(listener, SOMAXCONN));
  watch(poller, listener);
  announce_port(listener);
  for (struct epoll_event events[256];;) {
    for (int i = 0, ready = epoll_wait(poller, events, 256, -1); i < ready; i++) {
      if (events[i].data.fd != listener) echo(events[i].data.fd);
      else for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0;) watch(poller, fd);
    }
  }
}
