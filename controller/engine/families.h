/* The entry points of the allocators that bpsample knows. */
#ifndef ENGINE_FAMILIES_H
#define ENGINE_FAMILIES_H

#include "engine/role.h"

#include <stddef.h>

struct family_member {
    const char *symbol;
    struct role role;
    const char *shown; /* the name for its frame, if that is not the symbol */

    /* For one that may throw: what the gate can call in its place, in the same module. The second
     * is for ASan, which checks that new is paired with delete. */
    const char *stand_in, *nothrow;
};

struct family {
    const struct family_member *members;
    size_t count;
};

extern const struct family c_family, cxx_family, string_family, mapping_family;
extern const struct family jemalloc_family, tcmalloc_family, mimalloc_family;

#endif
