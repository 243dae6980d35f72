/* compress FILE... writes FILE.gz beside each file, through a bounded pipeline of three stages:
 *
 *   read_blocks -> a task for each block, deflate_block -> write_blocks
 *
 * The channel carries the blocks' futures in file order, so its capacity bounds both the memory and
 * the work in flight. Each block is a gzip member, and gzip restores their concatenation.
 * A stage that throws cancels the others, and the unfinished output is removed. */
#include <errno.h>
#include <fcntl.h>
#include <fern_task.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum { BLOCK_SIZE = 256 * 1024, QUEUED = 8, FILES_AT_ONCE = 4 };
enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };

typedef struct {
  size_t plain_size, packed_size;
  unsigned char plain[BLOCK_SIZE], packed[BLOCK_SIZE + BLOCK_SIZE / 8];
} block;

typedef struct {
  int input, output;
  fern_scope stages;
  fern_channel futures;
  block ring[QUEUED + 2]; /* the queued blocks, the reader's and the writer's */
} pipeline;

/* A stage that was cancelled has nothing to add to the throw that cancelled it. */
static fern_value end_stage(fern_status status, const char *doing) {
  return status == FERN_OK || status == FERN_CANCELLED ? 0 : fern_throw(status, doing);
}

static fern_value deflate_block(void *arg) {
  block *b = arg;
  z_stream z = {.next_in = b->plain, .avail_in = b->plain_size, .next_out = b->packed, .avail_out = sizeof b->packed};
  if (deflateInit2(&z, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
    return fern_throw(-ENOMEM, "compressing");
  int ending = deflate(&z, Z_FINISH);
  b->packed_size = z.total_out;
  deflateEnd(&z);
  return ending == Z_STREAM_END ? (fern_value)b : fern_throw(-ENOBUFS, "compressing");
}

static fern_value read_blocks(void *arg) {
  pipeline *p = arg;
  fern_spawn_options in_scope = {.size = sizeof in_scope, .scope = p->stages};
  for (size_t n = 0;; n++) {
    block *b = &p->ring[n % (QUEUED + 2)];
    fern_status status = fern_file_read(p->input, b->plain, BLOCK_SIZE, -1, &b->plain_size);
    if (status != FERN_OK) return end_stage(status, "reading");
    fern_future task = fern_spawn_with(deflate_block, b, &in_scope);
    if ((status = fern_channel_send(p->futures, &task)) != FERN_OK) {
      fern_detach(task); /* a failed send leaves the item with us */
      return end_stage(status, "queueing");
    }
    if (b->plain_size < BLOCK_SIZE) return fern_channel_close(p->futures);
  }
}

static fern_value write_blocks(void *arg) {
  pipeline *p = arg;
  for (fern_future task; fern_channel_receive(p->futures, &task) == FERN_OK;) {
    fern_value result;
    fern_status status = fern_await(task, &result);
    if (status == FERN_THROWN) break; /* the scope has that throw already */
    if (status != FERN_OK) return end_stage(status, "compressing");
    block *b = (block *)result;
    status = fern_file_write(p->output, b->packed, b->packed_size, -1, NULL);
    if (status != FERN_OK) return end_stage(status, "writing");
  }
  return 0;
}

static bool report(const char *path, const char *doing, fern_status status) {
  fprintf(stderr, "compress: %s: %s: %s\n", path, doing, fern_status_text(status));
  return false;
}

static bool run_pipeline(const char *path, int input, int output) {
  pipeline *p = malloc(sizeof *p);
  if (!p) return report(path, "starting", -ENOMEM);
  p->input = input;
  p->output = output;
  p->futures = fern_channel_new(sizeof(fern_future), QUEUED);
  fern_status started = FERN_OK;
  fern_outcome outcome;
  FERN_CONCURRENT(stages, &outcome) {
    p->stages = stages;
    started = fern_scope_spawn(stages, read_blocks, p);
    if (started == FERN_OK) started = fern_scope_spawn(stages, write_blocks, p);
    if (started != FERN_OK) fern_scope_cancel(stages);
  }
  /* However the block ended, no task uses p any more. */
  for (fern_future left; fern_channel_try_receive(p->futures, &left) == FERN_OK;) fern_detach(left);
  fern_channel_free(p->futures);
  free(p);
  if (outcome.status == FERN_THROWN) return report(path, fern_thrown_message(), (fern_status)outcome.code);
  if (outcome.status != FERN_OK) return report(path, "running", outcome.status);
  return started == FERN_OK || report(path, "starting", started);
}

static bool compress_from(const char *path, int input) {
  char target[PATH_MAX + sizeof ".gz"];
  snprintf(target, sizeof target, "%s.gz", path);
  int output = fern_file_open(target, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (output < 0) return report(target, "creating", output);
  bool complete = run_pipeline(path, input, output);
  fern_status closed = fern_file_close(output);
  if (closed != FERN_OK) complete = report(target, "closing", closed);
  if (!complete) unlink(target);
  return complete;
}

static _Atomic bool failed;

static fern_value compress_file(void *path) {
  int input = fern_file_open(path, O_RDONLY, 0);
  if (!(input < 0 ? report(path, "opening", input) : compress_from(path, input))) failed = true;
  if (input >= 0) fern_file_close(input);
  return 0;
}

int main(int argc, char **argv) {
  if (argc < 2) {
    fputs("usage: compress FILE...\n", stderr);
    return 2;
  }
  fern_outcome outcome;
  FERN_CONCURRENT_LIMIT(files, FILES_AT_ONCE, &outcome) {
    for (int i = 1; i < argc; i++) {
      fern_status status = fern_scope_spawn(files, compress_file, argv[i]);
      if (status != FERN_OK) failed = !report(argv[i], "starting", status);
    }
  }
  if (outcome.status != FERN_OK) failed = !report("a file", "starting", outcome.status);
  return failed;
}
