#include "base/buffer.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    buffer->data = alloc_grow(buffer->data, &buffer->capacity, buffer->size + size + 1, 1);
    if (size)
        memcpy(buffer->data + buffer->size, bytes, size);
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = alloc_vprintf(format, args);
    va_end(args);
    buffer_add(buffer, text, strlen(text));
    free(text);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

void buffer_reset(struct buffer *buffer)
{
    buffer->size = 0;
    if (buffer->data)
        buffer->data[0] = '\0';
}

void buffer_clear(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){ 0 };
}

bool buffer_load(struct buffer *buffer, const char *path)
{
    buffer_reset(buffer);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char chunk[16384];
    ssize_t got;
    while ((got = read(fd, chunk, sizeof chunk)) != 0) {
        if (got > 0)
            buffer_add(buffer, chunk, (size_t)got);
        else if (errno != EINTR)
            break;
    }
    int cause = errno;
    close(fd);
    errno = cause;
    return got == 0;
}
