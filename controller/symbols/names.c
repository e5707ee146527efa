#include "symbols/names.h"

#include "base/alloc.h"
#include "base/demangle.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const struct suffix {
    const char *text;
    bool is_numbered; /* always followed by ".N"; Go has names such as main.part */
    bool is_piece;
} suffixes[] = {
    { ".cold", false, true },      { ".part", true, true },         { ".isra", true, false },
    { ".constprop", true, false }, { ".lto_priv", true, false },    { ".llvm", true, false },
    { ".__uniq", true, false },    { ".localalias", false, false }, { ".specialized", true, false },
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const struct suffix *suffix_at(const char *dot)
{
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (!starts_with(dot, suffixes[i].text))
            continue;
        const char *rest = dot + strlen(suffixes[i].text);
        if (rest[0] == '.' ? isdigit((unsigned char)rest[1]) : !rest[0] && !suffixes[i].is_numbered)
            return &suffixes[i];
    }
    return NULL;
}

size_t name_stem_length(const char *name)
{
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
        if (dot > name && suffix_at(dot))
            return (size_t)(dot - name);
    return strlen(name);
}

bool name_is_piece(const char *name)
{
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        const struct suffix *suffix = suffix_at(dot);
        if (suffix && suffix->is_piece)
            return true;
    }
    return false;
}

bool name_is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

static char *clean(const char *name, bool with_parameters)
{
    if (starts_with(name, "__GI_") && name[strlen("__GI_")])
        name += strlen("__GI_");
    char *stem = alloc_substring(name, name_stem_length(name));
    char *demangled = demangle(stem, with_parameters);
    if (!demangled)
        return stem;
    free(stem);
    return demangled;
}

char *name_public(const char *name)
{
    return clean(name, false);
}

char *name_with_parameters(const char *name)
{
    return clean(name, true);
}

size_t name_obscurity(const char *name)
{
    /* tcmalloc gives operator new and operator new[] one address, and delete likewise. */
    if (name_is_mangled(name))
        return starts_with(name, "_Zna") || starts_with(name, "_Zda");
    if (starts_with(name, "tc_") || starts_with(name, "je_") || starts_with(name, "mi_"))
        return 2;
    return 2 * strspn(name, "_");
}
