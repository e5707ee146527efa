#include "cli/values.h"

#include "base/clock.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define DAY (86400 * SECOND)
#define MOST_DAYS 3650

bool value_count(const char *text, uint64_t least, uint64_t most, uint64_t *count,
                 struct error *err)
{
    errno = 0;
    *count = strtoull(text, NULL, 10);
    if (*text && !text[strspn(text, DIGITS)] && !errno && *count >= least && *count <= most)
        return true;
    char low[TEXT_NUMBER_SIZE];
    char high[TEXT_NUMBER_SIZE];
    return error_set(err, "expected a whole number from %s to %s", text_count(low, least),
                     text_count(high, most));
}

/* 0 if there is no such unit. */
static uint64_t unit_length(const char *name)
{
    static const struct {
        const char *name;
        uint64_t length;
    } units[] = {
        { "", SECOND },       { "ms", MILLISECOND },  { "s", SECOND },
        { "m", 60 * SECOND }, { "h", 3600 * SECOND }, { "d", DAY },
    };
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcmp(name, units[i].name) == 0)
            return units[i].length;
    }
    return 0;
}

static const char *skip_decimal(const char *text)
{
    const char *end = text + strspn(text, DIGITS);
    if (*end == '.' && strspn(end + 1, DIGITS))
        end += 1 + strspn(end + 1, DIGITS);
    return end;
}

bool value_time(const char *text, uint64_t least, uint64_t *nanoseconds, struct error *err)
{
    const char *end = skip_decimal(text);
    uint64_t unit = unit_length(end);
    if (end == text || !unit)
        return error_set(err, "expected a time such as 30, 0.5, 200ms, 90s, 10m or 2h");
    double time = round(strtod(text, NULL) * (double)unit);
    if (time < (double)least || time > (double)(MOST_DAYS * DAY)) {
        char low[TEXT_NUMBER_SIZE];
        return error_set(err, "expected a time from %s to %d days", text_duration(low, least),
                         MOST_DAYS);
    }
    *nanoseconds = (uint64_t)time;
    return true;
}

bool value_size(const char *text, uint64_t most, uint64_t *bytes, struct error *err)
{
    static const char letters[] = "KMGT";
    const char *end = skip_decimal(text);
    const char *letter = *end ? strchr(letters, toupper((unsigned char)*end)) : NULL;
    const char *rest = letter ? end + 1 : end;
    bool has_unit = !*rest || strcasecmp(rest, "B") == 0 || (letter && strcasecmp(rest, "iB") == 0);
    double size = ldexp(strtod(text, NULL), letter ? 10 * (int)(letter - letters + 1) : 0);
    if (end == text || !has_unit || (!letter && size != floor(size)))
        return error_set(err, "expected a size such as 4096, 64K or 2MiB");
    char high[TEXT_NUMBER_SIZE];
    if (size > (double)most)
        return error_set(err, "expected a size of at most %s", text_size(high, (double)most));
    *bytes = (uint64_t)ceil(size);
    return true;
}
