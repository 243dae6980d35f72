/* Runs tests/scenarios/steps.txt, which explains the notation. */
#include <ctype.h>
#include <unistd.h>

#include "harness.h"

typedef enum { MEMORY, TIMER, DESCRIPTOR } source;

static struct {
  source source;
  int pipe[2]; /* empty: never readable, always writable */
  fern_token last;
  char trace[256];
} play;

typedef struct {
  int index;
  char *wait, *rest;
} frame;

/* Adds a word to a line. */
#define NOTE(line, format, ...) snprintf((line) + strlen(line), sizeof(line) - strlen(line), &(" " format)[!(line)[0]], __VA_ARGS__)

static bool is_plain(const char *wait) { return isdigit(wait[0]) || wait[0] == '-'; }

static fern_token start(fern_reactor reactor, const char *wait) {
  if (is_plain(wait)) {
    if (play.source == MEMORY) return fern_reactor_register(reactor, atoi(wait));
    if (play.source == TIMER) return fern_reactor_register_timer(reactor, 0, atoi(wait));
    return fern_reactor_register_fd(reactor, play.pipe[1], FERN_WRITABLE);
  }
  if (!strcmp(wait, "same")) return play.last;
  if (!strcmp(wait, "zero")) return 0;
  if (!strcmp(wait, "never")) return (fern_token)1 << 40;
  if (wait[0] == 's') return fern_reactor_register_timer(reactor, atoi(wait + 1) * FERN_MILLISECOND, atoi(wait + 1));
  fern_token idle = play.source == DESCRIPTOR ? fern_reactor_register_fd(reactor, play.pipe[0], FERN_READABLE)
                                              : fern_reactor_register_timer(reactor, 3600 * FERN_SECOND, 0);
  if (!strcmp(wait, "late")) CHECK_OK(fern_reactor_set_deadline(reactor, idle, fern_now() + FERN_MILLISECOND));
  if (!strcmp(wait, "gone")) CHECK_OK(fern_reactor_withdraw(reactor, idle));
  return idle;
}

static void dropped(void *step) { NOTE(play.trace, "%d:drop", ((frame *)step)->index); }

static fern_step resumed(void *step, fern_value value, fern_reactor reactor) {
  frame *f = step;
  if (f->wait) {
    if (play.source == DESCRIPTOR && is_plain(f->wait) && value == FERN_WRITABLE) value = atoi(f->wait);
    NOTE(play.trace, "%d:%d", f->index, (int)value);
  }
  if (!(f->wait = strsep(&f->rest, ","))) return fern_done(value);
  if (f->wait[0] == '=') return fern_done(atoi(f->wait + 1));
  return fern_wait(play.last = start(reactor, f->wait), resumed, f, dropped);
}

static char *next_cell(char **row) {
  char *cell = strsep(row, "|");
  CHECK(cell);
  for (char *end = cell + strlen(cell); end > cell && isspace(end[-1]);) *--end = 0;
  return cell + strspn(cell, " ");
}

static void play_row(char *row) {
  char *name = next_cell(&row), *mode = next_cell(&row), *scripts = next_cell(&row);
  char *want = next_cell(&row), *want_trace = next_cell(&row), got[256] = "";
  fern_reactor reactor = fern_reactor_new();
  frame frames[8];
  fern_step steps[8];
  fern_value results[8];
  int count = 0;
  play.trace[0] = 0;
  for (char *script, *rest; (script = strtok_r(count ? NULL : scripts, " ", &rest)); count++) {
    frames[count] = (frame){.index = count, .rest = script};
    steps[count] = resumed(&frames[count], 0, reactor);
  }
  bool runs = !strcmp(mode, "run");
  fern_status status = runs ? fern_run(reactor, steps, count, results) : fern_select(reactor, steps, count, &results[0], &results[1]);
  NOTE(got, "%d", status);
  for (int i = 0; i < (runs ? count : 2); i++) NOTE(got, "%d", (int)results[i]);
  if (strcmp(got, want) || strcmp(play.trace, want_trace)) FAIL("%s: got \"%s\" by way of \"%s\"", name, got, play.trace);
  CHECK_EQ(fern_reactor_pending(reactor), 0);
  CHECK_OK(fern_reactor_free(reactor));
}

static void play_table(source source, const char *poller) {
  FILE *table = fopen(SCENARIOS, "r");
  CHECK(table && !pipe(play.pipe));
  if (poller) setenv("FERN_POLLER", poller, true);
  play.source = source;
  int rows = 0;
  for (char row[256]; fgets(row, sizeof row, table);)
    if (row[0] != '#') play_row(row), rows++;
  CHECK(rows > 0);
  fclose(table), close(play.pipe[0]), close(play.pipe[1]);
}

TEST(from_memory, .callers = HOST | TASK) { play_table(MEMORY, NULL); }
TEST(from_timers, .callers = HOST | TASK) { play_table(TIMER, NULL); }
TEST(from_epoll, .carriers = CARRIERS_0, .callers = HOST | TASK) { play_table(DESCRIPTOR, "epoll"); }
TEST(from_poll, .carriers = CARRIERS_0, .callers = HOST | TASK) { play_table(DESCRIPTOR, "poll"); }
