/* Perfect scaling: the jobs' total work, split evenly over plain threads. */
#include "measure.h"
#include "jobs.h"
#include <pthread.h>

static uint64_t share;
static pthread_barrier_t barrier;

static void pass(void) {
  pthread_barrier_wait(&barrier);
  CHECK(churn(share));
  pthread_barrier_wait(&barrier);
}

static void *help(void *unused) {
  for (;;) pass();
  return unused;
}

int main(int argc, char **argv) {
  read_arguments(argc, argv);
  if (!is("uneven_jobs") && !is("worker_per_cpu")) unsupported();
  for (int job = 0; job < JOBS; job++) share += job_size(job) / threads;
  CHECK(!pthread_barrier_init(&barrier, NULL, threads));
  pthread_t helper;
  for (int i = 1; i < threads; i++) CHECK(!pthread_create(&helper, NULL, help, NULL));
  second_pass(pass, 1e6, "ms");
}
