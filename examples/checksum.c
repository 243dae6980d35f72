/* checksum FOLDER prints what cksum(1) would for each file under the folder, with a task for each. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <fern_task.h>
#include <ftw.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { FILES_AT_ONCE = 32 };

static fern_scope files;
static uint32_t crc_table[256];
static atomic_bool failed;

static void fill_crc_table(void) {
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t crc = byte << 24;
    for (int bit = 0; bit < 8; bit++) crc = crc << 1 ^ (crc >> 31 ? 0x04c11db7 : 0);
    crc_table[byte] = crc;
  }
}

static uint32_t add_byte(uint32_t crc, uint8_t byte) { return crc << 8 ^ crc_table[crc >> 24 ^ byte]; }

/* One bad file does not stop the rest, so this reports and goes on. A throw would cancel them. */
static int report(const char *path, fern_status status) {
  fprintf(stderr, "checksum: %s: %s\n", path, fern_status_text(status));
  failed = true;
  return 0;
}

static fern_value checksum(void *path) {
  int fd = fern_file_open(path, O_RDONLY, 0);
  if (fd < 0) return report(path, fd);
  uint8_t buffer[128 * 1024];
  uint32_t crc = 0;
  size_t size = 0, got;
  fern_status status;
  do { /* a read parks this task, and its thread works on another file meanwhile */
    status = fern_file_read(fd, buffer, sizeof buffer, -1, &got);
    for (size_t i = 0; i < got; i++) crc = add_byte(crc, buffer[i]);
    size += got;
  } while (status == FERN_OK && got == sizeof buffer);
  fern_file_close(fd);
  if (status != FERN_OK) return report(path, status);
  for (size_t rest = size; rest; rest >>= 8) crc = add_byte(crc, (uint8_t)rest);
  printf("%u %zu %s\n", ~crc, size, (char *)path);
  return 0;
}

static int visit(const char *path, const struct stat *info, int kind, struct FTW *place) {
  (void)place;
  if (kind == FTW_DNR || kind == FTW_NS) return report(path, -EACCES);
  if (!S_ISREG(info->st_mode)) return 0;
  /* The task gets its own copy of the path. At the scope's limit, the spawn waits. */
  fern_spawn_options options = {.size = sizeof options, .name = path, .arg_size = strlen(path) + 1, .scope = files};
  fern_status status = fern_detach(fern_spawn_with(checksum, (void *)path, &options));
  return status == FERN_OK ? 0 : report(path, status);
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("usage: checksum FOLDER\n", stderr);
    return 2;
  }
  fill_crc_table();
  files = fern_scope_open(FILES_AT_ONCE);
  if (nftw(argv[1], visit, 16, FTW_PHYS) != 0) report(argv[1], -errno);
  fern_status status = fern_scope_close(files, NULL); /* every task has ended when it returns */
  if (status != FERN_OK) report(argv[1], status);
  if (fflush(stdout) != 0) report("standard output", -errno);
  return failed;
}
