/* A growing run of bytes. A zeroed struct buffer is empty. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/error.h"

#include <stddef.h>

struct buffer {
    char *data; /* NULL until something is added; then followed by a NUL that SIZE leaves out */
    size_t size;
    size_t capacity;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* The contents as a string, never NULL; valid until the next change. */
const char *buffer_text(const struct buffer *buffer);

/* Forget the contents and keep the storage. */
void buffer_reset(struct buffer *buffer);

/* Free the storage, leaving an empty buffer. */
void buffer_clear(struct buffer *buffer);

/* Replace the contents with those of a file, such as one in /proc. Sets errno on failure. */
bool buffer_load(struct buffer *buffer, const char *path);

#endif
