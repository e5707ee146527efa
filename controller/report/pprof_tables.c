#include "report/pprof_tables.h"

#include "base/text.h"
#include "report/pprof_wire.h"

#include <stdlib.h>
#include <string.h>

/* Field numbers, from profile.proto. */
enum {
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING
};
enum {
    ENTRY_ID = 1
};
enum {
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINED,
};
enum {
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS,
    LOCATION_LINE
};
enum {
    LINE_FUNCTION = 1,
    LINE_NUMBER
};
enum {
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4
};

#define PAGE_MASK UINT64_C(0xfff)

/* Addresses are each module's own, so every mapping starts at 0. */
struct mapping {
    uint32_t file;
    uint32_t build_id;
    uint64_t highest;
    bool has_files;
    bool has_lines;
};

/* The location whose innermost frame is a node of the trie. */
struct place {
    uint32_t location; /* 0 until it is needed */
    uint32_t caller;   /* the node above its outermost frame */
};

struct pprof_tables {
    const struct profile *profile;
    struct interner strings;
    uint32_t *string_of; /* for each of the profile's; 0 until it is needed */
    struct place *places;
    struct map mapping_ids; /* by file and build id */
    struct mapping *mappings;
    size_t mapping_capacity;
    struct interner functions; /* each encoded, without its id */
    struct interner locations; /* likewise */
    struct buffer location;    /* the one being built */
    struct buffer part;
};

uint32_t pprof_text(struct pprof_tables *tables, const char *text)
{
    return interner_add_text(&tables->strings, text);
}

uint32_t pprof_string(struct pprof_tables *tables, uint32_t string)
{
    if (string && !tables->string_of[string]) {
        char *clean = text_clean(profile_string(tables->profile, string));
        tables->string_of[string] = pprof_text(tables, clean);
        free(clean);
    }
    return string ? tables->string_of[string] : 0;
}

/* Frames of no module share a nameless mapping. Left without one, they would get one from pprof,
 * which it would then try to symbolise. */
static uint32_t add_mapping(struct pprof_tables *tables, const struct frame *frame)
{
    struct mapping fresh = { .file = pprof_string(tables, frame->module),
                             .build_id = pprof_string(tables, frame->build_id) };
    uint64_t key = (uint64_t)fresh.file << 32 | fresh.build_id;
    uint64_t id = 0;
    if (!map_get(&tables->mapping_ids, key, &id)) {
        id = tables->mapping_ids.count + 1;
        map_put(&tables->mapping_ids, key, id);
        tables->mappings =
            alloc_grow(tables->mappings, &tables->mapping_capacity, (size_t)id, sizeof fresh);
        tables->mappings[id - 1] = fresh;
    }
    struct mapping *mapping = &tables->mappings[id - 1];
    if (frame->address > mapping->highest)
        mapping->highest = frame->address;
    mapping->has_files = mapping->has_files || frame->file;
    mapping->has_lines = mapping->has_lines || frame->line;
    return (uint32_t)id;
}

/* The first mapping is taken for the program's, and a profile does not say which that is. */
static void add_program(struct pprof_tables *tables)
{
    const struct profile *profile = tables->profile;
    struct frame best = { 0 };
    int best_rank = 0;
    for (uint32_t i = 0; i < profile->frames.count; i++) {
        struct frame frame = profile_frame(profile, i);
        const char *file = basename(profile_string(profile, frame.module));
        int rank = !strstr(file, ".so") && *file != '[';
        if (strcmp(profile_string(profile, frame.name), "main") == 0)
            rank = 2;
        if (frame.module && rank >= best_rank) { /* the later, since a base is read first */
            best = frame;
            best_rank = rank;
        }
    }
    add_mapping(tables, &best);
}

struct pprof_tables *pprof_tables_create(const struct profile *profile)
{
    struct pprof_tables *tables = alloc_zeroed(1, sizeof *tables);
    tables->profile = profile;
    tables->string_of = alloc_zeroed(profile->strings.count, sizeof *tables->string_of);
    tables->places = alloc_zeroed(trie_size(&profile->trie), sizeof *tables->places);
    pprof_text(tables, "");
    add_program(tables);
    return tables;
}

void pprof_tables_destroy(struct pprof_tables *tables)
{
    if (!tables)
        return;
    interner_clear(&tables->strings);
    free(tables->string_of);
    free(tables->places);
    map_clear(&tables->mapping_ids);
    free(tables->mappings);
    interner_clear(&tables->functions);
    interner_clear(&tables->locations);
    buffer_clear(&tables->location);
    buffer_clear(&tables->part);
    free(tables);
}

