#include "import/encoding.h"

#include "base/alloc.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct recoder {
    const char *name;
    iconv_t converter;
    struct buffer held;
    uint64_t position;
};

static const char *name_by_mark(const char *head, size_t size)
{
    static const struct {
        const char *mark;
        size_t size;
        const char *name;
    } marks[] = {
        { "\377\376\0\0", 4, "UTF-32LE" },
        { "\0\0\376\377", 4, "UTF-32BE" },
        { "\377\376", 2, "UTF-16LE" },
        { "\376\377", 2, "UTF-16BE" },
    };
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (size >= marks[i].size && memcmp(head, marks[i].mark, marks[i].size) == 0)
            return marks[i].name;
    }
    return NULL;
}

/* Every format is largely ASCII, which in UTF-16 has a zero in every other byte. Binary files,
 * recordings among them, soon have two zeros together. */
static const char *name_by_zeros(const char *head, size_t size)
{
    size_t units = (size < ENCODING_SAMPLE_SIZE ? size : ENCODING_SAMPLE_SIZE) / 2;
    size_t zeros[2] = { 0 };
    for (const char *unit = head; unit < head + 2 * units; unit += 2) {
        if (!unit[0] && !unit[1])
            return NULL;
        zeros[0] += !unit[0];
        zeros[1] += !unit[1];
    }
    if (zeros[1] > units / 4 && zeros[1] > 2 * zeros[0])
        return "UTF-16LE";
    return zeros[0] > units / 4 && zeros[0] > 2 * zeros[1] ? "UTF-16BE" : NULL;
}

bool recoder_create(struct recoder **recoder, const char *head, size_t size, struct error *err)
{
    *recoder = NULL;
    const char *name = name_by_mark(head, size);
    if (!name)
        name = name_by_zeros(head, size);
    if (!name)
        return true;
    iconv_t converter = iconv_open("UTF-8", name);
    if ((intptr_t)converter == -1)
        return error_errno(err, "it is in %s, which iconv cannot convert here", name);
    *recoder = alloc_zeroed(1, sizeof **recoder);
    **recoder = (struct recoder){ .name = name, .converter = converter };
    return true;
}

void recoder_destroy(struct recoder *recoder)
{
    if (!recoder)
        return;
    iconv_close(recoder->converter);
    buffer_clear(&recoder->held);
    free(recoder);
}

bool recoder_add(struct recoder *recoder, const char *bytes, size_t size, struct buffer *out,
                 struct error *err)
{
    struct buffer *held = &recoder->held;
    buffer_add(held, bytes, size);
    char *from = held->data;
    size_t left = held->size;
    size_t room = 2 * left;
    out->data = alloc_grow(out->data, &out->capacity, out->size + room + 1, 1);
    char *to = out->data + out->size;
    bool ok = iconv(recoder->converter, &from, &left, &to, &room) != (size_t)-1 || errno == EINVAL;
    *to = '\0';
    out->size = (size_t)(to - out->data);
    recoder->position += held->size - left;
    memmove(held->data, from, left);
    held->size = left;
    return ok || error_set(err, "it starts as %s, but byte %" PRIu64 " is not", recoder->name,
                           recoder->position);
}

bool recoder_holds_bytes(const struct recoder *recoder)
{
    return recoder->held.size > 0;
}
