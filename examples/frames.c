/* Four tasks encode a frame each, at once. The results are collected in order. */
#include <fern_task.h>
#include <stdio.h>

enum { FRAMES = 4 };

typedef struct {
  int number;
  char encoded[16];
} frame;

static fern_value encode(void *arg) {
  frame *f = arg;
  /* Later frames finish first. A sleep parks this task alone. */
  if (fern_sleep((FRAMES - f->number) * FERN_MILLISECOND) != FERN_OK) return fern_throw(f->number, "interrupted");
  snprintf(f->encoded, sizeof f->encoded, "jpeg:%d", f->number);
  return (fern_value)f->encoded;
}

int main(void) {
  frame frames[FRAMES];
  fern_future tasks[FRAMES];
  for (int i = 0; i < FRAMES; i++) {
    frames[i].number = i;
    tasks[i] = fern_spawn(encode, &frames[i]);
  }

  int failed = 0;
  for (int i = 0; i < FRAMES; i++) {
    fern_value result;
    fern_status status = fern_await(tasks[i], &result); /* it reports a failed spawn too */
    if (status == FERN_OK) {
      puts((const char *)result);
    } else {
      fprintf(stderr, "frame %d: %s\n", i, status == FERN_THROWN ? fern_thrown_message() : fern_status_text(status));
      failed = 1;
    }
  }
  return failed;
}
