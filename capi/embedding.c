#include "glue.h"

int fern_loop_fd(void) {
  int fd = gate(OP_LOOP_FD);
  if (fd < 0) return fd;
  /* From here on gate_detour sees every call of this thread. */
  gate_thread.embedded = true;
  gate_thread.fast = NULL;
  return gate(OP_LOOP_FD);
}

fern_status fern_loop_turn(void) { return gate(OP_TURN_LOOP); }
