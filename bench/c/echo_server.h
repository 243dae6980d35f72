/* What the echo servers in C share. io_load.c gives their protocol. */
#pragma once
#include "measure.h"

#include <netinet/in.h>

static inline size_t read_buffer_size(int argc, char **argv) {
  read_arguments(argc, argv);
  if (!is("echo_server") && !is("bulk_server")) unsupported();
  return is("bulk_server") ? 64 << 10 : 1 << 10;
}

static inline struct sockaddr_in any_loopback_port(void) {
  return (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static inline void announce_port(int listener) {
  struct sockaddr_in address;
  CHECK(!getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}));
  dprintf(1, "%d\n", ntohs(address.sin_port));
}
