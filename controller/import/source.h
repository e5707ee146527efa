/* The bytes of one input, from a file or a pipe, with gzip undone. Text also has its byte-order
 * mark taken off, and UTF-16 turned into UTF-8. */
#ifndef IMPORT_SOURCE_H
#define IMPORT_SOURCE_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

#define SOURCE_HEAD_SIZE ((size_t)1 << 20)
#define SOURCE_MAX_LINE ((size_t)16 << 20)

struct source;

/* Borrowed from the source until its next call. */
struct span {
    const char *at;
    size_t size;
};

enum source_result {
    SOURCE_DATA,
    SOURCE_END,
    SOURCE_FAILED,
};

/* FD and NAME are borrowed. NULL on failure. All errors here start with "cannot read NAME: ". */
struct source *source_open(int fd, const char *name, struct error *err);
void source_close(struct source *source);

const char *source_name(const struct source *source);

/* The first SOURCE_HEAD_SIZE bytes, or all, without taking them. Only before any are taken. */
struct span source_head(const struct source *source);

/* The next bytes, however many are at hand. */
enum source_result source_read(struct source *source, struct span *bytes, struct error *err);

/* The next line, without its LF, CRLF or CR, and with a NUL after it. */
enum source_result source_line(struct source *source, struct span *line, struct error *err);

/* Of the line last taken: its number from 1, and whether it had an end. */
uint64_t source_line_number(const struct source *source);
bool source_line_was_ended(const struct source *source);

/* After SOURCE_END: whether compressed data, or a wide character, stopped short. */
bool source_was_cut(const struct source *source);

#endif
