/* Turns the parser's records back into text, so that tests can compare them as strings. */
#ifndef SUPPORT_MI_TEXT_H
#define SUPPORT_MI_TEXT_H

#include "base/buffer.h"
#include "mi_parser.h"

/* Append VALUE as gdb would print it. */
void mi_text_value(struct buffer *out, const struct mi_value *value);

/* A callback that appends one line to the struct buffer CONTEXT: an MI record as gdb would print
 * it, or "other: LINE", or "invalid TOKEN(PROBLEM): LINE". It also asserts what mi_parser.h
 * promises of every record. */
void mi_text_record(const struct mi_record *record, void *context);

/* Replace OUT with the lines for INPUT, which is pushed STEP bytes at a time. */
void mi_text_parse(struct buffer *out, const struct mi_limits *limits, const char *input,
                   size_t size, size_t step);

#endif
