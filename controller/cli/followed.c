#include "cli/followed.h"

#include "base/alloc.h"
#include "cli/values.h"

#include <stdlib.h>
#include <string.h>

#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyz"

/* The comma of the first ",KEY=" in VALUE, or its end. C++ names hold commas, but none like it. */
static const char *find_setting(const char *value)
{
    const char *comma = strchrnul(value, ',');
    for (; *comma; comma = strchrnul(comma + 1, ',')) {
        const char *key = comma + 1 + strspn(comma + 1, " ");
        size_t length = strspn(key, WORD_LETTERS);
        if (length && key[length] == '=' && strncmp(key, "operator=", length + 1) != 0)
            break;
    }
    return comma;
}

static bool parse_position(const char *text, size_t length, unsigned *position, struct error *err)
{
    char *digits = alloc_substring(text, length);
    uint64_t number = 0;
    bool ok = value_count(digits, 1, ENGINE_MAX_ARGUMENT, &number, err);
    free(digits);
    *position = (unsigned)number;
    return ok || error_set(err, "expected the position of an argument, from 1 to %d",
                           ENGINE_MAX_ARGUMENT);
}

/* Add FUNCTION under the name that runs from VALUE to END. */
static bool add(struct followed_function *list, size_t *count, struct followed_function function,
                const char *value, const char *end, struct error *err)
{
    if (end == value)
        return error_set(err, "expected a function before the comma");
    function.what = alloc_substring(value, (size_t)(end - value));
    list[(*count)++] = function;
    for (size_t i = 0; i + 1 < *count; i++) {
        if (strcmp(list[i].what, function.what) == 0)
            return error_set(err, "that function is given twice");
    }
    return true;
}

bool followed_add_alloc(struct options *options, const char *value, struct error *err)
{
    struct engine_config *sampling = &options->sampling;
    struct followed_function function = { 0 };
    const char *setting = find_setting(value);
    if (*setting) {
        if (strncmp(setting, ",size=", strlen(",size=")) != 0)
            return error_set(err, "expected WHAT, WHAT,size=A or WHAT,size=A*B");
        const char *size = setting + strlen(",size=");
        const char *star = strchrnul(size, '*');
        if (!parse_position(size, (size_t)(star - size), &function.size_argument, err) ||
            (*star && !parse_position(star + 1, strlen(star + 1), &function.count_argument, err)))
            return false;
    }
    if (sampling->alloc_count && !sampling->allocs[0].size_argument != !function.size_argument)
        return error_set(err, "bytes and blocks cannot be summed; give size= to every --alloc, or "
                              "to none");
    return add(sampling->allocs, &sampling->alloc_count, function, value, setting, err);
}

bool followed_add_free(struct options *options, const char *value, struct error *err)
{
    struct engine_config *sampling = &options->sampling;
    struct followed_function function = { .pointer_argument = 1 };
    const char *setting = find_setting(value);
    if (*setting) {
        if (strncmp(setting, ",ptr=", strlen(",ptr=")) != 0)
            return error_set(err, "expected WHAT or WHAT,ptr=A");
        const char *position = setting + strlen(",ptr=");
        if (!parse_position(position, strlen(position), &function.pointer_argument, err))
            return false;
    }
    return add(sampling->frees, &sampling->free_count, function, value, setting, err);
}
