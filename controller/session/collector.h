/* Names samples and writes the recording on a thread of its own, so that the target never waits
 * for debug information to load or for a slow disk. What is passed in is copied. */
#ifndef SESSION_COLLECTOR_H
#define SESSION_COLLECTOR_H

#include "engine/callstack.h"
#include "recording/recorder.h"
#include "session/sheet.h"

struct collector;

/* RECORDER is borrowed, and is the collector's alone until collector_finish() returns. */
struct collector *collector_create(struct recorder *recorder, size_t max_depth, size_t probe_count);
void collector_destroy(struct collector *collector);

/* An id for STACK in THREAD; see namer_stack(). LEAF must outlive the collector. */
uint32_t collector_stack(struct collector *collector, const struct callstack *stack,
                         const char *leaf, const struct recorder_thread *thread);

/* What the user should be told about the stacks so far, once; usually NULL. Borrowed. */
const char *collector_take_warning(struct collector *collector);

void collector_call(struct collector *collector, uint32_t stack, double calls);
enum block_change {
    BLOCK_ALLOCATED,
    BLOCK_RELEASED,
    BLOCK_KEPT, /* what is left of a mapping that was just released */
};

/* BLOCK's stack is an id from collector_stack(). */
void collector_block(struct collector *collector, enum block_change change,
                     const struct recorder_block *block);

void collector_baseline(struct collector *collector, uint64_t resident_bytes,
                        uint64_t anonymous_bytes);
void collector_allocator(struct collector *collector, const char *name);
void collector_engine(struct collector *collector, const char *name);
void collector_note(struct collector *collector, const char *text);

/* Takes over SHEET, whose names of types must outlive the collector. */
void collector_census(struct collector *collector, struct sheet *sheet);

/* Close an interval, and have it written. */
void collector_interval(struct collector *collector, uint64_t time,
                        const struct recorder_counters *counters);

/* Whether so much waits to be written that the caller should hold back. */
bool collector_is_behind(struct collector *collector);

/* False if writing has failed, or has fallen too far behind. */
bool collector_check(struct collector *collector, struct error *err);

/* Wait until all that was passed in has reached the recorder. */
bool collector_finish(struct collector *collector, struct error *err);

#endif
