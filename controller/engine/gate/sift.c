#include "engine/gate/sift.h"

#include "target/maps.h"

struct truth {
    struct block_table *table;
    struct maps maps;
};

static bool has_block(void *context, uint64_t address)
{
    const struct truth *truth = context;
    return table_find(truth->table, address) != NULL;
}

static bool has_mapping(void *context, uint64_t address)
{
    const struct truth *truth = context;
    return maps_find(&truth->maps, address) != NULL;
}

void sift_blocks(const struct engine_host *host, const struct channel *channel)
{
    struct truth truth = { .table = &channel->shared->table };
    size_t small = offsetof(struct block_table, addresses) +
                   TABLE_FIRST_BUCKETS * sizeof(uint64_t[TABLE_BUCKET]);
    struct error ignored;
    maps_read(&truth.maps, host->process->task, &ignored);
    /* Reading a page of the table brings it into being, so no more is fetched than is in use. */
    if (channel_pull(channel, truth.table, small) &&
        (truth.table->levels <= 1 || channel_pull(channel, truth.table, sizeof *truth.table))) {
        struct sieve sieve = { has_block, has_mapping, &truth };
        host->on_unseen_releases(host->context, &sieve);
    }
    maps_clear(&truth.maps);
}
