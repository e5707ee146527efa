#include "importing.h"

#include "base/alloc.h"
#include "import/import.h"
#include "tape.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>
#define ZLIB_CONST
#include <zlib.h>

int importing_file(const void *bytes, size_t size)
{
    int fd = memfd_create("in", MFD_CLOEXEC);
    assert_int_equal(pwrite(fd, bytes, size, 0), size);
    return fd;
}

void importing_gzip(struct buffer *out, const void *bytes, size_t size)
{
    z_stream stream = { .next_in = bytes, .avail_in = (uInt)size };
    assert_int_equal(deflateInit2(&stream, 6, Z_DEFLATED, MAX_WBITS + 16, 8, 0), Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, size);
    Bytef *packed = alloc_zeroed(stream.avail_out, 1);
    stream.next_out = packed;
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    buffer_add(out, packed, stream.total_out);
    deflateEnd(&stream);
    free(packed);
}

static bool never(struct span head)
{
    (void)head;
    return false;
}

const struct import_format importing_no_native = { .recognise = never };

char *importing_outcome(const void *bytes, size_t size, const struct import_namer *namer)
{
    int fd = importing_file(bytes, size);
    struct error err;
    struct buffer warnings = { 0 };
    struct import_job job = { .source = source_open(fd, "in", &err),
                              .profile = profile_create(false),
                              .warnings = &warnings,
                              .namer = namer };
    char *outcome = NULL;
    if (job.source && import_read(&job, &importing_no_native, &err)) {
        char *report = tape_report(job.profile, "folded", (struct report_request){ 0 });
        outcome = alloc_printf("%s%s", report, buffer_text(&warnings));
        free(report);
    } else {
        outcome = alloc_string(err.message);
    }
    source_close(job.source);
    profile_destroy(job.profile);
    buffer_clear(&warnings);
    close(fd);
    return outcome;
}

void importing_expect(const char *text, const struct import_namer *namer, const char *expected)
{
    char *outcome = importing_outcome(text, strlen(text), namer);
    size_t size = strlen(expected);
    if (size && expected[size - 1] != '\n' && strlen(outcome) > size)
        outcome[size] = '\0';
    assert_string_equal(outcome, expected);
    free(outcome);
}
