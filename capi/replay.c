/* The veneers of replays, and the clock, which has to know of them. */
#include "glue.h"

#include <time.h>

static bool every_host_replays;
static __thread bool has_replayed __attribute__((tls_model("initial-exec")));

void read_seed(void) { every_host_replays = without_carrier(OP_READ_SEED, NULL); }

static bool may_replay(void) {
  if (!gate_thread.carrier) initialise_once();
  return has_replayed || every_host_replays;
}

fern_nanos fern_now(void) {
  fern_nanos own = may_replay() ? gate(OP_NOW) : 0;
  if (own) return own;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * FERN_SECOND + now.tv_nsec;
}

fern_status fern_replay_begin(uint64_t seed) {
  has_replayed = true;
  return gate(OP_BEGIN_REPLAY, seed);
}

fern_status fern_replay_end(void) {
  fern_status status = gate(OP_END_REPLAY, true);
  if (status == FERN_OK) status = fern_thread_drain();
  return status == FERN_OK ? gate(OP_END_REPLAY, false) : status;
}

bool fern_replay_seed(uint64_t *seed) { return may_replay() && gate(OP_REPLAY_SEED, seed); }
fern_status fern_replay_ignore_fd(int fd, bool ignored) { return gate(OP_IGNORE_FD, fd, ignored); }
fern_status fern_replay_ignore_token(fern_reactor reactor, fern_token token) { return gate(OP_IGNORE_TOKEN, reactor, token); }
