#include "targets.h"

#include "../unit/support/mi_text.h"
#include "checks.h"

#include <stdlib.h>

static void check_copy(const struct mi_record *record, void *context)
{
    (void)context;
    if (!record->results)
        return;
    struct buffer original = { 0 };
    struct buffer copied = { 0 };
    struct mi_value *copy = mi_copy(record->results);
    mi_text_value(&original, record->results);
    mi_text_value(&copied, copy);
    assert_string_equal(buffer_text(&original), buffer_text(&copied));
    for (const struct mi_value *child = copy->first; child; child = child->next)
        assert_true(!child->name || mi_find(copy, child->name));
    free(copy);
    buffer_clear(&original);
    buffer_clear(&copied);
}

static void check_chunking(const struct mi_limits *limits, const char *bytes, size_t size)
{
    struct buffer whole = { 0 };
    struct buffer chunked = { 0 };
    mi_text_parse(&whole, limits, bytes, size, SIZE_MAX);
    mi_text_parse(&chunked, limits, bytes, size, 1 + size % 7);
    assert_int_equal(whole.size, chunked.size);
    assert_memory_equal(buffer_text(&whole), buffer_text(&chunked), whole.size);
    buffer_clear(&whole);
    buffer_clear(&chunked);
}

void fuzz_mi(const char *bytes, size_t size)
{
    check_chunking(NULL, bytes, size);
    check_chunking(&(struct mi_limits){ .max_line = size % 2 ? 40 : 300, .max_depth = 3 }, bytes,
                   size);
    struct mi_parser *parser = mi_parser_create(NULL, check_copy, NULL);
    assert_true(mi_parser_push(parser, bytes, size) && mi_parser_finish(parser));
    mi_parser_destroy(parser);
}
