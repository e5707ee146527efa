/* The bytes of a file or a pipe, with gzip undone if it starts as gzip. */
#ifndef IMPORT_INFLOW_H
#define IMPORT_INFLOW_H

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

/* Limits on what gzip may expand to. The ratio binds only beyond the allowance. */
#define INFLOW_MAX_SIZE (UINT64_C(4) << 30)
#define INFLOW_MAX_RATIO 400
#define INFLOW_ALLOWANCE (UINT64_C(64) << 20)

struct inflow;

/* FD is borrowed, and may be non-blocking. NULL on failure. */
struct inflow *inflow_open(int fd, struct error *err);
void inflow_close(struct inflow *inflow);

/* As read(): some bytes, 0 at the end, or -1. SIZE is from 1 to UINT_MAX. */
ssize_t inflow_read(struct inflow *inflow, char *into, size_t size, struct error *err);

/* At the end: whether compressed data stopped short. */
bool inflow_was_cut(const struct inflow *inflow);

#endif
