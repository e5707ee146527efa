/* The numbers of the recording's format, which docs/recording-format.md describes. */
#ifndef RECORDING_FORMAT_H
#define RECORDING_FORMAT_H

#include <stdint.h>

/* It changes only when an older reader would misread a file. New kinds of record, new fields at
 * the end of a record and new weights need no new version. */
#define RECORDING_VERSION 1

#define RECORDING_MAX_BLOCK (16U << 20)
#define RECORDING_MAX_STRING 65536
#define RECORDING_MAX_DEPTH 65536
#define RECORDING_MAX_ITEMS (1U << 28) /* of each kind: strings, frames, threads, nodes, stacks */
#define RECORDING_MAX_NAMES (1U << 30) /* bytes, in the names of all frames and threads */
#define RECORDING_MAX_WEIGHT 0x1p63    /* of one change */
#define RECORDING_MAX_TIME (UINT64_C(1) << 62)

enum record_kind {
    RECORD_STRING = 1,
    RECORD_RUN = 2,
    RECORD_ENGINE = 3,
    RECORD_NOTE = 4,
    RECORD_FRAME = 5,
    RECORD_THREAD = 6,
    RECORD_STACK = 7,
    RECORD_CHANGES = 8,
    RECORD_INTERVAL = 9,
    RECORD_END = 10,
    RECORD_ALLOCATOR = 11,
    RECORD_BASELINE = 12,
    RECORD_SIZES = 13,
    RECORD_PEAK = 14,
    RECORD_CENSUS = 15,
    RECORD_CENSUS_ROW = 16,
};

enum {
    RUN_LAUNCHED = 1,
    RUN_JITTER = 2,
    RUN_SAMPLE_BYTES = 4,
};

enum {
    FRAME_INLINED = 1,
};

#endif
