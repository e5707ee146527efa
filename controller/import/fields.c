#include "import/fields.h"

#include <inttypes.h>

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
