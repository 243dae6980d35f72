#include "glue.h"

#include <errno.h>
#include <string.h>

int32_t fern_version(void) { return FERN_VERSION; }

const char *fern_status_text(fern_status status) {
  static const char *const own[] = {
      [FERN_THROWN - FERN_THROWN] = "the task threw",
      [FERN_THROWN - FERN_CANCELLED] = "cancelled",
      [FERN_THROWN - FERN_TIMED_OUT] = "timed out",
      [FERN_THROWN - FERN_CLOSED] = "closed",
      [FERN_THROWN - FERN_BAD_HANDLE] = "bad handle: zero, consumed, freed or made up",
      [FERN_THROWN - FERN_DRY] = "steps still wait, and the reactor has nothing left to deliver",
      [FERN_THROWN - FERN_MISNESTED] = "a scope, deadline or shield was not ended in order",
      [FERN_THROWN - FERN_WRONG_THREAD] = "the object belongs to another thread or task",
      [FERN_THROWN - FERN_BAD_ADDRESS] = "not an address: expected host:port or unix:path",
      [FERN_THROWN - FERN_NO_SUCH_HOST] = "no such host or service",
  };
  if (status == FERN_OK) return "success";
  if (status <= FERN_THROWN && status >= FERN_NO_SUCH_HOST) return own[FERN_THROWN - status];
  /* strerror's text is static only for numbers that it knows. */
  return status < 0 && status >= -EHWPOISON && status != -41 && status != -58 ? strerror(-status) : "unknown status";
}

fern_status fern_handle_status(uint64_t id) {
  int64_t number = (int64_t)id;
  if (number > 0) return FERN_OK;
  return number < 0 && number >= FERN_NO_SUCH_HOST ? number : FERN_BAD_HANDLE;
}

fern_status fern_set_carriers(size_t count) { return gate(OP_SET_CARRIERS, count); }
int64_t fern_carriers(void) { return gate(OP_CARRIERS); }
fern_status fern_read_counters(fern_counters *counters) { return gate(OP_READ_COUNTERS, counters); }

/* Neither gives a carrier to a thread that has none: it may be ending. */
fern_status fern_thread_drain(void) {
  if (!gate_thread.carrier) return FERN_OK;
  fern_status status = gate(OP_DRAIN_THREAD);
  run_errands();
  return status;
}
int64_t fern_thread_tasks(void) { return gate_thread.carrier ? gate(OP_THREAD_TASKS) : 0; }

fern_status fern_shutdown(fern_nanos timeout) {
  fern_status status = gate(OP_SHUTDOWN, timeout);
  run_errands();
  return status;
}
