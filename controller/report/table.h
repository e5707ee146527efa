/* What the table reports share: ranking, shares, and JSON output. */
#ifndef REPORT_TABLE_H
#define REPORT_TABLE_H

#include "base/text.h"
#include "profile/view.h"

#include <jansson.h>
#include <stdio.h>

struct ranked {
    const char *name; /* borrowed */
    double weight;
};

/* Heaviest first, and then by name. */
void table_rank(struct ranked *rows, size_t count);

/* 0 if WHOLE is. */
double table_percent(double part, double whole);

/* The width of a column with HEADING, and amounts as long as WIDEST. */
int table_width(const char *heading, double widest);

/* Say that the report OPTION left out rows, if it did. */
void table_print_rest(FILE *out, const char *option, size_t shown, size_t available);

/* As text_amount(), with a plus sign if VIEW shows differences. */
char *table_amount(char out[TEXT_NUMBER_SIZE], const struct view *view, double amount);

/* One line of the summary, cleaned. */
void table_print_field(FILE *out, const char *heading, const char *format, ...) PRINTF_LIKE(3, 4);

const char *table_json_key(enum weight weight);

/* AMOUNT, rounded to a whole number; null for NAN. */
json_t *table_json_amount(double amount);

/* One of the profile's strings, cleaned, or null if it is empty. */
json_t *table_json_string(const struct profile *profile, uint32_t string);

/* Print an array one row at a time, so that a long one needs no memory. INDEX counts from 0, and
 * ROW is released. Finish with the number of rows. */
void table_json_row(FILE *out, size_t index, json_t *row);
void table_json_finish(FILE *out, size_t count);

/* Print a whole document, and release it. */
void table_json_document(FILE *out, json_t *document);

#endif
