/* Names addresses. libbacktrace reads symbol tables and DWARF; without it, only exported names are known. */
#include "inspect.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Present when a C++ runtime is. */
extern char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status) __attribute__((weak));

struct symbol {
  const char *name;
  uintptr_t start;
};

struct places {
  struct place *list;
  size_t count, capacity;
};

static void name_function(struct place *place, const char *name) {
  char *plain = __cxa_demangle && strncmp(name, "_Z", 2) == 0 ? __cxa_demangle(name, NULL, NULL, NULL) : NULL;
  snprintf(place->function, sizeof place->function, "%s", plain ? plain : name);
  free(plain);
}

#ifdef FERN_LIBBACKTRACE
#include <backtrace.h>

static void ignore_error(void *data, const char *message, int error) { (void)data, (void)message, (void)error; }

static int count_loads(struct dl_phdr_info *module, size_t size, void *loads) {
  (void)size;
  *(unsigned long long *)loads = module->dlpi_adds;
  return 1;
}

/* A state knows the modules that were loaded at its first use, and cannot be freed. */
static struct backtrace_state *known_modules(void) {
  static struct backtrace_state *_Atomic state;
  static _Atomic unsigned long long state_loads;
  unsigned long long loads = 0;
  dl_iterate_phdr(count_loads, &loads);
  if (state_loads != loads || !state) {
    state = backtrace_create_state(NULL, true, ignore_error, NULL);
    state_loads = loads;
  }
  return state;
}

static void note_symbol(void *symbol, uintptr_t address, const char *name, uintptr_t start, uintptr_t size) {
  (void)address, (void)size;
  *(struct symbol *)symbol = (struct symbol){name, start};
}

static struct symbol read_symbol(uintptr_t address) {
  struct symbol symbol = {0};
  struct backtrace_state *state = known_modules();
  if (state) backtrace_syminfo(state, address, note_symbol, ignore_error, &symbol);
  return symbol;
}

static int note_place(void *argument, uintptr_t address, const char *file, int line, const char *function) {
  struct places *places = argument;
  if (!file) return 0;
  if (!function) function = read_symbol(address).name;
  if (places->count < places->capacity) places->count++;
  struct place *place = &places->list[places->count - 1];
  name_function(place, function ? function : "?");
  snprintf(place->source, sizeof place->source, "%s:%d", basename(file), line);
  return 0;
}

static void read_places(uintptr_t address, struct places *places) {
  struct backtrace_state *state = known_modules();
  if (state) backtrace_pcinfo(state, address, note_place, ignore_error, places);
}
#else
static struct symbol read_symbol(uintptr_t address) { return (void)address, (struct symbol){0}; }
static void read_places(uintptr_t address, struct places *places) { (void)address, (void)places; }
#endif

/* Writes the module and offset, as addr2line takes them, and gives the symbol around the address. */
static struct symbol locate(uintptr_t address, char *text, size_t size) {
  struct symbol symbol = read_symbol(address);
  Dl_info found = {0};
  if (dladdr((void *)address, &found))
    snprintf(text, size, "%s+%#tx", basename(found.dli_fname), (char *)address - (char *)found.dli_fbase);
  else
    snprintf(text, size, "%p", (void *)address);
  return symbol.name ? symbol : (struct symbol){found.dli_sname, (uintptr_t)found.dli_saddr};
}

/* Each name that a function has been given, once. Nothing is ever unlinked, so a signal handler can read it. */
static struct alias {
  struct alias *next;
  uintptr_t function;
  _Atomic uint64_t given; /* a function goes by its latest */
  size_t size;
  char name[];
} *_Atomic aliases[256];
static _Atomic uint64_t aliases_given;

static struct alias *_Atomic *aliases_for(uintptr_t function) { return &aliases[function / 16 % (sizeof aliases / sizeof *aliases)]; }

static struct alias *find_alias(uintptr_t function) {
  struct alias *latest = NULL;
  for (struct alias *alias = *aliases_for(function); alias; alias = alias->next)
    if (alias->function == function && (!latest || alias->given > latest->given)) latest = alias;
  return latest;
}

fern_status fern_name_function(fern_task_fn fn, const char *name, size_t size) {
  if (!fn || !name) return -EINVAL;
  size = strnlen(name, size);
  struct alias *alias = *aliases_for((uintptr_t)fn);
  while (alias && (alias->function != (uintptr_t)fn || alias->size != size || memcmp(alias->name, name, size) != 0)) alias = alias->next;
  if (!alias) {
    int saved_errno = errno;
    alias = calloc(1, sizeof *alias + size + 1);
    errno = saved_errno;
    if (!alias) return -ENOMEM;
    alias->function = (uintptr_t)fn, alias->size = size;
    memcpy(alias->name, name, size);
    while (!atomic_compare_exchange_weak(aliases_for(alias->function), &alias->next, alias)) continue;
  }
  alias->given = ++aliases_given;
  return FERN_OK;
}

/* It does not demangle, which allocates: a stack may have overflowed inside malloc. */
void describe_code(void *address, char *text, size_t size) {
  int saved_errno = errno;
  struct alias *alias = find_alias((uintptr_t)address);
  struct symbol symbol = alias ? (struct symbol){alias->name, alias->function} : locate((uintptr_t)address, text, size);
  if (symbol.name && symbol.start == (uintptr_t)address) snprintf(text, size, "%s", symbol.name);
  errno = saved_errno;
}

/* Gives one place or more: inlined functions first, then the one that holds them. */
size_t describe_frame(uintptr_t address, struct place *list, size_t capacity) {
  int saved_errno = errno;
  struct places places = {list, 0, capacity};
  read_places(address, &places);
  if (places.count == 0) {
    struct symbol symbol = locate(address, list->source, sizeof list->source);
    name_function(list, symbol.name ? symbol.name : "?");
    places.count = 1;
  }
  errno = saved_errno;
  return places.count;
}
