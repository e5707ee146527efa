/* Names the addresses in heap dumps, from the files on this machine. What it reads of a file serves
 * every dump. */
#ifndef CLI_DUMP_NAMER_H
#define CLI_DUMP_NAMER_H

#include "import/namer.h"

struct dump_namer;

struct dump_namer *dump_namer_create(void);
void dump_namer_destroy(struct dump_namer *namer);

/* The callbacks for the input that is open as FD, valid until the next call. */
const struct import_namer *dump_namer_begin(struct dump_namer *namer, int fd);

#endif
