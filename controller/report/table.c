#include "report/table.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Enough for a day in nanoseconds, and too few to show the noise of binary fractions. */
#define JSON_STYLE JSON_REAL_PRECISION(15)

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left;
    const struct ranked *b = right;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return strcmp(a->name, b->name);
}

void table_rank(struct ranked *rows, size_t count)
{
    qsort(rows, count, sizeof *rows, compare_ranked);
}

double table_percent(double part, double whole)
{
    return fabs(whole) > 1e-9 && part != 0 ? 100 * part / fabs(whole) : 0;
}

int table_width(const char *heading, double widest)
{
    char number[TEXT_NUMBER_SIZE];
    size_t width = strlen(text_amount(number, widest));
    return (int)(width > strlen(heading) ? width : strlen(heading));
}

void table_print_rest(FILE *out, const char *option, size_t shown, size_t available)
{
    if (shown < available)
        fprintf(out, "(%zu more; --%s=%zu shows all)\n", available - shown, option, available);
}

char *table_amount(char out[TEXT_NUMBER_SIZE], const struct view *view, double amount)
{
    char number[TEXT_NUMBER_SIZE];
    snprintf(out, TEXT_NUMBER_SIZE, "%s%.30s", view->base && amount >= 0.5 ? "+" : "",
             text_amount(number, amount));
    return out;
}

void table_print_field(FILE *out, const char *heading, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = alloc_vprintf(format, args);
    va_end(args);
    char *clean = text_clean(text);
    fprintf(out, "%-10s %s\n", heading, clean);
    free(clean);
    free(text);
}

const char *table_json_key(enum weight weight)
{
    if (weight == WEIGHT_LIVE_BYTES)
        return "live_bytes";
    return weight == WEIGHT_LIVE_BLOCKS ? "live_blocks" : weight_name(weight);
}

json_t *table_json_amount(double amount)
{
    if (isnan(amount))
        return json_null();
    return alloc_checked(fabs(amount) < 0x1p63 ? json_integer(llround(amount)) : json_real(amount));
}

json_t *table_json_string(const struct profile *profile, uint32_t string)
{
    if (!string)
        return json_null();
    char *clean = text_clean(profile_string(profile, string));
    json_t *value = alloc_checked(json_string(clean));
    free(clean);
    return value;
}

void table_json_row(FILE *out, size_t index, json_t *row)
{
    fputs(index ? ",\n  " : "[\n  ", out);
    json_dumpf(alloc_checked(row), out, JSON_STYLE);
    json_decref(row);
}

void table_json_finish(FILE *out, size_t count)
{
    fputs(count ? "\n]\n" : "[]\n", out);
}

void table_json_document(FILE *out, json_t *document)
{
    json_dumpf(alloc_checked(document), out, JSON_STYLE | JSON_INDENT(2));
    fputc('\n', out);
    json_decref(document);
}
