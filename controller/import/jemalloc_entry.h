/* Where jemalloc's own frames end, at the top of a stack in one of its dumps. */
#ifndef IMPORT_JEMALLOC_ENTRY_H
#define IMPORT_JEMALLOC_ENTRY_H

#include "profile/profile.h"

/* FRAMES are ids, innermost first. Sets *LEAF to a frame for the function through which the
 * allocator was entered, and returns how many of FRAMES it stands for. */
size_t jemalloc_entry_find(struct profile *profile, const uint32_t *frames, size_t count,
                           uint32_t *leaf);

#endif
