/* Inputs in memory, for tests of the importers. */
#ifndef SUPPORT_IMPORTING_H
#define SUPPORT_IMPORTING_H

#include "import/format.h"

/* For import_read(), in place of the format of recordings. It recognises nothing. */
extern const struct import_format importing_no_native;

/* A descriptor of a file with these bytes. The caller closes it. */
int importing_file(const void *bytes, size_t size);

/* Add BYTES to OUT as one gzip member. */
void importing_gzip(struct buffer *out, const void *bytes, size_t size);

/* Read BYTES, as an input called "in". Returns its --folded report and then its warnings, or else
 * its error. The caller frees it. NAMER may be NULL. */
char *importing_outcome(const void *bytes, size_t size, const struct import_namer *namer);

/* The outcome of TEXT is EXPECTED, or starts with it if that does not end in a newline. */
void importing_expect(const char *text, const struct import_namer *namer, const char *expected);

#endif
