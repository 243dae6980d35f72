/* Random calls on reactors, steps and sockets. */
#include "actor.h"

#include <sys/socket.h>
#include <unistd.h>

static fern_reactor own_reactor(actor *a) {
  if (!a->reactor.id) swap_offer(REACTOR, below(a, PLACES), (offer){(a->reactor = fern_reactor_new()).id});
  return a->reactor;
}

static fern_token some_token(actor *a) { return below(a, 8) ? a->tokens[below(a, TOKENS)] : (fern_token)ONE_OF(a, 0, 1, 5, INT64_MAX, -1); }

/* None of these moves an item or takes a mutex, which a token that is withdrawn could not account for. */
static fern_token new_token(actor *a, fern_reactor reactor) {
  fern_token token;
  uint32_t events = below(a, 16) ? 1 + below(a, 3) : 4 * below(a, 2);
  switch (below(a, 8)) {
  case 0: token = fern_reactor_register(reactor, 1); break;
  case 1: token = fern_reactor_register_timer(reactor, ONE_OF(a, INT64_MIN, 0, 10000, 100000, FERN_FOREVER), 1); break;
  case 2: token = fern_reactor_register_fd(reactor, ONE_OF(a, -1, 1 << 30, idle_descriptor), events); break;
  case 3: token = fern_reactor_register_future(reactor, PICK(a, fern_future, FUTURE)); break;
  case 4: token = fern_reactor_register_channel(reactor, PICK(a, fern_channel, CHANNEL), events); break;
  case 5: token = fern_reactor_register_socket(reactor, PICK(a, fern_socket, SOCKET), events); break;
  case 6: token = fern_reactor_register_remote(reactor); break;
  default: {
    fern_case operation = random_case(a, &(long){0});
    if (operation.kind == FERN_CASE_LOCK) operation.kind = FERN_CASE_NONE;
    operation.data = NULL;
    token = fern_reactor_register_case(reactor, &operation);
  }
  }
  a->doomed = false;
  return a->tokens[below(a, TOKENS)] = token;
}

void call_reactor(actor *a) {
  fern_token tokens[3];
  fern_value values[3];
  switch (below(a, 10)) {
  case 0: case 1: CHECK(new_token(a, own_reactor(a)) != 0); break;
  case 2: EXPECT(a, fern_reactor_poll(own_reactor(a), tokens, values, below(a, 4)), INTERRUPTED, -EINVAL); break;
  case 3: EXPECT(a, fern_reactor_withdraw(own_reactor(a), some_token(a))); break;
  case 7: EXPECT(a, fern_reactor_retract(own_reactor(a), some_token(a), values), FERN_CANCELLED); break;
  case 8: EXPECT(a, (below(a, 2) ? fern_reactor_wait : fern_reactor_try_wait)(own_reactor(a)), INTERRUPTED, -EAGAIN, FERN_DRY); break;
  case 4: EXPECT(a, fern_reactor_set_deadline(own_reactor(a), some_token(a), fern_now() + ONE_OF(a, -1, 20000, FERN_SECOND))); break;
  case 5: EXPECT(a, fern_reactor_complete(PICK(a, fern_reactor, REACTOR), 1 + below(a, 8), 1)); break;
  case 6: EXPECT(a, fern_reactor_pending(PICK(a, fern_reactor, REACTOR)), FERN_WRONG_THREAD); break;
  default: {
    /* A neighbour's, maybe while that is driving it. */
    fern_reactor other = PICK(a, fern_reactor, REACTOR);
    EXPECT(a, below(a, 2) ? fern_reactor_withdraw(other, 1 + below(a, 8)) : fern_reactor_register(other, 1) ? FERN_OK : FERN_BAD_HANDLE, FERN_WRONG_THREAD);
  }
  }
}

/* The ledger counts the steps that are owed a resume or a drop. */
static void drop_step(void *unused) {
  (void)unused;
  ledger.steps--;
}
static fern_step resume_step(void *self, fern_value woken, fern_reactor reactor);

static fern_step some_step(actor *a, fern_reactor reactor) {
  if (below(a, 3) == 0) return fern_done(1);
  ledger.steps++;
  return fern_wait(below(a, 6) ? new_token(a, reactor) : some_token(a), resume_step, a, drop_step);
}

static fern_step resume_step(void *self, fern_value woken, fern_reactor reactor) {
  ledger.steps--;
  if (below(self, 8) == 0) fern_yield();
  if (below(self, 8) == 0) CHECK_EQ(fern_reactor_free(reactor), -EBUSY);
  return woken < 0 ? fern_done(1) : some_step(self, reactor);
}

void call_steps(actor *a) {
  fern_step steps[70];
  fern_value results[COUNT(steps)];
  size_t count = below(a, 16) ? below(a, 5) : COUNT(steps);
  fern_reactor reactor = below(a, 16) ? own_reactor(a) : (fern_reactor){0};
  for (size_t i = 0; i < count; i++) steps[i] = some_step(a, reactor);
  if (below(a, 2)) {
    bool all_done = EXPECT(a, fern_run(reactor, steps, count, results), INTERRUPTED, FERN_DRY);
    for (size_t i = 0; i < count; i++) CHECK(results[i] == 1 || (results[i] == -1 && !all_done));
  } else {
    int64_t winner;
    bool won = EXPECT(a, fern_select(reactor, steps, count, &winner, results), INTERRUPTED, FERN_DRY);
    CHECK(won ? winner >= 0 && winner < (int64_t)count && results[0] == 1 : winner == -1);
  }
}

