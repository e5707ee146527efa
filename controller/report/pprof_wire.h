/* Protocol buffers' wire format, as far as profile.proto needs it, and a gzip stream to hold it. */
#ifndef REPORT_PPROF_WIRE_H
#define REPORT_PPROF_WIRE_H

#include "base/buffer.h"

#include <stdint.h>
#include <stdio.h>

/* A field of any integer type, or a bool. Zero is the default, and is left out. */
void wire_number(struct buffer *message, unsigned field, uint64_t value);

void wire_bytes(struct buffer *message, unsigned field, const void *bytes, size_t size);

/* PART, a message or packed numbers, becomes a field of MESSAGE, and is then empty. */
void wire_nest(struct buffer *message, unsigned field, struct buffer *part);

/* Compress MESSAGE. Write errors stay in OUT. */
void wire_write_gzip(const struct buffer *message, FILE *out);

#endif
