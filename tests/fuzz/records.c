#include "records.h"

#include "base/alloc.h"
#include "profile/packing.h"
#include "recording/format.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define WORD sizeof(uint32_t)
#define HEADER_SIZE 12
#define FRAME_SIZE (3 * WORD) /* a length, its checksum, and the records' */
#define MOST_GROWTH 64

static void put_word(uint8_t *at, uLong value)
{
    uint32_t word = htole32((uint32_t)value);
    memcpy(at, &word, WORD);
}

/* Whether a whole block starts AT; if so, LENGTH is that of its records. */
static bool find_block(const uint8_t *bytes, size_t size, size_t at, size_t *length)
{
    uint32_t word = 0;
    if (at + FRAME_SIZE > size)
        return false;
    memcpy(&word, bytes + at, WORD);
    *length = le32toh(word);
    return *length <= size - at - FRAME_SIZE;
}

void records_repair(uint8_t *bytes, size_t size)
{
    size_t length = 0;
    for (size_t at = HEADER_SIZE; find_block(bytes, size, at, &length); at += FRAME_SIZE + length) {
        uint8_t *records = bytes + at + 2 * WORD;
        put_word(bytes + at + WORD, crc32(0, bytes + at, WORD));
        put_word(records + length, crc32(0, records, (uInt)length));
    }
}

static struct buffer join_blocks(const uint8_t *bytes, size_t size)
{
    struct buffer records = { 0 };
    size_t length = 0;
    for (size_t at = HEADER_SIZE; find_block(bytes, size, at, &length); at += FRAME_SIZE + length)
        buffer_add(&records, bytes + at + 2 * WORD, length);
    return records;
}

static size_t count_records(struct unpacker in)
{
    size_t count = 0;
    for (; in.left; count++) {
        unpack_uint(&in);
        unpack_bytes(&in);
    }
    return count;
}

static void add_record(struct buffer *out, uint64_t kind, struct unpacker fields)
{
    pack_uint(out, kind);
    pack_bytes(out, fields.at, fields.left);
}

/* Replace the number that SEED chooses with one at a limit. */
static void add_with_extreme(struct buffer *out, struct unpacker in, unsigned seed)
{
    static const uint64_t counts[] = { 0, UINT32_MAX, RECORDING_MAX_TIME / 2, INT64_MAX - 1,
                                       UINT64_MAX };
    static const double amounts[] = { 1e-320, 1e-9, 0.5, -1, 0x1p63, -0x1p63, 0x1p126 };
    size_t choice = seed % (COUNT_OF(counts) + COUNT_OF(amounts));
    const char *start = in.at;
    for (size_t end = seed / 16 % in.left; in.left && (size_t)(in.at - start) < end;)
        unpack_uint(&in);
    buffer_add(out, start, (size_t)(in.at - start));
    unpack_uint(&in);
    if (choice < COUNT_OF(counts))
        pack_uint(out, counts[choice]);
    else
        pack_number(out, amounts[choice - COUNT_OF(counts)]);
    buffer_add(out, in.at, in.left);
}

static void add_mutated(struct buffer *out, struct unpacker in, records_mutator *mutate)
{
    size_t most = in.left + MOST_GROWTH;
    uint8_t *copy = alloc_zeroed(most, 1);
    memcpy(copy, in.at, in.left);
    buffer_add(out, copy, mutate(copy, in.left ? in.left : 1, most));
    free(copy);
}

static void add_changed(struct buffer *out, uint64_t kind, struct unpacker fields, unsigned seed,
                        records_mutator *mutate)
{
    if (seed % 8 == 0)
        return;
    if (seed % 8 == 1)
        add_record(out, kind, fields);
    bool has_length = kind == RECORD_STRING || kind == RECORD_CHANGES;
    struct unpacker content = has_length ? unpack_bytes(&fields) : fields;
    struct buffer changed = { 0 };
    if (seed % 8 >= 5 && content.left && kind != RECORD_STRING)
        add_with_extreme(&changed, content, seed / 8);
    else
        add_mutated(&changed, content, mutate);
    struct buffer framed = { 0 };
    if (has_length)
        pack_uint(&framed, changed.size);
    buffer_add(&framed, buffer_text(&changed), changed.size);
    add_record(out, kind, (struct unpacker){ .at = framed.data, .left = framed.size });
    buffer_clear(&changed);
    buffer_clear(&framed);
}

size_t records_mutate(uint8_t *bytes, size_t size, size_t most, unsigned seed,
                      records_mutator *mutate)
{
    struct buffer records = join_blocks(bytes, size);
    struct buffer changed = { 0 };
    struct unpacker in = { .at = records.data, .left = records.size };
    size_t count = count_records(in);
    for (size_t i = 0; i < count; i++) {
        uint64_t kind = unpack_uint(&in);
        struct unpacker fields = unpack_bytes(&in);
        if (i == seed % count)
            add_changed(&changed, kind, fields, (unsigned)(seed / count), mutate);
        else
            add_record(&changed, kind, fields);
    }
    size = HEADER_SIZE + FRAME_SIZE + changed.size;
    bool fits = changed.size && size <= most;
    if (fits) {
        put_word(bytes + HEADER_SIZE, changed.size);
        memcpy(bytes + HEADER_SIZE + 2 * WORD, changed.data, changed.size);
        records_repair(bytes, size);
    }
    buffer_clear(&records);
    buffer_clear(&changed);
    return fits ? size : 0;
}
