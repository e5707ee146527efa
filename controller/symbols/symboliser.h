/* From addresses to named frames. Both engines' stacks pass through here, so they read alike. */
#ifndef SYMBOLS_SYMBOLISER_H
#define SYMBOLS_SYMBOLISER_H

#include "symbols/space.h"

struct named_frame {
    const char *name; /* public and demangled, without parameters; or MODULE+0xOFFSET */
    const char *file; /* NULL if unknown */
    unsigned line;    /* 0 if unknown */
    bool is_inlined;  /* into the next frame */
};

struct symboliser;

struct symboliser *symboliser_create(void);
void symboliser_destroy(struct symboliser *symboliser);

/* Name FRAME, which must have a module: its inlined functions, innermost first, and then the
 * function itself. Returns at least one frame, valid until the next call. Callers cache the result.
 */
const struct named_frame *symboliser_name(struct symboliser *symboliser,
                                          const struct raw_frame *frame, size_t *count);

#endif
