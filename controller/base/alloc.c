#include "base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *alloc_checked(void *result)
{
    if (!result) {
        (void)fputs("bpsample: out of memory\n", stderr);
        _exit(1);
    }
    return result;
}

void *alloc_zeroed(size_t count, size_t size)
{
    return alloc_checked(calloc(count ? count : 1, size ? size : 1));
}

void *alloc_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;
    size_t larger = *capacity + *capacity / 2 + 8;
    if (larger < needed)
        larger = needed;
    char *grown = alloc_checked(reallocarray(items, larger, size));
    memset(grown + *capacity * size, 0, (larger - *capacity) * size);
    *capacity = larger;
    return grown;
}

char *alloc_string(const char *text)
{
    return alloc_checked(strdup(text));
}

char *alloc_substring(const char *text, size_t length)
{
    return alloc_checked(strndup(text, length));
}

char *alloc_vprintf(const char *format, va_list args)
{
    char *text = NULL;
    return alloc_checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *alloc_printf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = alloc_vprintf(format, args);
    va_end(args);
    return text;
}
