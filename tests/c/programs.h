/* Runs other programs beside a case. */
#ifndef PROGRAMS_H
#define PROGRAMS_H

#include "sockets.h"

#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define EXAMPLE(name) "$TEST_EMULATOR \"$TEST_OUT/examples/" name "\""

typedef struct { pid_t id; fern_socket output; } program;

/* Runs a shell command in the case's empty directory. It ends with the case, at the latest. */
__attribute__((format(printf, 1, 2))) static inline program start_program(const char *format, ...) {
  char command[1024] = "cd \"$TMPDIR\" && exec ";
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(strchr(command, '\0'), sizeof command - strlen(command), format, arguments);
  va_end(arguments);
  int output[2];
  CHECK_EQ(pipe2(output, O_CLOEXEC), 0);
  pid_t id = vfork();
  if (id == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output[1], STDOUT_FILENO);
    dup2(output[1], STDERR_FILENO);
    execl("/bin/sh", "sh", "-c", command, NULL);
    _exit(127);
  }
  CHECK_GE(id, 1);
  close(output[1]);
  return (program){id, OPENED(fern_socket_adopt(output[0]))};
}

/* Reads up to and including `end`, or to the end of the stream if that is NULL. The text lasts until the next call. */
static inline char *read_until(fern_socket socket, const char *end) {
  static __thread char text[1 << 14];
  size_t size = 0, moved;
  do {
    CHECK(size < sizeof text - 1);
    CHECK_OK(fern_socket_read(socket, text + size, 1, &moved));
    text[size += moved] = '\0';
  } while (moved && !(end && strstr(text, end)));
  return text;
}

/* Returns the rest of what the program prints, once it has exited with this status. */
static inline const char *finish_program(program p, int want) {
  const char *output = read_until(p.output, NULL);
  int status;
  CHECK_OK(fern_socket_close(p.output));
  CHECK_EQ(waitpid(p.id, &status, 0), p.id);
  if (status != want << 8) FAIL("wait status %#x, not exit status %d, after:\n%s", status, want, output);
  return output;
}

typedef struct { program program; char address[FERN_ADDRESS_SIZE]; } server;

static inline server start_http_server(const char *launcher, const char *options) {
  server s = {start_program("%s " EXAMPLE("http_server") " 0 %s", launcher, options)};
  CHECK_EQ(sscanf(read_until(s.program.output, "\n"), "listening on %100s", s.address), 1);
  return s;
}

static inline void stop_http_server(server s) {
  kill(s.program.id, SIGTERM);
  CHECK_TEXT(finish_program(s.program, 0), "");
}

#define GET "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
#define GREETING "Hello from fern-task\n"

#endif
