/* Recordings in memory, for tests of the recorder, the reader and the reports. */
#ifndef SUPPORT_TAPE_H
#define SUPPORT_TAPE_H

#include "recording/recorder.h"
#include "report/report.h"

#include <jansson.h>

struct tape {
    int fd;
    struct recorder *recorder;
};

/* A run of one-second intervals with one probe. */
struct tape tape_start(void);
struct tape tape_start_blocks(bool has_sizes);

/* The id of the stack PATH, whose frames are split at '|'. "f@@12" is f at line 12. */
uint32_t tape_stack(struct tape *tape, const char *path, const char *thread);

void tape_interval(struct tape *tape, uint64_t time, uint64_t hits);

/* End the run, release the tape, and return the file's bytes. */
struct buffer tape_finish(struct tape *tape);

/* Add a recording to PROFILE. */
bool tape_read(struct profile *profile, const void *bytes, size_t size, struct error *err);

/* End the run, release the tape, and read it back with its time line. */
struct profile *tape_profile(struct tape *tape);

/* The report OPTION, parsed. The caller releases it. */
json_t *tape_json(const struct profile *profile, const char *option, struct report_request request);
double tape_number(const json_t *object, const char *key);

/* What the report OPTION prints. The caller frees it. */
char *tape_report(const struct profile *profile, const char *option, struct report_request request);

#endif
