/* Counts the blocks that the library holds from the C heap, by standing in for calloc, malloc and free.
 * Behind the cgo gate it uses the Go heap instead, and the count stays 0. */
#ifndef ALLOCATIONS_H
#define ALLOCATIONS_H

#include "harness.h"

#include <link.h>
#include <stdatomic.h>

void *__libc_calloc(size_t count, size_t size);
void *__libc_malloc(size_t size);
void __libc_free(void *block);

static uintptr_t library_code, library_code_size;
static atomic_long allocated, freed;

static int find_library_code(struct dl_phdr_info *object, size_t size, void *unused) {
  (void)size, (void)unused;
  for (int i = 0; strstr(object->dlpi_name, "libfern_task") && i < object->dlpi_phnum; i++) {
    if (object->dlpi_phdr[i].p_type != PT_LOAD || !(object->dlpi_phdr[i].p_flags & PF_X)) continue;
    library_code = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
    library_code_size = object->dlpi_phdr[i].p_memsz;
  }
  return 0;
}
__attribute__((constructor)) static void start_counting(void) {
  if (!test_cgo_gate()) dl_iterate_phdr(find_library_code, NULL);
}

#define CALLED_BY_THE_LIBRARY ((uintptr_t)__builtin_return_address(0) - library_code < library_code_size)
/* If set, it is asked before each of the library's allocations. */
static bool (*allocation_fails)(void);

void *calloc(size_t count, size_t size) {
  if (allocation_fails && CALLED_BY_THE_LIBRARY && allocation_fails()) return NULL;
  void *block = __libc_calloc(count, size);
  if (block && CALLED_BY_THE_LIBRARY) allocated++;
  return block;
}
void *malloc(size_t size) {
  if (allocation_fails && CALLED_BY_THE_LIBRARY && allocation_fails()) return NULL;
  void *block = __libc_malloc(size);
  if (block && CALLED_BY_THE_LIBRARY) allocated++;
  return block;
}
void free(void *block) {
  if (block && CALLED_BY_THE_LIBRARY) freed++;
  __libc_free(block);
}

/* What is left after a shutdown: a block for each chunk of a handle table, and the caller's last throw. */
static long blocks_kept(void) {
  CHECK_OK(fern_shutdown(FERN_FOREVER));
  CHECK(allocated > 0 || test_cgo_gate());
  return allocated - freed;
}
enum { MOST_BLOCKS_KEPT = 20 };

#endif
