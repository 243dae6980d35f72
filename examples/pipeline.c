/* One task sends 1 to 100 through a channel and another adds them up. Either may be awaited first. */
#include <fern_task.h>
#include <stdio.h>
#include <stdlib.h>

static fern_value produce(void *arg) {
  fern_channel numbers = *(fern_channel *)arg;
  fern_status status = FERN_OK;
  for (int n = 1; n <= 100 && status == FERN_OK; n++) status = fern_channel_send(numbers, &n);
  fern_channel_close(numbers); /* what is buffered still arrives */
  return status == FERN_OK ? 0 : fern_throw(status, fern_status_text(status));
}

static fern_value add_up(void *arg) {
  fern_channel numbers = *(fern_channel *)arg;
  fern_value sum = 0;
  fern_status status;
  for (int n; (status = fern_channel_receive(numbers, &n)) == FERN_OK;) sum += n;
  return status == FERN_CLOSED ? sum : fern_throw(status, fern_status_text(status));
}

static fern_value result_of(fern_future task) {
  fern_value result;
  fern_status status = fern_await(task, &result);
  if (status == FERN_OK) return result;
  fprintf(stderr, "pipeline: %s\n", status == FERN_THROWN ? fern_thrown_message() : fern_status_text(status));
  exit(1);
}

int main(void) {
  for (int producer_first = 1; producer_first >= 0; producer_first--) {
    fern_channel numbers = fern_channel_new(sizeof(int), FERN_UNBOUNDED);
    fern_future producer = fern_spawn(produce, &numbers);
    fern_future consumer = fern_spawn(add_up, &numbers);
    if (producer_first) result_of(producer);
    fern_value sum = result_of(consumer);
    if (!producer_first) result_of(producer);
    printf("%s first: %ld\n", producer_first ? "producer" : "consumer", (long)sum);
    fern_channel_free(numbers);
  }
  return 0;
}
