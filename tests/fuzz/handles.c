/* The supply of handles, good and bad, and what a call may say of them. */
#include "actor.h"

struct ledger ledger;

enum { GRAVES = 16 };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static offer offers[KINDS][PLACES];
static _Atomic uint64_t graves[KINDS][GRAVES];
static atomic_uint burials;

static void take_lock(void) { pthread_mutex_lock(&lock); }
static void drop_lock(void) { pthread_mutex_unlock(&lock); }
__attribute__((constructor)) static void lock_across_forks(void) { pthread_atfork(take_lock, drop_lock, drop_lock); }

offer swap_offer(enum kind kind, int place, offer new_offer) {
  take_lock();
  offer old = offers[kind][place];
  offers[kind][place] = new_offer;
  drop_lock();
  return old;
}

offer peek_offer(enum kind kind, int place) {
  take_lock();
  offer found = offers[kind][place];
  drop_lock();
  return found;
}

void bury(enum kind kind, uint64_t id) { graves[kind][burials++ % GRAVES] = id; }

static struct postponed { struct postponed *next; enum kind kind; uint64_t id; } *postponed;

void postpone(enum kind kind, uint64_t id) {
  struct postponed *entry = malloc(sizeof *entry);
  take_lock();
  *entry = (struct postponed){postponed, kind, id};
  postponed = entry;
  drop_lock();
}

void end_every_handle(actor *a) {
  for (enum kind kind = 0; kind < KINDS; kind++)
    for (int place = 0; place < PLACES; place++) postpone(kind, swap_offer(kind, place, (offer){0}).id);
  struct postponed *entry = postponed;
  postponed = NULL;
  for (struct postponed *next; entry; entry = next) {
    next = entry->next;
    end_handle(a, entry->kind, entry->id);
    free(entry);
  }
  CHECK(!postponed);
}

uint64_t pick(actor *a, enum kind kind) {
  uint64_t offered = peek_offer(kind, below(a, PLACES)).id;
  a->doomed = below(a, 6) == 0;
  if (!a->doomed) return offered;
  switch (below(a, 5)) {
  case 0: return peek_offer((kind + 1 + below(a, KINDS - 1)) % KINDS, below(a, PLACES)).id;
  /* No slot lives long enough to reach a generation with one of these bits set. */
  case 1: return offered ^ UINT64_C(1) << (54 + below(a, 10));
  case 2: return below(a, UINT64_MAX) >> below(a, 64) | UINT64_C(1) << 58;
  case 3: return ONE_OF(a, 0, 1, 1024, FERN_BAD_HANDLE, INT64_MAX, INT64_MIN, FERN_NO_SUCH_HOST - 1);
  default: return graves[kind][below(a, GRAVES)];
  }
}

bool expect(actor *a, int64_t result, const char *call, const fern_status *allowed) {
  bool doomed = a->doomed, is_allowed = result >= 0 ? !doomed : result == FERN_BAD_HANDLE;
  is_allowed |= forked && result == FERN_CANCELLED;
  a->doomed = false;
  for (; *allowed; allowed++)
    is_allowed |= result == *allowed && (!doomed || result == FERN_CANCELLED || result == FERN_TIMED_OUT || result == -EINVAL);
  if (!is_allowed) FAIL("%s gave %ld (%s)%s", call, (long)result, fern_status_text(result), doomed ? " for a bad handle" : "");
  ledger.calls++;
  ledger.successes += result >= 0;
  return result >= 0;
}
