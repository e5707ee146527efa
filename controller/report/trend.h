/* Whether a series of live bytes, or blocks, grows steadily. docs/reports.md gives the rules. */
#ifndef REPORT_TREND_H
#define REPORT_TREND_H

#include "profile/weight.h"

#include <stddef.h>

#define TREND_LEAST_INTERVALS 8
#define TREND_MOST_POINTS 65

/* What the series of one run share. A point is the window's start, or stands for the ends of one or
 * more intervals. */
struct trend_axis {
    enum weight level;
    size_t count;
    size_t middle;                   /* the point nearest to half time */
    double times[TREND_MOST_POINTS]; /* in seconds since the run began */
    double end;
    double interval; /* the mean length */
};

struct trend_series {
    double lows[TREND_MOST_POINTS]; /* the least level that each point stands for */
    struct weights start;           /* the totals since the run began */
    struct weights middle;
    struct weights end;
};

struct trend {
    double rate;   /* each second */
    double margin; /* of the rate, at 95% */
};

bool trend_find(const struct trend_axis *axis, const struct trend_series *series,
                struct trend *trend);

#endif
