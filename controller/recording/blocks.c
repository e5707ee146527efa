#include "recording/blocks.h"

#include "base/alloc.h"
#include "profile/packing.h"
#include "recording/format.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define MAGIC "\211BPS\r\n\032\n"
#define MAGIC_SIZE (sizeof MAGIC - 1)
#define WORD sizeof(uint32_t)
#define USUAL_BLOCK 65536

static uint32_t checksum(const void *bytes, size_t size)
{
    return (uint32_t)crc32(0, bytes, (uInt)size);
}

static void add_word(struct buffer *out, uint32_t value)
{
    value = htole32(value);
    buffer_add(out, &value, WORD);
}

static uint32_t word_at(const char *bytes)
{
    uint32_t value = 0;
    memcpy(&value, bytes, WORD);
    return le32toh(value);
}

/* Whether a call that has just failed should be made again. An inherited descriptor may be
 * non-blocking. */
static bool may_retry(int fd, short event)
{
    struct pollfd watched = { .fd = fd, .events = event };
    return errno == EINTR || (errno == EAGAIN && (poll(&watched, 1, -1) >= 0 || errno == EINTR));
}

void block_writer_init(struct block_writer *writer, int fd)
{
    *writer = (struct block_writer){ .fd = fd };
    buffer_add(&writer->sealed, MAGIC, MAGIC_SIZE);
    add_word(&writer->sealed, RECORDING_VERSION);
}

void block_writer_clear(struct block_writer *writer)
{
    buffer_clear(&writer->open);
    buffer_clear(&writer->sealed);
}

/* The length has a checksum of its own. Without it, a damaged length would look like a cut. */
static void seal(struct block_writer *writer)
{
    struct buffer *out = &writer->sealed;
    if (!writer->open.size)
        return;
    add_word(out, (uint32_t)writer->open.size);
    add_word(out, checksum(out->data + out->size - WORD, WORD));
    buffer_add(out, writer->open.data, writer->open.size);
    add_word(out, checksum(writer->open.data, writer->open.size));
    buffer_reset(&writer->open);
}

void block_writer_add(struct block_writer *writer, uint64_t kind, struct buffer *fields)
{
    pack_uint(&writer->open, kind);
    pack_bytes(&writer->open, fields->data, fields->size);
    buffer_reset(fields);
    if (writer->open.size >= USUAL_BLOCK)
        seal(writer);
}

bool block_writer_flush(struct block_writer *writer, struct error *err)
{
    seal(writer);
    while (writer->written < writer->sealed.size) {
        if (writer->await && !writer->await(writer->context, err))
            return false;
        size_t size = writer->sealed.size - writer->written;
        ssize_t done = write(writer->fd, writer->sealed.data + writer->written,
                             writer->await && size > PIPE_BUF ? PIPE_BUF : size);
        if (done >= 0)
            writer->written += (size_t)done;
        else if (!may_retry(writer->fd, POLLOUT))
            return error_errno(err, "cannot write the recording");
    }
    buffer_reset(&writer->sealed);
    writer->written = 0;
    return true;
}

/* Replace the reader's buffer with the next SIZE bytes, or with as many as there are. */
static enum block_status fill(struct block_reader *reader, size_t size, struct error *err)
{
    struct buffer *into = &reader->records;
    into->data = alloc_grow(into->data, &into->capacity, size + 1, 1);
    for (into->size = 0; into->size < size;) {
        char *at = into->data + into->size;
        ssize_t got = reader->feed ? reader->feed(reader->context, at, size - into->size, err)
                                   : read(reader->fd, at, size - into->size);
        if (got == 0)
            return into->size ? BLOCK_CUT : BLOCK_END;
        if (got > 0) {
            into->size += (size_t)got;
            reader->position += (size_t)got;
        } else if (reader->feed) {
            return BLOCK_FAILED;
        } else if (!may_retry(reader->fd, POLLIN)) {
            error_set(err, "%s",
                      errno == EISDIR ? "it is a directory, not a recording" : strerror(errno));
            return BLOCK_FAILED;
        }
    }
    return BLOCK_READ;
}

static bool check_header(const struct buffer *header, struct error *err)
{
    if (!header->size)
        return error_set(err, "it is empty, not a recording");
    if (memcmp(header->data, MAGIC, header->size < MAGIC_SIZE ? header->size : MAGIC_SIZE) != 0)
        return error_set(err, "it is not a recording made by bpsample");
    if (header->size < MAGIC_SIZE + WORD)
        return true;
    uint32_t version = word_at(header->data + MAGIC_SIZE);
    if (version > RECORDING_VERSION)
        return error_set(err,
                         "it is from a newer bpsample (format version %" PRIu32
                         ", and this one reads up to %d); upgrade bpsample",
                         version, RECORDING_VERSION);
    return version || error_set(err, "it is damaged: there is no format version 0");
}

bool block_reader_damaged(const struct block_reader *reader, const char *cause, struct error *err)
{
    return error_set(err,
                     "it is damaged at byte %" PRIu64 " (%s); 'head -c %" PRIu64
                     "' gives the part that can be read",
                     reader->offset, cause, reader->offset);
}

/* After a power failure a file may end in zeros that were never written, which is a cut too. */
static enum block_status judge_bad_length(struct block_reader *reader, struct error *err)
{
    static const char zeros[4096];
    enum block_status status = BLOCK_READ;
    while (memcmp(reader->records.data, zeros, reader->records.size) == 0) {
        if (status != BLOCK_READ)
            return BLOCK_CUT;
        status = fill(reader, sizeof zeros, err);
        if (status == BLOCK_FAILED)
            return status;
    }
    block_reader_damaged(reader, "a block's length is wrong", err);
    return BLOCK_FAILED;
}

static enum block_status read_block(struct block_reader *reader, struct error *err)
{
    struct buffer *bytes = &reader->records;
    reader->offset = reader->position;
    enum block_status status = fill(reader, 2 * WORD, err);
    if (status != BLOCK_READ)
        return status;
    size_t size = word_at(bytes->data);
    if (word_at(bytes->data + WORD) != checksum(bytes->data, WORD))
        return judge_bad_length(reader, err);
    if (size > RECORDING_MAX_BLOCK) {
        block_reader_damaged(reader, "a block is over the limit of 16 MiB", err);
        return BLOCK_FAILED;
    }
    status = fill(reader, size + WORD, err);
    if (status != BLOCK_READ)
        return status == BLOCK_END ? BLOCK_CUT : status;
    if (word_at(bytes->data + size) != checksum(bytes->data, size)) {
        block_reader_damaged(reader, "a block's checksum is wrong", err);
        return BLOCK_FAILED;
    }
    bytes->size = size;
    return BLOCK_READ;
}

enum block_status block_reader_next(struct block_reader *reader, struct error *err)
{
    if (!reader->position) {
        enum block_status status = fill(reader, MAGIC_SIZE + WORD, err);
        if (status == BLOCK_FAILED || !check_header(&reader->records, err))
            return BLOCK_FAILED;
        if (status != BLOCK_READ)
            return status;
    }
    return read_block(reader, err);
}

void block_reader_clear(struct block_reader *reader)
{
    buffer_clear(&reader->records);
}
