/* --history: the time line, a row for each interval or step. */
#include "report/report.h"

#include "base/clock.h"
#include "base/text.h"
#include "report/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define GROWERS_SHOWN 3

/* An interval, and the row that it falls in. */
struct slot {
    uint64_t row;
    size_t interval;
    bool is_base;
};

struct row {
    uint64_t start;
    uint64_t end;
    uint64_t hits;
    uint64_t lost;
    struct weights total;
    struct footprint memory; /* at its end, if there is one run */
    struct ranked *growers;
    size_t grower_count;
};

struct history {
    const struct view *view;
    uint32_t *culprits; /* a label for each of the view's stacks */
    size_t *places;     /* for each label, its place among the row's growers, if it has one */
    struct row row;
    bool has_level; /* the weight is a live one */
    double level;   /* its sum over the rows so far */
    int width;      /* of the columns of numbers */
};

static int compare_slots(const void *left, const void *right)
{
    const struct slot *a = left;
    const struct slot *b = right;
    if (a->row != b->row)
        return a->row < b->row ? -1 : 1;
    return (a->interval > b->interval) - (a->interval < b->interval);
}

static size_t add_slots(const struct profile *profile, uint64_t step, bool is_base,
                        struct slot *slots, size_t count)
{
    for (const struct run *run = profile->runs; run < profile->runs + profile->run_count; run++) {
        for (size_t i = run->shown.first; i < run->shown.first + run->shown.count; i++) {
            uint64_t middle = interval_middle(&profile->timeline.intervals[i]);
            slots[count++] = (struct slot){ step ? middle / step : i, i, is_base };
        }
    }
    return count;
}

static uint64_t longest_interval(const struct profile *profile, uint64_t longest)
{
    for (size_t i = 0; profile && i < profile->run_count; i++)
        longest = profile->runs[i].interval > longest ? profile->runs[i].interval : longest;
    return longest;
}

/* Intervals close a little late, so each goes to the step that holds its middle. Several runs are
 * laid over each other from their starts, by default in steps of their longest interval. */
static struct slot *arrange(const struct profile *profile, uint64_t step, size_t *count)
{
    const struct profile *base = profile->base;
    if (!step && (profile->run_count > 1 || base))
        step = longest_interval(base, longest_interval(profile, 0));
    struct slot *slots =
        alloc_zeroed(profile->timeline.count + (base ? base->timeline.count : 0), sizeof *slots);
    *count = add_slots(profile, step, false, slots, 0);
    if (base)
        *count = add_slots(base, step, true, slots, *count);
    qsort(slots, *count, sizeof *slots, compare_slots);
    return slots;
}

static void add_growth(struct history *history, uint32_t label, double growth)
{
    struct row *row = &history->row;
    const char *name = interner_get(&history->view->labels, label);
    size_t *place = &history->places[label];
    if (*place >= row->grower_count || row->growers[*place].name != name) {
        *place = row->grower_count++;
        row->growers[*place] = (struct ranked){ name, 0 };
    }
    row->growers[*place].weight += growth;
}

static void add_interval(struct history *history, const struct slot *slot)
{
    const struct view *base = history->view->base;
    const struct view *view = base && slot->is_base ? base : history->view;
    size_t index = slot->interval;
    const struct interval *interval = &view->profile->timeline.intervals[index];
    struct row *row = &history->row;
    row->start = interval->start < row->start ? interval->start : row->start;
    row->end = interval->end > row->end ? interval->end : row->end;
    if (!slot->is_base) {
        row->hits = profile_add_counts(row->hits, interval->hits);
        row->lost = profile_add_counts(row->lost, interval->lost);
        if (view->profile->run_count == 1)
            row->memory = interval->memory;
    }
    for (struct unpacker in = timeline_changes(&view->profile->timeline, index); in.left;) {
        struct weights change;
        uint32_t stack = view->stack_of[unpack_change(&in, view->profile->stack_count, &change)];
        for (size_t i = 0; slot->is_base && i < WEIGHT_COUNT; i++)
            change.of[i] = -change.of[i];
        if (stack != VIEW_NONE) {
            weights_add(&row->total, &change);
            add_growth(history, history->culprits[stack], change.of[view->weight]);
        }
    }
}

static void keep_top_growers(struct row *row)
{
    table_rank(row->growers, row->grower_count);
    size_t kept = 0;
    while (kept < GROWERS_SHOWN && kept < row->grower_count && row->growers[kept].weight >= 0.5)
        kept++;
    row->grower_count = kept;
}

static void print_time(uint64_t time, FILE *out)
{
    uint64_t hundredths = (time + 5 * MILLISECOND) / (10 * MILLISECOND);
    uint64_t seconds = hundredths / 100;
    fprintf(out, "%02" PRIu64 ":%02" PRIu64 ":%02" PRIu64 ".%02" PRIu64 "  ", seconds / 3600,
            seconds / 60 % 60, seconds % 60, hundredths % 100);
}

