/* Runs http_server, fetch_all and edge. */
#include "programs.h"

static void check_answer(fern_socket client) {
  const char *response = read_until(client, GREETING);
  CHECK(strstr(response, "HTTP/1.1 200 OK\r\n") == response);
  CHECK_CONTAINS(response, "\r\n\r\n" GREETING);
}

TEST(http_server_keeps_alive_pipelines_and_refuses) {
  server s = start_http_server("", "");
  fern_socket client = OPENED(fern_connect(s.address));
  say(client, GET GET "GET / HT");
  check_answer(client);
  check_answer(client);
  say(client, "TP/1.1\r\n\r\nHEAD / HTTP/1.1\r\nconnection: Close\r\n\r\n");
  check_answer(client);
  CHECK_TEXT(strstr(read_until(client, NULL), "\r\nConn"), "\r\nConnection: close\r\n\r\n");
  CHECK_OK(fern_socket_close(client));

  static char endless[8193];
  memset(endless, 'x', sizeof endless - 1);
  const char *bad[][2] = {{"POST / HTTP/1.1\r\n\r\n", " 501 "}, {"GET / HTTP/1.1\r\nContent-Length: 3\r\n\r\n", " 400 "}, {endless, " 431 "}};
  for (size_t i = 0; i < COUNT(bad); i++) {
    say(client = OPENED(fern_connect(s.address)), bad[i][0]);
    CHECK_CONTAINS(read_until(client, NULL), bad[i][1]);
    CHECK_OK(fern_socket_close(client));
  }
  stop_http_server(s);
}

TEST(http_server_drops_an_idle_connection, .carriers = CARRIERS_1) {
  server s = start_http_server("", "0.05");
  fern_socket client = OPENED(fern_connect(s.address));
  HEAR(client, "");
  CHECK_OK(fern_socket_close(client));
  stop_http_server(s);
}

TEST(http_server_finishes_a_request_after_sigterm) {
  server s = start_http_server("", "");
  fern_socket idle = OPENED(fern_connect(s.address)), busy = OPENED(fern_connect(s.address));
  say(idle, GET);
  say(busy, GET "GET / HTTP/1.1\r\n");
  check_answer(idle);
  check_answer(busy);
  kill(s.program.id, SIGTERM);
  HEAR(idle, "");
  say(busy, "\r\n");
  check_answer(busy);
  HEAR(busy, "");
  CHECK_TEXT(finish_program(s.program, 0), "");
  close_both((connection){idle, busy});
}

TEST(http_server_reports_a_bad_port, .carriers = CARRIERS_0) {
  CHECK_CONTAINS(finish_program(start_program(EXAMPLE("http_server") " 70000"), 1), "127.0.0.1:70000: not an address");
}

/* The case itself plays the upstreams, and so decides the order of the answers. */
static fern_socket take_request(endpoint upstream, const char *first_line) {
  fern_socket client = OPENED(fern_accept(upstream.socket));
  const char *request = read_until(client, "\r\n\r\n");
  CHECK(strstr(request, first_line) == request);
  CHECK_CONTAINS(request, strrchr(upstream.address, ':'));
  return client;
}

static void reply(fern_socket client, const char *response) {
  say(client, response);
  CHECK_OK(fern_socket_close(client));
}

#define OK "HTTP/1.0 200 OK\r\n\r\n"

TEST(fetch_all_asks_at_once_and_prints_in_order) {
  endpoint a = listening(), b = listening();
  program p = start_program(EXAMPLE("fetch_all") " 'http://%s/a?x#part' 'http://localhost%s?y'", a.address, strrchr(b.address, ':'));
  fern_socket first = take_request(a, "GET /a?x HTTP/1.0\r\n");
  reply(take_request(b, "GET /?y HTTP/1.0\r\n"), OK "second\n");
  reply(first, "HTTP/1.1 200 OK\r\ncontent-length: 6\r\n\r\nfirst\n");
  CHECK_TEXT(finish_program(p, 0), "first\nsecond\n");
  close_both((connection){a.socket, b.socket});
}

TEST(fetch_all_reports_each_failure_and_prints_the_rest, .carriers = CARRIERS_4) {
  endpoint u[] = {listening(), listening(), listening(), refusing()};
  program p = start_program(EXAMPLE("fetch_all") " http://%s http://%s http://%s http://%s https://localhost", u[0].address,
                            u[1].address, u[2].address, u[3].address);
  reply(take_request(u[0], "GET / "), "HTTP/1.0 404 Not Found\r\n\r\nhidden");
  reply(take_request(u[1], "GET / "), "HTTP/1.0 200 OK\r\nContent-Length: 99\r\n\r\nhidden");
  reply(take_request(u[2], "GET / "), OK "shown\n");
  const char *output = finish_program(p, 1), *parts[] = {"status 404", "promised length", "shown\n", "refused", "not an http:// URL"};
  for (size_t i = 0; i < COUNT(parts); i++) CHECK_CONTAINS(output, parts[i]);
  CHECK(!strstr(output, "hidden"));
  for (size_t i = 0; i < COUNT(u); i++) CHECK_OK(fern_socket_close(u[i].socket));
}

TEST(fetch_all_first_passes_over_the_failed_and_the_slow) {
  endpoint nobody = refusing(), slow = listening(), quick = listening();
  program p = start_program(EXAMPLE("fetch_all") " --first http://%s http://%s http://%s", nobody.address, slow.address, quick.address);
  reply(take_request(quick, "GET / "), OK "quick\n");
  CHECK_TEXT(finish_program(p, 0), "quick\n");
  close_both((connection){slow.socket, quick.socket});
  CHECK_OK(fern_socket_close(nobody.socket));
}

TEST(edge_awaits_both_and_then_hangs_up_on_the_loser, .carriers = CARRIERS_0) {
  endpoint a = listening(), b = listening();
  program p = start_program(EXAMPLE("edge") " %s %s", a.address, b.address);
  fern_socket slow = take_request(a, "GET / ");
  reply(take_request(b, "GET / "), OK "b\n");
  reply(slow, OK "a\n");
  slow = take_request(a, "GET / ");
  reply(take_request(b, "GET / "), OK "b again\n");
  HEAR(slow, "");
  const char *output = finish_program(p, 0);
  CHECK_CONTAINS(output, "both: a\nboth: b\n");
  CHECK_CONTAINS(output, "first: b again\n");
  close_both((connection){a.socket, b.socket});
  CHECK_OK(fern_socket_close(slow));
}

TEST(edge_brings_its_own_upstreams) {
  const char *output = finish_program(start_program(EXAMPLE("edge")), 0);
  CHECK_CONTAINS(output, "both: origin\nboth: cache\n");
  CHECK_CONTAINS(output, "\nfirst: ");
}
