#include "profile/filter.h"

#include <stddef.h>

enum {
    FOCUSED = 1,
    IGNORED = 2,
};

bool filter_compile_one(regex_t *regex, const char *option, const char *pattern, struct error *err)
{
    int code = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);
    if (code == 0)
        return true;
    char cause[128];
    regerror(code, regex, cause, sizeof cause);
    return error_set(err, "%s '%.200s' is not a valid regular expression: %s", option, pattern,
                     cause);
}

static bool compile(regex_t *regex, bool *is_compiled, const char *option, const char *pattern,
                    struct error *err)
{
    *is_compiled = pattern && filter_compile_one(regex, option, pattern, err);
    return *is_compiled || !pattern;
}

bool filter_compile(struct filter *filter, const char *focus, const char *ignore, struct error *err)
{
    *filter = (struct filter){ 0 };
    if (compile(&filter->focus, &filter->has_focus, "--focus", focus, err) &&
        compile(&filter->ignore, &filter->has_ignore, "--ignore", ignore, err))
        return true;
    filter_clear(filter);
    return false;
}

void filter_clear(struct filter *filter)
{
    if (filter->has_focus)
        regfree(&filter->focus);
    if (filter->has_ignore)
        regfree(&filter->ignore);
    *filter = (struct filter){ 0 };
}

uint8_t filter_marks(const struct filter *filter, const char *name)
{
    uint8_t marks = 0;
    if (filter->has_focus && regexec(&filter->focus, name, 0, NULL, 0) == 0)
        marks |= FOCUSED;
    if (filter->has_ignore && regexec(&filter->ignore, name, 0, NULL, 0) == 0)
        marks |= IGNORED;
    return marks;
}

bool filter_keeps(const struct filter *filter, uint8_t marks)
{
    return !(marks & IGNORED) && (!filter->has_focus || marks & FOCUSED);
}
