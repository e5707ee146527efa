/* What points at a live block. */
#ifndef PROFILE_HOLDER_H
#define PROFILE_HOLDER_H

/* Recordings hold these numbers. */
enum holder_kind {
    HOLDER_UNKNOWN, /* no scan was made, or its verdict could not be confirmed */
    HOLDER_GLOBAL,
    HOLDER_THREAD, /* its stack or its registers */
    HOLDER_BLOCK,  /* another followed block */
    HOLDER_MAPPING,
    HOLDER_NONE,
    HOLDER_KIND_COUNT,
};

#define HOLDER_MAX_LINKS 16 /* of a chain of blocks, as a recording keeps it */

#endif
