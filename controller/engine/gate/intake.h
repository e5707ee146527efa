/* What comes out of one gate: samples for the host, hits for the sites, and the automatic rate. */
#ifndef ENGINE_GATE_INTAKE_H
#define ENGINE_GATE_INTAKE_H

#include "engine/gate/patches.h"
#include "engine/gate/reader.h"

struct intake;

/* Takes over CHANNEL. CORE is the address of the gate's core. */
struct intake *intake_create(struct patches *patches, struct channel *channel, uint64_t core);

/* Lets go any thread that still waits. */
void intake_destroy(struct intake *intake);

struct channel *intake_channel(const struct intake *intake);

struct announcement {
    enum gate_record_kind kind; /* GATE_NOTHING if there is none */
    pid_t thread;
};

/* Deliver the samples in the ring, up to an announcement. Its thread waits until the next call, or
 * until intake_acknowledge(). Fails if the target has overwritten the shared area. */
bool intake_drain(struct intake *intake, struct announcement *announcement, struct error *err);
void intake_acknowledge(struct intake *intake);

/* Whether garbage has been found, after which nothing more is delivered or counted. */
bool intake_is_corrupt(const struct intake *intake);

/* When intake_drain() should be called again if the bell stays silent. */
uint64_t intake_next_look(const struct intake *intake);

/* Whether an announcement has gone unanswered since the last call. */
bool intake_has_missed(struct intake *intake);

/* Add to the sites' hits and the host's losses what has come since the last call. */
void intake_count(struct intake *intake);

/* How far the ring was filled at the last drain, and whether all before MARK is now delivered. */
uint64_t intake_mark(const struct intake *intake);
bool intake_has_reached(const struct intake *intake, uint64_t mark);

/* While no thread runs: deliver everything, and give up on records that are unfinished. */
void intake_flush(struct intake *intake);

/* After the gate is switched off or its process has gone: deliver the last samples and counts.
 * With KEEPS_WAITING, the thread of the last announcement is not let go. */
void intake_finish(struct intake *intake, bool keeps_waiting);

#endif
