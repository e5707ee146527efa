/* Cuts the input into lines, and owns the storage that is reused from one record to the next. */
#include "mi_parser.h"

#include "mi_syntax.h"

#include <stdlib.h>
#include <string.h>

struct block {
    void *data;
    size_t capacity; /* in bytes */
};

enum line_state {
    LINE_WHOLE,
    LINE_TOO_LONG, /* only its start is kept */
    LINE_LOST,     /* there was no memory for it */
};

struct mi_parser {
    struct mi_limits limits;
    mi_callback *callback;
    void *context;

    struct block line; /* always has room for a NUL after LENGTH bytes */
    size_t length;
    enum line_state state;
    bool after_cr; /* the last byte was a CR, so an LF now ends no second line */

    struct block values;
    struct block text;
};

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool reserve(struct block *block, size_t count, size_t size)
{
    if (count > SIZE_MAX / 2 / size)
        return false;
    size_t needed = count * size;
    if (needed <= block->capacity)
        return true;
    size_t capacity = needed > block->capacity * 2 ? needed : block->capacity * 2;
    void *data = realloc(block->data, capacity);
    if (!data)
        return false;
    *block = (struct block){ data, capacity };
    return true;
}

struct mi_parser *mi_parser_create(const struct mi_limits *limits, mi_callback *callback,
                                   void *context)
{
    struct mi_parser *parser = calloc(1, sizeof *parser);
    if (!parser || !reserve(&parser->line, MI_KEPT_PREFIX + 1, 1)) {
        free(parser);
        return NULL;
    }
    parser->limits = (struct mi_limits){ MI_DEFAULT_MAX_LINE, MI_DEFAULT_MAX_DEPTH };
    if (limits && limits->max_line)
        parser->limits.max_line = limits->max_line;
    if (limits && limits->max_depth)
        parser->limits.max_depth = smaller(limits->max_depth, MI_DEPTH_CEILING);
    parser->callback = callback;
    parser->context = context;
    return parser;
}

void mi_parser_destroy(struct mi_parser *parser)
{
    if (!parser)
        return;
    free(parser->line.data);
    free(parser->values.data);
    free(parser->text.data);
    free(parser);
}

/* Returns false at the moment when the line is lost. */
static bool extend_line(struct mi_parser *parser, const char *bytes, size_t size)
{
    if (parser->state != LINE_WHOLE)
        return true;
    if (size > parser->limits.max_line - parser->length) {
        size_t kept = smaller(parser->limits.max_line, MI_KEPT_PREFIX);
        parser->state = LINE_TOO_LONG;
        parser->length = smaller(parser->length, kept);
        size = kept - parser->length;
    }
    if (!reserve(&parser->line, parser->length + size + 1, 1)) {
        parser->state = LINE_LOST;
        return false;
    }
    memcpy((char *)parser->line.data + parser->length, bytes, size);
    parser->length += size;
    return true;
}

static bool end_line(struct mi_parser *parser)
{
    char *line = parser->line.data;
    size_t length = parser->length;
    enum line_state state = parser->state;
    parser->length = 0;
    parser->state = LINE_WHOLE;
    if (state == LINE_LOST)
        return true;

    line[length] = '\0';
    struct mi_record record;
    if (state == LINE_TOO_LONG) {
        record = mi_syntax_reject(line, length, "the line is too long");
    } else {
        size_t values = mi_syntax_max_values(line, length);
        if (!reserve(&parser->values, values, sizeof(struct mi_value)) ||
            !reserve(&parser->text, length + 1, 1))
            return false;
        struct mi_storage storage = { parser->values.data, parser->text.data };
        record = mi_syntax_parse(line, length, parser->limits.max_depth, storage);
    }
    parser->callback(&record, parser->context);
    return true;
}

bool mi_parser_push(struct mi_parser *parser, const void *bytes, size_t size)
{
    const char *input = bytes;
    bool kept_all = true;
    for (size_t at = 0; at < size; at++) {
        size_t start = at;
        while (at < size && input[at] != '\n' && input[at] != '\r')
            at++;
        if (at > start) {
            parser->after_cr = false;
            kept_all = extend_line(parser, input + start, at - start) && kept_all;
        }
        if (at == size)
            break;
        if (input[at] == '\r' || !parser->after_cr)
            kept_all = end_line(parser) && kept_all;
        parser->after_cr = input[at] == '\r';
    }
    return kept_all;
}

bool mi_parser_finish(struct mi_parser *parser)
{
    parser->after_cr = false;
    return (parser->length == 0 && parser->state == LINE_WHOLE) || end_line(parser);
}
