#include "session/labels.h"

#include "base/alloc.h"

#include <stdlib.h>

uint32_t labels_add(struct labels *labels, uint64_t pointer, const char *name)
{
    uint32_t type = interner_add_text(&labels->known_names, name) + 1;
    labels->names =
        alloc_grow(labels->names, &labels->name_capacity, (size_t)type + 1, sizeof *labels->names);
    if (!labels->names[type])
        labels->names[type] = alloc_string(name);
    const uint64_t key[] = { pointer, type };
    uint32_t number = interner_add(&labels->known_vtables, key, sizeof key) + 1;
    labels->vtables = alloc_grow(labels->vtables, &labels->vtable_capacity, (size_t)number + 1,
                                 sizeof *labels->vtables);
    labels->vtables[number] = (struct vtable){ pointer, type };
    return number;
}

const char *labels_name(const struct labels *labels, uint32_t type)
{
    return type ? labels->names[type] : NULL;
}

void labels_clear(struct labels *labels)
{
    for (size_t i = 0; i < labels->name_capacity; i++)
        free(labels->names[i]);
    free(labels->names);
    free(labels->vtables);
    interner_clear(&labels->known_names);
    interner_clear(&labels->known_vtables);
    *labels = (struct labels){ 0 };
}
