// Boost.Fiber at its fastest: unguarded 64 KiB stacks on a free list for each thread, since its own
// pooled_fixedsize_stack is not thread-safe. With CHILD_FIRST set, a new fiber runs at once.
#include "measure.h"
#include <boost/fiber/all.hpp>
#include <thread>

namespace fibers = boost::fibers;
using boost::context::stack_context;

// Not inlined, because a stolen fiber must look its thread's list up again.
struct cached_stack {
  static inline thread_local std::vector<stack_context> idle;
  [[gnu::noinline]] stack_context allocate() {
    if (idle.empty()) return fibers::fixedsize_stack(64 * 1024).allocate();
    stack_context stack = idle.back();
    idle.pop_back();
    return stack;
  }
  [[gnu::noinline]] void deallocate(stack_context &stack) { idle.push_back(stack); }
};

using task_handle = fibers::fiber;
using task_result = int;
static const fibers::launch launch = getenv("CHILD_FIRST") ? fibers::launch::dispatch : fibers::launch::post;

static void spawn(task_handle *task, task_result (*body)(void *), void *arg) {
  *task = task_handle(launch, std::allocator_arg, cached_stack(), body, arg);
}
static void join(task_handle *task) { task->join(); }
static void yield_now() { boost::this_fiber::yield(); }
static void sleep_ms(int ms) { boost::this_fiber::sleep_for(std::chrono::milliseconds(ms)); }

template <class T> struct any_channel {
  fibers::buffered_channel<T> *buffered;
  fibers::unbuffered_channel<T> *unbuffered;
};
template <class T> static any_channel<T> channel_new(int capacity) {
  if (capacity == 0) return {nullptr, new fibers::unbuffered_channel<T>};
  return {new fibers::buffered_channel<T>(std::max(capacity, 2)), nullptr}; // size n holds n - 1 items
}
#define CHANNEL(T) any_channel<T>
#define CHANNEL_NEW(T, capacity) channel_new<T>(capacity)
template <class T> static void channel_send(any_channel<T> c, const T *item) {
  CHECK((c.buffered ? c.buffered->push(*item) : c.unbuffered->push(*item)) == fibers::channel_op_status::success);
}
template <class T> static void channel_receive(any_channel<T> c, T *item) {
  CHECK((c.buffered ? c.buffered->pop(*item) : c.unbuffered->pop(*item)) == fibers::channel_op_status::success);
}
template <class T> static void channel_free(any_channel<T> c) { delete c.buffered, delete c.unbuffered; }

#include "stackful.h"

// Work stealing spins unless told to sleep, and once asleep it is not woken for new fibers.
static void start_work_stealing() {
  static std::atomic<int> ready{1};
  for (int i = 1; i < threads; i++)
    std::thread([] {
      fibers::use_scheduling_algorithm<fibers::algo::work_stealing>(threads);
      ready++;
      fibers::buffered_channel<int>(2).value_pop();
    }).detach();
  fibers::use_scheduling_algorithm<fibers::algo::work_stealing>(threads);
  while (ready < threads) std::this_thread::yield();
}

int main(int argc, char **argv) {
  read_arguments(argc, argv);
  if (threads > 2 || is("idle")) unsupported();
  if (threads > 1 && !is("wake_from_idle")) start_work_stealing();
  run_task_workload();
  unsupported();
}
