/* What a ledger keeps of a block's type: which vtable pointer it began with, the name that this
 * had then, and how old the block was when it was last looked at. */
#ifndef SESSION_LABELS_H
#define SESSION_LABELS_H

#include "profile/interner.h"

#define LABEL_STAGES 8U /* a label is a vtable's number times this, plus a stage */

struct vtable {
    uint64_t pointer;
    uint32_t type;
};

/* Shared by a session's processes. Vtables and types count from 1. Zeroed, it is empty. */
struct labels {
    struct interner known_vtables, known_names;
    struct vtable *vtables;
    char **names; /* unlike the interner's, these never move */
    size_t vtable_capacity, name_capacity;
};

/* The number of the vtable. */
uint32_t labels_add(struct labels *labels, uint64_t pointer, const char *name);

/* All zeros for a block without a type. */
static inline struct vtable labels_vtable(const struct labels *labels, uint32_t label)
{
    return label < LABEL_STAGES ? (struct vtable){ 0 } : labels->vtables[label / LABEL_STAGES];
}

/* NULL for type 0. It lasts until labels_clear(). */
const char *labels_name(const struct labels *labels, uint32_t type);

void labels_clear(struct labels *labels);

#endif
