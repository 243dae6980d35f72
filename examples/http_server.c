/* http_server PORT [IDLE_SECONDS]: answers GET and HEAD on 127.0.0.1, with a task for each connection.
 * On SIGTERM or SIGINT it stops accepting, drops idle connections and finishes the requests under way. */
#define _GNU_SOURCE
#include <fern_task.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define BODY "Hello from fern-task\n"
#define FOUND(connection) "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 21\r\n" connection "\r\n" BODY
#define REFUSED(status) "HTTP/1.1 " status "\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"

static fern_nanos patience = 60 * FERN_SECOND;
static fern_socket listener;

typedef struct {
  fern_socket socket;
  size_t used;
  char input[8192];
} connection;

static bool read_more(connection *c) {
  size_t moved;
  fern_status status = fern_socket_read(c->socket, c->input + c->used, sizeof c->input - c->used, &moved);
  c->used += moved;
  return status == FERN_OK && moved > 0;
}

static const char *choose_reply(const char *head, bool *keep_alive) {
  *keep_alive = false;
  if (strncmp(head, "GET ", 4) != 0 && strncmp(head, "HEAD ", 5) != 0) return REFUSED("501 Not Implemented");
  if (strcasestr(head, "\nContent-Length:") || strcasestr(head, "\nTransfer-Encoding:")) return REFUSED("400 Bad Request");
  *keep_alive = strstr(head, " HTTP/1.1\r") && !strcasestr(head, "\nConnection: close");
  return *keep_alive ? FOUND("") : FOUND("Connection: close\r\n");
}

/* Finishes the request that has begun, and says whether another may follow. */
static bool answer(connection *c) {
  char *end;
  while (!(end = memmem(c->input, c->used, "\r\n\r\n", 4)) && c->used < sizeof c->input)
    if (!read_more(c)) return false;

  bool keep_alive = false;
  const char *reply = REFUSED("431 Request Header Fields Too Large");
  if (end) {
    end[2] = '\0';
    reply = choose_reply(c->input, &keep_alive);
  }
  size_t size = c->input[0] == 'H' ? (size_t)(strstr(reply, "\r\n\r\n") + 4 - reply) : strlen(reply);
  if (fern_socket_write(c->socket, reply, size, NULL) != FERN_OK || !keep_alive) return false;
  c->used -= end + 4 - c->input;
  memmove(c->input, end + 4, c->used);
  return true;
}

static void close_socket(void *socket) { fern_socket_close((fern_socket){(uintptr_t)socket}); }

static fern_value serve(void *socket) {
  connection c;
  c.socket.id = (uintptr_t)socket;
  c.used = 0;
  for (bool open = true; open;) {
    /* While the connection is idle, the server's stop cancels this wait. */
    fern_timeout_push(patience);
    open = c.used > 0 || read_more(&c);
    fern_deadline_pop();
    if (!open) break;

    /* A request under way is shielded from that, and has a deadline of its own. */
    fern_shield_push();
    fern_timeout_push(patience);
    open = answer(&c);
    fern_deadline_pop();
    fern_shield_pop();
  }
  close_socket(socket);
  return 0;
}

static fern_value accept_all(void *scope) {
  fern_spawn_options options = {.size = sizeof options, .scope = *(fern_scope *)scope, .drop_arg = close_socket};
  while (fern_interrupted() == FERN_OK) {
    fern_socket socket = fern_accept(listener);
    if (fern_handle_status(socket.id) != FERN_OK) continue; /* out of descriptors, the next accept pauses */
    fern_future task = fern_spawn_with(serve, (void *)(uintptr_t)socket.id, &options);
    if (fern_detach(task) != FERN_OK) fern_socket_close(socket);
  }
  return fern_socket_close(listener);
}

static void require(fern_status status, const char *what) {
  if (status == FERN_OK) return;
  fprintf(stderr, "http_server: %s: %s\n", what, fern_status_text(status));
  exit(1);
}

int main(int argc, char **argv) {
  double seconds = argc == 3 ? atof(argv[2]) : 60;
  if (argc < 2 || argc > 3 || !(seconds > 0 && seconds < 1e9)) {
    fputs("usage: http_server PORT [IDLE_SECONDS]\n", stderr);
    return 2;
  }
  patience = seconds * FERN_SECOND;
  struct rlimit descriptors;
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);

  fern_socket signals = fern_signals_open((int[]){SIGTERM, SIGINT}, 2);
  require(fern_handle_status(signals.id), "catching signals");
  char address[FERN_ADDRESS_SIZE];
  snprintf(address, sizeof address, "127.0.0.1:%s", argv[1]);
  listener = fern_listen(address);
  require(fern_handle_status(listener.id), address);
  require(fern_socket_local_address(listener, address), "naming the listener");
  printf("listening on %s\n", address);
  fflush(stdout);

  fern_outcome outcome;
  FERN_CONCURRENT(scope, &outcome) {
    require(fern_scope_spawn(scope, accept_all, &scope), "starting");
    fern_signals_wait(signals);
    fern_socket_close(signals); /* a second signal ends the process at once */
    fern_scope_cancel(scope);
  }
  require(outcome.status, "serving");
  return 0;
}
