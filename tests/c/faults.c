/* Whatever the OS refuses, the outcome is a status, nothing leaks, and the next call works.
 *
 * The library under test is the shipped one. A seccomp filter shows its system calls to a thread of
 * the test, which fails the chosen ones; allocations.h does the same for calloc. */
#include "allocations.h"
#include "children.h"
#include "features.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netdb.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define FOR_REAL .gate = "direct", .not_emulated = "qemu has neither seccomp nor the guest's limits"
#define SWEEP .carriers = CARRIERS_0 | CARRIERS_4, FOR_REAL, .seconds = 240

/* ALSO_LIBC is for what starting a thread needs. ONLY_ONCE is for a call that must work in the end. */
enum reach { LIBRARY, ALSO_LIBC, ONLY_ONCE };
#define FALLIBLE(name, error, reach) {SYS_##name, #name, error, reach}
static const struct fallible {
  int number;
  const char *name;
  int error;
  enum reach reach;
} fallibles[] = {
    FALLIBLE(mmap, ENOMEM, ALSO_LIBC),        FALLIBLE(mprotect, ENOMEM, ALSO_LIBC),    FALLIBLE(clone, EAGAIN, ALSO_LIBC),
    FALLIBLE(clone3, EAGAIN, ALSO_LIBC),      FALLIBLE(munmap, ENOMEM, ONLY_ONCE),      FALLIBLE(madvise, ENOMEM, LIBRARY),
    FALLIBLE(membarrier, EPERM, LIBRARY),     FALLIBLE(eventfd2, EMFILE, LIBRARY),      FALLIBLE(epoll_create1, EMFILE, LIBRARY),
    FALLIBLE(epoll_ctl, ENOSPC, LIBRARY),     FALLIBLE(epoll_pwait, EINTR, ONLY_ONCE),  FALLIBLE(epoll_pwait2, ENOSYS, LIBRARY),
    FALLIBLE(ppoll, ENOMEM, ONLY_ONCE),       FALLIBLE(timerfd_create, EMFILE, LIBRARY), FALLIBLE(pipe2, EMFILE, LIBRARY),
    FALLIBLE(openat, EMFILE, LIBRARY),        FALLIBLE(fstat, ENOMEM, LIBRARY),         FALLIBLE(fcntl, ENOMEM, LIBRARY),
    FALLIBLE(dup3, EBUSY, LIBRARY),           FALLIBLE(pread64, EIO, LIBRARY),          FALLIBLE(socket, EMFILE, LIBRARY),
    FALLIBLE(bind, ENOMEM, LIBRARY),          FALLIBLE(listen, EADDRINUSE, LIBRARY),    FALLIBLE(connect, ENOBUFS, LIBRARY),
    FALLIBLE(accept4, EMFILE, LIBRARY),       FALLIBLE(getsockname, ENOBUFS, LIBRARY),  FALLIBLE(getsockopt, ENOMEM, LIBRARY),
    FALLIBLE(setsockopt, ENOMEM, LIBRARY),    FALLIBLE(sendto, ENOMEM, LIBRARY),        FALLIBLE(sendmsg, ENOMEM, LIBRARY),
    FALLIBLE(recvfrom, ENOMEM, LIBRARY),      FALLIBLE(recvmsg, ENOMEM, LIBRARY),       FALLIBLE(shutdown, ENOTCONN, LIBRARY),
};

/* Which calls fail: those numbered from first to last, or else every one of a kind. */
static struct { long first, last; int always; } plan;
static atomic_bool armed;
static atomic_long calls;
/* Shared among the trials and their parent. */
static struct {
  char first_failed[32];
  long blocks; /* that the library keeps after a trial with no fault */
} *report;

static bool is_to_fail(const char *name, bool only_once) {
  if (!armed) return false;
  long number = ++calls;
  if (number == plan.first) strcpy(report->first_failed, name);
  return number == plan.first || (number > plan.first && number <= plan.last && !only_once);
}

static bool refuse_allocation(void) { return !plan.always && is_to_fail("calloc", false); }

static atomic_long stack_bytes;
static atomic_bool unmap_failed;

