#include "symbols/jit_map.h"

#include "base/alloc.h"
#include "symbols/jit_index.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHUNK_SIZE 65536
#define LONGEST_NAME 1024
#define SEAL_SIZE 256

struct jit_map {
    int fd;
    struct jit_names *names;
    struct jit_index index;
    struct stat seen;
    uint64_t position;
    bool is_mid_line; /* the rest of a line longer than a chunk is being passed over */
    bool is_too_large;
    uint64_t seal; /* a hash of what lies just before POSITION */
    char chunk[CHUNK_SIZE + 1];
};

void jit_names_clear(struct jit_names *names)
{
    for (size_t i = 0; i < names->places.count; i++)
        free(names->items[i]);
    free(names->items);
    map_clear(&names->places);
    *names = (struct jit_names){ 0 };
}

/* Takes over NAME. */
static const char *keep_name(struct jit_names *names, char *name)
{
    uint64_t key = map_hash_bytes(name, strlen(name));
    uint64_t place = names->places.count;
    if (map_get(&names->places, key, &place)) {
        free(name);
        return names->items[place];
    }
    map_put(&names->places, key, place);
    names->items = alloc_grow(names->items, &names->capacity, (size_t)place + 1, sizeof name);
    return names->items[place] = name;
}

struct jit_map *jit_map_create(int fd, struct jit_names *names)
{
    struct jit_map *map = alloc_zeroed(1, sizeof *map);
    map->fd = fd;
    map->names = names;
    return map;
}

void jit_map_destroy(struct jit_map *map)
{
    if (!map)
        return;
    close(map->fd);
    jit_index_clear(&map->index);
    free(map);
}

/* A hexadecimal number and the blanks after it. Returns what follows, or NULL. */
static const char *read_number(const char *text, uint64_t *number)
{
    if (!isxdigit((unsigned char)*text))
        return NULL;
    char *end;
    *number = strtoull(text, &end, 16);
    size_t blanks = strspn(end, " \t");
    return blanks ? end + blanks : NULL;
}

/* LINE lies in the chunk, and ends with a NUL. */
static void read_line(struct jit_map *map, const char *line)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (strncmp(line, byte_order_mark, 3) == 0)
        line += 3;
    uint64_t start;
    uint64_t size;
    const char *name = read_number(line + strspn(line, " \t"), &start);
    if (!name || !(name = read_number(name, &size)) || start + size <= start)
        return;
    size_t length = strnlen(name, LONGEST_NAME);
    while (length && isspace((unsigned char)name[length - 1]))
        length--;
    jit_index_add(&map->index,
                  (struct jit_entry){ .start = start,
                                      .end = start + size,
                                      .name_at = map->position + (uint64_t)(name - map->chunk),
                                      .name_size = (uint32_t)length });
}

/* Returns whether it got any further. */
static bool read_chunk(struct jit_map *map)
{
    ssize_t size = pread(map->fd, map->chunk, CHUNK_SIZE, (off_t)map->position);
    if (size <= 0)
        return false;
    char *line = map->chunk;
    char *end = map->chunk + size;
    for (char *next; (next = memchr(line, '\n', (size_t)(end - line))); line = next + 1) {
        *next = '\0';
        if (!map->is_mid_line)
            read_line(map, line);
        map->is_mid_line = false;
    }
    if (line == map->chunk && size == CHUNK_SIZE) {
        if (!map->is_mid_line)
            read_line(map, line);
        map->is_mid_line = true;
        line = end;
    }
    map->position += (uint64_t)(line - map->chunk);
    return line != map->chunk;
}

static uint64_t read_seal(const struct jit_map *map)
{
    char bytes[SEAL_SIZE];
    size_t size = map->position < SEAL_SIZE ? (size_t)map->position : SEAL_SIZE;
    ssize_t got = pread(map->fd, bytes, size, (off_t)(map->position - size));
    return map_hash_bytes(bytes, got > 0 ? (size_t)got : 0);
}

bool jit_map_update(struct jit_map *map)
{
    struct stat now;
    if (map->is_too_large || fstat(map->fd, &now) != 0 ||
        (now.st_size == map->seen.st_size && now.st_mtim.tv_sec == map->seen.st_mtim.tv_sec &&
         now.st_mtim.tv_nsec == map->seen.st_mtim.tv_nsec))
        return !map->is_too_large;
    map->seen = now;
    if (read_seal(map) != map->seal) {
        jit_index_clear(&map->index);
        map->position = 0;
        map->is_mid_line = false;
    }
    map->is_too_large = (uint64_t)now.st_size - map->position > JIT_MAP_MOST_BYTES;
    while (!map->is_too_large && map->position < (uint64_t)now.st_size && read_chunk(map))
        map->is_too_large = map->index.count > JIT_MAP_MOST_ENTRIES;
    map->seal = read_seal(map);
    if (map->is_too_large)
        jit_index_clear(&map->index);
    return !map->is_too_large;
}

/* V8 names a function anew at each tier of compilation, which would split its stacks. */
static char *without_tier(const char *name)
{
    static const char *const kinds[] = { "JS:",   "LazyCompile:", "Function:",
                                         "Eval:", "Script:",      "InterpretedFunction:" };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        size_t length = strlen(kinds[i]);
        if (strncmp(name, kinds[i], length) != 0)
            continue;
        size_t marks = strspn(name + length, "~^+*'");
        if (marks || strcmp(kinds[i], "InterpretedFunction:") == 0)
            return alloc_printf("JS:%s", name + length + marks);
    }
    return alloc_string(name);
}

const char *jit_map_name(struct jit_map *map, uint64_t address)
{
    struct jit_entry *entry = jit_index_find(&map->index, address);
    if (!entry || entry->name)
        return entry ? entry->name : NULL;
    char name[LONGEST_NAME + 1] = { 0 };
    /* Mono 6.8 prints a null pointer for the code that it has no name for. */
    if (pread(map->fd, name, entry->name_size, (off_t)entry->name_at) != entry->name_size ||
        !name[0] || strcmp(name, "(null)") == 0)
        return NULL;
    return entry->name = keep_name(map->names, without_tier(name));
}
