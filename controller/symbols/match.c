#include "symbols/match.h"

#include "base/alloc.h"
#include "symbols/names.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

struct answer {
    char *pattern;
    bool is_glob;
    size_t *indexes;
    size_t count, capacity;
    struct answer *next;
};

struct match_cache {
    char **public_names; /* one for each symbol; NULL until needed */
    size_t symbol_count;
    struct answer *answers;
};

static struct match_cache *cache_of(struct module *module)
{
    if (!module->matches) {
        struct match_cache *cache = alloc_zeroed(1, sizeof *cache);
        module_symbols(module, &cache->symbol_count);
        cache->public_names = alloc_zeroed(cache->symbol_count + 1, sizeof *cache->public_names);
        module->matches = cache;
    }
    return module->matches;
}

void match_cache_destroy(struct match_cache *cache)
{
    if (!cache)
        return;
    while (cache->answers) {
        struct answer *answer = cache->answers;
        cache->answers = answer->next;
        free(answer->pattern);
        free(answer->indexes);
        free(answer);
    }
    for (size_t i = 0; i < cache->symbol_count; i++)
        free(cache->public_names[i]);
    free(cache->public_names);
    free(cache);
}

const char *match_public_name(struct module *module, size_t index)
{
    char **name = &cache_of(module)->public_names[index];
    size_t count;
    if (!*name)
        *name = name_public(module_symbols(module, &count)[index].name);
    return *name;
}

static const char *skip_noise(const char *text)
{
    static const char anonymous[] = "(anonymous namespace)::";
    for (;;) {
        if (*text == ' ')
            text++;
        else if (*text == '(' && strncmp(text, anonymous, sizeof anonymous - 1) == 0)
            text += sizeof anonymous - 1;
        else
            return text;
    }
}

/* Step over "<...>". */
static const char *skip_arguments(const char *text)
{
    for (size_t depth = 0; *text; text++)
        if (*text == '<')
            depth++;
        else if (*text == '>' && --depth == 0)
            return text + 1;
    return text;
}

static bool ends_in_operator(const char *start, const char *end)
{
    const size_t length = strlen("operator");
    while (end > start && end[-1] == '<')
        end--;
    return (size_t)(end - start) >= length && strncmp(end - length, "operator", length) == 0;
}

/* Spacing is free, and anonymous namespaces and template arguments may be left out. If TYPED
 * spells the start of NAME, returns the rest of TYPED once NAME is used up; otherwise NULL. */
static const char *spell(const char *typed, const char *name)
{
    const char *start = name;
    for (;;) {
        typed = skip_noise(typed);
        name = skip_noise(name);
        if (!*name)
            return typed;
        if (*typed == *name) {
            typed++;
            name++;
        } else if (*name == '<' && !ends_in_operator(start, name)) {
            name = skip_arguments(name);
        } else {
            return NULL;
        }
    }
}

static bool has_parameters(const char *mangled, const char *typed)
{
    char *full = name_with_parameters(mangled);
    const char *rest = spell(typed, full);
    size_t length = strlen(full);
    const size_t qualifier = strlen(" const");
    if (!rest && length > qualifier && strcmp(full + length - qualifier, " const") == 0) {
        full[length - qualifier] = '\0';
        rest = spell(typed, full);
    }
    free(full);
    return rest && !*rest;
}

static bool is_identifier(const char *text)
{
    while (isalnum((unsigned char)*text) || *text == '_')
        text++;
    return !*text;
}

static bool is_named(struct module *module, size_t index, const char *raw, const char *typed,
                     bool is_plain)
{
    size_t stem = name_stem_length(raw);
    if (strcmp(raw, typed) == 0 || (strncmp(raw, typed, stem) == 0 && !typed[stem]))
        return true;
    /* A plain identifier shows in the mangled name, which saves demangling all the others. */
    if (!name_is_mangled(raw) || (is_plain && !strstr(raw, typed)))
        return false;
    const char *rest = spell(typed, match_public_name(module, index));
    return rest && (!*rest || (*rest == '(' && has_parameters(raw, typed)));
}

const size_t *match_functions(struct module *module, const char *pattern, bool is_glob,
                              size_t *count)
{
    struct match_cache *cache = cache_of(module);
    struct answer *answer = cache->answers;
    while (answer && (answer->is_glob != is_glob || strcmp(answer->pattern, pattern) != 0))
        answer = answer->next;
    if (!answer) {
        answer = alloc_zeroed(1, sizeof *answer);
        *answer = (struct answer){ alloc_string(pattern), is_glob, .next = cache->answers };
        cache->answers = answer;

        size_t symbol_count;
        const struct symbol *symbols = module_symbols(module, &symbol_count);
        bool is_plain = is_identifier(pattern);
        for (size_t i = 0; i < symbol_count; i++) {
            if (!symbols[i].is_function || name_is_piece(symbols[i].name))
                continue;
            if (is_glob ? fnmatch(pattern, match_public_name(module, i), 0) != 0
                        : !is_named(module, i, symbols[i].name, pattern, is_plain))
                continue;
            answer->indexes =
                alloc_grow(answer->indexes, &answer->capacity, answer->count + 1, sizeof i);
            answer->indexes[answer->count++] = i;
        }
    }
    *count = answer->count;
    return answer->indexes;
}

/* FILE is NAME followed by nothing but versions and ".so", as in libc.so.6 and libc-2.31.so. */
static bool is_version_of(const char *file, const char *name)
{
    size_t length = strlen(name);
    if (length == 0 || strncmp(file, name, length) != 0)
        return false;
    for (const char *rest = file + length; *rest;) {
        if (strncmp(rest, ".so", 3) == 0)
            rest += 3;
        else if ((*rest == '.' || *rest == '-') && isdigit((unsigned char)rest[1]))
            rest += 1 + strspn(rest + 1, "0123456789");
        else
            return false;
    }
    return true;
}

bool match_module(const struct module *module, const char *name)
{
    if (!strchr(name, '/'))
        return is_version_of(module_name(module), name) ||
               is_version_of(module->dynamic.soname, name) ||
               (module_is_vdso(module) && strcmp(name, "vdso") == 0);
    /* The maps show real paths, and people type those that ldd prints, or relative ones. */
    char *real = realpath(name, NULL);
    bool matches = strcmp(module->path, name) == 0 || (real && strcmp(module->path, real) == 0);
    free(real);
    return matches;
}

char *match_split_name(const char *what, const char **name)
{
    for (const char *colon = strchr(what, ':'); colon; colon = strchr(colon, ':')) {
        size_t run = strspn(colon, ":");
        const char *bracket = memrchr(what, '[', (size_t)(colon - what));
        bool in_brackets = bracket && !memchr(bracket, ']', (size_t)(colon - bracket));
        if (run == 1 && colon > what && !in_brackets) {
            *name = colon + 1;
            return alloc_substring(what, (size_t)(colon - what));
        }
        colon += run;
    }
    return NULL;
}

char *match_split_offset(const char *what, uint64_t *offset)
{
    const char *plus = strrchr(what, '+');
    if (!plus || plus == what || plus[1] != '0' || tolower((unsigned char)plus[2]) != 'x')
        return NULL;
    size_t digits = strspn(plus + 3, "0123456789abcdefABCDEF");
    if (digits == 0 || plus[3 + digits])
        return NULL;
    *offset = strtoull(plus + 3, NULL, 16);
    return alloc_substring(what, (size_t)(plus - what));
}

bool match_is_glob(const char *pattern)
{
    return strpbrk(pattern, "*?[") != NULL;
}