static int error_for(const struct seccomp_data *call) {
  const struct fallible *kind = fallibles;
  while (kind->number != call->nr) kind++;
  bool by_library = call->instruction_pointer - library_code < library_code_size;
  if (!by_library && kind->reach != ALSO_LIBC) return 0;
  if (plan.always ? armed && call->nr == plan.always && ++calls : is_to_fail(kind->name, kind->reach == ONLY_ONCE)) {
    unmap_failed |= call->nr == SYS_munmap;
    return kind->error;
  }
  if (by_library && call->nr == SYS_mmap && call->args[3] & MAP_STACK) stack_bytes += call->args[1];
  if (call->nr == SYS_munmap) stack_bytes -= call->args[1];
  return 0;
}

static int listener;
static sem_t listening;

static fern_value supervise(void *unused) {
  while (sem_wait(&listening) != 0) {}
  for (;;) {
    struct seccomp_notif call = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) continue;
    int error = error_for(&call.data);
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &(struct seccomp_notif_resp){call.id, 0, -error, error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE});
  }
  return NUMBER(unused);
}

/* It lasts for the rest of the process, and covers the threads that the caller starts. */
static void intercept_system_calls(void) {
  static host supervisor;
  host_start(&supervisor, supervise, NULL);
  enum { KINDS = COUNT(fallibles) };
  struct sock_filter rules[KINDS + 3] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
  for (int i = 0; i < KINDS; i++) rules[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, fallibles[i].number, KINDS - i, 0);
  rules[KINDS + 1] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
  rules[KINDS + 2] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF);
  CHECK_OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &(struct sock_fprog){COUNT(rules), rules});
  if (listener < 0) test_skip("the kernel does not let a process supervise its own system calls");
  sem_post(&listening);
}

static fern_value run(void *workload) { return ((void (*)(void))workload)(), 0; }
static fern_value run_armed(void *workload) {
  armed = true;
  return run(workload);
}

static long check_that_all_is_well(void (*workload)(void), int descriptors) {
  failures = 0;
  on_another_host(run, workload);
  if (failures) FAIL("with no fault, a call gave: %s", fern_status_text(last_failure));
  long blocks = blocks_kept();
  fern_counters held = test_counters();
  CHECK_EQ(held.tasks + held.handles + held.stacks + held.idle_stacks + held.threads, 0);
  CHECK_EQ(arguments_out, 0);
  CHECK_EQ(results_out, 0);
  CHECK_EQ(test_descriptors(), descriptors);
  return blocks;
}

enum { RAN_OUT_OF_CALLS = 3, NEVER = INT32_MAX };

