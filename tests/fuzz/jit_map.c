#include "targets.h"

#include "../unit/support/importing.h"
#include "checks.h"
#include "symbols/jit_map.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Ask both maps about the edges of the entry that LINE seems to be. */
static void compare_around(struct jit_map *one, struct jit_map *other, const char *line)
{
    char *rest = NULL;
    uint64_t start = strtoull(line, &rest, 16);
    uint64_t end = start + strtoull(rest, NULL, 16);
    const uint64_t addresses[] = { start - 1, start, end - 1, end };
    for (size_t i = 0; i < sizeof addresses / sizeof *addresses; i++)
        assert_ptr_equal(jit_map_name(one, addresses[i]), jit_map_name(other, addresses[i]));
}

/* A map that is read as it grows must end up like one that is read at once. */
void fuzz_jit_map(const char *bytes, size_t size)
{
    struct jit_names names = { 0 };
    struct jit_map *whole = jit_map_create(importing_file(bytes, size), &names);
    assert_true(jit_map_update(whole));

    int fd = importing_file("", 0);
    struct jit_map *grown = jit_map_create(fd, &names);
    for (size_t at = 0, part = 0; at < size; at += part) {
        part = (size - at + 1) / 2;
        assert_int_equal(write(fd, bytes + at, part), part);
        assert_true(jit_map_update(grown));
        jit_map_name(grown, 0x1000);
    }

    struct buffer text = { 0 };
    buffer_add(&text, bytes, size);
    for (char *line = text.data, *end; (end = memchr(line, '\n', size)); line = end + 1) {
        size -= (size_t)(end + 1 - line);
        compare_around(whole, grown, line);
    }
    buffer_clear(&text);
    jit_map_destroy(whole);
    jit_map_destroy(grown);
    jit_names_clear(&names);
}
