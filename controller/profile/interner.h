/* Numbers distinct runs of bytes 0, 1, 2 and so on. A zeroed struct interner is empty. */
#ifndef PROFILE_INTERNER_H
#define PROFILE_INTERNER_H

#include "base/buffer.h"
#include "base/map.h"

struct interner {
    struct buffer bytes; /* every item, each followed by a NUL */
    size_t *ends;        /* the offset after each item's NUL */
    size_t count;
    size_t capacity;
    struct map ids; /* by hash; a colliding item takes the next free key */
};

uint32_t interner_add(struct interner *interner, const void *bytes, size_t size);
uint32_t interner_add_text(struct interner *interner, const char *text);

/* The item and a NUL, with no alignment; valid until the next addition. */
const char *interner_get(const struct interner *interner, uint32_t id);
size_t interner_size(const struct interner *interner, uint32_t id);

void interner_clear(struct interner *interner);

#endif
