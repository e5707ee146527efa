/* The part of --summary that is about followed blocks. VIEW must have facts. */
#ifndef REPORT_HOLDINGS_H
#define REPORT_HOLDINGS_H

#include "report/table.h"

void holdings_print(const struct view *view, bool is_filtered, FILE *out);
void holdings_set_json(const struct view *view, json_t *summary);

#endif
