#include "profile/interner.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

static size_t start_of(const struct interner *interner, uint32_t id)
{
    return id ? interner->ends[id - 1] : 0;
}

const char *interner_get(const struct interner *interner, uint32_t id)
{
    return interner->bytes.data + start_of(interner, id);
}

size_t interner_size(const struct interner *interner, uint32_t id)
{
    return interner->ends[id] - start_of(interner, id) - 1;
}

uint32_t interner_add(struct interner *interner, const void *bytes, size_t size)
{
    uint64_t key = map_hash_bytes(bytes, size);
    for (uint64_t found = 0; map_get(&interner->ids, key, &found); key++) {
        uint32_t id = (uint32_t)found;
        if (interner_size(interner, id) == size &&
            memcmp(interner_get(interner, id), bytes, size) == 0)
            return id;
    }
    buffer_add(&interner->bytes, bytes, size);
    buffer_add(&interner->bytes, "", 1);
    interner->ends = alloc_grow(interner->ends, &interner->capacity, interner->count + 1,
                                sizeof *interner->ends);
    interner->ends[interner->count] = interner->bytes.size;
    map_put(&interner->ids, key, interner->count);
    return (uint32_t)interner->count++;
}

uint32_t interner_add_text(struct interner *interner, const char *text)
{
    return interner_add(interner, text, strlen(text));
}

void interner_clear(struct interner *interner)
{
    buffer_clear(&interner->bytes);
    free(interner->ends);
    map_clear(&interner->ids);
    *interner = (struct interner){ 0 };
}
