/* A program of scenarios runs the one that its first argument names. The second is a count of tasks. */
#include <fern_task.h>

#include <initializer_list>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition), _exit(3)))
#define OK(status) MUST((status) == FERN_OK)
#define NOINLINE __attribute__((noipa))

static const struct Scenario *scenarios;
struct Scenario {
  const char *name;
  void (*run)();
  const Scenario *next;
  Scenario(const char *name, void (*run)()) : name(name), run(run), next(scenarios) { scenarios = this; }
};
#define SCENARIO(name)                        \
  static void name();                         \
  static Scenario name##_listed(#name, name); \
  static void name()

static long count;

/* Makes a variable or a block escape. */
NOINLINE static void use(void *) {}

/* Spawns a copy of a lambda. */
template <class Body> fern_future spawn(Body body, fern_scope scope = {}) {
  fern_spawn_options options = {.size = sizeof options, .arg_size = sizeof body, .scope = scope};
  return fern_spawn_with([](void *copy) -> fern_value { return (*static_cast<Body *>(copy))(), 0; }, &body, &options);
}

/* Tells a thread that another has got somewhere, in a way that orders nothing for TSan. */
struct Flag {
  int raised = 0;
  void raise() { __atomic_fetch_add(&raised, 1, __ATOMIC_RELAXED); }
  void await(int times = 1) {
    while (__atomic_load_n(&raised, __ATOMIC_RELAXED) < times) usleep(100);
  }
};

/* Runs two tasks, each on a carrier of its own. */
template <class First, class Second> void side_by_side(First first, Second second) {
  Flag started;
  fern_future a = spawn([&] { started.raise(), started.await(2), first(); });
  started.await();
  fern_future b = spawn([&] { started.raise(), second(); });
  started.await(2);
  OK(fern_await(a, nullptr));
  OK(fern_await(b, nullptr));
}

int main(int argc, char **argv) {
  MUST(argc == 3);
  count = atol(argv[2]);
  const Scenario *named = scenarios;
  while (strcmp(named->name, argv[1]) != 0) named = named->next;
  named->run();
  puts("finished");
}
