/* --pprof: a gzipped profile.proto, with a value for each weight. */
#ifndef REPORT_PPROF_H
#define REPORT_PPROF_H

#include "report/report.h"

void report_pprof(const struct view *view, const struct report_request *request, FILE *out);

#endif
