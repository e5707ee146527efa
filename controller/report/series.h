/* Sums of stacks over the time line of one run, as the trend test takes them. */
#ifndef REPORT_SERIES_H
#define REPORT_SERIES_H

#include "profile/view.h"
#include "report/trend.h"

/* RUN must show at least TREND_LEAST_INTERVALS intervals. */
struct trend_axis series_axis(const struct profile *profile, const struct run *run);

/* Fill the COUNT zeroed SERIES in one pass. SERIES_OF says for each of the view's stacks which it
 * belongs to, or VIEW_NONE. */
void series_fill(const struct view *view, const struct run *run, const struct trend_axis *axis,
                 const uint32_t *series_of, struct trend_series *series, size_t count);

/* What each of the view's stacks gained in what RUN shows. The caller frees it. */
struct weights *series_gains(const struct view *view, const struct run *run);

#endif
