#include "import/source.h"

#include "base/alloc.h"
#include "import/encoding.h"
#include "import/inflow.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define CHUNK_SIZE 65536
#define MARK_SIZE (sizeof ENCODING_UTF8_MARK - 1)

struct source {
    const char *name;
    struct inflow *inflow;
    struct recoder *recoder; /* NULL for most */
    struct buffer bytes;
    size_t taken; /* of those */
    uint64_t line_number;
    bool line_was_ended;
    bool after_return; /* a LF here belongs to the line before */
    char chunk[CHUNK_SIZE];
};

/* Drop what was taken, and add to the rest. A part of a character may add nothing. */
static enum source_result fill(struct source *source, struct error *err)
{
    struct buffer *bytes = &source->bytes;
    if (source->taken) {
        bytes->size -= source->taken;
        memmove(bytes->data, bytes->data + source->taken, bytes->size + 1);
        source->taken = 0;
    }
    ssize_t got = inflow_read(source->inflow, source->chunk, CHUNK_SIZE, err);
    if (got <= 0)
        return got ? SOURCE_FAILED : SOURCE_END;
    if (!source->recoder)
        buffer_add(bytes, source->chunk, (size_t)got);
    else if (!recoder_add(source->recoder, source->chunk, (size_t)got, bytes, err))
        return SOURCE_FAILED;
    return SOURCE_DATA;
}

static bool fill_to(struct source *source, size_t size, struct error *err)
{
    enum source_result result = SOURCE_DATA;
    while (result == SOURCE_DATA && source->bytes.size - source->taken < size)
        result = fill(source, err);
    return result != SOURCE_FAILED;
}

static size_t size_of_mark(const char *text)
{
    return strncmp(text, ENCODING_UTF8_MARK, MARK_SIZE) == 0 ? MARK_SIZE : 0;
}

static bool read_head(struct source *source, struct error *err)
{
    struct buffer *bytes = &source->bytes;
    buffer_add(bytes, "", 0);
    if (!fill_to(source, ENCODING_SAMPLE_SIZE, err) ||
        !recoder_create(&source->recoder, bytes->data, bytes->size, err))
        return false;
    if (source->recoder) {
        struct buffer raw = *bytes;
        *bytes = (struct buffer){ 0 };
        bool ok = recoder_add(source->recoder, raw.data, raw.size, bytes, err);
        buffer_clear(&raw);
        if (!ok)
            return false;
    }
    while (size_of_mark(bytes->data + source->taken))
        source->taken += MARK_SIZE;
    return fill_to(source, SOURCE_HEAD_SIZE, err);
}

static enum source_result blame(const struct source *source, struct error *err)
{
    error_wrap(err, "cannot read %.500s", source->name);
    return SOURCE_FAILED;
}

struct source *source_open(int fd, const char *name, struct error *err)
{
    struct source *source = alloc_zeroed(1, sizeof *source);
    source->name = name;
    source->inflow = inflow_open(fd, err);
    if (source->inflow && read_head(source, err))
        return source;
    blame(source, err);
    source_close(source);
    return NULL;
}

void source_close(struct source *source)
{
    if (!source)
        return;
    inflow_close(source->inflow);
    recoder_destroy(source->recoder);
    buffer_clear(&source->bytes);
    free(source);
}

const char *source_name(const struct source *source)
{
    return source->name;
}

static struct span untaken(const struct source *source)
{
    return (struct span){ source->bytes.data + source->taken, source->bytes.size - source->taken };
}

struct span source_head(const struct source *source)
{
    struct span head = untaken(source);
    if (head.size > SOURCE_HEAD_SIZE)
        head.size = SOURCE_HEAD_SIZE;
    return head;
}

enum source_result source_read(struct source *source, struct span *bytes, struct error *err)
{
    if (!fill_to(source, 1, err))
        return blame(source, err);
    *bytes = untaken(source);
    source->taken += bytes->size;
    return bytes->size ? SOURCE_DATA : SOURCE_END;
}

/* Find the size of the next line, reading until its end or the input's is at hand. */
static bool measure_line(struct source *source, size_t *size, struct error *err)
{
    for (*size = 0;;) {
        struct span rest = untaken(source);
        *size += strcspn(rest.at + *size, "\r\n");
        if (*size > SOURCE_MAX_LINE)
            return error_set(err, "line %" PRIu64 " is over the limit of 16 MiB",
                             source->line_number + 1);
        if (*size < rest.size && rest.at[*size])
            return true;
        if (*size < rest.size) {
            ++*size; /* past a NUL */
            continue;
        }
        enum source_result result = fill(source, err);
        if (result != SOURCE_DATA)
            return result == SOURCE_END;
    }
}

enum source_result source_line(struct source *source, struct span *line, struct error *err)
{
    if (source->after_return) {
        if (!fill_to(source, 1, err))
            return blame(source, err);
        source->taken += *untaken(source).at == '\n';
        source->after_return = false;
    }
    size_t size = 0;
    if (!measure_line(source, &size, err))
        return blame(source, err);
    if (!untaken(source).size)
        return SOURCE_END;
    char *text = source->bytes.data + source->taken;
    source->line_number++;
    source->line_was_ended = text[size] != '\0';
    source->after_return = text[size] == '\r';
    source->taken += size + source->line_was_ended;
    text[size] = '\0';
    size_t mark = size_of_mark(text); /* files that were joined have one each */
    *line = (struct span){ text + mark, size - mark };
    return SOURCE_DATA;
}

uint64_t source_line_number(const struct source *source)
{
    return source->line_number;
}

bool source_line_was_ended(const struct source *source)
{
    return source->line_was_ended;
}

bool source_was_cut(const struct source *source)
{
    return inflow_was_cut(source->inflow) ||
           (source->recoder && recoder_holds_bytes(source->recoder));
}
