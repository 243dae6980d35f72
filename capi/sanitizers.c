/* Finds the tools, and tells the core of each switch. internal/sanitizer says what they are then told. */
#include "sanitizers.h"

#include <errno.h>
#include <resolv.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define WEAK __attribute__((weak))
/* The core calls these. */
WEAK void __sanitizer_start_switch_fiber(void), __sanitizer_finish_switch_fiber(void);
WEAK void __asan_addr_is_in_fake_stack(void), __asan_unpoison_memory_region(void);
WEAK void __lsan_register_root_region(void), __lsan_unregister_root_region(void);
WEAK void __tsan_get_current_fiber(void), __tsan_create_fiber(void), __tsan_destroy_fiber(void), __tsan_switch_to_fiber(void);

WEAK void __lsan_ignore_object(const void *block);
WEAK void __tsan_release(void *key), __tsan_acquire(void *key);
WEAK void AnnotateIgnoreWritesBegin(const char *file, int line), AnnotateIgnoreWritesEnd(const char *file, int line);

bool sanitized;

/* Valgrind recognises these rotations, which come to nothing. Without it, the result is 0. */
uintptr_t ask_valgrind(uintptr_t request, uintptr_t a, uintptr_t b) {
  uintptr_t words[6] = {request, a, b};
#ifdef __x86_64__
  uintptr_t result = 0;
  __asm__ volatile("rol $3, %%rdi; rol $13, %%rdi; rol $61, %%rdi; rol $51, %%rdi; xchg %%rbx, %%rbx" : "+d"(result) : "a"(words) : "cc", "memory");
#else
  register uintptr_t result __asm__("x3") = 0, *address __asm__("x4") = words;
  __asm__ volatile("ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, #61; orr x10, x10, x10" : "+r"(result) : "r"(address) : "memory");
#endif
  return result;
}

/* TSan sees the core's calls of the C library, but not the locks that order them. These two make it
 * overlook reads as well as writes. */
