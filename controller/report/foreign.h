/* What reports say of inputs that other tools wrote, and what they cannot say. */
#ifndef REPORT_FOREIGN_H
#define REPORT_FOREIGN_H

#include "report/report.h"
#include "report/table.h"

/* Whether any run of PROFILE or its base is Valgrind's. */
bool foreign_has_leak_kinds(const struct profile *profile);

/* Refuse a request that needs what an input's format lacks. */
bool foreign_check(const struct report_request *request, const struct profile *profile,
                   struct error *err);

/* Remark on what the report on VIEW, which is imported, lacks; if it has no rows, on why. */
void foreign_explain(const struct view *view, const struct report_request *request);

/* The parts of --summary. Amending adds to a recording's JSON, and nulls what is unknown. */
void foreign_print_run(const struct profile *profile, const struct run *run, FILE *out);
void foreign_print_totals(const struct view *view, const struct report_request *request, FILE *out);
void foreign_amend_run(const struct profile *profile, const struct run *run, json_t *object);
void foreign_amend_totals(const struct view *view, const struct report_request *request,
                          json_t *object);

#endif
