#include "target/maps.h"

#include "base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

/* Read a number, and step over the one character that ends it. */
static uint64_t take_number(char **text, int base)
{
    uint64_t number = strtoull(*text, text, base);
    if (**text)
        ++*text;
    return number;
}

/* The kernel escapes a newline in a path, and nothing else. */
static void restore_newlines(char *path)
{
    for (char *at = strstr(path, "\\012"); at; at = strstr(at, "\\012")) {
        *at++ = '\n';
        memmove(at, at + 3, strlen(at + 3) + 1);
    }
}

static bool parse_line(char *line, struct mapping *mapping)
{
    static const char deleted[] = " (deleted)";
    const size_t suffix = sizeof deleted - 1;

    mapping->start = take_number(&line, 16);
    mapping->end = take_number(&line, 16);
    if (strnlen(line, 5) < 5)
        return false;
    mapping->readable = line[0] == 'r';
    mapping->writable = line[1] == 'w';
    mapping->executable = line[2] == 'x';
    mapping->shared = line[3] == 's';
    line += 5;
    mapping->offset = take_number(&line, 16);
    unsigned device_major = (unsigned)take_number(&line, 16);
    unsigned device_minor = (unsigned)take_number(&line, 16);
    mapping->device = makedev(device_major, device_minor);
    mapping->inode = take_number(&line, 10);

    line += strspn(line, " ");
    size_t length = strlen(line);
    mapping->deleted = length > suffix && strcmp(line + length - suffix, deleted) == 0;
    if (mapping->deleted)
        line[length - suffix] = '\0';
    restore_newlines(line);
    mapping->path = line;
    return mapping->start < mapping->end;
}

bool maps_read(struct maps *maps, pid_t task, struct error *err)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/maps", (int)task);
    maps->count = 0;
    if (!buffer_load(&maps->text, path))
        return error_errno(err, "cannot read %s", path);

    char *rest = maps->text.size ? maps->text.data : NULL;
    while (rest) {
        struct mapping mapping;
        if (!parse_line(strsep(&rest, "\n"), &mapping))
            continue;
        /* A process that runs between two reads can make a range appear twice. */
        while (maps->count && maps->items[maps->count - 1].end > mapping.start)
            maps->count--;
        maps->items = alloc_grow(maps->items, &maps->capacity, maps->count + 1, sizeof mapping);
        maps->items[maps->count++] = mapping;
    }
    return true;
}

void maps_clear(struct maps *maps)
{
    free(maps->items);
    buffer_clear(&maps->text);
    *maps = (struct maps){ 0 };
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
    size_t low = 0;
    size_t high = maps->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (address < maps->items[middle].start)
            high = middle;
        else if (address >= maps->items[middle].end)
            low = middle + 1;
        else
            return &maps->items[middle];
    }
    return NULL;
}
