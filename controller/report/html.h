/* --html: the page of report/page/, with a profile's data in it as JSON. page/profile.js describes
 * the data. */
#ifndef REPORT_HTML_H
#define REPORT_HTML_H

#include "report/report.h"

/* Each of these prints members of the data's object, with a comma before each. */

/* "names", "nodes" and "stacks". TOP is the view that --top takes of the same profile. */
void html_print_stacks(const struct view *view, const struct view *top, FILE *out);

/* "time", "input" and "base". */
void html_print_steps(const struct view *view, FILE *out);

/* The item at INDEX of an array, exactly; null for NAN. */
void html_print_item(size_t index, double number, FILE *out);

#endif
