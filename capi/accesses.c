/* Shows the tools the items and bytes that an op moves. It runs in the caller, so that a report has its frames. */
#include "sanitizers.h"

#define WEAK __attribute__((weak))
WEAK void *__asan_region_is_poisoned(const void *bytes, size_t size);
WEAK void __asan_load1(void *byte), __asan_store1(void *byte);
WEAK void __tsan_read_range_pc(const void *bytes, size_t size, void *pc), __tsan_write_range_pc(void *bytes, size_t size, void *pc);

/* The op refuses NULL and absurd sizes itself. */
static bool is_plausible(const void *bytes, size_t size) { return bytes && size - 1 < (size_t)1 << 40; }

/* Valgrind makes its own report. */
static void *first_poisoned(const void *bytes, size_t size) {
  if (!is_plausible(bytes, size)) return NULL;
  ask_valgrind(CHECK_ADDRESSABLE, (uintptr_t)bytes, size);
  return __asan_region_is_poisoned ? __asan_region_is_poisoned(bytes, size) : NULL;
}

void show_read(const void *bytes, size_t size, void *caller) {
  void *bad = first_poisoned(bytes, size);
  if (bad) __asan_load1(bad);
  if (__tsan_read_range_pc && is_plausible(bytes, size)) __tsan_read_range_pc(bytes, size, caller);
}

/* ASan hears of a write before it can do harm, and TSan once it is known to have happened. */
void show_room(void *buffer, size_t capacity) {
  void *bad = first_poisoned(buffer, capacity);
  if (bad) __asan_store1(bad);
}

void show_write(void *buffer, size_t size, void *caller) {
  if (__tsan_write_range_pc && is_plausible(buffer, size)) __tsan_write_range_pc(buffer, size, caller);
}

static size_t size_of_items(uint64_t channel, size_t count) {
  size_t size;
  return __builtin_mul_overflow(gate_enter(OP_ITEM_SIZE, channel), count, &size) ? 0 : size;
}

static void show_cases(const fern_case *cases, size_t count, void *caller) {
  if (!cases || count > FERN_MAX_CASES) return;
  show_read(cases, count * sizeof *cases, caller);
  for (const fern_case *k = cases; k < cases + count; k++) {
    if (k->kind == FERN_CASE_SEND) show_read(k->data, size_of_items(k->handle, 1), caller);
    if (k->kind == FERN_CASE_RECEIVE) show_room(k->data, size_of_items(k->handle, 1));
  }
}

void show_accesses_before(enum op op, const uintptr_t a[5], void *caller) {
  void *data = (void *)a[1];
  const fern_spawn_options *options = (void *)a[2];
  switch (op) {
    case OP_SEND: return show_read(data, size_of_items(a[0], 1), caller);
    case OP_SEND_MANY:
    case OP_TRY_SEND: return show_read(data, size_of_items(a[0], a[2]), caller);
    case OP_RECEIVE: return show_room(data, size_of_items(a[0], 1));
    case OP_RECEIVE_MANY:
    case OP_TRY_RECEIVE: return show_room(data, size_of_items(a[0], a[2]));
    case OP_CHOOSE:
    case OP_TRY_CHOOSE: return show_cases((void *)a[0], a[1], caller);
    case OP_REGISTER_CASE: return show_cases(data, 1, caller);
    case OP_AWAIT: return show_room(data, sizeof(fern_value));
    case OP_WRITE:
    case OP_TRY_WRITE: return show_read(data, a[2], caller);
    case OP_READ:
    case OP_TRY_READ: return show_room(data, a[2]);
    case OP_WRITE_SLICES:
      if (is_plausible(data, a[2]))
        for (const fern_slice *slice = data; slice < (fern_slice *)data + a[2]; slice++) show_read(slice->bytes, slice->size, caller);
      return;
    case OP_SPAWN_WITH:
      if (options && options->size >= sizeof *options && options->arg_size <= FERN_MAX_ITEM_SIZE) show_read(data, options->arg_size, caller);
      return;
    default: return;
  }
}

void show_accesses_after(enum op op, const uintptr_t a[5], int64_t result, void *caller) {
  if (result < 0 || !__tsan_write_range_pc) return;
  void *data = (void *)a[1];
  const int64_t *chosen = (void *)a[2];
  const size_t *moved = (void *)a[3];
  switch (op) {
    case OP_RECEIVE: return show_write(data, size_of_items(a[0], 1), caller);
    case OP_RECEIVE_MANY:
    case OP_TRY_RECEIVE: return show_write(data, size_of_items(a[0], result), caller);
    case OP_AWAIT: return show_write(data, sizeof(fern_value), caller);
    case OP_READ: return show_write(data, moved ? *moved : 0, caller);
    case OP_TRY_READ: return show_write(data, result, caller);
    case OP_CHOOSE:
    case OP_TRY_CHOOSE: {
      const fern_case *k = chosen ? (fern_case *)a[0] + *chosen : NULL;
      if (k && k->kind == FERN_CASE_RECEIVE) show_write(k->data, size_of_items(k->handle, 1), caller);
      return;
    }
    default: return;
  }
}
