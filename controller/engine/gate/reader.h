/* The reading side of the ring. It trusts nothing that it finds there. */
#ifndef ENGINE_GATE_READER_H
#define ENGINE_GATE_READER_H

#include "engine/gate/audit.h"

/* Zero it, then set CHANNEL. */
struct ring_reader {
    struct channel *channel;
    uint64_t position;
    uint64_t head;        /* at the last reader_look() */
    struct audit audit;   /* likewise */
    uint64_t stuck_since; /* when the record at POSITION was first found unfinished, or 0 */
    uint64_t skipped;     /* records that were never finished, or made no sense */
    bool is_corrupt;      /* the target has overwritten the shared area */
};

/* Fetch the gate's head and counters. Records written later wait for the next look. */
void reader_look(struct ring_reader *reader);

/* Take the next record. Its copy of the stack, at *STACK, lasts until the position is released.
 * An unfinished record is waited for across calls, for a second; with IS_LAST, not at all. */
bool reader_next(struct ring_reader *reader, bool is_last, struct gate_record *record,
                 const uint8_t **stack);

/* Whether the thread that wrote RECORD, a held one, has waited until now. */
bool reader_is_still_held(const struct ring_reader *reader, const struct gate_record *record);

#endif
