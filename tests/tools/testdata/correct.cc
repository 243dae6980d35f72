/* Programs with no bug, of which no tool may complain. */
#include "scenarios.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

struct Owned {
  char *block = (char *)calloc(100, 1);
  ~Owned() { free(block); }
};

template <class Body> pthread_t on_thread(Body body) {
  pthread_t thread;
  auto run = [](void *copy) -> void * { return (*(Body *)copy)(), delete (Body *)copy, nullptr; };
  MUST(pthread_create(&thread, nullptr, run, new Body(body)) == 0);
  return thread;
}

NOINLINE static void throw_from(int depth) {
  char frame[300];
  memset(frame, depth, sizeof frame);
  use(frame);
  if (depth == 0) {
    fern_yield();
    throw Owned();
  }
  throw_from(depth - 1);
  use(frame);
}

/* All wait at once, inside a handler. The second round has their stacks, and the third new ones. */
SCENARIO(crowd) {
  for (int round = 0; round < 3; round++, count = count < 300 ? count : 300) {
    fern_event go = fern_event_new();
    fern_semaphore parked = fern_semaphore_new(0);
    long *results = new long[count];
    fern_scope scope = fern_scope_open(0);
    for (long i = 0; i < count; i++)
      OK(fern_detach(spawn([=, result = &results[i]] {
        Owned kept;
        try {
          throw_from(i % 100 ? i % 5 : 80);
        } catch (const Owned &thrown) {
          OK(fern_semaphore_release(parked));
          OK(fern_event_wait(go));
          *result = i + kept.block[99] + thrown.block[99];
        }
      }, scope)));
    for (long i = 0; i < count; i++) OK(fern_semaphore_acquire(parked));
    OK(fern_event_set(go));
    OK(fern_scope_close(scope, nullptr));
    for (long i = 0; i < count; i++) MUST(results[i] == i);
    delete[] results;
    OK(fern_event_free(go));
    OK(fern_semaphore_free(parked));
    if (round == 1) OK(fern_shutdown(FERN_FOREVER));
  }
}

/* Passes a plain variable from one carrier to another: once to a task that waits, and once to one that comes late. */
template <class Give, class Take> void hand_over(Give give, Take take) {
  for (bool late : {false, true}) {
    int *shared = new int(0);
    Flag given, taking;
    side_by_side([&] { late ? (void)0 : (taking.await(), (void)usleep(2000)), *shared = 7, give(), given.raise(); },
                 [&] { late ? given.await() : taking.raise(), take(), MUST(*shared == 7), delete shared; });
  }
}

static void hand_over_by_channel(size_t capacity) {
  fern_channel channel = fern_channel_new(8, capacity);
  auto send = [=] { OK(fern_channel_send(channel, &count)); };
  auto receive = [=] { long item; OK(fern_channel_receive(channel, &item)); };
  auto choose = [=] {
    long item;
    fern_case cases[] = {{}, {.kind = FERN_CASE_RECEIVE, .handle = channel.id, .data = &item}};
    int64_t chosen;
    OK(fern_choose(cases, 2, &chosen));
  };
  auto poll = [=] {
    long item;
    fern_reactor reactor = fern_reactor_new();
    fern_case receiving = {.kind = FERN_CASE_RECEIVE, .handle = channel.id, .data = &item};
    fern_token token = fern_reactor_register_case(reactor, &receiving);
    fern_value value;
    MUST(fern_reactor_poll(reactor, &token, &value, 1) == 1);
    OK(fern_reactor_free(reactor));
  };
  hand_over(send, receive);
  hand_over(send, choose);
  hand_over(send, poll);
  if (capacity == 1) {
    send();
    hand_over(receive, send); /* a full channel is a semaphore */
  }
  OK(fern_channel_free(channel));
}

static void by_channels() {
  hand_over_by_channel(1);
  hand_over_by_channel(FERN_UNBOUNDED);
  fern_channel meeting = fern_channel_new(0, 0);
  for (bool sender_late : {false, true}) {
    int sent = 0, received = 0;
    side_by_side([&] { usleep(2000 * sender_late), sent = 1, OK(fern_channel_send(meeting, nullptr)), MUST(received); },
                 [&] { usleep(2000 * !sender_late), received = 1, OK(fern_channel_receive(meeting, nullptr)), MUST(sent); });
  }
  hand_over([&] { fern_channel_close(meeting); }, [&] {
    MUST(fern_channel_receive(meeting, nullptr) == FERN_CLOSED);
    OK(fern_channel_free(meeting));
    meeting = fern_channel_new(0, 0);
  });
}

static void by_locks() {
  fern_semaphore permit = fern_semaphore_new(0);
  hand_over([=] { OK(fern_semaphore_release(permit)); }, [=] { OK(fern_semaphore_acquire(permit)); });
  fern_event event = fern_event_new();
  hand_over([=] { OK(fern_event_set(event)); }, [=] { OK(fern_event_wait(event)), OK(fern_event_clear(event)); });

  fern_mutex mutex = fern_mutex_new();
  fern_condition changed = fern_condition_new();
  int turn = 0;
  auto play = [&](int side) {
    for (int i = 0; i < 200; i++) {
      OK(fern_mutex_lock(mutex));
      while (turn % 2 != side) OK(fern_condition_wait(changed, mutex));
      turn++;
      OK(fern_condition_signal(changed));
      OK(fern_mutex_unlock(mutex));
    }
  };
  side_by_side([&] { play(0); }, [&] { play(1); });

  fern_scope one_at_a_time = fern_scope_open(1);
  for (int i = 0; i < 50; i++) fern_detach(spawn([&] { turn++; }, one_at_a_time)), usleep(i % 2 * 300);
  OK(fern_scope_close(one_at_a_time, nullptr));
  MUST(turn == 450);
}

