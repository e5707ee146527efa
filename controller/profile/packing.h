/* Numbers and text in few bytes, for the time line and the recording file.
 * docs/recording-format.md describes the encodings. */
#ifndef PROFILE_PACKING_H
#define PROFILE_PACKING_H

#include "base/buffer.h"
#include "profile/weight.h"

#include <stdint.h>

void pack_uint(struct buffer *out, uint64_t value);
void pack_bytes(struct buffer *out, const void *bytes, size_t size);

/* Every double survives exactly, and whole ones are short. */
void pack_number(struct buffer *out, double value);

/* A stack, and those of its weights that are not zero. */
void pack_change(struct buffer *out, uint32_t stack, const struct weights *change);

/* Reading what is not there gives zero, sets FAILED and leaves nothing more to read. */
struct unpacker {
    const char *at;
    size_t left;
    bool failed;
};

uint64_t unpack_uint(struct unpacker *in);
struct unpacker unpack_bytes(struct unpacker *in);
double unpack_number(struct unpacker *in);

/* A number that must be below LIMIT. */
uint64_t unpack_below(struct unpacker *in, uint64_t limit);

/* Returns the stack, which must be below STACK_COUNT. Unknown weights are skipped. */
uint32_t unpack_change(struct unpacker *in, size_t stack_count, struct weights *change);

#endif
