/* CPU-bound jobs of uneven size. Each is one dependent chain, so it costs the same in any language. */
#pragma once
#include <stdint.h>

enum { JOBS = 400 };

static inline uint64_t job_size(uint64_t job) { return 4000 * (1 + job * 7919 % 64); }

/* Never 0. */
static inline uint64_t churn(uint64_t rounds) {
  uint64_t x = 1;
  for (uint64_t i = 0; i < rounds; i++) x ^= x << 13, x ^= x >> 7, x ^= x << 17;
  return x;
}
