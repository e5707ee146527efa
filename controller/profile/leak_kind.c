#include "profile/leak_kind.h"

#include <string.h>

static const struct {
    const char *name;
    const char *phrase;
    const char *frame;
} spellings[LEAK_KIND_COUNT] = {
    [LEAK_DEFINITE] = { "definite", "definitely lost", "[definitely lost]" },
    [LEAK_INDIRECT] = { "indirect", "indirectly lost", "[indirectly lost]" },
    [LEAK_POSSIBLE] = { "possible", "possibly lost", "[possibly lost]" },
    [LEAK_REACHABLE] = { "reachable", "still reachable", "[still reachable]" },
};

const char *leak_kind_name(enum leak_kind kind)
{
    return spellings[kind].name;
}

const char *leak_kind_phrase(enum leak_kind kind)
{
    return spellings[kind].phrase;
}

const char *leak_kind_frame(enum leak_kind kind)
{
    return spellings[kind].frame;
}

enum leak_kind leak_kind_of_frame(const char *name)
{
    enum leak_kind kind = 0;
    while (kind < LEAK_KIND_COUNT && strcmp(name, spellings[kind].frame) != 0)
        kind++;
    return kind;
}

static enum leak_kind find_name(const char *name, size_t size)
{
    enum leak_kind kind = 0;
    while (kind < LEAK_KIND_COUNT &&
           (strlen(spellings[kind].name) != size || memcmp(name, spellings[kind].name, size) != 0))
        kind++;
    return kind;
}

bool leak_kinds_parse(const char *text, unsigned *kinds)
{
    *kinds = strcmp(text, "all") == 0 ? LEAK_KINDS_ALL : 0;
    if (*kinds || strcmp(text, "none") == 0)
        return true;
    do {
        size_t size = strcspn(text, ",");
        enum leak_kind kind = find_name(text, size);
        if (kind == LEAK_KIND_COUNT)
            return false;
        *kinds |= LEAK_KIND_BIT(kind);
        text += size;
    } while (*text++);
    return true;
}
