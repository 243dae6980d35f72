/* fetch_all [--first] URL...: fetches http:// URLs at once and prints their bodies in order, or only the
 * first to arrive. A URL that fails is reported on standard error. */
#define _GNU_SOURCE
#include <errno.h>
#include <fern_task.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PATIENCE (30 * FERN_SECOND)

typedef struct {
  const char *url;
  char *response, *body; /* the body lies in the response */
  size_t size, body_size;
} page;

static fern_value fail(const page *p, const char *reason) {
  char message[512];
  snprintf(message, sizeof message, "%.300s: %s", p->url, reason);
  return fern_throw(1, message);
}

static fern_status read_to_end(fern_socket socket, page *p) {
  FILE *response = open_memstream(&p->response, &p->size);
  if (!response) return -errno;
  char buffer[16384];
  size_t moved;
  fern_status status;
  while ((status = fern_socket_read(socket, buffer, sizeof buffer, &moved)) == FERN_OK && moved > 0)
    if (fwrite(buffer, 1, moved, response) != moved) break;
  return fclose(response) != 0 || (status == FERN_OK && moved > 0) ? -ENOMEM : status;
}

static fern_value find_body(page *p) {
  char *end = memmem(p->response, p->size, "\r\n\r\n", 4), reason[32];
  int code;
  if (!end || sscanf(p->response, "HTTP/1.%*d %3d", &code) != 1) return fail(p, "not an HTTP response");
  snprintf(reason, sizeof reason, "HTTP status %d", code);
  if (code / 100 != 2) return fail(p, reason);
  *end = '\0';
  p->body = end + 4;
  p->body_size = p->response + p->size - p->body;
  const char *length = strcasestr(p->response, "\nContent-Length:");
  if (length && strtoull(strchr(length, ':') + 1, NULL, 10) != p->body_size) return fail(p, "the body is not of the promised length");
  return 0;
}

#define TEXT(literal) {literal, sizeof literal - 1}

static fern_value fetch(void *arg) {
  page *p = arg;
  if (strncasecmp(p->url, "http://", 7) != 0 || strpbrk(p->url, " \t\r\n")) return fail(p, "not an http:// URL");
  const char *host = p->url + 7, *path = host + strcspn(host, "/?#");
  bool has_port = path[-1] != ']' && memchr(host, ':', path - host);
  char address[512];
  snprintf(address, sizeof address, "%.*s%s", (int)(path - host), host, has_port ? "" : ":80");
  /* In HTTP/1.0 the body comes whole, and the server then closes. */
  fern_slice request[] = {{"GET /", *path == '/' ? 4 : 5}, {path, strcspn(path, "#")},
                          TEXT(" HTTP/1.0\r\nHost: "), {host, path - host}, TEXT("\r\n\r\n")};

  fern_timeout_push(PATIENCE);
  fern_socket socket = fern_connect(address); /* if this fails, the write says why */
  fern_status status = fern_socket_write_slices(socket, request, sizeof request / sizeof *request, NULL);
  if (status == FERN_OK) status = read_to_end(socket, p);
  fern_socket_close(socket);
  fern_deadline_pop();
  return status == FERN_OK ? find_body(p) : fail(p, fern_status_text(status));
}

static bool print(fern_status status, const page *p) {
  if (status == FERN_OK) return fwrite(p->body, 1, p->body_size, stdout) == p->body_size;
  do fprintf(stderr, "fetch_all: %s\n", status == FERN_THROWN ? fern_thrown_message() : fern_status_text(status));
  while (status == FERN_THROWN && fern_thrown_next(NULL));
  return false;
}

int main(int argc, char **argv) {
  bool first = argc > 1 && strcmp(argv[1], "--first") == 0, ok = true;
  int count = argc - 1 - first;
  if (count < 1) {
    fputs("usage: fetch_all [--first] URL...\n", stderr);
    return 2;
  }
  page *pages = calloc(count, sizeof *pages);
  fern_future *tasks = calloc(count, sizeof *tasks);
  if (!pages || !tasks) return perror("fetch_all"), 1;
  for (int i = 0; i < count; i++) {
    pages[i].url = argv[1 + first + i];
    tasks[i] = fern_spawn(fetch, &pages[i]);
  }

  if (first) {
    int64_t winner;
    fern_status status = fern_race_ok(tasks, count, &winner, NULL);
    ok = print(status, status == FERN_OK ? &pages[winner] : NULL);
  }
  for (int i = 0; i < count; i++) {
    if (!first) ok &= print(fern_await(tasks[i], NULL), &pages[i]);
    free(pages[i].response);
  }
  free(pages);
  free(tasks);
  if (fflush(stdout) != 0 || ferror(stdout)) return perror("fetch_all: writing"), 1;
  return !ok;
}
