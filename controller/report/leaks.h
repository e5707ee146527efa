/* What other reports take from --leaks. */
#ifndef REPORT_LEAKS_H
#define REPORT_LEAKS_H

#include "report/report.h"

/* Print the leaks that only VIEW's base has, as --leaks --json prints rows. There are none if the
 * input shows too little for a verdict. */
void leaks_print_cured(const struct view *view, const struct report_request *request, FILE *out);

#endif
