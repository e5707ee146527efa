/* The recording's outer layer: a header, and then checksummed blocks of whole records. */
#ifndef RECORDING_BLOCKS_H
#define RECORDING_BLOCKS_H

#include "base/buffer.h"

#include <stdint.h>
#include <sys/types.h>

struct block_writer {
    int fd;
    struct buffer open;   /* the records of the block that is being filled */
    struct buffer sealed; /* bytes that are ready to be written */
    size_t written;       /* how many of those have been */

    /* If set, it is called before each write, which is then of at most PIPE_BUF bytes. */
    bool (*await)(void *context, struct error *err);
    void *context;
};

/* FD is borrowed. Nothing is written until block_writer_flush(). */
void block_writer_init(struct block_writer *writer, int fd);
void block_writer_clear(struct block_writer *writer);

/* Add a record whose fields are FIELDS, and empty that buffer. */
void block_writer_add(struct block_writer *writer, uint64_t kind, struct buffer *fields);

/* After a failure, another call carries on from the byte where this one stopped. */
bool block_writer_flush(struct block_writer *writer, struct error *err);

/* Set FD, or FEED and CONTEXT, and zero the rest. */
struct block_reader {
    int fd;
    ssize_t (*feed)(void *context, char *into, size_t size, struct error *err);
    void *context;
    uint64_t offset;       /* where the latest block starts */
    uint64_t position;     /* how much has been read */
    struct buffer records; /* of the latest block */
};

enum block_status {
    BLOCK_READ,
    BLOCK_END,    /* of the input, between blocks */
    BLOCK_CUT,    /* the input ends within the header or a block */
    BLOCK_FAILED, /* see the error */
};

/* Read the next block, and before the first one the header. */
enum block_status block_reader_next(struct block_reader *reader, struct error *err);
void block_reader_clear(struct block_reader *reader);

/* Say that the latest block is damaged, and how to keep what precedes it. Returns false. */
bool block_reader_damaged(const struct block_reader *reader, const char *cause, struct error *err);

#endif
