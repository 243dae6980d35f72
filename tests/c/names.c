/* Addresses as text, lookups and Happy Eyeballs. */
#include "resolver.h"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>

static const char *joined(const char *host, const char *port) {
  static char text[FERN_ADDRESS_SIZE];
  snprintf(text, sizeof text, "%s:%s", host, port);
  return text;
}

static void check_reaches(const char *address, endpoint listener) {
  connection c = {OPENED(fern_connect(address))};
  c.far = OPENED(fern_accept(listener.socket));
  char near[FERN_ADDRESS_SIZE], seen[FERN_ADDRESS_SIZE];
  CHECK_OK(fern_socket_local_address(c.near, near));
  CHECK_OK(fern_socket_peer_address(c.far, seen));
  CHECK_TEXT(seen, near);
  close_both(c);
}

static endpoint listening_on_ipv6(void) {
  fern_socket socket = fern_listen("[::1]:0");
  if (fern_handle_status(socket.id) != FERN_OK) test_skip("there is no IPv6 loopback");
  return bound(socket);
}

TEST(an_address_may_be_typed_in_many_ways, .callers = HOST | TASK) {
  endpoint listener = bound(fern_listen("localhost:0"));
  CHECK_CONTAINS(listener.address, "127.0.0.1:");
  resolver.port = port_of(listener.address);
  resolver.questions = 0;
  check_reaches(listener.address, listener);
  check_reaches(joined("", resolver.port), listener);
  CHECK_EQ(resolver.questions, 0);
  check_reaches(joined("localhost", resolver.port), listener);
  check_reaches("127.0.0.1:mock", listener);
  check_reaches(":mock", listener);
  CHECK_OK(fern_socket_close(listener.socket));
}

TEST(ipv6_is_in_brackets) {
  endpoint listener = listening_on_ipv6();
  CHECK_TEXT(listener.address, joined("[::1]", resolver.port = port_of(listener.address)));
  check_reaches(joined("[0:0::0:1%0]", resolver.port), listener);
  check_reaches("[::1]:mock", listener);
  CHECK_OK(fern_socket_close(listener.socket));
}

/* In a network of its own, so that "every local address" is loopback alone. */
TEST(a_port_alone_listens_on_both_families, .carriers = CARRIERS_0, .gate = "direct", .not_emulated = "qemu has threads") {
  if (unshare(CLONE_NEWNET) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) test_skip("there are no network namespaces");
  int control = socket(AF_INET, SOCK_DGRAM, 0);
  CHECK_EQ(ioctl(control, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}), 0);
  close(control);
  endpoint only_ipv6 = listening_on_ipv6(), listener = bound(fern_listen(":8080"));
  CHECK_TEXT(listener.address, "[::]:8080");
  check_reaches("127.0.0.1:8080", listener);
  check_reaches("[::1]:8080", listener);
  check_reaches(joined("", port_of(only_ipv6.address)), only_ipv6);
  close_both((connection){listener.socket, only_ipv6.socket});
}

TEST(what_is_not_an_address_is_never_looked_up, .carriers = CARRIERS_0) {
  char long_host[400], long_path[200];
  snprintf(long_host, sizeof long_host, "a%0300d:80", 0);
  snprintf(long_path, sizeof long_path, "unix:%0109d", 0);
  const char *bad[] = {"", ":", "80", "localhost", "localhost:", "localhost:65536", "localhost:-1", "localhost:+80", "localhost: 80",
                       "localhost:99999999999999999999", "::1:80", "[::1]", "[::1:80", "[]:80", "[localhost]:80", "[::1%]:80",
                       "127.0.0.256:80", "127.1:80", "http://localhost:80", "local host:80", "localhost:80/", "unix:", long_host, long_path};
  for (size_t i = 0; i < COUNT(bad); i++)
    if (fern_handle_status(fern_connect(bad[i]).id) != FERN_BAD_ADDRESS) FAIL("\"%s\" passed for an address", bad[i]);
  CHECK_EQ(resolver.questions, 0);
}

