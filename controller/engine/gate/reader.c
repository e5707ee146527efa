#include "engine/gate/reader.h"

#include "base/clock.h"

#define WRITER_PATIENCE SECOND

void reader_look(struct ring_reader *reader)
{
    uint64_t head = reader->head;
    reader->is_corrupt |= !audit_control(&reader->audit, reader->channel, &head) ||
                          head < reader->head || head - reader->position > GATE_RING_SIZE ||
                          head % GATE_RECORD_ALIGNMENT != 0;
    if (!reader->is_corrupt)
        reader->head = head;
}

static bool read_header(struct ring_reader *reader, uint64_t position, struct gate_record *record)
{
    const struct channel *channel = reader->channel;
    struct gate_record *place = gate_record_at(channel->shared, position);
    uint64_t stamp = position ^ channel->settings.key;
    if (!channel_pull(channel, &place->stamp, sizeof place->stamp) ||
        __atomic_load_n(&place->stamp, __ATOMIC_ACQUIRE) != stamp ||
        !channel_pull(channel, place, sizeof *place))
        return false;
    *record = *place;
    /* Keeps the compiler from reading PLACE again where RECORD is meant. */
    __asm__ volatile("" : : "r"(record) : "memory");
    if (record->check != gate_record_check(record, stamp)) {
        /* A writer that was given up on may have woken, and written over a later record. */
        reader->is_corrupt |= !reader->skipped;
        return false;
    }
    size_t least = record->kind == GATE_SAMPLE ? sizeof *record : GATE_SHORT_RECORD;
    return record->size >= least && record->size <= GATE_MAX_RECORD &&
           record->size % GATE_RECORD_ALIGNMENT == 0 && record->size <= reader->head - position &&
           record->copied <= record->size - least &&
           channel_pull(channel, place + 1, record->copied);
}

/* A writer that never finished may not have said how long its record is, so look for the next. */
static void skip_record(struct ring_reader *reader)
{
    struct gate_record next;
    do
        reader->position += GATE_RECORD_ALIGNMENT;
    while (reader->position < reader->head && !read_header(reader, reader->position, &next));
    reader->skipped++;
    reader->stuck_since = 0;
}

bool reader_next(struct ring_reader *reader, bool is_last, struct gate_record *record,
                 const uint8_t **stack)
{
    while (reader->position < reader->head && !reader->is_corrupt) {
        if (read_header(reader, reader->position, record)) {
            *stack =
                (const uint8_t *)(gate_record_at(reader->channel->shared, reader->position) + 1);
            reader->position += record->size;
            reader->stuck_since = 0;
            return true;
        }
        if (!reader->stuck_since)
            reader->stuck_since = clock_now();
        if (!is_last && clock_now() - reader->stuck_since < WRITER_PATIENCE)
            return false;
        skip_record(reader);
    }
    return false;
}

bool reader_is_still_held(const struct ring_reader *reader, const struct gate_record *record)
{
    uint64_t *gave_up = &reader->channel->shared->gave_up;
    return channel_pull(reader->channel, gave_up, sizeof *gave_up) &&
           __atomic_load_n(gave_up, __ATOMIC_ACQUIRE) == record->gave_up;
}
