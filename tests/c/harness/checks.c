/* What a case calls: checks, and views of its own process. */
#include "harness.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SKIPPED = 77 }; /* the exit status that the runner takes for a skip */

void test_fail(const char *file, int line, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  printf("%s:%d: ", file, line);
  vprintf(format, arguments);
  va_end(arguments);
  puts("");
  fflush(stdout);
  _exit(1);
}

void test_skip(const char *reason) {
  puts(reason);
  fflush(stdout);
  _exit(SKIPPED);
}

static const char *meaning(int64_t value) {
  return value < 0 && value > -5000 ? fern_status_text((fern_status)value) : "";
}

void test_mismatch(const char *file, int line, const char *text, int64_t got, const char *relation, int64_t want) {
  test_fail(file, line, "%s\n  got     %" PRId64 " %s\n  want %s %" PRId64 " %s", text, got, meaning(got), relation,
            want, meaning(want));
}

void test_check_text(const char *file, int line, const char *text, const char *got, const char *want, bool whole) {
  if (got && (whole ? strcmp(got, want) == 0 : strstr(got, want) != NULL)) return;
  test_fail(file, line, "%s\n  got  \"%s\"\n  want \"%s\"%s", text, got ? got : "(NULL)", want, whole ? "" : " in it");
}

void test_pause(void) {
  CHECK_OK(fern_shield_push());
  CHECK_OK(fern_sleep(200 * FERN_MICROSECOND));
  CHECK_OK(fern_shield_pop());
}

bool test_emulated(void) {
  const char *emulator = getenv("TEST_EMULATOR");
  return emulator && *emulator;
}

bool test_cgo_gate(void) {
  const char *gate = getenv("TEST_GATE");
  return gate && strcmp(gate, "cgo") == 0;
}

long test_rounds(long count) { return test_emulated() || test_cgo_gate() ? count / 10 : count; }

long test_setting(const char *name) {
  if (!getenv(name)) FAIL("%s is not set", name);
  return atol(getenv(name));
}

fern_counters test_counters(void) {
  fern_counters counters = {.size = sizeof counters};
  CHECK_OK(fern_read_counters(&counters));
  return counters;
}

long test_process_status(const char *field) {
  FILE *status = fopen("/proc/self/status", "re");
  CHECK(status);
  size_t length = strlen(field);
  long value = -1;
  for (char line[256]; fgets(line, sizeof line, status);)
    if (strncmp(line, field, length) == 0 && line[length] == ':') value = atol(line + length + 1);
  fclose(status);
  CHECK_GE(value, 0);
  return value;
}

static int real_stderr;

void test_capture_begin(void) {
  int capture = memfd_create("stderr", 0);
  real_stderr = dup(STDERR_FILENO);
  CHECK_EQ(dup2(capture, STDERR_FILENO), STDERR_FILENO);
  close(capture);
}

const char *test_capture_end(void) {
  static char text[1 << 16];
  ssize_t size = pread(STDERR_FILENO, text, sizeof text - 1, 0);
  CHECK_GE(size, 0);
  text[size] = '\0';
  CHECK_EQ(dup2(real_stderr, STDERR_FILENO), STDERR_FILENO);
  close(real_stderr);
  return text;
}

int test_shell(const char *command, char *output, size_t capacity) {
  FILE *pipe = popen(command, "re");
  CHECK(pipe);
  output[fread(output, 1, capacity - 1, pipe)] = '\0';
  int status = pclose(pipe);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
