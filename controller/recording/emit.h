/* What the recorder lends to the other files that write records. */
#ifndef RECORDING_EMIT_H
#define RECORDING_EMIT_H

#include "base/buffer.h"
#include "recording/format.h"
#include "recording/recorder.h"

/* The id of TEXT, which is written if it is new. NULL gives 0. */
uint32_t recorder_string(struct recorder *recorder, const char *text);

/* Add a record whose fields are FIELDS, and empty that buffer. */
void recorder_emit(struct recorder *recorder, enum record_kind kind, struct buffer *fields);

#endif
