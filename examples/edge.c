/* edge [HOST:PORT HOST:PORT]: steps ask two HTTP upstreams at once, first for both answers and then for
 * the quicker one. Without arguments it starts two slow upstreams on loopback. */
#include <errno.h>
#include <fern_task.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- The client: a step for each upstream, with no stack and no thread ---- */

typedef struct {
  const char *address;
  fern_socket socket;
  size_t sent, received;
  char request[512], response[1 << 16]; /* a longer response is an error */
} fetch;

static void hang_up(void *frame) { fern_socket_close(((fetch *)frame)->socket); }

static fern_step finish(fetch *f, fern_value status) {
  hang_up(f);
  return fern_done(status);
}

static fern_step when_ready(fetch *f, uint32_t events, fern_resume_fn resume, fern_reactor reactor) {
  return fern_wait(fern_reactor_register_socket(reactor, f->socket, events), resume, f, hang_up);
}

static fern_step receive(void *frame, fern_value woken, fern_reactor reactor) {
  fetch *f = frame;
  size_t room = sizeof f->response - 1 - f->received;
  int64_t moved = woken < 0 ? woken : room ? fern_socket_try_read(f->socket, f->response + f->received, room) : -EMSGSIZE;
  if (moved <= 0 && moved != -EAGAIN) return finish(f, moved);
  if (moved > 0) f->received += moved;
  return when_ready(f, FERN_READABLE, receive, reactor);
}

static fern_step send_request(void *frame, fern_value woken, fern_reactor reactor) {
  fetch *f = frame;
  int64_t moved = woken < 0 ? woken : fern_socket_try_write(f->socket, f->request + f->sent, strlen(f->request + f->sent));
  if (moved < 0 && moved != -EAGAIN) return finish(f, moved);
  if (moved > 0) f->sent += moved;
  return f->request[f->sent] ? when_ready(f, FERN_WRITABLE, send_request, reactor) : when_ready(f, FERN_READABLE, receive, reactor);
}

static fern_step connected(void *frame, fern_value socket, fern_reactor reactor) {
  ((fetch *)frame)->socket.id = socket;
  return send_request(frame, socket, reactor);
}

static fern_step begin(fetch *f, const char *address, fern_reactor reactor) {
  *f = (fetch){.address = address};
  snprintf(f->request, sizeof f->request, "GET / HTTP/1.0\r\nHost: %s\r\n\r\n", address);
  /* If this step is dropped while it connects, withdrawing the token closes what was open. */
  return fern_wait(fern_reactor_register_connect(reactor, address), connected, f, NULL);
}

static void require(fern_value status, const char *what) {
  if (status >= 0) return;
  fprintf(stderr, "edge: %s: %s\n", what, fern_status_text(status));
  exit(1);
}

static void print(const char *label, const fetch *f, fern_value status) {
  const char *body = strstr(f->response, "\r\n\r\n");
  require(status, f->address);
  require(body ? FERN_OK : -EPROTO, f->address);
  printf("%s: %.*s\n", label, (int)strcspn(body + 4, "\r\n"), body + 4);
}

static void ask(const char *one, const char *other) {
  static fetch fetches[2];
  fern_reactor reactor = fern_reactor_new();
  fern_value results[2];
  int64_t winner;
  fern_timeout_push(10 * FERN_SECOND);

  fern_nanos began = fern_now();
  fern_step both[] = {begin(&fetches[0], one, reactor), begin(&fetches[1], other, reactor)};
  require(fern_run(reactor, both, 2, results), "waiting for both");
  for (int i = 0; i < 2; i++) print("both", &fetches[i], results[i]);
  printf("  in %ld ms\n", (long)((fern_now() - began) / FERN_MILLISECOND));

  began = fern_now();
  fern_step either[] = {begin(&fetches[0], one, reactor), begin(&fetches[1], other, reactor)};
  require(fern_select(reactor, either, 2, &winner, &results[0]), "waiting for the first");
  print("first", &fetches[winner], results[0]);
  printf("  in %ld ms\n", (long)((fern_now() - began) / FERN_MILLISECOND));

  fern_deadline_pop();
  fern_reactor_free(reactor);
}

/* ---- The default upstreams: a task each ---- */

typedef struct {
  const char *reply;
  fern_nanos delay;
  fern_socket listener;
  char address[FERN_ADDRESS_SIZE];
} upstream;

static fern_value serve(void *arg) {
  upstream *u = arg;
  while (fern_interrupted() == FERN_OK) {
    fern_socket client = fern_accept(u->listener);
    char request[512];
    if (fern_socket_read(client, request, sizeof request, NULL) == FERN_OK && fern_sleep(u->delay) == FERN_OK)
      fern_socket_write(client, u->reply, strlen(u->reply), NULL);
    fern_socket_close(client);
  }
  return fern_socket_close(u->listener);
}

int main(int argc, char **argv) {
  if (argc == 3) return ask(argv[1], argv[2]), 0;
  if (argc != 1) return fputs("usage: edge [HOST:PORT HOST:PORT]\n", stderr), 2;

  upstream upstreams[] = {{.reply = "HTTP/1.0 200 OK\r\n\r\norigin\n", .delay = 300 * FERN_MILLISECOND},
                          {.reply = "HTTP/1.0 200 OK\r\n\r\ncache\n", .delay = 100 * FERN_MILLISECOND}};
  fern_outcome outcome;
  FERN_CONCURRENT(scope, &outcome) {
    for (upstream *u = upstreams; u < upstreams + 2; u++) {
      u->listener = fern_listen("127.0.0.1:0");
      require(fern_socket_local_address(u->listener, u->address), "listening");
      require(fern_scope_spawn(scope, serve, u), "starting an upstream");
    }
    ask(upstreams[0].address, upstreams[1].address);
    fern_scope_cancel(scope);
  }
  require(outcome.status, "serving");
  return 0;
}