static void call_boxed(actor *a, fern_reactor reactor) {
  /* A send or a receive never gets a real channel, for the box would have to outlast its wait. */
  fern_boxed_order order = {.kind = below(a, FERN_ORDER_RELEASE + 2)};
  order.argument = order.kind == FERN_ORDER_WAIT ? (int64_t)new_token(a, reactor) : ONE_OF(a, 0, 10000, FERN_FOREVER);
  fern_boxed_step box = {.reactor = reactor, .step = below(a, 6), .order = &order};
  EXPECT(a, fern_batch_order(&box), -EINVAL);
  box.order = NULL;
  int64_t step = fern_batch_next(&box);
  if (EXPECT(a, step, -EAGAIN)) CHECK_LE(step, 5);
}

void call_batch(actor *a) {
  fern_reactor reactor = own_reactor(a);
  CHECK_OK(fern_batch_begin(reactor, below(a, 4)));
  for (int rounds = below(a, 5); rounds > 0; rounds--) {
    if (below(a, 3) == 0) call_boxed(a, reactor);
    fern_order orders[4];
    fern_woken woken[3];
    fern_round round = {reactor, orders, below(a, 5), woken, below(a, 4), below(a, 2)};
    for (size_t i = 0; i < round.order_count; i++) {
      orders[i] = (fern_order){below(a, 32) ? (int64_t)below(a, 6) : ONE_OF(a, -1, 6), below(a, 32) ? (int64_t)below(a, 6) : ONE_OF(a, -1, INT64_MAX)};
      orders[i].argument = orders[i].kind == FERN_ORDER_WAIT ? (int64_t)(below(a, 4) ? new_token(a, reactor) : some_token(a))
                                                             : ONE_OF(a, INT64_MIN, 0, 10000, fern_now() + 10000, FERN_FOREVER);
    }
    int64_t count = fern_batch_round(&round);
    EXPECT(a, count, INTERRUPTED, FERN_DRY, -EINVAL, -E2BIG);
    CHECK_LE(count, (int64_t)round.woken_capacity);
    for (int64_t i = 0; i < count; i++) CHECK(woken[i].step >= 0 && woken[i].step < 6);
  }
  CHECK_OK(fern_batch_end(reactor));
}

static void make_sockets(actor *a) {
  int ends[2];
  CHECK_OK(below(a, 4) ? socketpair(AF_UNIX, below(a, 4) ? SOCK_STREAM : SOCK_DGRAM, 0, ends) : pipe(ends));
  setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int));
  for (int i = 0; i < 2; i++) end_handle(a, SOCKET, swap_offer(SOCKET, below(a, PLACES), (offer){fern_socket_adopt(ends[i]).id}).id);
}

#define BROKEN INTERRUPTED, FERN_CLOSED, -EAGAIN, -EPIPE, -ECONNRESET, -ECONNREFUSED, -ENOTCONN, -EBADF, -EMSGSIZE, -ENOTSOCK, -EOPNOTSUPP, -EINVAL

void call_socket(actor *a) {
  static const char zeros[3000];
  char buffer[sizeof zeros], address[FERN_ADDRESS_SIZE];
  size_t size = ONE_OF(a, 1, 100, sizeof zeros), moved = 0;
  if (below(a, 12) == 0) return make_sockets(a);
  fern_socket socket = PICK(a, fern_socket, SOCKET);
  switch (below(a, 10)) {
  case 0: case 1: EXPECT(a, fern_socket_read(socket, buffer, size, &moved), BROKEN); break;
  case 2: EXPECT(a, fern_socket_receive_from(socket, buffer, size, &moved, address), BROKEN); break;
  case 3: EXPECT(a, fern_socket_try_read(socket, buffer, size), BROKEN); break;
  case 4: if (EXPECT(a, fern_socket_write(socket, zeros, size, &moved), BROKEN)) CHECK_EQ(moved, size); break;
  case 5: EXPECT(a, fern_socket_write_slices(socket, (fern_slice[]){{zeros, size - 1}, {NULL, 0}, {zeros, 1}}, 3, &moved), BROKEN); break;
  case 6: EXPECT(a, fern_socket_try_write(socket, zeros, size), BROKEN); break;
  case 7: EXPECT(a, (below(a, 2) ? fern_socket_local_address : fern_socket_peer_address)(socket, address), BROKEN); break;
  case 8: EXPECT(a, below(a, 8) ? fern_socket_fd(socket) : fern_socket_shutdown(socket, below(a, 5)), BROKEN); break;
  default: CHECK(!EXPECT(a, (int64_t)(below(a, 2) ? fern_accept : fern_try_accept)(socket).id, BROKEN));
  }
  CHECK_LE(moved, size);
}
