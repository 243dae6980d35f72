/* Bodies for the tests of native tasks. */
#include <fern_task.h>
#include <stdatomic.h>

fern_value twice(void *arg) { return 2 * (fern_value)arg; }

fern_value add_up(void *arg) {
  fern_channel numbers = {(uint64_t)arg};
  fern_value sum = 0;
  for (int64_t n; fern_channel_receive(numbers, &n) == FERN_OK;) sum += n;
  return sum;
}

fern_value count_to_100(void *arg) {
  fern_channel numbers = {(uint64_t)arg};
  for (int64_t n = 1; n <= 100; n++) fern_channel_send(numbers, &n);
  return fern_channel_close(numbers);
}

/* Sets the flag to 1, then spins until someone sets it to 2. */
fern_value shake_hands(void *arg) {
  atomic_char *flag = arg;
  for (*flag = 1; *flag != 2;) {}
  return 0;
}

fern_value sleep_forever(void *arg) { return arg ? 0 : fern_sleep(FERN_FOREVER); }

fern_value complain(void *arg) { return fern_throw(7, arg); }
