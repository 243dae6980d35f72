/* Tasks on stacks that earlier ones have filled with what looks like return addresses. */
#include <execinfo.h>
#include <fern_task.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Each makes a call that is no tail call. */
#define FRAME(name, call) \
  __attribute__((noipa)) fern_value name(void *arg) { return (void)arg, (call) + 1; }

static const char *mode;
static fern_event never;

__attribute__((noipa)) fern_value dirty(void *arg) {
  void *volatile junk[1500];
  for (int i = 0; i < 1500; i++) junk[i] = (char *)dirty + 20;
  return fern_yield() + (junk[0] == arg);
}

__attribute__((noipa)) fern_value innermost(void *arg) {
  if (strcmp(mode, "trap") == 0) raise(SIGTRAP);
  if (strcmp(mode, "backtrace") == 0) {
    void *frames[64];
    backtrace_symbols_fd(frames, backtrace(frames, 64), 1);
  }
  for (clock_t until = clock() + CLOCKS_PER_SEC / 4; strcmp(mode, "spin") == 0 && clock() < until;)
    for (volatile int i = 0; i < 1000000; i++) {}
  return arg != NULL;
}
FRAME(middle, innermost(arg))
FRAME(outermost, middle(arg))

FRAME(waits_here, fern_event_wait(never))
FRAME(parked, waits_here(arg))

int main(int argc, char **argv) {
  mode = argv[argc - 1];
  fern_set_carriers(0);
  never = fern_event_new();
  fern_future earlier[] = {fern_spawn(dirty, NULL), fern_spawn(dirty, NULL), fern_spawn(dirty, NULL)};
  fern_yield();
  for (int i = 0; i < 3; i++) fern_await(earlier[i], NULL);

  fern_spawn_with(parked, NULL, &(fern_spawn_options){.size = sizeof(fern_spawn_options), .name = "two\nlines"});
  fern_spawn(dirty, NULL);
  fern_sleep(FERN_MILLISECOND);
  fern_future running = fern_spawn(outermost, NULL);
  fern_spawn(parked, NULL);
  return fern_await(running, NULL);
}
