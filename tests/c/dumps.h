/* Reading dumps, for the cases about debugging. */
#ifndef DUMPS_H
#define DUMPS_H

#include "bodies.h"

#include <inttypes.h>
#include <stdarg.h>

static inline void keep_text(void *kept, const char *text, size_t size) {
  CHECK_EQ(strlen(text), size);
  free(*(char **)kept);
  *(char **)kept = strdup(text);
}

/* Valid until the thread's next one. */
static inline const char *dump(void) {
  static __thread char *text;
  CHECK_OK(fern_dump_to(keep_text, &text));
  return text;
}

/* The same. */
__attribute__((format(printf, 1, 2))) static inline const char *formatted(const char *format, ...) {
  static __thread char text[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  return text;
}

static inline int occurrences(const char *text, const char *part) {
  int count = 0;
  for (; (text = strstr(text, part)); text++) count++;
  return count;
}

/* Gives the first dump that has this text. */
static inline const char *dump_with(const char *part) {
  for (fern_nanos since = fern_now();; test_pause()) {
    const char *text = dump();
    if (strstr(text, part)) return text;
    if (fern_now() - since > 20 * FERN_SECOND) CHECK_CONTAINS(text, part);
  }
}

#endif
