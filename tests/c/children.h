/* Child processes, for the cases about fork and about limits that cannot be undone. */
#ifndef CHILDREN_H
#define CHILDREN_H

#include "harness.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* A child that hangs dies of SIGALRM. */
static inline pid_t fork_child(void) {
  fflush(stdout);
  pid_t child = fork();
  CHECK_GE(child, 0);
  if (child == 0) alarm(40);
  return child;
}

/* The exit status, or 128 and the signal. The caller's neighbours run meanwhile. */
static inline int child_status(pid_t child) {
  int status;
  while (waitpid(child, &status, WNOHANG) == 0) test_pause();
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Runs the block in a child, and fails unless that succeeds. */
#define IN_CHILD for (pid_t child_ = fork_child(); child_ == 0 || ({ CHECK_EQ(child_status(child_), 0); false; }); _exit(0))

#endif
