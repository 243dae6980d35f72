/* io_load SERVER WORKLOAD THREADS: starts `SERVER echo_server|bulk_server THREADS`, which prints its port
 * on 127.0.0.1 and echoes through a buffer of 1 or 64 KiB. Each connection then keeps one request in flight,
 * and every reply is compared. This client never sleeps, so the server pays for no wake-ups. */
#include "measure.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { MOST_CONNECTIONS = 100, BULK = 256 << 10 };

typedef struct {
  int fd;
  size_t received;
  uint64_t requests;
  double sent_at;
  char *request, *reply;
} connection;

static connection connections[MOST_CONNECTIONS];
static size_t request_size = 64, samples;
static double latencies[MILLION];
static int port, poller;
static bool churning;

static void send_request(connection *c) {
  c->requests++;
  c->received = 0;
  c->sent_at = wall_ns();
  memcpy(c->request, &c->requests, sizeof c->requests);
  CHECK(send(c->fd, c->request, request_size, MSG_NOSIGNAL) == (ssize_t)request_size);
}

static void open_connection(connection *c) {
  struct sockaddr_in server = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  c->fd = socket(AF_INET, SOCK_STREAM, 0);
  CHECK(!connect(c->fd, (struct sockaddr *)&server, sizeof server));
  CHECK(!setsockopt(c->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
  /* A reset leaves no TIME_WAIT, which would use up the ports. */
  CHECK(!setsockopt(c->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)));
  CHECK(!epoll_ctl(poller, EPOLL_CTL_ADD, c->fd, &(struct epoll_event){EPOLLIN | EPOLLET, {.ptr = c}}));
}

static bool reply_is_in(connection *c) {
  ssize_t moved = recv(c->fd, c->reply + c->received, request_size - c->received, MSG_DONTWAIT);
  if (moved < 0 && errno == EAGAIN) return false;
  CHECK(moved > 0);
  return (c->received += moved) == request_size;
}

/* Returns the number of replies. */
static size_t load_for(double duration) {
  struct epoll_event events[MOST_CONNECTIONS];
  samples = 0;
  for (double end = wall_ns() + duration; wall_ns() < end && samples < MILLION - MOST_CONNECTIONS;) {
    for (int i = 0, ready = epoll_wait(poller, events, MOST_CONNECTIONS, 0); i < ready; i++) {
      connection *c = events[i].data.ptr;
      if (!reply_is_in(c)) continue;
      latencies[samples++] = wall_ns() - c->sent_at;
      CHECK(!memcmp(c->reply, c->request, request_size));
      if (churning) {
        close(c->fd);
        open_connection(c);
      }
      send_request(c);
    }
  }
  return samples;
}

/* Keeps the process to the nth of its processors, if it has that many. */
static void keep_to_processor(int nth) {
  cpu_set_t allowed, chosen;
  CHECK(!sched_getaffinity(0, sizeof allowed, &allowed));
  CPU_ZERO(&chosen);
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
    if (CPU_ISSET(cpu, &allowed) && nth-- == 0) CPU_SET(cpu, &chosen);
  if (CPU_COUNT(&chosen)) CHECK(!sched_setaffinity(0, sizeof chosen, &chosen));
}

static pid_t start_server(char *program, char *thread_count) {
  int output[2];
  CHECK(!pipe(output));
  pid_t server = fork();
  CHECK(server >= 0);
  if (server == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (threads == 1) keep_to_processor(0);
    dup2(output[1], STDOUT_FILENO);
    CHECK(!execl(program, program, is("bulk") ? "bulk_server" : "echo_server", thread_count, NULL));
  }
  close(output[1]);
  if (threads == 1) keep_to_processor(1);
  if (fscanf(fdopen(output[0], "r"), "%d", &port) == 1) return server;
  int status;
  waitpid(server, &status, 0);
  exit(WIFEXITED(status) && WEXITSTATUS(status) == 2 ? 2 : 1);
}

int main(int argc, char **argv) {
  read_arguments(argc - 1, argv + 1);
  if (!is("echo") && !is("echo_p99") && !is("churn") && !is("bulk")) unsupported();
  churning = is("churn");
  int count = is("bulk") ? 4 : churning ? 16 : MOST_CONNECTIONS;
  if (is("bulk")) request_size = BULK;

  pid_t server = start_server(argv[1], argv[3]);
  poller = epoll_create1(0);
  for (connection *c = connections; c < connections + count; c++) {
    CHECK((c->request = malloc(request_size)) && (c->reply = malloc(request_size)));
    for (size_t i = 0; i < request_size; i++) c->request[i] = i % 251 + (c - connections);
    open_connection(c);
    send_request(c);
  }
  clockid_t server_clock;
  CHECK(!clock_getcpuclockid(server, &server_clock));
  load_for(0.1e9);
  double before = clock_ns(server_clock);
  size_t replies = load_for(0.4e9);
  double cpu_us = (clock_ns(server_clock) - before) / 1e3 / replies;
  kill(server, SIGKILL);
  waitpid(server, NULL, 0);
  for (int i = 0; i < count; i++) CHECK(connections[i].requests > 2 && "no connection starves");

  qsort(latencies, replies, sizeof *latencies, compare_doubles);
  if (is("echo_p99")) report(latencies[replies * 99 / 100] / 1e3, "µs");
  report(is("bulk") ? cpu_us * (1 << 20) / BULK : cpu_us, "CPU-µs");
}
