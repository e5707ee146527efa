#include "import/fields.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

struct span field_take_line(struct span *text)
{
    struct span line = { text->at, 0 };
    while (line.size < text->size && line.at[line.size] != '\n' && line.at[line.size] != '\r')
        line.size++;
    size_t taken = line.size + (line.size < text->size);
    *text = (struct span){ text->at + taken, text->size - taken };
    return line;
}

bool field_blame_line(const struct source *source, struct error *err)
{
    return error_wrap(err, "cannot read %.500s: line %" PRIu64, source_name(source),
                      source_line_number(source));
}

static struct span take(struct span *text, size_t size)
{
    struct span taken = { text->at, size };
    *text = (struct span){ text->at + size, text->size - size };
    return taken;
}

struct span field_take_word(struct span *text)
{
    *text = field_trim(*text);
    size_t size = 0;
    while (size < text->size && !field_is_blank(text->at[size]))
        size++;
    return take(text, size);
}

bool field_take_text(struct span *text, const char *expected)
{
    *text = field_trim(*text);
    size_t size = strlen(expected);
    if (text->size < size || memcmp(text->at, expected, size) != 0)
        return false;
    take(text, size);
    return true;
}

bool field_take_number(struct span *text, unsigned base, uint64_t *number)
{
    *text = field_trim(*text);
    *number = 0;
    size_t size = 0;
    for (; size < text->size && isxdigit((unsigned char)text->at[size]); size++) {
        int byte = tolower((unsigned char)text->at[size]);
        unsigned digit = (unsigned)(isdigit(byte) ? byte - '0' : byte - 'a' + 10);
        if (digit >= base || *number > (UINT64_MAX - digit) / base)
            return false;
        *number = *number * base + digit;
    }
    return take(text, size).size > 0;
}
