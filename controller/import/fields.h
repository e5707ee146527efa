/* What the readers of formats made of lines share. */
#ifndef IMPORT_FIELDS_H
#define IMPORT_FIELDS_H

#include "import/source.h"

/* The limits of a recording. */
#define IMPORT_MAX_DEPTH 65536
#define IMPORT_MAX_NAME 65536
#define IMPORT_MAX_NODES (1U << 28)

#define IMPORT_NO_NAME "[unknown]"

static inline bool field_is_blank(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static inline struct span field_trim(struct span text)
{
    while (text.size && field_is_blank(text.at[text.size - 1]))
        text.size--;
    for (; text.size && field_is_blank(*text.at); text.size--)
        text.at++;
    return text;
}

/* Take from TEXT up to its first LF or CR, which is dropped. */
struct span field_take_line(struct span *text);

/* Each of these skips blanks, and takes something from the start of TEXT. */
struct span field_take_word(struct span *text);
bool field_take_text(struct span *text, const char *expected);
bool field_take_number(struct span *text, unsigned base, uint64_t *number); /* BASE is 10 or 16 */

/* Put the source's name and its latest line's number before the error. Returns false. */
bool field_blame_line(const struct source *source, struct error *err);

#endif
