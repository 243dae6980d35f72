/* The harness for the tests that use the library through its header.
 *
 * Each .c or .cc file in tests/c is a program. Each case in it runs in a process of its own, with a
 * timeout, at FERN_CARRIERS 0, 1 and 4, and must leave no task, handle, stack or descriptor behind.
 *
 *   TEST(a_result_arrives) { CHECK_OK(fern_await(fern_spawn(body, NULL), NULL)); }
 *   TEST(a_peer_steals, .carriers = CARRIERS_4, .callers = HOST | TASK) { ... }
 *
 * make test-c [ONLY="channels locks"] [FILTER=regexp] [REPEAT=n] [SLOW=100ms] [GATE=cgo] [ARCH=arm64] [FERN_POLLER=poll]
 * To debug one case: FERN_CARRIERS=4 gdb --args build/tests/c/channels CASE [task]
 */
#ifndef HARNESS_H
#define HARNESS_H

#include <errno.h>
#include <fern_task.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Bit n stands for FERN_CARRIERS=n. */
enum { CARRIERS_0 = 1 << 0, CARRIERS_1 = 1 << 1, CARRIERS_4 = 1 << 4, CARRIERS_POOL = CARRIERS_1 | CARRIERS_4 };
enum { HOST = 1, TASK = 2 };

/* What follows `body` are the options of TEST. C++ needs them in this order. */
typedef struct test_case {
  const char *name;
  void (*body)(void);
  unsigned carriers;        /* default: 0, 1 and 4 */
  unsigned callers;         /* the body runs on the main thread (HOST, the default), in a TASK, or as each */
  const char *gate;         /* "direct" or "cgo", if the case is for one alone */
  const char *not_emulated; /* why the case is skipped under qemu */
  const char *dies;         /* a signal must end the process, after it has printed this */
  const char *prints;       /* the process must print this */
  unsigned seconds;         /* the timeout; default 30 */
  struct test_case *next;
} test_case;

#define TEST(case_name, ...)                                                              \
  static void test_##case_name(void);                                                     \
  __attribute__((constructor)) static void register_##case_name(void) {                   \
    static test_case entry = {.name = #case_name, .body = test_##case_name, __VA_ARGS__}; \
    test_register(&entry);                                                                \
  }                                                                                       \
  static void test_##case_name(void)

/* A check that fails ends the process. Any task or thread may make one. */
#define FAIL(...) test_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define CHECK_OK(status) CHECK_COMPARES(status, ==, FERN_OK, #status)
#define CHECK_EQ(got, want) CHECK_COMPARES(got, ==, want, #got)
#define CHECK_LE(got, most) CHECK_COMPARES(got, <=, most, #got)
#define CHECK_GE(got, least) CHECK_COMPARES(got, >=, least, #got)
#define CHECK_TEXT(got, want) test_check_text(__FILE__, __LINE__, #got, got, want, true)
#define CHECK_CONTAINS(got, part) test_check_text(__FILE__, __LINE__, #got, got, part, false)
#define CHECK_COMPARES(got, relation, want, text)                                                 \
  do {                                                                                            \
    int64_t got_ = (int64_t)(got), want_ = (int64_t)(want);                                       \
    if (!(got_ relation want_)) test_mismatch(__FILE__, __LINE__, text, got_, #relation, want_); \
  } while (0)

/* Waits, as a task or a host, until the condition holds. Cancellation does not end it. */
#define EVENTUALLY(condition)                                                         \
  for (fern_nanos since_ = fern_now(); !(condition); test_pause())                    \
  if (fern_now() - since_ > 20 * FERN_SECOND) FAIL("%s never became true", #condition)

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Ends the case as skipped, for what only shows at run time. */
__attribute__((noreturn)) void test_skip(const char *reason);
/* Whether the case runs under qemu, and on the cgo gate. Both are slower: scale loops down. */
bool test_emulated(void);
bool test_cgo_gate(void);
/* `count`, cut to a tenth where the gate is slow. */
long test_rounds(long count);
/* The number in an environment variable that must be set. */
long test_setting(const char *name);
fern_counters test_counters(void);
/* The number of open descriptors. */
int test_descriptors(void);
/* A number from /proc/self/status, such as "VmRSS" (in KiB) or "Threads". */
long test_process_status(const char *field);
/* Diverts standard error, then restores it and returns what was written, valid until the next use. */
void test_capture_begin(void);
const char *test_capture_end(void);
/* Runs a shell command, stores its standard output and returns its exit status. In the command,
 * $TEST_OUT is the build directory, $TEST_EMULATOR the prefix that runs a program from there, and
 * $TMPDIR an empty directory that is removed after the case. */
int test_shell(const char *command, char *output, size_t capacity);

/* For the macros. */
void test_register(test_case *entry);
void test_pause(void);
__attribute__((noreturn, format(printf, 3, 4))) void test_fail(const char *file, int line, const char *format, ...);
__attribute__((noreturn)) void test_mismatch(const char *file, int line, const char *text, int64_t got,
                                             const char *relation, int64_t want);
void test_check_text(const char *file, int line, const char *text, const char *got, const char *want, bool whole);

#ifdef __cplusplus
}
#endif
#endif
