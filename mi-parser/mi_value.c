/* Looking into parsed values, and keeping them beyond the callback. */
#include "mi_parser.h"

#include <stdlib.h>
#include <string.h>

const struct mi_value *mi_find(const struct mi_value *parent, const char *name)
{
    for (const struct mi_value *child = parent ? parent->first : NULL; child; child = child->next)
        if (child->name && strcmp(child->name, name) == 0)
            return child;
    return NULL;
}

const char *mi_find_text(const struct mi_value *parent, const char *name)
{
    const struct mi_value *child = mi_find(parent, name);
    return child ? child->text : NULL;
}

/* A copy is all its values, followed by all their names and strings. */
struct extent {
    size_t values;
    size_t bytes;
};

struct cursor {
    struct mi_value *value;
    char *text;
};

static void measure(const struct mi_value *value, struct extent *extent)
{
    extent->values++;
    if (value->name)
        extent->bytes += strlen(value->name) + 1;
    if (value->text)
        extent->bytes += value->length + 1;
    for (const struct mi_value *child = value->first; child; child = child->next)
        measure(child, extent);
}

static const char *copy_text(struct cursor *cursor, const char *text, size_t length)
{
    char *copy = memcpy(cursor->text, text, length + 1);
    cursor->text += length + 1;
    return copy;
}

static struct mi_value *copy_value(struct cursor *cursor, const struct mi_value *value)
{
    struct mi_value *copy = cursor->value++;
    *copy = (struct mi_value){ .kind = value->kind, .length = value->length };
    if (value->name)
        copy->name = copy_text(cursor, value->name, strlen(value->name));
    if (value->text)
        copy->text = copy_text(cursor, value->text, value->length);
    const struct mi_value **link = &copy->first;
    for (const struct mi_value *child = value->first; child; child = child->next) {
        struct mi_value *child_copy = copy_value(cursor, child);
        *link = child_copy;
        link = &child_copy->next;
    }
    return copy;
}

struct mi_value *mi_copy(const struct mi_value *value)
{
    if (!value)
        return NULL;
    struct extent extent = { 0, 0 };
    measure(value, &extent);
    struct mi_value *block = malloc(extent.values * sizeof *block + extent.bytes);
    if (!block)
        return NULL;
    struct cursor cursor = { block, (char *)(block + extent.values) };
    return copy_value(&cursor, value);
}
