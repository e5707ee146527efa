/* What the targets share: cmocka's assertions, and what must hold for any input that is read. */
#ifndef FUZZ_CHECKS_H
#define FUZZ_CHECKS_H

#include "profile/profile.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Add the input in FD, from its start, to PROFILE. */
typedef bool check_reader(int fd, struct profile *profile, struct error *err);

/* Read the bytes with READER, and put them through every report. Their size chooses the reports'
 * options, so that an input is an ordinary file, and most mutations keep its options. */
void check_reports(check_reader *reader, const char *bytes, size_t size);

#endif
