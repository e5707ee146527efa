/* Why a name was not found. */
#include "symbols/resolve.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "symbols/debug_info.h"
#include "symbols/match.h"
#include "symbols/names.h"
#include "symbols/symtab.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    NAME_LIMIT = 128,
    SUGGESTION_LIMIT = 3,
    CHEAP_DWARF_SIZE = 32 << 20
};
#define INLINE_SEARCH_TIME (500 * MILLISECOND)

/* The modules in which the name was looked for. */
struct scope {
    struct module **modules;
    size_t count;
};

/* The nearest names so far, all at the same distance. */
struct suggestions {
    const char *names[SUGGESTION_LIMIT];
    size_t count;
    size_t distance; /* at first, the most that is accepted */
};

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps, with case ignored. Above LIMIT it is not exact. */
static size_t edit_distance(const char *a, const char *b, size_t limit)
{
    size_t a_length = strlen(a);
    size_t b_length = strlen(b);
    if (b_length >= NAME_LIMIT || a_length > b_length + limit || b_length > a_length + limit)
        return limit + 1;
    size_t rows[3][NAME_LIMIT] = { { 0 } };
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] = least(least(above[j], row[j - 1]) + 1,
                           above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = least(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

static void suggest(struct suggestions *best, const char *name, size_t distance)
{
    if (distance > best->distance)
        return;
    if (distance < best->distance)
        *best = (struct suggestions){ .distance = distance };
    for (size_t i = 0; i < best->count; i++)
        if (strcmp(best->names[i], name) == 0)
            return;
    if (best->count < SUGGESTION_LIMIT)
        best->names[best->count++] = name;
}

static bool offer(const struct suggestions *best, struct buffer *advice)
{
    for (size_t i = 0; i < best->count; i++) {
        const char *separator = i + 1 == best->count ? " or " : ", ";
        buffer_printf(advice, "%s%s", i ? separator : "did you mean ", best->names[i]);
    }
    if (best->count)
        buffer_printf(advice, "?");
    return best->count > 0;
}

/* Whether NAME is TYPED with its namespace or class in front, or without its parameter list. */
static bool is_other_spelling(const char *name, const char *typed)
{
    size_t name_length = strlen(name);
    size_t length = strlen(typed);
    if (name_length < length)
        return strncmp(typed, name, name_length) == 0 && typed[name_length] == '(';
    const char *tail = name + name_length - length;
    return tail > name && tail[-1] == ':' && strcmp(tail, typed) == 0;
}

static bool advise_near_names(const struct scope *scope, const char *typed, struct buffer *advice)
{
    struct suggestions best = { .distance = least(3, (strlen(typed) + 2) / 5) };
    for (size_t m = 0; m < scope->count; m++) {
        size_t count;
        const struct symbol *symbols = module_symbols(scope->modules[m], &count);
        for (size_t i = 0; i < count; i++) {
            if (!symbols[i].is_function || name_is_piece(symbols[i].name))
                continue;
            const char *name = match_public_name(scope->modules[m], i);
            if (strcmp(name, typed) != 0)
                suggest(&best, name,
                        is_other_spelling(name, typed) ? 0
                                                       : edit_distance(typed, name, best.distance));
        }
    }
    return offer(&best, advice);
}

static bool advise_other_kind(const struct scope *scope, const char *name, struct buffer *advice)
{
    for (size_t m = 0; m < scope->count; m++) {
        const struct symbol *symbol = module_find_symbol(scope->modules[m], name);
        if (symbol && symbol->is_ifunc) {
            buffer_printf(advice,
                          "%s is an indirect function of %s, and the process has not yet chosen "
                          "its implementation",
                          name, module_name(scope->modules[m]));
            return true;
        }
        if (!symbol || (symbol->is_function && !name_is_piece(name)))
            continue;
        buffer_printf(advice, "%s is %s in %s, not a function", name,
                      symbol->is_function ? "a fragment of code" : "a variable",
                      module_name(scope->modules[m]));
        return true;
    }
    return false;
}

static bool advise_inlined(const struct scope *scope, const char *name, struct buffer *advice)
{
    uint64_t deadline = clock_now() + INLINE_SEARCH_TIME;
    for (size_t m = 0; m < scope->count && clock_now() < deadline; m++) {
        struct module *module = scope->modules[m];
        struct debug_info info;
        debug_info_open(&info, module, module->image.elf,
                        (struct debug_limits){ .size = CHEAP_DWARF_SIZE });
        bool is_inlined = debug_info_has_inlined(&info, name, deadline);
        debug_info_close(&info);
        if (is_inlined) {
            buffer_printf(advice,
                          "%s exists only inlined in %s; sample a caller, or a FILE:LINE in it",
                          name, module_name(module));
            return true;
        }
    }
    return false;
}

static bool advise_other_module(const struct space *space, const char *name, struct buffer *advice)
{
    size_t count;
    const struct loaded_module *modules = space_modules(space, &count);
    for (size_t m = 0; m < count; m++) {
        size_t matches;
        match_functions(modules[m].module, name, false, &matches);
        if (matches) {
            buffer_printf(advice, "did you mean %s:%s?", module_name(modules[m].module), name);
            return true;
        }
    }
    return false;
}

static void advise_module(const struct space *space, const char *typed, struct buffer *advice)
{
    size_t count;
    const struct loaded_module *modules = space_modules(space, &count);
    struct suggestions best = { .distance = 2 };
    for (size_t m = 0; m < count; m++) {
        const char *name = module_name(modules[m].module);
        char *stem = alloc_substring(name, strchr(typed, '.') ? strlen(name) : strcspn(name, "."));
        suggest(&best, name, strstr(name, typed) ? 1 : edit_distance(typed, stem, best.distance));
        free(stem);
    }
    buffer_printf(advice, "no module named %s is loaded%s", typed, best.count ? "; " : "");
    offer(&best, advice);
}

static void advise_name(const struct scope *scope, const char *name, struct buffer *advice)
{
    if (advise_other_kind(scope, name, advice) || advise_inlined(scope, name, advice) ||
        advise_near_names(scope, name, advice))
        return;
    struct module *first = scope->modules[0];
    if (!symtab_is_full(module_symtab(first, first->image.elf)))
        buffer_printf(advice, "%s is stripped, so only its exported functions have names",
                      module_name(first));
}

void resolve_advise(struct space *space, const char *what, struct buffer *advice)
{
    const char *name = what;
    uint64_t offset;
    char *wanted = match_split_offset(what, &offset);
    bool is_offset = wanted != NULL;
    if (!is_offset)
        wanted = match_split_name(what, &name);

    size_t count;
    const struct loaded_module *modules = space_modules(space, &count);
    struct scope scope = { alloc_zeroed(count + 1, sizeof(struct module *)), 0 };
    for (size_t m = 0; m < count; m++)
        if (!wanted || match_module(modules[m].module, wanted))
            scope.modules[scope.count++] = modules[m].module;

    if (scope.count == 0 && wanted)
        advise_module(space, wanted, advice);
    else if (scope.count && !is_offset && !(wanted && advise_other_module(space, name, advice)))
        advise_name(&scope, name, advice);
    free(scope.modules);
    free(wanted);
}
