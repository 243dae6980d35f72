#include "sanitizers.h"

/* core.FileCall. */
struct file_call {
  enum { OPEN, READ, WRITE, SYNC, CLOSE } kind;
  int fd;
  fern_slice data;
  int64_t offset;
  int flags;
  uint32_t mode;
  size_t moved;
};

static fern_value call_file(void *call) { return gate(OP_CALL_FILE, call); }

static int on_helper(struct file_call call, size_t *moved) {
  fern_value result;
  void *bytes = (void *)call.data.bytes, *caller = __builtin_return_address(0);
  if (call.kind == WRITE) show_read(bytes, call.data.size, caller);
  if (call.kind == READ) show_room(bytes, call.data.size);
  fern_status status = fern_blocking(call_file, &call, &result);
  if (call.kind == READ) show_write(bytes, call.moved, caller);
  if (moved) *moved = call.moved;
  return status == FERN_OK ? result : status;
}

int fern_file_open(const char *path, int flags, uint32_t mode) {
  return on_helper((struct file_call){OPEN, .data.bytes = path, .flags = flags, .mode = mode}, NULL);
}
fern_status fern_file_read(int fd, void *buffer, size_t capacity, int64_t offset, size_t *moved) {
  return on_helper((struct file_call){READ, fd, {buffer, capacity}, .offset = offset}, moved);
}
fern_status fern_file_write(int fd, const void *bytes, size_t size, int64_t offset, size_t *moved) {
  return on_helper((struct file_call){WRITE, fd, {bytes, size}, .offset = offset}, moved);
}
fern_status fern_file_sync(int fd) { return on_helper((struct file_call){SYNC, .fd = fd}, NULL); }

fern_status fern_file_close(int fd) {
  struct file_call call = {CLOSE, .fd = fd};
  fern_value result;
  bool shielded = fern_shield_push() == FERN_OK;
  /* With no helper to be had, stalling is better than leaking. */
  if (fern_blocking(call_file, &call, &result) != FERN_OK) result = call_file(&call);
  if (shielded) fern_shield_pop();
  return result;
}