/* Each trial has a process of its own, in which the library has yet to map or start anything. */
static int trial(void (*workload)(void)) {
  pid_t child = fork_child();
  if (child == 0) {
    alarm(20);
    intercept_system_calls();
    allocation_fails = refuse_allocation;
    int descriptors = test_descriptors();
    on_another_host(run_armed, workload);
    armed = false;
    long blocks = check_that_all_is_well(workload, descriptors);
    if (plan.first == NEVER) report->blocks = blocks;
    /* What could not be unmapped is kept for the next stack. */
    CHECK_LE(blocks, report->blocks + unmap_failed);
    if (!unmap_failed) CHECK_EQ(stack_bytes, 0);
    _exit(calls < plan.first ? RAN_OUT_OF_CALLS : 0);
  }
  int status;
  CHECK_EQ(waitpid(child, &status, 0), child);
  if (WIFEXITED(status) && WEXITSTATUS(status) == 77) _exit(77);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void sweep(void (*workload)(void)) {
  test_capture_begin(); /* detached tasks that cannot start say so */
  report = mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  plan.first = NEVER;
  CHECK_EQ(trial(workload), RAN_OUT_OF_CALLS);
  for (int lasting = 0; lasting < 2; lasting++) {
    int status = 0;
    for (plan.first = 0; status == 0;) {
      plan.first++;
      plan.last = lasting ? NEVER : plan.first;
      status = trial(workload);
    }
    if (status != RAN_OUT_OF_CALLS)
      FAIL("status %d after failing call %ld (%s)%s", status, plan.first, report->first_failed, lasting ? " and all after it" : "");
    CHECK_GE(plan.first, 5);
  }
  test_capture_end();
}

TEST(tasks, SWEEP) { sweep(use_tasks); }
TEST(scopes, SWEEP) { sweep(use_scopes); }
TEST(channels, SWEEP) { sweep(use_channels); }
TEST(locks, SWEEP) { sweep(use_locks); }
TEST(helpers, SWEEP) { sweep(use_helpers); }
TEST(pipes_and_loops, SWEEP) { sweep(use_descriptors); }
TEST(streams, SWEEP) { sweep(use_streams); }
TEST(datagrams, SWEEP) { sweep(use_datagrams); }
TEST(signals, SWEEP) { sweep(use_signals); }
TEST(steps, SWEEP) { sweep(use_steps); }

static fern_value use_everything_often(void *unused) {
  for (int round = 0; round < 3; round++) use_everything();
  return NUMBER(unused);
}

static void check_it_is_not_needed(int system_call, bool from_the_start) {
  IN_CHILD {
    intercept_system_calls();
    int descriptors = test_descriptors();
    plan.always = system_call;
    if (!from_the_start) on_another_host(run, use_everything);
    armed = true;
    /* A lock that is biased to a thread which is not in the library can be taken only with a barrier. */
    fern_mutex biased = fern_mutex_new();
    for (int i = 0; i < 10000; i++) CHECK_OK(lock_and_unlock(ARG(biased.id)));
    CHECK_OK(on_another_host(lock_and_unlock, ARG(biased.id)) | fern_mutex_free(biased));
    on_another_host(use_everything_often, NULL);
    CHECK_EQ(failures, 0);
    CHECK(calls > 0 || (from_the_start && system_call == SYS_membarrier));
    check_that_all_is_well(use_everything, descriptors);
  }
}

TEST(membarrier_is_not_needed, FOR_REAL) { check_it_is_not_needed(SYS_membarrier, true); }
TEST(membarrier_may_be_forbidden_later, FOR_REAL) { check_it_is_not_needed(SYS_membarrier, false); }
TEST(madvise_is_not_needed, FOR_REAL) { check_it_is_not_needed(SYS_madvise, true); }

static struct { int resource; rlim_t value; } shortage;

static fern_value run_short(void *unused) {
  struct rlimit before;
  CHECK_OK(getrlimit(shortage.resource, &before));
  rlim_t used = shortage.resource == RLIMIT_AS ? test_process_status("VmSize") << 10 : 0;
  CHECK_OK(setrlimit(shortage.resource, &(struct rlimit){used + shortage.value, before.rlim_max}));
  use_everything();
  CHECK_OK(setrlimit(shortage.resource, &before));
  return NUMBER(unused);
}

/* Gives whether the limit was felt. */
static bool under_limit(int resource, rlim_t value) {
  shortage.resource = resource;
  shortage.value = value;
  test_capture_begin();
  pid_t child = fork_child();
  if (child == 0) {
    /* No limit on threads binds root. */
    enum { NOBODY = 65534 };
    if (resource == RLIMIT_NPROC && getuid() == 0 && setuid(NOBODY) == 0) prctl(PR_SET_DUMPABLE, 1);
    int descriptors = test_descriptors();
    on_another_host(run_short, NULL);
    bool felt = failures > 0;
    check_that_all_is_well(use_everything, descriptors);
    _exit(felt ? 0 : RAN_OUT_OF_CALLS);
  }
  int status = child_status(child);
  const char *printed = test_capture_end();
  if (status != 0 && status != RAN_OUT_OF_CALLS) FAIL("status %d at a limit of %ld\n%s", status, (long)value, printed);
  return status == 0;
}

TEST(little_address_space, SWEEP) {
  /* glibc 2.36 dereferences NULL if it cannot allocate during the first look-up of a process. */
  CHECK(!getservbyname("no-such-service", "tcp"));
  CHECK(under_limit(RLIMIT_AS, 0));
  for (rlim_t spare = 64 << 10; spare < 1 << 30; spare += spare / 2) under_limit(RLIMIT_AS, spare);
}

TEST(few_descriptors, SWEEP) {
  CHECK(under_limit(RLIMIT_NOFILE, 0));
  for (rlim_t most = 4; most < 16; most++) under_limit(RLIMIT_NOFILE, most);
}

TEST(few_threads, SWEEP) {
  if (!under_limit(RLIMIT_NPROC, 0)) test_skip("the limit on threads does not bind this process");
  for (rlim_t most = 3; most < 9; most++) under_limit(RLIMIT_NPROC, most);
}
