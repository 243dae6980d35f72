/* chat ADDRESS: sends each client's lines to every client. Try `chat localhost:7000` and `nc localhost 7000`.
 * On SIGTERM or SIGINT it stops accepting, delivers what is queued, says goodbye and lets the clients hang up. */
#include <fern_task.h>
#include <signal.h>
#include <stdio.h>
#include <sys/queue.h>

#define PATIENCE (3 * FERN_SECOND) /* with a client that does not read, or does not hang up */

typedef struct { size_t size; char text[504]; } line;
typedef struct member {
  fern_socket socket;
  fern_channel outbox; /* of lines */
  LIST_ENTRY(member) link;
} member;

static fern_mutex room; /* guards the next two, and gives all members one order of lines */
static LIST_HEAD(, member) members;
static bool closed;

/* A full outbox slows the speaker down. */
static void broadcast(const line *said) {
  if (fern_mutex_lock(room) != FERN_OK) return;
  member *m;
  LIST_FOREACH(m, &members, link) fern_channel_send(m->outbox, said);
  fern_mutex_unlock(room);
}

static fern_value deliver(void *arg) {
  member *m = arg;
  fern_status status = fern_socket_write(m->socket, "welcome\n", 8, NULL);
  for (line next; status == FERN_OK && fern_channel_receive(m->outbox, &next) == FERN_OK;) {
    fern_timeout_push(PATIENCE);
    status = fern_socket_write(m->socket, next.text, next.size, NULL);
    fern_deadline_pop();
  }
  fern_channel_close(m->outbox); /* frees any speaker that waits for it */
  if (status == FERN_OK) fern_socket_write(m->socket, "goodbye\n", 8, NULL);
  /* A close with unread input would reset the connection. So only a failure ends the reading. */
  return fern_socket_shutdown(m->socket, status == FERN_OK ? FERN_WRITABLE : FERN_READABLE | FERN_WRITABLE);
}

/* A line that is too long goes out in pieces. */
static void relay_lines(fern_socket socket) {
  char input[4096];
  line said = {0};
  for (size_t moved; fern_socket_read(socket, input, sizeof input, &moved) == FERN_OK && moved > 0;)
    for (size_t i = 0; i < moved; i++) {
      said.text[said.size++] = input[i];
      if (input[i] != '\n' && said.size < sizeof said.text - 1) continue;
      if (input[i] != '\n') said.text[said.size++] = '\n';
      broadcast(&said);
      said.size = 0;
    }
}

static void close_socket(void *socket) { fern_socket_close((fern_socket){(uintptr_t)socket}); }

static fern_value serve(void *socket) {
  member m = {.socket = {(uintptr_t)socket}, .outbox = fern_channel_new(sizeof(line), 64)};
  fern_outcome outcome;
  FERN_CONCURRENT(tasks, &outcome) {
    if (fern_mutex_lock(room) != FERN_OK) break;
    LIST_INSERT_HEAD(&members, &m, link);
    bool joined = !closed && fern_scope_spawn(tasks, deliver, &m) == FERN_OK;
    fern_mutex_unlock(room);

    if (joined) relay_lines(m.socket);

    fern_channel_close(m.outbox);
    fern_shield_push(); /* a cancelled task must leave the list too */
    fern_mutex_lock(room);
    LIST_REMOVE(&m, link);
    fern_mutex_unlock(room);
    fern_shield_pop();
  }
  fern_channel_free(m.outbox);
  close_socket(socket);
  return 0;
}

/* Ends when the listener has been closed and the last client has gone. */
static fern_value accept_all(void *listener) {
  fern_outcome outcome;
  FERN_CONCURRENT(clients, &outcome) {
    fern_spawn_options options = {.size = sizeof options, .scope = clients, .drop_arg = close_socket};
    while (fern_interrupted() == FERN_OK) {
      fern_socket socket = fern_accept(*(fern_socket *)listener);
      fern_status status = fern_handle_status(socket.id);
      if (status == FERN_CLOSED || status == FERN_BAD_HANDLE) break;
      if (status == FERN_OK && fern_detach(fern_spawn_with(serve, (void *)(uintptr_t)socket.id, &options)) != FERN_OK)
        fern_socket_close(socket);
    }
  }
  return outcome.status;
}

static void close_room(void) {
  if (fern_mutex_lock(room) != FERN_OK) return;
  closed = true;
  member *m;
  LIST_FOREACH(m, &members, link) fern_channel_close(m->outbox); /* what is queued still arrives */
  fern_mutex_unlock(room);
}

int main(int argc, char **argv) {
  if (argc != 2) return fputs("usage: chat ADDRESS\n", stderr), 2;
  char address[FERN_ADDRESS_SIZE];
  fern_socket signals = fern_signals_open((int[]){SIGTERM, SIGINT}, 2), listener = fern_listen(argv[1]);
  fern_status status = fern_handle_status(signals.id);
  if (status == FERN_OK) status = fern_socket_local_address(listener, address);
  if (status != FERN_OK) return fprintf(stderr, "chat: %s: %s\n", argv[1], fern_status_text(status)), 1;
  printf("listening on %s\n", address);
  fflush(stdout);

  room = fern_mutex_new();
  fern_future server = fern_spawn(accept_all, &listener);
  fern_signals_wait(signals);
  fern_socket_close(signals); /* a second signal ends the process at once */

  fern_socket_close(listener);
  fern_timeout_push(PATIENCE);
  close_room();
  status = fern_await(server, NULL); /* at the deadline, this cancels the clients that are left */
  fern_deadline_pop();
  fern_mutex_free(room);
  return status != FERN_OK;
}
