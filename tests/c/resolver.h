/* Stands in for the resolver. Only "localhost" and numbers go on to the real one. */
#ifndef RESOLVER_H
#define RESOLVER_H

#include "sockets.h"

#include <dlfcn.h>
#include <netdb.h>

static struct {
  const char *answer[4]; /* the addresses of any name in .test, as the library writes them */
  const char *port;      /* of the service "mock" */
  atomic_bool held;      /* no answer comes while this is set */
  atomic_int questions;
} resolver;

static inline const char *port_of(const char *address) { return strrchr(address, ':') + 1; }

int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints, struct addrinfo **list) {
  __typeof__(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");
  resolver.questions++;
  HOLD_THREAD_UNTIL(!resolver.held);
  if (strcmp(service, "mock") == 0) service = resolver.port;
  struct addrinfo numeric = *hints;
  numeric.ai_flags |= AI_NUMERICSERV;
  if (host && strcmp(host, "localhost") != 0) numeric.ai_flags |= AI_NUMERICHOST;
  if (!host || !strstr(host, ".test") || !resolver.answer[0]) return real(host, service, &numeric, list);
  for (const char **address = resolver.answer; *address; address++, list = &(*list)->ai_next)
    CHECK_EQ(real(**address == '[' ? "::1" : "127.0.0.1", port_of(*address), &numeric, list), 0);
  return 0;
}

#endif
