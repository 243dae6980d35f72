#include "glue.h"

fern_reactor fern_reactor_new(void) { return (fern_reactor){gate(OP_NEW_REACTOR)}; }
fern_status fern_reactor_free(fern_reactor reactor) { return gate(OP_FREE_REACTOR, reactor); }

fern_token fern_reactor_register_timer(fern_reactor reactor, fern_nanos duration, fern_value value) {
  return gate(OP_REGISTER_TIMER, reactor, duration, value);
}
fern_token fern_reactor_register_fd(fern_reactor reactor, int fd, uint32_t events) { return gate(OP_REGISTER_FD, reactor, fd, events); }
fern_token fern_reactor_register_channel(fern_reactor reactor, fern_channel channel, uint32_t events) {
  return gate(OP_REGISTER_CHANNEL, reactor, channel, events);
}
fern_token fern_reactor_register_case(fern_reactor reactor, const fern_case *operation) { return gate(OP_REGISTER_CASE, reactor, operation); }
fern_token fern_reactor_register_future(fern_reactor reactor, fern_future future) {
  return gate(OP_REGISTER_CASE, reactor, &(fern_case){.kind = FERN_CASE_DONE, .handle = future.id});
}
fern_token fern_reactor_register_socket(fern_reactor reactor, fern_socket socket, uint32_t events) {
  return gate(OP_REGISTER_CASE, reactor, &(fern_case){.kind = FERN_CASE_SOCKET, .events = events, .handle = socket.id});
}
fern_token fern_reactor_register_connect(fern_reactor reactor, const char *address) { return gate(OP_REGISTER_CONNECT, reactor, address); }
fern_token fern_reactor_register_remote(fern_reactor reactor) { return gate(OP_REGISTER_REMOTE, reactor); }
fern_status fern_reactor_complete(fern_reactor reactor, fern_token token, fern_value value) { return gate(OP_COMPLETE_REMOTE, reactor, token, value); }

fern_status fern_reactor_set_deadline(fern_reactor reactor, fern_token token, fern_nanos when) {
  return gate(OP_SET_TOKEN_DEADLINE, reactor, token, when);
}
fern_status fern_reactor_withdraw(fern_reactor reactor, fern_token token) { return gate(OP_WITHDRAW_TOKEN, reactor, token); }
fern_status fern_reactor_retract(fern_reactor reactor, fern_token token, fern_value *value) {
  return gate(OP_RETRACT_TOKEN, reactor, token, value);
}
int64_t fern_reactor_poll(fern_reactor reactor, fern_token *tokens, fern_value *values, size_t capacity) {
  return gate(OP_POLL_REACTOR, reactor, tokens, values, capacity);
}
int64_t fern_reactor_pending(fern_reactor reactor) { return gate(OP_PENDING_TOKENS, reactor); }
fern_status fern_reactor_wait(fern_reactor reactor) { return gate(OP_WAIT_REACTOR, reactor); }
fern_status fern_reactor_try_wait(fern_reactor reactor) { return gate(OP_TRY_WAIT_REACTOR, reactor); }

int64_t fern_batch_order(fern_boxed_step *box) { return gate(OP_ORDER_BOXED, box); }
int64_t fern_batch_next(fern_boxed_step *box) { return gate(OP_NEXT_BOXED, box); }
fern_status fern_batch_begin(fern_reactor reactor, uint32_t flags) { return gate(OP_BEGIN_BATCH, reactor, flags); }
fern_status fern_batch_end(fern_reactor reactor) { return gate(OP_END_BATCH, reactor); }
