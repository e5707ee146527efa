#include "import/inflow.h"

#include "base/alloc.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define GZIP_MAGIC "\037\213"
#define GZIP_WINDOW (MAX_WBITS + 16)

struct inflow {
    int fd;
    bool at_end;
    bool is_gzip;
    bool in_member;
    uint64_t taken;
    uint64_t inflated;
    z_stream stream; /* its input is the unused part of RAW, in a plain file too */
    Bytef raw[65536];
};

static ssize_t read_raw(struct inflow *inflow, void *into, size_t size, struct error *err)
{
    while (!inflow->at_end) {
        ssize_t got = read(inflow->fd, into, size);
        if (got >= 0) {
            inflow->at_end = got == 0;
            inflow->taken += (size_t)got;
            return got;
        }
        struct pollfd watched = { .fd = inflow->fd, .events = POLLIN };
        if (errno == EAGAIN && poll(&watched, 1, -1) >= 0)
            continue;
        if (errno != EINTR) {
            error_set(err, "%s",
                      errno == EISDIR ? "it is a directory, not a recording" : strerror(errno));
            return -1;
        }
    }
    return 0;
}

struct inflow *inflow_open(int fd, struct error *err)
{
    struct inflow *inflow = alloc_zeroed(1, sizeof *inflow);
    z_stream *stream = &inflow->stream;
    inflow->fd = fd;
    stream->next_in = inflow->raw;
    while (stream->avail_in < 2 && !inflow->at_end) {
        ssize_t got = read_raw(inflow, inflow->raw + stream->avail_in,
                               sizeof inflow->raw - stream->avail_in, err);
        if (got < 0) {
            free(inflow);
            return NULL;
        }
        stream->avail_in += (uInt)got;
    }
    inflow->is_gzip = inflow->in_member = memcmp(inflow->raw, GZIP_MAGIC, 2) == 0;
    if (inflow->is_gzip && inflateInit2(stream, GZIP_WINDOW) != Z_OK) {
        error_set(err, "zlib cannot start");
        free(inflow);
        return NULL;
    }
    return inflow;
}

void inflow_close(struct inflow *inflow)
{
    if (inflow && inflow->is_gzip)
        inflateEnd(&inflow->stream);
    free(inflow);
}

/* Members may follow one another, and zeros may pad them. */
static bool start_member(struct inflow *inflow, struct error *err)
{
    z_stream *stream = &inflow->stream;
    for (; stream->avail_in && !*stream->next_in; stream->avail_in--)
        stream->next_in++;
    if (!stream->avail_in)
        return true;
    if (*stream->next_in != (Bytef)GZIP_MAGIC[0])
        return error_set(err, "other data follows the end of its gzip data");
    inflateReset(stream);
    inflow->in_member = true;
    return true;
}

static bool inflate_some(struct inflow *inflow, struct error *err)
{
    z_stream *stream = &inflow->stream;
    uInt room = stream->avail_out;
    int status = inflate(stream, Z_NO_FLUSH);
    inflow->inflated += room - stream->avail_out;
    inflow->in_member = status != Z_STREAM_END;
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
        return error_set(err, "its gzip data is damaged (%s)",
                         stream->msg ? stream->msg : zError(status));
    if (inflow->inflated > INFLOW_MAX_SIZE)
        return error_set(err, "it expands beyond the limit of 4 GiB; pipe it from zcat into -i -");
    if (inflow->inflated > INFLOW_ALLOWANCE && inflow->inflated / INFLOW_MAX_RATIO > inflow->taken)
        return error_set(err,
                         "it expands beyond the limit of %d times its size; pipe it from zcat into "
                         "-i -",
                         INFLOW_MAX_RATIO);
    return true;
}

static ssize_t read_gzip(struct inflow *inflow, char *into, size_t size, struct error *err)
{
    z_stream *stream = &inflow->stream;
    stream->next_out = (Bytef *)into;
    stream->avail_out = (uInt)size;
    for (;;) {
        if (!inflow->in_member && !start_member(inflow, err))
            return -1;
        if (inflow->in_member && !inflate_some(inflow, err))
            return -1;
        if (stream->avail_out < size)
            return (ssize_t)(size - stream->avail_out);
        if (stream->avail_in)
            continue;
        ssize_t got = read_raw(inflow, inflow->raw, sizeof inflow->raw, err);
        if (got <= 0)
            return got;
        stream->next_in = inflow->raw;
        stream->avail_in = (uInt)got;
    }
}

ssize_t inflow_read(struct inflow *inflow, char *into, size_t size, struct error *err)
{
    z_stream *stream = &inflow->stream;
    if (inflow->is_gzip)
        return read_gzip(inflow, into, size, err);
    if (!stream->avail_in)
        return read_raw(inflow, into, size, err);
    if (size > stream->avail_in)
        size = stream->avail_in;
    memcpy(into, stream->next_in, size);
    stream->next_in += size;
    stream->avail_in -= (uInt)size;
    return (ssize_t)size;
}

bool inflow_was_cut(const struct inflow *inflow)
{
    return inflow->in_member;
}
