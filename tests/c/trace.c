/* FERN_TRACE. Each case runs itself again with the variable set, and reads tests/trace/summary.py's account. */
#include "children.h"
#include "dumps.h"

#include <sys/resource.h>
#include <sys/stat.h>

#define OWN "\"(the thread's own code)\""

static bool is_traced(void) { return getenv("FERN_TRACE"); }

static char output[1 << 16];

/* Gives its exit status. What it prints is in output. */
static int run_traced(const char *function, const char *file) {
  const char *command = "cd $TMPDIR && FERN_TRACE=%s exec $TEST_EMULATOR $TEST_OUT/tests/c/trace %s 2>&1";
  return test_shell(formatted(command, file, function + strlen("test_")), output, sizeof output);
}

static const char *summary(const char *file) {
  if (test_shell(formatted("$TEST_TRACE_SUMMARY $TMPDIR/%s 2>&1", file), output, sizeof output) != 0) FAIL("%s", output);
  return output;
}

static const char *traced(const char *function) {
  int status = run_traced(function, "trace.json");
  CHECK_TEXT(output, "");
  CHECK_EQ(status, 0);
  return summary("trace.json");
}

static fern_channel there, back;

static fern_value ping(void *count) {
  for (long i = 0; i < NUMBER(count); i++) {
    send_seven(ARG(there.id));
    receive_long(ARG(back.id));
  }
  return fern_channel_close(there);
}
static fern_value pong(void *unused) {
  while (receive_long(ARG(there.id)) == 7) send_seven(ARG(back.id));
  return (void)unused, 0;
}

static void play(long count, uint64_t flags) {
  there = fern_channel_new(sizeof(long), 1);
  back = fern_channel_new(sizeof(long), 1);
  fern_future second = SPAWN(pong, NULL, .flags = flags);
  settle();
  CHECK_OK(RESULT(SPAWN(ping, ARG(count), .name = "server", .flags = flags)));
  CHECK_OK(RESULT(second));
  fern_channel_free(there);
  fern_channel_free(back);
}

static const char *const odd_names[] = {"\"quoted\\", "line\nbreak\1", "bad\xff\xc3", "\xed\xa0\x80", "caf\xc3\xa9 \xf0\x9f\x8c\xbf"};

TEST(a_trace_shows_every_turn_and_waker_under_any_name, .carriers = CARRIERS_0, .seconds = 180) {
  if (is_traced()) {
    play(50, FERN_STAY);
    for (int i = 0; i < 10000; i++) RESULT(fern_spawn(identity, NULL)); /* long enough to earn a fast path */
    for (size_t i = 0; i < COUNT(odd_names); i++) RESULT(SPAWN(identity, NULL, .name = odd_names[i]));
    static char long_name[1 << 20];
    RESULT(SPAWN(identity, NULL, .name = memset(long_name, '"', sizeof long_name - 1)));
    return;
  }
  const char *facts[] = {
      "unfinished 0\nlane host 0\n", "turns 'identity' 10000\n", "arrows " OWN " 'identity' 10000\n", "arrows 'identity' " OWN " 10000\n",
      "then 'pong' waits to receive from its channel\n", "arrows " OWN " 'server' 1\n", "arrows 'server' 'pong' 51\n",
      "arrows 'pong' 'server' 50\n", "turns '\"quoted\\\\ ' 1\n", "turns 'line\\ufffdbreak\\ufffd' 1\n", "turns 'bad\\ufffd\\ufffd' 1\n",
      "turns '\\ufffd\\ufffd\\ufffd' 1\n", "turns 'caf\\xe9 \\U0001f33f' 1\n", "\"\"\"\"' 1\n"};
  traced(__func__);
  for (size_t i = 0; i < COUNT(facts); i++) CHECK_CONTAINS(output, facts[i]);
}

static atomic_int begun;

static fern_value meet_then_receive(void *unused) {
  begun++;
  return (void)unused, receive_long(ARG(there.id));
}
static fern_value send_once_parked(void *unused) {
  dump_with("waits to receive");
  return (void)unused, send_seven(ARG(there.id));
}

TEST(a_trace_shows_a_lane_for_each_thread_and_arrows_between_them, .carriers = CARRIERS_1, .seconds = 180) {
  if (is_traced()) {
    there = fern_channel_new(sizeof(long), 0);
    fern_future receiver = fern_spawn(meet_then_receive, NULL);
    HOLD_THREAD_UNTIL(begun);
    CHECK_OK(fern_blocking(send_once_parked, NULL, NULL));
    CHECK_EQ(RESULT(receiver), 7);
    fern_channel_free(there);
    return;
  }
  CHECK_CONTAINS(traced(__func__), "unfinished 0\nlane carrier 1\nlane helper 2\nlane host 0\n");
  CHECK_CONTAINS(output, "arrows 'send_once_parked' 'meet_then_receive' 1\n");
  CHECK_CONTAINS(output, "turns 'meet_then_receive' 2\n");
}

