/* How the C and C++ programs measure and report. bench/README.md gives the protocol. */
#pragma once
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition)                                                      \
  do {                                                                        \
    if (!(condition)) {                                                       \
      fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
      _exit(1);                                                               \
    }                                                                         \
  } while (0)

enum { WIDE = 10000, MANY = 100000, MILLION = 1000000 };

static const char *workload;
static int threads;

static inline void read_arguments(int argc, char **argv) {
  CHECK(argc == 3 && "usage: PROGRAM WORKLOAD THREADS");
  workload = argv[1];
  threads = atoi(argv[2]);
}
static inline bool is(const char *name) { return !strcmp(workload, name); }
static inline void unsupported(void) { _exit(2); }
static inline uint64_t sum_below(uint64_t n) { return n * (n - 1) / 2; }

static inline double clock_ns(clockid_t clock) {
  struct timespec t;
  CHECK(!clock_gettime(clock, &t));
  return t.tv_sec * 1e9 + t.tv_nsec;
}
static inline double wall_ns(void) { return clock_ns(CLOCK_MONOTONIC); }
static inline double cpu_ns(void) { return clock_ns(CLOCK_PROCESS_CPUTIME_ID); }

/* Each report ends the process. */
static inline void report(double value, const char *unit) {
  dprintf(1, "%s %.3f %s\n", workload, value, unit);
  _exit(0);
}

typedef struct { double wall, cpu; } stopwatch;
static inline stopwatch start_stopwatch(void) {
  double cpu = cpu_ns();
  stopwatch now = {wall_ns(), cpu};
  return now;
}
static inline void report_since(stopwatch start, double divisor, const char *unit) {
  double wall = wall_ns() - start.wall, cpu = cpu_ns() - start.cpu;
  dprintf(1, "%s %.3f %s %.3f\n", workload, wall / divisor, unit, cpu / divisor);
  _exit(0);
}

/* Warms up, then doubles n until a pass lasts 25 ms, and reports that pass. */
static inline void per_op(void (*pass)(long), long n) {
  for (pass(n);; n *= 2) {
    stopwatch start = start_stopwatch();
    pass(n);
    if (wall_ns() - start.wall >= 25e6) report_since(start, n, "ns");
  }
}

static inline void second_pass(void (*pass)(void), double divisor, const char *unit) {
  pass();
  stopwatch start = start_stopwatch();
  pass();
  report_since(start, divisor, unit);
}

/* For passes that sleep, whose wall time says nothing. */
static inline void second_pass_cpu(void (*pass)(void), double divisor) {
  pass();
  double start = cpu_ns();
  pass();
  report((cpu_ns() - start) / divisor, "CPU-ns");
}

static inline int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}
static inline void report_median_us(double *ns, size_t count) {
  qsort(ns, count, sizeof *ns, compare_doubles);
  report(ns[count / 2] / 1e3, "µs");
}

/* Resident bytes and page tables. */
static inline double footprint(void) {
  char line[256];
  long kib, sum = 0;
  FILE *status = fopen("/proc/self/status", "r");
  CHECK(status);
  while (fgets(line, sizeof line, status))
    if (sscanf(line, "VmRSS: %ld", &kib) == 1 || sscanf(line, "VmPTE: %ld", &kib) == 1) sum += kib;
  fclose(status);
  return sum * 1024.0;
}
