/* The version, and the text of statuses. */
#include "harness.h"

TEST(the_library_matches_its_header, .carriers = CARRIERS_0) { CHECK_EQ(fern_version(), FERN_VERSION); }

TEST(each_status_has_its_own_text, .carriers = CARRIERS_0) {
  const fern_status statuses[] = {
      FERN_OK,  FERN_THROWN,    FERN_CANCELLED,    FERN_TIMED_OUT,   FERN_CLOSED,       FERN_BAD_HANDLE,
      FERN_DRY, FERN_MISNESTED, FERN_WRONG_THREAD, FERN_BAD_ADDRESS, FERN_NO_SUCH_HOST, -EINVAL,
      -E2BIG,   -EAGAIN,        -EBUSY,            -EDEADLK,         -EPERM,            -ENOMEM,
      -EMFILE,  INT32_MIN};
  for (size_t i = 0; i < COUNT(statuses); i++) {
    CHECK_GE(strlen(fern_status_text(statuses[i])), 2);
    for (size_t j = 0; j < i; j++) CHECK(strcmp(fern_status_text(statuses[i]), fern_status_text(statuses[j])) != 0);
  }
}

TEST(any_number_has_a_text, .carriers = CARRIERS_0) {
  for (fern_status status = -5000; status < 100; status++) CHECK(*fern_status_text(status));
  CHECK(*fern_status_text(INT32_MAX));
}