static long tree(int depth) {
  if (depth == 0) return fern_yield(), 1;
  long left, right;
  fern_future child = spawn([&left, depth] { left = tree(depth - 1); });
  right = tree(depth - 1);
  OK(fern_await(child, nullptr));
  return left + right;
}

static void by_futures() {
  MUST(tree(9) == 512);

  int value = 0;
  fern_future polled = spawn([&] { value = 1; });
  while (fern_is_alive(polled)) usleep(100);
  MUST(value == 1);
  OK(fern_detach(polled));

  Flag running;
  fern_future cancelled = spawn([&] {
    for (running.raise(); fern_interrupted() == FERN_OK;) usleep(100);
    MUST(value == 2);
  });
  running.await();
  value = 2;
  OK(fern_cancel(cancelled));
  OK(fern_await(cancelled, nullptr));

  int other = 0;
  fern_future entrants[] = {spawn([&] { value = 3; }), spawn([&] { fern_sleep(FERN_FOREVER), other = 3; })};
  OK(fern_race(entrants, 2, nullptr, nullptr));
  MUST(value == other);

  OK(fern_blocking([](void *shared) -> fern_value { return ++*(int *)shared; }, &value, nullptr));
  fern_local key = fern_local_new(free);
  pthread_join(on_thread([&] { OK(fern_await(spawn([&] { value++, OK(fern_local_set(key, malloc(9))); }), nullptr)); }), nullptr);
  OK(fern_detach(spawn([&] { value++; })));
  OK(fern_shutdown(FERN_FOREVER));
  MUST(value == 6);
}

static void by_input_and_output() {
  char address[FERN_ADDRESS_SIZE], byte;
  fern_socket listener = fern_listen("localhost:0");
  OK(fern_socket_local_address(listener, address));
  fern_socket client = fern_connect(address), server = fern_accept(listener);
  hand_over([=] { OK(fern_socket_write(client, "x", 1, nullptr)); }, [&] { OK(fern_socket_read(server, &byte, 1, nullptr)); });

  int ends[2];
  MUST(pipe(ends) == 0);
  fern_socket reader = fern_socket_adopt(ends[0]);
  hand_over([&] { MUST(write(ends[1], "x", 1) == 1); }, [&] { OK(fern_socket_read(reader, &byte, 1, nullptr)); });

  int fd = fern_file_open("/dev/zero", O_RDONLY, 0);
  OK(fern_file_read(fd, &byte, 1, 0, nullptr));
  MUST(byte == 0);
  OK(fern_file_close(fd));

  int number = SIGUSR1;
  fern_socket signals = fern_signals_open(&number, 1);
  pthread_t sender = on_thread([] { usleep(2000), kill(getpid(), SIGUSR1); });
  MUST(fern_signals_wait(signals) == SIGUSR1);
  pthread_join(sender, nullptr);
  for (fern_socket socket : {listener, client, server, reader, signals}) OK(fern_socket_close(socket));
}

SCENARIO(hand_overs) { by_channels(), by_locks(), by_futures(), by_input_and_output(); }

/* Leaves no copy of a pointer where a dead frame would keep it. */
__attribute__((noipa, no_sanitize_address)) static void scrub() {
  char below[8192] = {};
  use(below);
}

NOINLINE static void leave_pointers_with_the_library() {
  void *item = malloc(11);
  OK(fern_channel_send(fern_channel_new(sizeof item, 4), &item));
  OK(fern_local_set(fern_local_new(nullptr), malloc(12)));
  fern_spawn_options stay = {.size = sizeof stay, .flags = FERN_STAY};
  OK(fern_wait_done(fern_spawn_with([](void *) { return (fern_value)malloc(13); }, nullptr, &stay)));
  fern_spawn_with([](void *arg) -> fern_value { return free(arg), 0; }, malloc(14), &stay);
}

/* At exit, each block has its only pointer in a parked task, a running one, or the library. */
SCENARIO(exit_with_live_tasks) {
  fern_semaphore parked = fern_semaphore_new(0);
  static void **slot;
  for (long i = 0; i < count; i++)
    OK(fern_detach(spawn([=] {
      void *blocks[2] = {malloc(10)};
      if (i == 0) slot = &blocks[1];
      use(blocks);
      OK(fern_semaphore_release(parked));
      fern_sleep(FERN_FOREVER);
      use(blocks);
    })));
  for (long i = 0; i < count; i++) OK(fern_semaphore_acquire(parked));
  *slot = malloc(15);
  slot = nullptr;
  static Flag running;
  fern_detach(spawn([] {
    void *block = malloc(16);
    use(&block);
    scrub();
    for (running.raise();;) pause();
  }));
  running.await();
  leave_pointers_with_the_library();
  scrub();
}

SCENARIO(exit_from_a_task) {
  void *block = malloc(17);
  use(&block);
  scrub();
  fern_await(spawn([] {
    void *own = malloc(18);
    use(&own);
    scrub();
    puts("finished");
    exit(0);
  }), nullptr);
  use(&block);
}

SCENARIO(fork_with_live_tasks) {
  Flag started;
  fern_future sleeper = spawn([&] { char frame[100]; use(frame), started.raise(), fern_sleep(FERN_FOREVER), use(frame); });
  started.await();
  OK(fern_sleep(5 * FERN_MILLISECOND));
  pid_t child = fork();
  if (child == 0) {
    OK(fern_set_carriers(0));
    OK(fern_shutdown(FERN_FOREVER));
    MUST(tree(4) == 16);
    _exit(0);
  }
  int status;
  MUST(waitpid(child, &status, 0) == child && status == 0);
  OK(fern_cancel(sleeper));
  OK(fern_await(sleeper, nullptr));
}
