/* The rows of censuses, summed over inputs, windows and the base. */
#ifndef REPORT_CENSUS_SUM_H
#define REPORT_CENSUS_SUM_H

#include "report/moments.h"
#include "report/table.h"

struct live_amount {
    double bytes, blocks;
};

/* A zeroed one is empty. */
struct census_sum {
    struct live_amount own, base; /* each is a change, if the window has a start */
    struct live_amount closing;   /* what the inputs have live at their ends, with its ages */
    double ages;                  /* milliseconds */
    double variance, levels;      /* of all the rows, whatever their signs */
};

void census_sum_add_row(struct census_sum *sum, const struct moment *moment,
                        const struct census_row *row);
void census_sum_add(struct census_sum *sum, const struct census_sum *more);

/* Less the base's. WEIGHT is a live one. */
double census_sum_amount(const struct census_sum *sum, enum weight weight);

/* Whether it shows as more than zeros. */
bool census_sum_counts(const struct census_sum *sum);

/* What percentages are of, as view_whole(). */
double census_sum_whole(const struct census_sum *total, const struct view *view);

/* Of the bytes, or of the blocks without sizes. */
double census_sum_margin(const struct census_sum *sum);

/* In seconds; NAN if it is unknown. */
double census_sum_age(const struct census_sum *sum, const struct view *view);

/* The line "total live-bytes: ...". */
void census_sum_print_total(const struct census_sum *total, const struct view *view, FILE *out);

/* Set the amounts, "percent", "mean_size" and "mean_age", and with a base "before" and "after". */
void census_sum_set_json(const struct census_sum *sum, const struct census_sum *total,
                         const struct view *view, json_t *object);

#endif
