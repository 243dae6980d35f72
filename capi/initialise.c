/* Readies the library, once: it tells the gate where the ops are, and the core where the C functions are. */
#include "inspect.h"
#include "sanitizers.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

const struct op_entry *gate_ops;
HIDDEN void *gate_code[OP_COUNT];
HIDDEN void gate_call_c(void), gate_relax(void), gate_read_counter(void);
HIDDEN uint64_t gate_least_counter_hz(void);

/* Only glibc has it, or needs it. */
extern int malloc_trim(size_t) __attribute__((weak));

/* Across the pages first, so that their table walks overlap. */
static void prefetch(const char *const *addresses, size_t count, ptrdiff_t from, ptrdiff_t to) {
  for (; from < to; from += 64)
    for (size_t i = 0; i < count; i++) __builtin_prefetch(addresses[i] + from, 1);
}

static void trim_heap(void) {
  if (!malloc_trim) return;
  int saved_errno = errno;
  /* malloc_trim leaves the top of a thread's own heap, which goes only when a block this large is freed. */
  void *volatile large = malloc(64 << 10);
  free(large);
  malloc_trim(0);
  errno = saved_errno;
}

static void initialise(void) {
  for (int op = 0; gate_ops && op < OP_COUNT; op++) gate_code[op] = *gate_ops[op].function;
  watch_thread_exits();
  struct glue glue = {
      .thunk = gate_call_c,
      .clock_gettime = clock_gettime,
      .calloc = calloc,
      .free = free,
      .memmove = memmove,
      .getenv = secure_getenv,
      .relax = gate_relax,
      .prefetch = prefetch,
      .status_text = fern_status_text,
      .start_thread = start_thread,
      .join_thread = join_thread,
      .watch_stacks = watch_stacks,
      .describe_code = describe_code,
      .page_size = sysconf(_SC_PAGESIZE),
      .getaddrinfo = getaddrinfo,
      .freeaddrinfo = freeaddrinfo,
      .sigaction = sigaction,
      .inet_pton = inet_pton,
      .inet_ntop = inet_ntop,
      .look_up = look_up,
      .trim_heap = trim_heap,
      .unwind_saved = unwind_saved,
      .halt_thread = halt_thread,
      .release_threads = release_threads,
      .describe_frame = describe_frame,
      .read_counter = gate_read_counter,
      .least_counter_hz = gate_least_counter_hz(),
  };
  find_sanitizers(&glue);
  without_carrier(OP_INIT, &glue);
  read_seed();
  start_inspection();
}

void initialise_once(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, initialise);
}
