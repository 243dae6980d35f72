// C++ exceptions in tasks that take turns.
#include "harness.h"

#include <exception>
#include <stdexcept>
#include <string>

static void run_four_on_this_thread(fern_task_fn fn) {
  fern_spawn_options options = {.size = sizeof options, .flags = FERN_STAY};
  fern_future tasks[4];
  for (auto &task : tasks) task = fern_spawn_with(fn, &task, &options);
  fn(&options);
  for (auto task : tasks) CHECK_OK(fern_await(task, nullptr));
}

static fern_value rethrow_after_waiting(void *arg) {
  std::string own = std::to_string(reinterpret_cast<uintptr_t>(arg));
  CHECK(!std::current_exception());
  try {
    try {
      throw std::runtime_error(own);
    } catch (...) {
      CHECK_OK(fern_yield());
      CHECK_OK(fern_sleep(FERN_MICROSECOND));
      throw;
    }
  } catch (const std::runtime_error &error) {
    CHECK_OK(fern_yield());
    CHECK_TEXT(error.what(), own.c_str());
  }
  CHECK(!std::current_exception());
  return 0;
}
TEST(each_task_rethrows_its_own_exception, .callers = HOST | TASK) { run_four_on_this_thread(rethrow_after_waiting); }

struct WaitsWhenDestroyed {
  ~WaitsWhenDestroyed() {
    CHECK_OK(fern_yield());
    CHECK_EQ(std::uncaught_exceptions(), 1);
  }
};
static fern_value wait_while_unwinding(void *) {
  CHECK_EQ(std::uncaught_exceptions(), 0);
  try {
    WaitsWhenDestroyed guard;
    throw 1;
  } catch (int) {
    CHECK_EQ(std::uncaught_exceptions(), 0);
  }
  return 0;
}
TEST(unwinding_does_not_show_in_neighbours, .callers = HOST | TASK) { run_four_on_this_thread(wait_while_unwinding); }

TEST(an_exception_that_leaves_a_body_terminates, .dies = "escaped") {
  try {
    fern_await(fern_spawn([](void *) -> fern_value { throw std::runtime_error("escaped"); }, nullptr), nullptr);
  } catch (...) {
    FAIL("an exception crossed from a task into its awaiter");
  }
}

TEST(an_exception_closes_a_concurrent_block, .callers = HOST | TASK) {
  fern_value slept = FERN_OK;
  fern_outcome outcome;
  try {
    FERN_CONCURRENT(scope, &outcome) {
      CHECK_OK(fern_scope_spawn(scope, [](void *status) { return *(fern_value *)status = fern_sleep(FERN_FOREVER); }, &slept));
      throw 1;
    }
  } catch (int) {
    CHECK_EQ(slept, FERN_CANCELLED);
  }
  CHECK_OK(fern_yield());
}
