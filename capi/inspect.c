/* The veneers of dumps, the thread that writes one on a signal, and the two ends of a trace. */
#include "inspect.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

bool tracing;

fern_status fern_dump(int fd) { return gate(OP_DUMP, fd); }

fern_status fern_dump_to(fern_text_fn receive, void *context) {
  if (!receive) return -EINVAL;
  struct { char *bytes; size_t size, mapped; } text; /* core.Transcript */
  fern_status status = gate(OP_DUMP_TEXT, &text);
  if (status != FERN_OK) return status;
  receive(context, text.bytes, text.size);
  munmap(text.bytes, text.mapped);
  return FERN_OK;
}

/* A handler may have interrupted anything, so it leaves the work to a thread. */
static struct {
  pthread_mutex_t lock;
  _Atomic int signal; /* 0 while there is no thread */
  sem_t requests;
  pthread_t thread;
  struct sigaction earlier;
} listener = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void request_dump(int signal) {
  (void)signal;
  int saved_errno = errno;
  sem_post(&listener.requests);
  errno = saved_errno;
}

static void *serve_requests(void *unused) {
  pthread_setname_np(pthread_self(), "fern-dump");
  /* This thread takes the signal should all others block it. */
  sigset_t taken;
  sigemptyset(&taken);
  sigaddset(&taken, SIGSEGV);
  sigaddset(&taken, listener.signal);
  pthread_sigmask(SIG_UNBLOCK, &taken, NULL);
  gate(OP_LISTEN);
  for (;;) {
    if (sem_wait(&listener.requests) != 0) continue;
    if (!listener.signal) return unused;
    fern_dump(STDERR_FILENO);
  }
}

static fern_status start_listener(void) {
  sigset_t all, before;
  sigfillset(&all);
  sem_init(&listener.requests, 0, 0);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int error = pthread_create(&listener.thread, NULL, serve_requests, NULL);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return -error;
}

static fern_status listen_for(int signal) {
  if (listener.signal) {
    sigaction(listener.signal, &listener.earlier, NULL);
    listener.signal = 0;
    sem_post(&listener.requests);
    pthread_join(listener.thread, NULL);
  }
  if (!signal) return FERN_OK;
  listener.signal = signal;
  fern_status status = start_listener();
  if (status == FERN_OK)
    sigaction(signal, &(struct sigaction){.sa_handler = request_dump, .sa_flags = SA_RESTART | SA_ONSTACK}, &listener.earlier);
  else
    listener.signal = 0;
  return status;
}

fern_status fern_dump_on_signal(int signal) {
  fern_status status = gate(OP_CHECK_DUMP_SIGNAL, signal);
  if (status != FERN_OK) return status;
  int saved_errno = errno;
  pthread_mutex_lock(&listener.lock);
  status = listen_for(signal);
  pthread_mutex_unlock(&listener.lock);
  errno = saved_errno;
  return status;
}

bool has_listener(void) { return listener.signal; }

/* In a forked child. */
void restart_listener(void) {
  pthread_mutex_init(&listener.lock, NULL);
  if (!listener.signal || start_listener() == FERN_OK) return;
  sigaction(listener.signal, &listener.earlier, NULL);
  listener.signal = 0;
}

void start_inspection(void) {
  tracing = without_carrier(OP_START_TRACE, NULL);
  fern_status status = listen_for(without_carrier(OP_READ_DUMP_SIGNAL, NULL));
  if (status != FERN_OK) dprintf(STDERR_FILENO, "fern: FERN_DUMP_SIGNAL needs a thread: %s\n", fern_status_text(status));
}

/* On a stand-in, since exit may have been called by a signal handler that interrupted the core. */
__attribute__((destructor)) static void finish_trace(void) {
  if (!tracing) return;
  struct gate_thread own = gate_thread;
  without_carrier(OP_FINISH_TRACE, own.carrier);
  gate_thread = own;
}