static fern_value work_for_ever(void *unused) {
  for (begun++;; fern_sleep(50 * FERN_MICROSECOND)) RESULT(fern_spawn(identity, unused));
  return 0;
}

TEST(an_exit_among_running_tasks_leaves_a_whole_trace) {
  if (is_traced()) {
    play(1000, 0);
    for (int i = 0; i < 8; i++) fern_spawn(work_for_ever, NULL);
    EVENTUALLY(begun == 8);
    RESULT(SPAWN((fern_task_fn)(void (*)(void))exit, NULL, .name = "last"));
  }
  CHECK_CONTAINS(traced(__func__), "unfinished 0\n");
  CHECK_CONTAINS(output, "turns 'last' 1\n");
}

static bool file_has(const char *part) { return system(formatted("grep -q %s trace.json", part)) == 0; }

TEST(a_program_that_hangs_and_is_killed_leaves_a_whole_trace, .carriers = CARRIERS_1, .not_emulated = "qemu reports the signal") {
  if (is_traced()) {
    fern_spawn(sleep_forever, NULL);
    HOLD_THREAD_UNTIL(file_has("sleep_forever"));
    raise(SIGKILL);
  }
  CHECK_EQ(run_traced(__func__, "trace.json"), 128 + SIGKILL);
  CHECK_CONTAINS(summary("trace.json"), "then 'sleep_forever' sleeps\n");
}

TEST(memory_stays_bounded, .carriers = CARRIERS_1, .gate = "direct", .not_emulated = "it measures qemu") {
  if (is_traced()) {
    play(1000, 0);
    long before = test_process_status("VmRSS");
    play(50000, 0);
    CHECK_LE(test_process_status("VmRSS") - before, 2048);
    struct stat file;
    CHECK_OK(stat("trace.json", &file));
    CHECK_GE(file.st_size, 16 << 20);
    return;
  }
  CHECK_EQ(run_traced(__func__, "trace.json"), 0);
}

TEST(a_child_has_a_file_of_its_own, .gate = "direct", .not_emulated = "qemu cannot start a thread in a forked child") {
  if (getenv("TEST_PROGRAM")) {
    RESULT(SPAWN(identity, NULL, .name = "program"));
  } else if (is_traced()) {
    RESULT(SPAWN(identity, NULL, .name = "before"));
    IN_CHILD { exit(0); }
    IN_CHILD {
      CHECK_OK(chdir("/"));
      RESULT(SPAWN(identity, NULL, .name = "child"));
      exit(0);
    }
    CHECK_OK(system("mv $(grep -l child trace.*.json) child.json"));
    CHECK_OK(system("TEST_PROGRAM=1 $TEST_OUT/tests/c/trace a_child_has_a_file_of_its_own && mv trace.*.json program.json"));
    RESULT(SPAWN(identity, NULL, .name = "after"));
  } else {
    CHECK_CONTAINS(traced(__func__), "turns 'before' 1\n");
    CHECK_CONTAINS(output, "turns 'after' 1\n");
    CHECK(!strstr(output, "child") && !strstr(output, "program"));
    CHECK_CONTAINS(summary("child.json"), "turns 'child' 1\n");
    CHECK(!strstr(output, "before"));
    CHECK_CONTAINS(summary("program.json"), "turns 'program' 1\n");
  }
}

TEST(a_full_disk_ends_the_trace_and_leaves_it_whole, .carriers = CARRIERS_0) {
  if (is_traced()) {
    signal(SIGXFSZ, SIG_IGN);
    CHECK_OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){200000, 200000}));
    play(2000, 0);
    return;
  }
  CHECK_EQ(run_traced(__func__, "trace.json"), 0);
  CHECK_TEXT(output, "fern: FERN_TRACE: the file ends here (File too large). Tracing is off\n");
  CHECK_CONTAINS(summary("trace.json"), "turns 'pong' ");
}

TEST(a_bad_path_is_reported_and_the_program_runs, .carriers = CARRIERS_0) {
  if (is_traced()) return play(1, 0);
  const char *paths[] = {"missing/trace.json", ".", "/dev/stdout"};
  for (size_t i = 0; i < COUNT(paths); i++) {
    CHECK_EQ(run_traced(__func__, paths[i]), 0);
    CHECK_CONTAINS(output, formatted("fern: FERN_TRACE is \"%s\"; it accepts the path of a regular file that can be written (", paths[i]));
  }
}
