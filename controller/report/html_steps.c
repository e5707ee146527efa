/* The page's weights: what each stack gained in each step of time.
 *
 * Step K holds the intervals whose middles lie from K steps to K + 1. That is the rule of --from
 * and --to, so any range of steps is a window that they can name. */
#include "report/html.h"

#include "base/alloc.h"
#include "base/clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define MOST_STEPS 600
#define MOST_CHANGES 250000 /* a stack's, in a step; unless that would leave under FEW_STEPS */
#define FEW_STEPS 8

struct grid {
    uint64_t step;
    uint64_t first; /* step */
    size_t count;
};

struct span {
    uint64_t start;
    uint64_t end;
    uint64_t first_middle;
    uint64_t last_middle;
    uint64_t interval; /* the longest */
    size_t count;      /* of intervals */
};

/* Sums a view's intervals, one step after another. */
struct walker {
    const struct view *view;
    size_t *taken;    /* for each run, how many of its intervals */
    double *resident; /* for each run, the step's last reading */
    struct weights *sums;
    bool *is_changed;
    uint32_t *changed;
    size_t changed_count;
    size_t interval_count;
    double high;
};

static void extend_span(struct span *span, const struct profile *profile)
{
    for (const struct run *run = profile->runs; run < profile->runs + profile->run_count; run++) {
        if (!run->shown.count)
            continue;
        const struct interval *first = &profile->timeline.intervals[run->shown.first];
        const struct interval *last = first + run->shown.count - 1;
        if (!span->count || first->start < span->start)
            span->start = first->start;
        if (!span->count || interval_middle(first) < span->first_middle)
            span->first_middle = interval_middle(first);
        if (last->end > span->end)
            span->end = last->end;
        if (interval_middle(last) > span->last_middle)
            span->last_middle = interval_middle(last);
        if (run->interval > span->interval)
            span->interval = run->interval;
        span->count += run->shown.count;
    }
}

static struct walker walker_create(const struct view *view)
{
    return (struct walker){
        .view = view,
        .taken = alloc_zeroed(view->profile->run_count, sizeof(size_t)),
        .resident = alloc_zeroed(view->profile->run_count, sizeof(double)),
        .sums = alloc_zeroed(view->stack_count, sizeof(struct weights)),
        .is_changed = alloc_zeroed(view->stack_count, sizeof(bool)),
        .changed = alloc_zeroed(view->stack_count, sizeof(uint32_t)),
    };
}

static void walker_clear(struct walker *walker)
{
    free(walker->taken);
    free(walker->resident);
    free(walker->sums);
    free(walker->is_changed);
    free(walker->changed);
}

static void add_change(struct walker *walker, uint32_t stack, const struct weights *change)
{
    if (!walker->is_changed[stack]) {
        walker->is_changed[stack] = true;
        walker->changed[walker->changed_count++] = stack;
        walker->sums[stack] = (struct weights){ 0 };
    }
    weights_add(&walker->sums[stack], change);
}

static void add_interval(struct walker *walker, size_t run, size_t index)
{
    const struct profile *profile = walker->view->profile;
    const struct interval *interval = &profile->timeline.intervals[index];
    for (struct unpacker in = timeline_changes(&profile->timeline, index); in.left;) {
        struct weights change;
        uint32_t stack = walker->view->stack_of[unpack_change(&in, profile->stack_count, &change)];
        if (stack != VIEW_NONE)
            add_change(walker, stack, &change);
    }
    if (interval->memory.resident)
        walker->resident[run] = (double)interval->memory.resident;
    walker->high = fmax(walker->high, interval->high);
    walker->interval_count++;
}

static void take_step(struct walker *walker, const struct grid *grid, size_t step)
{
    const struct profile *profile = walker->view->profile;
    while (walker->changed_count)
        walker->is_changed[walker->changed[--walker->changed_count]] = false;
    walker->interval_count = 0;
    walker->high = NAN;
    for (size_t run = 0; run < profile->run_count; run++) {
        const struct extent *shown = &profile->runs[run].shown;
        walker->resident[run] = NAN;
        for (size_t *taken = &walker->taken[run]; *taken < shown->count; ++*taken) {
            size_t index = shown->first + *taken;
            if (interval_middle(&profile->timeline.intervals[index]) / grid->step >
                grid->first + step)
                break;
            add_interval(walker, run, index);
        }
    }
}