TEST(the_longest_unix_names_come_back_whole, .carriers = CARRIERS_0) {
  char address[FERN_ADDRESS_SIZE];
  CHECK_EQ(chdir(getenv("TMPDIR")), 0);
  for (int abstract = 0; abstract < 2; abstract++) {
    snprintf(address, sizeof address, "unix:%c%0107d", abstract ? '@' : 'a', getpid());
    endpoint listener = bound(fern_listen(address));
    CHECK_TEXT(listener.address, address);
    check_reaches(address, listener);
    CHECK_OK(fern_socket_close(listener.socket));
  }
}

TEST(an_unknown_name_says_so) {
  CHECK_FAILS(fern_connect("unknown.test:80"), FERN_NO_SUCH_HOST);
  CHECK_FAILS(fern_listen("127.0.0.1:no-such-service"), FERN_NO_SUCH_HOST);
}

static fern_value connect_to(void *address) { return fern_connect(address).id; }
static fern_value give_up_soon(void *address) { return BRIEFLY(connect_to(address)); }

TEST(a_slow_lookup_holds_up_nothing, .callers = HOST | TASK) {
  resolver.held = true;
  CHECK_EQ(give_up_soon("slow.test:80"), FERN_TIMED_OUT);
  CHECK_EQ(on_another_host(give_up_soon, "slow.test:80"), FERN_TIMED_OUT);
  fern_future task = parked(connect_to, "slow.test:80");
  CHECK_OK(fern_cancel(task));
  CHECK_EQ(RESULT(task), FERN_CANCELLED);
  resolver.held = false;
}

TEST(a_deadline_may_race_with_any_stage_of_a_connect) {
  endpoint listener = listening();
  resolver.answer[0] = listener.address;
  for (long round = test_rounds(300); round > 0; round--) {
    CHECK_OK(fern_timeout_push(round % 100 * 3 * FERN_MICROSECOND));
    fern_status status = fern_socket_close(fern_connect("racing.test:1"));
    CHECK(status == FERN_OK || status == FERN_TIMED_OUT);
    CHECK_OK(fern_deadline_pop());
  }
  EVENTUALLY(test_counters().handles == 1);
  CHECK_OK(fern_socket_close(listener.socket));
}

TEST(a_refusal_moves_on_to_the_next_address) {
  endpoint nobody = refusing(), listener = listening();
  resolver.answer[0] = resolver.answer[1] = nobody.address;
  CHECK_FAILS(fern_connect("many.test:1"), -ECONNREFUSED);
  resolver.answer[2] = listener.address;
  check_reaches("many.test:1", listener);
  close_both((connection){nobody.socket, listener.socket});
}

TEST(a_silent_address_gets_a_head_start_and_is_then_closed) {
  dead_end silent = dead_end_at("127.0.0.1:0");
  endpoint listener = listening();
  resolver.answer[0] = silent.listener.address;
  resolver.answer[1] = listener.address;
  fern_nanos began = fern_now();
  check_reaches("many.test:1", listener);
  CHECK_GE(fern_now() - began, 250 * FERN_MILLISECOND);
  CHECK_FAILS(BRIEFLY(fern_connect(silent.listener.address)), FERN_TIMED_OUT);
  CHECK_OK(fern_socket_close(listener.socket));
  close_dead_end(silent);
}

TEST(the_families_take_turns, .carriers = CARRIERS_1) {
  endpoint ipv6 = listening_on_ipv6(), nobody = refusing(), ipv4 = listening();
  resolver.answer[0] = nobody.address;
  resolver.answer[1] = ipv4.address;
  resolver.answer[2] = ipv6.address;
  check_reaches("many.test:1", ipv6);
  CHECK_FAILS(fern_try_accept(ipv4.socket), -EAGAIN);
  close_both((connection){ipv4.socket, ipv6.socket});
  CHECK_OK(fern_socket_close(nobody.socket));
}

static void check_waits_for_backlog(const char *address) {
  dead_end full = dead_end_at(address);
  fern_future task = parked(connect_to, full.listener.address);
  CHECK_OK(fern_socket_close(fern_accept(full.listener.socket)));
  CHECK_OK(fern_socket_close(SOCKET(RESULT(task))));
  close_dead_end(full);
}

TEST(a_connect_waits_for_room_in_the_backlog, .carriers = CARRIERS_1) {
  CHECK_EQ(chdir(getenv("TMPDIR")), 0);
  check_waits_for_backlog("unix:full");
  check_waits_for_backlog("127.0.0.1:0");
}
