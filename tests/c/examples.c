/* Runs the examples, and checks what they print and write. */
#include "harness.h"

#define EXAMPLE(name) "$TEST_EMULATOR \"$TEST_OUT/examples/" name "\""

static char output[4096];

/* Runs a script in the case's empty directory. Its first failing command fails the case. */
static const char *script(const char *commands) {
  char whole[2048];
  snprintf(whole, sizeof whole, "set -e; export LC_ALL=C; cd \"$TMPDIR\"; %s", commands);
  int status = test_shell(whole, output, sizeof output);
  if (status != 0) FAIL("exit status %d from: %s\n%s", status, commands, output);
  return output;
}

TEST(frames_come_in_order) { CHECK_TEXT(script(EXAMPLE("frames")), "jpeg:0\njpeg:1\njpeg:2\njpeg:3\n"); }

TEST(the_pipeline_adds_up_either_way) {
  CHECK_TEXT(script(EXAMPLE("pipeline")), "producer first: 5050\nconsumer first: 5050\n");
}

/* Sizes on both sides of the examples' buffers. The large file goes round compress's ring. */
static void make_files(void) {
  script("mkdir -p in/nested; : > in/empty; echo hello > 'in/nested/with space';"
         "head -c 262144 /dev/urandom > in/one-block; head -c 262145 /dev/urandom > in/over;"
         "head -c 3000000 /dev/zero > in/large; seq 20000 >> in/large");
}

TEST(checksum_agrees_with_cksum) {
  make_files();
  script("for i in $(seq 100); do echo $i > in/$i; done; mkfifo in/fifo; ln -s nowhere in/link");
  script(EXAMPLE("checksum") " in > got");
  CHECK_TEXT(script("find in -type f -exec cksum {} + | sort > want; sort got | diff want -; wc -l < got"), "105\n");
}

TEST(checksum_reports_a_missing_folder, .carriers = CARRIERS_4) {
  CHECK_CONTAINS(script("! " EXAMPLE("checksum") " missing 2>&1"), "checksum: missing: ");
}

static void need_compress(void) {
  if (test_shell("test -x \"$TEST_OUT/examples/compress\"", output, sizeof output) != 0) test_skip("zlib is missing");
  make_files();
}

TEST(gzip_restores_what_compress_writes) {
  need_compress();
  script("set -- in/empty in/one-block in/over in/large 'in/nested/with space';"
         EXAMPLE("compress") " \"$@\"; for file; do gzip -d < \"$file.gz\" > restored; cmp restored \"$file\"; done;"
         "test $(wc -c < in/large.gz) -lt 100000");
}

TEST(compress_ends_cleanly_when_the_reader_throws) {
  need_compress();
  CHECK_CONTAINS(script(EXAMPLE("compress") " in/nested in/over 2>&1 || echo status $?"), "compress: in/nested: reading: ");
  CHECK_CONTAINS(output, "\nstatus 1\n");
  script("test ! -e in/nested.gz; gzip -d < in/over.gz | cmp - in/over");
}

/* The input never ends, so only the writer's throw can stop the reader. */
TEST(compress_ends_cleanly_when_the_writer_throws) {
  need_compress();
  script("ln -s /dev/zero endless; trap '' XFSZ; ulimit -f 1; " EXAMPLE("compress") " endless 2>&1 || echo status $?");
  CHECK_CONTAINS(output, "compress: endless: writing: ");
  CHECK_TEXT(strchr(output, '\n'), "\nstatus 1\n");
  script("test ! -e endless.gz");
}

TEST(compress_overwrites_nothing, .carriers = CARRIERS_4) {
  need_compress();
  CHECK_CONTAINS(script("echo precious > in/over.gz; ! " EXAMPLE("compress") " in/over 2>&1"), "in/over.gz: creating: ");
  CHECK_TEXT(script("cat in/over.gz"), "precious\n");
}
