/* Uses the library from a constructor, which with static linking may run before the library's own. */
#include <fern_task.h>
#include <stdio.h>

static fern_value twice(void *number) { return fern_yield() + 2 * *(fern_value *)number; }

static fern_value doubled(fern_value number) {
  fern_value result;
  return fern_await(fern_spawn(twice, &number), &result) == FERN_OK ? result : -1;
}

static fern_value early;
__attribute__((constructor)) static void start(void) { early = doubled(10); }

int main(void) {
  printf("%ld\n", (long)(early + doubled(11)));
  return fern_version() != FERN_VERSION;
}
