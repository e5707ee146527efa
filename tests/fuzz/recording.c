#include "targets.h"

#include "checks.h"
#include "recording/reader.h"
#include "records.h"

static bool read_recording(int fd, struct profile *profile, struct error *err)
{
    return recording_read(profile, fd, "in", err);
}

void fuzz_recording(const char *bytes, size_t size)
{
    struct buffer copy = { 0 };
    buffer_add(&copy, bytes, size);
    records_repair((uint8_t *)copy.data, size);
    check_reports(read_recording, copy.data, size);
    buffer_clear(&copy);
}
