/* fern-task on the task workloads. */
#include "fern.h"
#include "stackful.h"

static void spawn_staying(task_handle *task, fern_task_fn body, void *arg) {
  fern_spawn_options options = {.size = sizeof options, .flags = FERN_STAY};
  *task = fern_spawn_with(body, arg, &options);
}

static fern_value root(void *) {
  if (is("pingpong_stay")) spawn_partner = spawn_staying, capacity = 1, per_op(pingpong, 1000);
  run_task_workload();
  return 0;
}

int main(int argc, char **argv) {
  read_arguments(argc, argv);
  stopwatch start = start_stopwatch();
  use_threads();
  if (is("first_spawn")) spawn_await(1), report_since(start, 1e3, "µs");
  if (is("spawn_from_thread")) per_op(spawn_await, 1000);
  run_as_task(root);
  unsupported();
}
