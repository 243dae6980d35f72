#include "glue.h"

static fern_status status_of(int64_t count) { return count < 0 ? count : FERN_OK; }

fern_channel fern_channel_new(size_t item_size, size_t capacity) { return (fern_channel){gate(OP_NEW_CHANNEL, item_size, capacity)}; }
fern_status fern_channel_try_send(fern_channel channel, const void *item) { return status_of(gate(OP_TRY_SEND, channel, item, (size_t)1)); }
fern_status fern_channel_try_receive(fern_channel channel, void *item) { return status_of(gate(OP_TRY_RECEIVE, channel, item, (size_t)1)); }
fern_status fern_channel_send_many(fern_channel channel, const void *items, size_t count, size_t *sent) {
  return gate(OP_SEND_MANY, channel, items, count, sent);
}
int64_t fern_channel_receive_many(fern_channel channel, void *items, size_t capacity) { return gate(OP_RECEIVE_MANY, channel, items, capacity); }
int64_t fern_channel_try_send_many(fern_channel channel, const void *items, size_t count) { return gate(OP_TRY_SEND, channel, items, count); }
int64_t fern_channel_try_receive_many(fern_channel channel, void *items, size_t capacity) { return gate(OP_TRY_RECEIVE, channel, items, capacity); }
int64_t fern_channel_length(fern_channel channel) { return gate(OP_CHANNEL_LENGTH, channel); }
fern_status fern_channel_close(fern_channel channel) { return gate(OP_CLOSE_CHANNEL, channel, false); }
fern_status fern_channel_free(fern_channel channel) { return gate(OP_CLOSE_CHANNEL, channel, true); }
