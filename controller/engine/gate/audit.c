#include "engine/gate/audit.h"

#include "base/clock.h"

#include <string.h>

static uint64_t load(const uint64_t *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

static bool has_constants(const struct channel *channel)
{
    const struct gate_shared *shared = channel->shared;
    return memcmp(&shared->settings, &channel->settings,
                  offsetof(struct gate_settings, is_automatic) + sizeof(bool)) == 0 &&
           load(&shared->key_again) == channel->settings.key &&
           load(&shared->tail) == channel->tail;
}

bool audit_control(struct audit *audit, const struct channel *channel, uint64_t *head)
{
    struct gate_shared *shared = channel->shared;
    struct audit next = { .read_at = clock_now() };
    /* Not the bell, nor the heartbeat: another thread looks after those. */
    size_t counts = offsetof(struct gate_shared, bell) - offsetof(struct gate_shared, head);
    if (!channel_pull(channel, shared, offsetof(struct gate_shared, heartbeat)) ||
        !channel_pull(channel, &shared->key_again, sizeof shared->key_again) ||
        !channel_pull(channel, &shared->head, counts))
        return true;
    next.lost = load(&shared->lost);
    next.lost_releases = load(&shared->lost_releases);
    next.overflowed = load(&shared->overflowed);
    next.missed = load(&shared->missed);
    /* They only grow, by a locked addition each, and none of those takes under a nanosecond. */
    uint64_t most = clock_now() - (audit->read_at ? audit->read_at : channel->created_at);
    if (!has_constants(channel) || next.lost - audit->lost > most ||
        next.lost_releases - audit->lost_releases > most ||
        next.overflowed - audit->overflowed > most || next.missed - audit->missed > most)
        return false;
    *audit = next;
    *head = load(&shared->head);
    return true;
}

bool audit_lanes(const struct channel *channel, size_t count)
{
    struct budget_lane *lanes = channel->shared->lanes;
    if (!channel_pull(channel, lanes, count * sizeof *lanes))
        return true;
    for (size_t i = 0; i < count; i++)
        if (!audit_is_mean(channel, load(&lanes[i].mean)))
            return false;
    return true;
}

bool audit_is_mean(const struct channel *channel, uint64_t mean)
{
    return channel->settings.is_automatic ? mean - 1 < 2 * BUDGET_MAX_MEAN
                                          : mean == channel->settings.first_mean;
}

bool audit_table(const struct channel *channel)
{
    struct block_table *table = &channel->shared->table;
    if (!channel_pull(channel, &table->count, sizeof table->count + sizeof table->levels))
        return true;
    /* Threads that race can take the count a little beyond either end. */
    return load(&table->count) + TABLE_LIMIT < UINT64_C(3) * TABLE_LIMIT &&
           !(load(&table->levels) >> TABLE_LEVELS);
}
