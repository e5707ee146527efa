#include "mi_text.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void add_string(struct buffer *out, const char *text, size_t length)
{
    static const char *const escapes[256] = {
        ['\a'] = "\\a", ['\b'] = "\\b",   ['\t'] = "\\t", ['\n'] = "\\n",  ['\f'] = "\\f",
        ['\r'] = "\\r", ['\033'] = "\\e", ['"'] = "\\\"", ['\\'] = "\\\\",
    };
    assert_int_equal(text[length], '\0');
    buffer_add(out, "\"", 1);
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (escapes[byte])
            buffer_add(out, escapes[byte], 2);
        else if (byte < ' ' || byte > '~')
            buffer_printf(out, "\\%03o", byte);
        else
            buffer_add(out, &byte, 1);
    }
    buffer_add(out, "\"", 1);
}

void mi_text_value(struct buffer *out, const struct mi_value *value)
{
    if (value->name)
        buffer_printf(out, "%s=", value->name);
    if (value->kind == MI_STRING) {
        assert_null(value->first);
        add_string(out, value->text, value->length);
        return;
    }
    assert_null(value->text);
    buffer_add(out, value->kind == MI_TUPLE ? "{" : "[", 1);
    for (const struct mi_value *child = value->first; child; child = child->next) {
        mi_text_value(out, child);
        buffer_add(out, ",", child->next ? 1 : 0);
    }
    buffer_add(out, value->kind == MI_TUPLE ? "}" : "]", 1);
}

void mi_text_record(const struct mi_record *record, void *context)
{
    struct buffer *out = context;
    assert_int_equal(record->class_name != NULL, record->kind <= MI_NOTIFY);
    assert_int_equal(record->results != NULL, record->kind <= MI_NOTIFY);
    assert_int_equal(record->problem != NULL, record->kind == MI_INVALID);
    assert_int_equal(record->text[record->length], '\0');

    if (record->kind == MI_INVALID)
        buffer_printf(out, "invalid ");
    if (record->has_token)
        buffer_printf(out, "%" PRIu64, record->token);
    if (record->kind <= MI_LOG)
        buffer_add(out, &"^*+=~@&"[record->kind], 1);

    if (record->results) {
        assert_int_equal(record->results->kind, MI_TUPLE);
        buffer_printf(out, "%s", record->class_name);
        for (const struct mi_value *child = record->results->first; child; child = child->next) {
            buffer_add(out, ",", 1);
            mi_text_value(out, child);
        }
    } else if (record->kind <= MI_LOG) {
        add_string(out, record->text, record->length);
    } else {
        if (record->kind == MI_OTHER)
            buffer_printf(out, "other: ");
        if (record->problem)
            buffer_printf(out, "(%s): ", record->problem);
        buffer_add(out, record->text, record->length);
    }
    buffer_add(out, "\n", 1);
}

void mi_text_parse(struct buffer *out, const struct mi_limits *limits, const char *input,
                   size_t size, size_t step)
{
    buffer_reset(out);
    struct mi_parser *parser = mi_parser_create(limits, mi_text_record, out);
    assert_non_null(parser);
    for (size_t part = 0; size; input += part, size -= part) {
        part = size < step ? size : step;
        assert_true(mi_parser_push(parser, input, part));
    }
    assert_true(mi_parser_finish(parser));
    mi_parser_destroy(parser);
}