static void hide_accesses(void) {
  if (__tsan_release) AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
}
static void reveal_accesses(void) {
  if (__tsan_release) AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

/* LSan takes an ignored block for a root, so it finds the pointers in channels and task-local values. */
static void *allocate(size_t count, size_t size) {
  hide_accesses();
  void *block = calloc(count, size);
  reveal_accesses();
  if (block && __lsan_ignore_object) __lsan_ignore_object(block);
  return block;
}

static void deallocate(void *block) {
  hide_accesses();
  free(block);
  reveal_accesses();
}

static void map_again(void *address, size_t size) {
  mmap(address, size, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  madvise(address, size, MADV_NOHUGEPAGE);
}

/* Follows an op, on whichever stack that has resumed or started. */
static fern_task_fn arrive(void) {
  int saved_errno = errno;
  reveal_accesses();
  fern_task_fn body = (fern_task_fn)gate_enter(OP_ARRIVE);
  errno = saved_errno;
  return body;
}

static fern_value run_task(void *arg) {
  fern_value result = arrive()(arg);
  gate_enter(OP_DEPART);
  hide_accesses();
  return result;
}

/* TSan orders a write to any socket before a later read of any, and so do these. The empty transfers
 * do nothing but pass through its interceptors, for a peer that uses the C library. */
static uint64_t traffic;

static void order_before(enum op op, uintptr_t socket) {
  bool writes = op == OP_WRITE || op == OP_TRY_WRITE || op == OP_WRITE_SLICES || op == OP_SHUT_DOWN_SOCKET || op == OP_CLOSE_SOCKET;
  if (writes || op == OP_OPEN_SOCKET || op == OP_REGISTER_CONNECT) __tsan_release(&traffic);
  int fd = writes ? gate_enter(OP_SOCKET_FD, socket) : -1, saved_errno = errno;
  if (fd >= 0) (void)!pwrite(fd, &traffic, 0, 0);
  errno = saved_errno;
}

static void order_after(enum op op, uintptr_t socket) {
  bool reads = op == OP_READ || op == OP_TRY_READ;
  if (reads || op == OP_ACCEPT || op == OP_WAIT_FD) __tsan_acquire(&traffic);
  int fd = reads ? gate_enter(OP_SOCKET_FD, socket) : -1, saved_errno = errno;
  if (fd >= 0) (void)!read(fd, &traffic, 0);
  errno = saved_errno;
}

/* glibc points one entry into a thread's table of thread-locals, which Valgrind would report as possibly
 * lost for each of our threads that is alive at exit. */
static void point_at_thread_table(void) {
  static __thread char *volatile table __attribute__((tls_model("initial-exec"), used));
  enum { ENTRY_SIZE = 16 };
#ifdef __x86_64__
  table = ((char **)__builtin_thread_pointer())[1] - ENTRY_SIZE;
#else
  table = ((char **)__builtin_thread_pointer())[0] - ENTRY_SIZE;
#endif
}

/* The same goes for the resolver's settings, unless the thread lets go of them as it would at its end. */
static void close_resolver(void) {
  if (_res.nscount == 0) return;
  res_nclose(&_res);
  _res.options = _res.nscount = 0;
}

int64_t sanitized_call(enum op op, const uintptr_t arguments[5], void *caller) {
  const uintptr_t *a = arguments;
  if (op == OP_SERVE || op == OP_LISTEN) point_at_thread_table();
  show_accesses_before(op, a, caller);
  hide_accesses();
  if (__tsan_release) order_before(op, a[0]);
  int64_t result = gate_enter(op, a[0], a[1], a[2], a[3], a[4]);
  if (__tsan_release && result >= 0) order_after(op, a[0]);
  if (op == OP_LOOK_UP && ask_valgrind(IS_RUNNING_ON_VALGRIND, 0, 0)) close_resolver();
  arrive();
  show_accesses_after(op, a, result, caller);
  return result;
}

/* LSan has registered its check earlier, so that runs later. */
static void before_leak_check(void) {
  struct gate_thread own = gate_thread;
  without_carrier(OP_REFRESH_SNAPSHOTS, NULL);
  gate_thread = own;
}

void find_sanitizers(struct glue *glue) {
  bool valgrind = ask_valgrind(IS_RUNNING_ON_VALGRIND, 0, 0);
  /* Valgrind's profilers ignore this, and get the usual fast paths to measure. */
  bool memcheck = ask_valgrind(MAKE_DEFINED, (uintptr_t)&sanitized, sizeof sanitized);
  /* Behind the cgo gate, the core's memory is the Go runtime's. */
  sanitized = gate_ops && (memcheck || __lsan_ignore_object || __sanitizer_start_switch_fiber || __tsan_switch_to_fiber);
  if (!sanitized && !(gate_ops && valgrind)) return;
  if (sanitized) glue->calloc = allocate, glue->free = deallocate, glue->memmove = NULL;
  struct hooks hooks = {
      .run_task = sanitized ? run_task : NULL,
      .map_again = map_again,
      .start_switch = __sanitizer_start_switch_fiber,
      .finish_switch = __sanitizer_finish_switch_fiber,
      .in_fake_stack = __asan_addr_is_in_fake_stack,
      .unpoison = __asan_unpoison_memory_region,
      .add_root = __lsan_register_root_region,
      .remove_root = __lsan_unregister_root_region,
      .current_fiber = __tsan_get_current_fiber,
      .create_fiber = __tsan_create_fiber,
      .destroy_fiber = __tsan_destroy_fiber,
      .switch_to_fiber = __tsan_switch_to_fiber,
      .release = __tsan_release,
      .acquire = __tsan_acquire,
      .valgrind = valgrind ? ask_valgrind : NULL,
  };
  without_carrier(OP_ENABLE_SANITIZERS, &hooks);
  if (__lsan_ignore_object) atexit(before_leak_check);
}
