#include "report/census_sum.h"

#include <math.h>

static void add_amount(struct live_amount *sum, struct live_amount more, double sign)
{
    sum->bytes += sign * more.bytes;
    sum->blocks += sign * more.blocks;
}

static double weigh(struct live_amount amount, enum weight weight)
{
    return weight == WEIGHT_LIVE_BYTES ? amount.bytes : amount.blocks;
}

void census_sum_add_row(struct census_sum *sum, const struct moment *moment,
                        const struct census_row *row)
{
    struct live_amount amount = { row->bytes, row->blocks };
    add_amount(moment->is_base ? &sum->base : &sum->own, amount, moment->is_opening ? -1 : 1);
    if (!moment->is_base && !moment->is_opening) {
        add_amount(&sum->closing, amount, 1);
        sum->ages += row->ages;
    }
    sum->variance += row->variance;
    sum->levels += row->bytes > 0 ? row->bytes : row->blocks;
}

void census_sum_add(struct census_sum *sum, const struct census_sum *more)
{
    add_amount(&sum->own, more->own, 1);
    add_amount(&sum->base, more->base, 1);
    add_amount(&sum->closing, more->closing, 1);
    sum->ages += more->ages;
    sum->variance += more->variance;
    sum->levels += more->levels;
}

double census_sum_amount(const struct census_sum *sum, enum weight weight)
{
    return weigh(sum->own, weight) - weigh(sum->base, weight);
}

bool census_sum_counts(const struct census_sum *sum)
{
    return fabs(census_sum_amount(sum, WEIGHT_LIVE_BYTES)) >= 0.5 ||
           fabs(census_sum_amount(sum, WEIGHT_LIVE_BLOCKS)) >= 0.5;
}

double census_sum_whole(const struct census_sum *total, const struct view *view)
{
    return weigh(view->base ? total->base : total->own, view->weight);
}

double census_sum_margin(const struct census_sum *sum)
{
    return facts_margin_of(sum->variance, sum->variance / fmax(sum->levels, 1));
}

double census_sum_age(const struct census_sum *sum, const struct view *view)
{
    if (view->is_imported || sum->closing.blocks <= 0)
        return NAN;
    return fmin(fmax(sum->ages / sum->closing.blocks / 1000, 0), 0x1p32);
}

void census_sum_print_total(const struct census_sum *total, const struct view *view, FILE *out)
{
    char number[TEXT_NUMBER_SIZE];
    fprintf(out, "total %s: %s", weight_name(view->weight),
            text_amount(number, weigh(total->own, view->weight)));
    if (view->base) {
        fprintf(out, " (%s", table_amount(number, view, census_sum_amount(total, view->weight)));
        fprintf(out, " from %s in the base)", text_amount(number, census_sum_whole(total, view)));
    }
    fputc('\n', out);
}

/* To three decimals, or null. */
static json_t *json_of_mean(double mean)
{
    return isfinite(mean * 1000) ? json_real(round(mean * 1000) / 1000) : json_null();
}

void census_sum_set_json(const struct census_sum *sum, const struct census_sum *total,
                         const struct view *view, json_t *object)
{
    bool has_sizes = view->level == WEIGHT_LIVE_BYTES;
    double amount = census_sum_amount(sum, view->weight);
    json_object_set_new(
        object, "live_bytes",
        table_json_amount(has_sizes ? census_sum_amount(sum, WEIGHT_LIVE_BYTES) : NAN));
    json_object_set_new(object, "live_blocks",
                        table_json_amount(census_sum_amount(sum, WEIGHT_LIVE_BLOCKS)));
    json_object_set_new(object, "percent",
                        json_real(table_percent(amount, census_sum_whole(total, view))));
    json_object_set_new(object, "margin",
                        table_json_amount(view->is_imported ? NAN : census_sum_margin(sum)));
    json_object_set_new(object, "mean_size",
                        json_of_mean(has_sizes && sum->closing.blocks > 0
                                         ? sum->closing.bytes / sum->closing.blocks
                                         : NAN));
    json_object_set_new(object, "mean_age", json_of_mean(census_sum_age(sum, view)));
    if (view->base) {
        json_object_set_new(object, "before", table_json_amount(weigh(sum->base, view->weight)));
        json_object_set_new(object, "after", table_json_amount(weigh(sum->own, view->weight)));
    }
}
