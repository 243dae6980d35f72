/* hiredis PORT: 100 tasks query the Redis server on 127.0.0.1 through hiredis, in its non-blocking mode.
 * hiredis owns the descriptors; fern_wait_fd parks a task wherever it would block. */
#include <fern_task.h>
#include <hiredis/hiredis.h>
#include <stdio.h>
#include <stdlib.h>

enum { TASKS = 100, ROUNDS = 100 };
static int port;

static bool ready(redisContext *redis, uint32_t events) {
  int32_t result = fern_wait_fd(redis->fd, events);
  if (result < 0) snprintf(redis->errstr, sizeof redis->errstr, "%s", fern_status_text(result));
  return result > 0;
}

/* Sends what has been appended, and returns the next reply, or NULL with the reason in errstr. */
static redisReply *exchange(redisContext *redis) {
  for (int done = 0; !done;)
    if (!ready(redis, FERN_WRITABLE) || redisBufferWrite(redis, &done) != REDIS_OK) return NULL;
  void *reply = NULL;
  while (redisGetReplyFromReader(redis, &reply) == REDIS_OK && !reply)
    if (!ready(redis, FERN_READABLE) || redisBufferRead(redis) != REDIS_OK) break;
  return reply;
}

/* Counts to ROUNDS under a key of its own, and returns the last count. */
static fern_value count(void *number) {
  redisContext *redis = redisConnectNonBlock("127.0.0.1", port);
  if (!redis) return fern_throw(1, "out of memory");
  fern_value result = 0;
  fern_timeout_push(30 * FERN_SECOND);
  for (int round = 0; round <= ROUNDS; round++) {
    const char *command = round == 0 ? "SET fern:example:%d 0 EX 60" : "INCR fern:example:%d";
    redisReply *reply = redis->err || redisAppendCommand(redis, command, (int)(intptr_t)number) ? NULL : exchange(redis);
    bool failed = !reply || reply->type == REDIS_REPLY_ERROR;
    result = failed ? fern_throw(1, reply ? reply->str : redis->errstr) : reply->integer;
    freeReplyObject(reply);
    if (failed) break;
  }
  fern_deadline_pop();
  redisFree(redis);
  return result;
}

int main(int argc, char **argv) {
  if (argc != 2 || (port = atoi(argv[1])) <= 0) return fputs("usage: hiredis PORT\n", stderr), 2;
  fern_future tasks[TASKS];
  for (intptr_t i = 0; i < TASKS; i++) tasks[i] = fern_spawn(count, (void *)i);
  long total = 0;
  for (int i = 0; i < TASKS; i++) {
    fern_value counted;
    fern_status status = fern_await(tasks[i], &counted);
    if (status != FERN_OK) {
      fprintf(stderr, "hiredis: %s\n", status == FERN_THROWN ? fern_thrown_message() : fern_status_text(status));
      return 1;
    }
    total += counted;
  }
  printf("%d tasks counted to %ld\n", TASKS, total);
  return 0;
}