/* Stops counting once there are too many. */
static size_t count_changes(const struct view *view, const struct grid *grid)
{
    struct walker walker = walker_create(view);
    size_t count = 0;
    for (size_t step = 0; step < grid->count && count <= MOST_CHANGES; step++) {
        take_step(&walker, grid, step);
        count += walker.changed_count;
    }
    walker_clear(&walker);
    return count;
}

static bool is_small(const struct view *view, const struct grid *grid)
{
    if (grid->count <= 2 * (size_t)FEW_STEPS)
        return true;
    return count_changes(view, grid) + (view->base ? count_changes(view->base, grid) : 0) <=
           MOST_CHANGES;
}

/* The shortest step that keeps the page small: a round number of intervals, in whole ms. */
static struct grid choose_grid(const struct view *view, const struct span *span)
{
    static const uint64_t factors[] = { 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600 };
    uint64_t unit = (span->interval ? (span->interval - 1) / MILLISECOND + 1 : 1) * MILLISECOND;
    struct grid grid = { 0 };
    for (size_t i = 0;; i++) {
        grid.step = i < COUNT_OF(factors) ? unit * factors[i] : grid.step * 2;
        grid.first = span->first_middle / grid.step;
        uint64_t count = span->last_middle / grid.step - grid.first + 1;
        grid.count = (size_t)count;
        if (count <= MOST_STEPS && is_small(view, &grid))
            return grid;
    }
}

static int compare_stacks(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void print_changes(struct walker *walker, FILE *out)
{
    const uint32_t *changed = walker->changed;
    qsort(walker->changed, walker->changed_count, sizeof *changed, compare_stacks);
    fputs("\"stacks\":[", out);
    for (size_t i = 0; i < walker->changed_count; i++)
        html_print_item(i, changed[i] - (i ? changed[i - 1] : 0), out);
    fputc(']', out);
    for (enum weight each = 0; each < WEIGHT_COUNT; each++) {
        if (!(walker->view->weights & WEIGHT_BIT(each)))
            continue;
        fprintf(out, ",\"%s\":[", weight_name(each));
        for (size_t i = 0; i < walker->changed_count; i++)
            html_print_item(i, walker->sums[changed[i]].of[each], out);
        fputc(']', out);
    }
}

/* A sum of resident sizes needs a reading of every run. Their highs need not coincide. */
static void print_readings(const struct walker *walker, FILE *out)
{
    size_t run_count = walker->view->profile->run_count;
    double resident = 0;
    for (size_t run = 0; run < run_count; run++)
        resident += walker->resident[run];
    fprintf(out, ",\"intervals\":%zu,\"resident\":", walker->interval_count);
    html_print_item(0, resident, out);
    fputs(",\"high\":", out);
    html_print_item(0, run_count == 1 && walker->view->facts ? walker->high : NAN, out);
}

/* Without a GRID, the totals make one step. */
static void print_side(const char *key, const struct view *view, const struct grid *grid, FILE *out)
{
    struct walker walker = walker_create(view);
    fprintf(out, ",\n\"%s\":[", key);
    for (size_t step = 0; step < (grid ? grid->count : 1); step++) {
        fputs(step ? ",\n{" : "{", out);
        if (grid)
            take_step(&walker, grid, step);
        for (uint32_t i = 0; !grid && i < view->stack_count; i++)
            add_change(&walker, i, &view->stacks[i].total);
        print_changes(&walker, out);
        if (grid)
            print_readings(&walker, out);
        fputc('}', out);
    }
    fputc(']', out);
    walker_clear(&walker);
}

void html_print_steps(const struct view *view, FILE *out)
{
    struct span span = { 0 };
    if (view->profile->keeps_timeline && !view->is_imported) {
        extend_span(&span, view->profile);
        if (view->base)
            extend_span(&span, view->base->profile);
    }
    struct grid grid = { 0 };
    if (span.count) {
        grid = choose_grid(view, &span);
        fprintf(out,
                ",\n\"time\":{\"step\":%" PRIu64 ",\"first\":%" PRIu64 ",\"start\":%" PRIu64
                ",\"end\":%" PRIu64 "}",
                grid.step / MILLISECOND, grid.first, span.start / MILLISECOND,
                span.end / MILLISECOND + (span.end % MILLISECOND != 0));
    }
    print_side("input", view, span.count ? &grid : NULL, out);
    if (view->base)
        print_side("base", view->base, span.count ? &grid : NULL, out);
}