/* Returns the id of ENTRY, and empties it. */
static uint32_t add_entry(struct interner *table, struct buffer *entry)
{
    uint32_t id = interner_add(table, buffer_text(entry), entry->size) + 1;
    buffer_reset(entry);
    return id;
}

/* A function has no system name: given one equal to its name, pprof would strip a C++ name of its
 * template arguments, and so merge functions that other reports keep apart. */
static void add_line(struct pprof_tables *tables, uint32_t name, uint32_t file, uint32_t line)
{
    wire_number(&tables->part, FUNCTION_NAME, name);
    wire_number(&tables->part, FUNCTION_FILE, file);
    uint32_t function = add_entry(&tables->functions, &tables->part);
    wire_number(&tables->part, LINE_FUNCTION, function);
    wire_number(&tables->part, LINE_NUMBER, line);
    wire_nest(&tables->location, LOCATION_LINE, &tables->part);
}

static struct place add_location(struct pprof_tables *tables, uint32_t node)
{
    const struct profile *profile = tables->profile;
    const struct trie_node *nodes = profile->trie.nodes;
    struct frame frame = profile_frame(profile, nodes[node].key);
    wire_number(&tables->location, LOCATION_MAPPING, add_mapping(tables, &frame));
    wire_number(&tables->location, LOCATION_ADDRESS, frame.address);
    for (;;) {
        uint32_t name =
            frame.name ? pprof_string(tables, frame.name) : pprof_text(tables, "[unknown]");
        add_line(tables, name, pprof_string(tables, frame.file), frame.line);
        node = nodes[node].parent;
        if (!frame.is_inlined || node == TRIE_ROOT)
            break;
        /* A stack that was cut short may lack the function that this one is inlined into. */
        struct frame outer = profile_frame(profile, nodes[node].key);
        if (outer.address != frame.address || outer.module != frame.module)
            break;
        frame = outer;
    }
    return (struct place){ add_entry(&tables->locations, &tables->location), node };
}

void pprof_add_stack(struct pprof_tables *tables, uint32_t node, struct buffer *ids)
{
    for (; node != TRIE_ROOT; node = tables->places[node].caller) {
        if (!tables->places[node].location)
            tables->places[node] = add_location(tables, node);
        pack_uint(ids, tables->places[node].location);
    }
}

uint32_t pprof_named_location(struct pprof_tables *tables, const char *name)
{
    wire_number(&tables->location, LOCATION_MAPPING, add_mapping(tables, &(struct frame){ 0 }));
    add_line(tables, pprof_text(tables, name), 0, 0);
    return add_entry(&tables->locations, &tables->location);
}

static void encode_mappings(const struct pprof_tables *tables, struct buffer *profile)
{
    struct buffer entry = { 0 };
    for (size_t i = 0; i < tables->mapping_ids.count; i++) {
        const struct mapping *mapping = &tables->mappings[i];
        uint64_t last = mapping->highest | PAGE_MASK;
        wire_number(&entry, ENTRY_ID, i + 1);
        wire_number(&entry, MAPPING_LIMIT, last + (last < UINT64_MAX));
        wire_number(&entry, MAPPING_FILE, mapping->file);
        wire_number(&entry, MAPPING_BUILD_ID, mapping->build_id);
        wire_number(&entry, MAPPING_HAS_FUNCTIONS, true); /* so nothing symbolises it again */
        wire_number(&entry, MAPPING_HAS_FILES, mapping->has_files);
        wire_number(&entry, MAPPING_HAS_LINES, mapping->has_lines);
        wire_number(&entry, MAPPING_HAS_INLINED, mapping->has_lines);
        wire_nest(profile, PROFILE_MAPPING, &entry);
    }
    buffer_clear(&entry);
}

static void encode_entries(const struct interner *table, unsigned field, struct buffer *profile)
{
    struct buffer entry = { 0 };
    for (uint32_t i = 0; i < table->count; i++) {
        wire_number(&entry, ENTRY_ID, (uint64_t)i + 1);
        buffer_add(&entry, interner_get(table, i), interner_size(table, i));
        wire_nest(profile, field, &entry);
    }
    buffer_clear(&entry);
}

void pprof_tables_encode(const struct pprof_tables *tables, struct buffer *profile)
{
    encode_mappings(tables, profile);
    encode_entries(&tables->locations, PROFILE_LOCATION, profile);
    encode_entries(&tables->functions, PROFILE_FUNCTION, profile);
    for (uint32_t i = 0; i < tables->strings.count; i++) {
        const char *text = interner_get(&tables->strings, i);
        wire_bytes(profile, PROFILE_STRING, text, strlen(text));
    }
}
