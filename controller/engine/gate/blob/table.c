/* Changing the table of live sampled addresses. Only the thread that owns a block adds or removes
 * it. */
#include "engine/gate/blob/blob.h"

bool table_add(struct block_table *table, uint64_t address)
{
    if (table_find(table, address))
        return true;
    for (unsigned level = 0; level < TABLE_LEVELS && LOAD(table->count) < TABLE_LIMIT; level++) {
        for (uint64_t *place; (place = table_search(table, level, address, 0));) {
            uint64_t empty = 0;
            if (!__atomic_compare_exchange_n(place, &empty, address, false, __ATOMIC_ACQ_REL,
                                             __ATOMIC_RELAXED))
                continue;
            if (!(LOAD(table->levels) >> level & 1))
                __atomic_fetch_or(&table->levels, 1U << level, __ATOMIC_SEQ_CST);
            ADD(*table_hint(table, address), 1);
            ADD(*table_filter(table, address), 1);
            ADD(table->count, 1);
            return true;
        }
    }
    return false;
}

bool table_remove(struct block_table *table, uint64_t address)
{
    uint64_t *place = table_find(table, address);
    if (!place ||
        !__atomic_compare_exchange_n(place, &address, 0, false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
        return false;
    ADD(*table_hint(table, address), UINT16_MAX);
    ADD(*table_filter(table, address), UINT16_MAX);
    ADD(table->count, UINT64_MAX);
    return true;
}
