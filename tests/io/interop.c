/* The examples against other people's programs: Redis, libuv, curl, wrk and Python's http.server. */
#include "programs.h"

TEST(a_hundred_tasks_query_redis_through_hiredis) {
  /* Redis cannot pick a port itself. This one stays ours, and SO_REUSEADDR lets Redis listen on it. */
  endpoint reserved = refusing();
  CHECK_EQ(setsockopt(fern_socket_fd(reserved.socket), SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)), 0);
  const char *port = strrchr(reserved.address, ':') + 1;
  program redis = start_program("redis-server --bind 127.0.0.1 --port %s --save ''", port);
  CHECK_CONTAINS(read_until(redis.output, "Ready to accept"), "Ready to accept");
  CHECK_TEXT(finish_program(start_program(EXAMPLE("interop/hiredis") " %s", port), 0), "100 tasks counted to 10000\n");
  kill(redis.id, SIGTERM);
  finish_program(redis, 0);
  CHECK_CONTAINS(finish_program(start_program(EXAMPLE("interop/hiredis") " %s", port), 1), "refused");
  CHECK_OK(fern_socket_close(reserved.socket));
}

TEST(tasks_run_inside_libuv) {
  CHECK_TEXT(finish_program(start_program(EXAMPLE("interop/libuv")), 0), "1\n4\n9\n16\n25\n");
  CHECK_TEXT(finish_program(start_program("env FERN_POLLER=poll " EXAMPLE("interop/libuv")), 0), "1\n4\n9\n16\n25\n");
}

TEST(curl_reuses_its_connection_to_http_server, .carriers = CARRIERS_2) {
  server s = start_http_server("", "");
  program curl = start_program("curl -q --noproxy '*' -fsS -w '%%{num_connects}\\n' http://%s/a http://%s/b", s.address, s.address);
  CHECK_TEXT(finish_program(curl, 0), GREETING "1\n" GREETING "0\n");
  stop_http_server(s);
}

TEST(fetch_all_reads_from_pythons_http_server, .carriers = CARRIERS_2) {
  finish_program(start_program("sh -c 'echo small > small; head -c 5000000 /dev/urandom > large'"), 0);
  program python = start_program("python3 -u -m http.server --bind 127.0.0.1 0");
  int port;
  CHECK_EQ(sscanf(read_until(python.output, "\n"), "Serving HTTP on 127.0.0.1 port %d", &port), 1);
  finish_program(start_program(EXAMPLE("fetch_all") " http://localhost:%d/large http://127.0.0.1:%d/small > got", port, port), 0);
  finish_program(start_program("cat large small | cmp - got"), 0);
  CHECK_CONTAINS(finish_program(start_program(EXAMPLE("fetch_all") " --first http://localhost:%d/missing", port), 1), "status 404");
  kill(python.id, SIGKILL);
  waitpid(python.id, NULL, 0);
  CHECK_OK(fern_socket_close(python.output));
}

static long peak_memory_after_load(server s, int connections) {
  const char *report = finish_program(start_program("wrk -t1 -c%d -d3s --timeout 30s http://%s/", connections, s.address), 0);
  if (strstr(report, "errors") || strstr(report, "Non-2xx") || strstr(report, " 0 requests")) FAIL("%s", report);
  return atol(finish_program(start_program("sed -n s/VmHWM://p /proc/%d/status", s.program.id), 0));
}

TEST(ten_thousand_connections_give_no_error_and_no_growth, .carriers = CARRIERS_2) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  if ((limit.rlim_cur = limit.rlim_max) < 10100) test_skip("the limit on descriptors is too low");
  CHECK_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
  server s = start_http_server("", "");
  long first = peak_memory_after_load(s, 10000), second = peak_memory_after_load(s, 10000);
  CHECK_LE(second, 10000 * 20 /* KiB */);
  CHECK_LE(second, first + first / 4);
  stop_http_server(s);
}

static long lines_with(const char *pattern) { return atol(finish_program(start_program("sh -c \"grep -c '%s' trace; true\"", pattern), 0)); }

TEST(a_request_costs_one_read_one_write_and_no_epoll_ctl, .carriers = CARRIERS_0 | CARRIERS_2) {
  enum { REQUESTS = 500 };
  server s = start_http_server("env -u FERN_POLLER strace -D -f -qq -o trace", "");
  fern_socket client = OPENED(fern_connect(s.address));
  for (int i = 0; i < REQUESTS; i++) {
    say(client, GET);
    CHECK_CONTAINS(read_until(client, GREETING), GREETING);
    CHECK_OK(fern_sleep(A_MOMENT / 4)); /* so that the server has to wait */
  }
  CHECK_OK(fern_socket_close(client));
  stop_http_server(s);
  CHECK_EQ(lines_with("sendto("), REQUESTS);
  CHECK_LE(lines_with("recvfrom("), REQUESTS + 10);
  CHECK_LE(lines_with("epoll_ctl("), 20);
}
