/* How a reader has bare addresses named, without knowing anything of symbols. */
#ifndef IMPORT_NAMER_H
#define IMPORT_NAMER_H

#include "base/error.h"
#include "profile/profile.h"

#define IMPORT_MAX_INLINED 256

/* A part of a file, as the process had it mapped. */
struct import_code {
    const char *path;
    uint64_t start, end, offset;
    const uint64_t *addresses; /* the return addresses in it that will be asked for */
    size_t address_count;
};

enum import_fit {
    IMPORT_FIT_NONE,   /* the file is missing, or is another */
    IMPORT_FIT_LIKELY, /* it fits, but was written after the input */
    IMPORT_FIT_GOOD,
};

struct import_namer {
    void *context;

    /* Choose CODE's file for the calls that follow. WHY is set if it does not fit. */
    enum import_fit (*choose)(void *context, const struct import_code *code, struct error *why);

    /* The frames of the call that returns to ADDRESS, innermost first, with their strings added to
     * PROFILE. Returns how many, which is 0 if the file has no call there. */
    size_t (*name)(void *context, uint64_t address, struct profile *profile,
                   struct frame frames[IMPORT_MAX_INLINED]);
};

#endif