static void print_heading(const struct history *history, FILE *out)
{
    int width = history->width;
    const char *weight = weight_name(history->view->weight);
    fprintf(out, "%-11s  %-11s  %*s  ", "from", "to", width, "hits");
    if (history->has_level)
        fprintf(out, "%*s  ", width, "change");
    fprintf(out, "%*s  ", width, weight);
    fprintf(out, "%sgrew most\n", history->view->facts ? "  resident  " : "");
}

static void print_text(const struct history *history, size_t index, FILE *out)
{
    const struct row *row = &history->row;
    enum weight weight = history->view->weight;
    int width = history->width;
    char number[TEXT_NUMBER_SIZE];
    if (!index)
        print_heading(history, out);
    print_time(row->start, out);
    print_time(row->end, out);
    fprintf(out, "%*s  ", width, text_count(number, row->hits));
    fprintf(out, "%*s", width, table_amount(number, history->view, row->total.of[weight]));
    if (history->has_level)
        fprintf(out, "  %*s", width, table_amount(number, history->view, history->level));
    if (history->view->facts)
        fprintf(out, "  %10s",
                row->memory.resident ? text_size(number, (double)row->memory.resident) : "-");
    for (size_t i = 0; i < row->grower_count; i++)
        fprintf(out, "%s%s +%s", i ? ", " : "  ", row->growers[i].name,
                text_amount(number, row->growers[i].weight));
    fputc('\n', out);
}

static void set_memory(const struct history *history, json_t *object)
{
    const struct footprint *memory = &history->row.memory;
    json_object_set_new(object, "live",
                        table_json_amount(history->has_level ? history->level : NAN));
    json_object_set_new(object, "resident_bytes",
                        table_json_amount(memory->resident ? (double)memory->resident : NAN));
    json_object_set_new(object, "anonymous_bytes",
                        table_json_amount(memory->resident ? (double)memory->anonymous : NAN));
}

static json_t *json_of(const struct history *history)
{
    const struct row *row = &history->row;
    enum weight weight = history->view->weight;
    json_t *growers = json_array();
    for (size_t i = 0; i < row->grower_count; i++)
        json_array_append_new(growers, json_pack("{ss so}", "name", row->growers[i].name, "weight",
                                                 table_json_amount(row->growers[i].weight)));
    json_t *object = json_pack(
        "{sf sf sI sI so so so}", "start", (double)row->start / (double)SECOND, "end",
        (double)row->end / (double)SECOND, "hits", (json_int_t)row->hits, "lost",
        (json_int_t)row->lost, "samples", table_json_amount(row->total.of[WEIGHT_SAMPLES]),
        "weight", table_json_amount(row->total.of[weight]), "grew", growers);
    if (history->view->facts)
        set_memory(history, object);
    return object;
}

void report_history(const struct view *view, const struct report_request *request, FILE *out)
{
    double hits = (double)profile_hit_count(view->profile);
    double total = fmax(view->total.of[view->weight], view_whole(view));
    bool has_level = WEIGHT_BIT(view->weight) & WEIGHTS_LIVE;
    for (size_t i = 0; has_level && i < view->profile->run_count; i++)
        total = fmax(total, view->profile->runs[i].shown.peak);
    struct history history = {
        .view = view,
        .culprits = alloc_zeroed(view->stack_count, sizeof(uint32_t)),
        .places = alloc_zeroed(view->labels.count, sizeof(size_t)),
        .has_level = has_level,
        .width = table_width(weight_name(view->weight),
                             fmax(hits, total) * (has_level || view->base ? -1 : 1)),
    };
    for (size_t i = 0; i < view->stack_count; i++)
        history.culprits[i] = view_culprit(view, &view->stacks[i]);
    struct ranked *growers = alloc_zeroed(view->labels.count, sizeof *growers);
    size_t count = 0;
    struct slot *slots = arrange(view->profile, request->step, &count);

    size_t rows = 0;
    for (size_t next = 0; next < count && !ferror(out); rows++) {
        history.row = (struct row){ .start = UINT64_MAX, .growers = growers };
        for (uint64_t row = slots[next].row; next < count && slots[next].row == row; next++)
            add_interval(&history, &slots[next]);
        history.level += history.row.total.of[view->weight];
        keep_top_growers(&history.row);
        if (request->json)
            table_json_row(out, rows, json_of(&history));
        else
            print_text(&history, rows, out);
    }
    if (request->json)
        table_json_finish(out, rows);
    free(slots);
    free(growers);
    free(history.places);
    free(history.culprits);
}
