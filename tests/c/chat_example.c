/* Runs the chat server. */
#include "programs.h"

static server start_chat(void) {
  server s = {start_program(EXAMPLE("chat") " 127.0.0.1:0")};
  CHECK_EQ(sscanf(read_until(s.program.output, "\n"), "listening on %100s", s.address), 1);
  return s;
}

static fern_socket join_chat(const server *s) {
  fern_socket client = OPENED(fern_connect(s->address));
  CHECK_TEXT(read_until(client, "\n"), "welcome\n");
  return client;
}

TEST(chat_relays_whole_lines_and_says_goodbye) {
  server s = start_chat();
  fern_socket a = join_chat(&s), b = join_chat(&s);
  CHECK_OK(fern_socket_close(join_chat(&s)));
  say(a, "one\nthr");
  CHECK_TEXT(read_until(b, "\n"), "one\n");
  say(b, "two\n");
  CHECK_TEXT(read_until(b, "\n"), "two\n");
  say(a, "ee\n");
  CHECK_TEXT(read_until(b, "\n"), "three\n");
  kill(s.program.id, SIGTERM);
  CHECK_TEXT(read_until(a, NULL), "one\ntwo\nthree\ngoodbye\n");
  CHECK_TEXT(read_until(b, NULL), "goodbye\n");
  close_both((connection){a, b});
  CHECK_TEXT(finish_program(s.program, 0), "");
}

TEST(chat_stops_although_a_client_never_hangs_up, .carriers = CARRIERS_4, .gate = "direct", .not_emulated = "it takes three seconds") {
  server s = start_chat();
  fern_socket client = join_chat(&s);
  kill(s.program.id, SIGINT);
  CHECK_TEXT(finish_program(s.program, 0), "");
  CHECK_TEXT(read_until(client, NULL), "goodbye\n");
  CHECK_OK(fern_socket_close(client));
}

TEST(chat_reports_a_bad_address, .carriers = CARRIERS_0) {
  CHECK_CONTAINS(finish_program(start_program(EXAMPLE("chat") " 7000"), 1), "chat: 7000: not an address");
}
