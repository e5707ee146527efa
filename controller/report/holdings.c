#include "report/holdings.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>

#define NOTABLE_GROWTH 0x1p20 /* bytes; less is stacks, buffers and the allocator's slack */
#define BLOCK_OVERHEAD                                                                             \
    16 /* bytes, in glibc's and musl's malloc: a header, and half of a rounding */

/* Of all the stacks, whatever the filters keep. */
struct holdings {
    struct weights total;
    struct facts facts;
    double peak;
    uint64_t lost_releases;
    uint64_t overflowed;
    bool has_readings; /* of every run, at both ends */
    double resident;   /* at the last readings */
    double anonymous;
    double resident_growth;
    double anonymous_growth;
    double live_growth; /* between the same readings */
};

static void add_run(struct holdings *sums, const struct extent *shown)
{
    const struct footprint *first = &shown->opening.memory;
    const struct footprint *last = &shown->closing.memory;
    sums->peak += shown->peak;
    sums->lost_releases = profile_add_counts(sums->lost_releases, shown->lost_releases);
    sums->overflowed = profile_add_counts(sums->overflowed, shown->overflowed);
    sums->has_readings = sums->has_readings && first->resident && last->resident;
    sums->resident += (double)last->resident;
    sums->anonymous += (double)last->anonymous;
    sums->resident_growth += (double)last->resident - (double)first->resident;
    sums->anonymous_growth += (double)last->anonymous - (double)first->anonymous;
    sums->live_growth += shown->closing.live - shown->opening.live;
}

static struct holdings add_up(const struct profile *profile)
{
    struct holdings sums = { .has_readings = true };
    for (size_t i = 0; i < profile->stack_count; i++) {
        weights_add(&sums.total, &profile->stacks[i].total);
        if (i < profile->fact_capacity)
            facts_add(&sums.facts, &profile->facts[i]);
    }
    for (size_t i = 0; i < profile->run_count; i++)
        add_run(&sums, &profile->runs[i].shown);
    return sums;
}

/* NAN if there is no growth to explain. */
static double explained_percent(const struct view *view, const struct holdings *sums)
{
    return sums->has_readings && view->level == WEIGHT_LIVE_BYTES && sums->anonymous_growth > 0
               ? table_percent(sums->live_growth, sums->anonymous_growth)
               : NAN;
}

static void describe(const struct view *view, const struct facts *facts,
                     const struct weights *total, bool is_live, struct buffer *text)
{
    char number[TEXT_NUMBER_SIZE];
    char size[TEXT_NUMBER_SIZE];
    enum weight bytes = is_live ? WEIGHT_LIVE_BYTES : WEIGHT_BYTES;
    enum weight blocks = is_live ? WEIGHT_LIVE_BLOCKS : WEIGHT_CALLS;
    bool has_sizes = view->weights & WEIGHT_BIT(bytes);
    double margin = view_margin(view, facts, total, has_sizes ? bytes : blocks);
    if (has_sizes)
        buffer_printf(text, "%s (%s bytes) in ", text_size(size, total->of[bytes]),
                      text_amount(number, total->of[bytes]));
    buffer_printf(text, "%s block%s", text_amount(number, total->of[blocks]),
                  round(total->of[blocks]) == 1 ? "" : "s");
    if (margin >= 0.5)
        buffer_printf(text, ", +/-%s",
                      has_sizes ? text_size(size, margin) : text_amount(number, margin));
}

static void print_amounts(const struct view *view, const struct facts *facts,
                          const struct weights *total, bool is_selection, FILE *out)
{
    for (int is_live = 0; is_live < 2; is_live++) {
        struct buffer text = { 0 };
        const char *heading = is_live ? "live" : "allocated";
        if (is_selection)
            buffer_printf(&text, "%s: ", heading);
        describe(view, facts, total, is_live, &text);
        table_print_field(out, is_selection ? "selected" : heading, "%s", buffer_text(&text));
        buffer_clear(&text);
    }
}

static void print_peak(const struct view *view, const struct holdings *sums, FILE *out)
{
    char amount[TEXT_NUMBER_SIZE];
    char time[TEXT_NUMBER_SIZE];
    const char *unit = view->level == WEIGHT_LIVE_BYTES ? "" : " blocks";
    if (view->level == WEIGHT_COUNT)
        return;
    if (*unit)
        text_amount(amount, sums->peak);
    else
        text_size(amount, sums->peak);
    if (view->profile->run_count > 1)
        table_print_field(out, "peak", "%s%s, the sum of each input's own", amount, unit);
    else
        table_print_field(out, "peak", "%s%s, at %s", amount, unit,
                          text_duration(time, view->profile->runs->shown.peak_time));
}

static void print_growth(const struct view *view, const struct holdings *sums, FILE *out)
{
    char now[TEXT_NUMBER_SIZE];
    char growth[TEXT_NUMBER_SIZE];
    if (!sums->has_readings)
        return;
    table_print_field(out, "resident", "%s (%s%s)", text_size(now, sums->resident),
                      sums->resident_growth < 0 ? "" : "+",
                      text_size(growth, sums->resident_growth));
    table_print_field(out, "anonymous", "%s (%s%s)", text_size(now, sums->anonymous),
                      sums->anonymous_growth < 0 ? "" : "+",
                      text_size(growth, sums->anonymous_growth));
    double percent = explained_percent(view, sums);
    double margin = view_margin(view, &sums->facts, &sums->total, WEIGHT_LIVE_BYTES);
    bool is_notable = sums->anonymous_growth >= NOTABLE_GROWTH;
    if (view->level != WEIGHT_LIVE_BYTES)
        return;
    if (isnan(percent))
        table_print_field(out, "growth", "none in anonymous memory");
    else if (percent > 100)
        table_print_field(out, "growth", "the live bytes explain all of the anonymous growth");
    else
        table_print_field(out, "growth", "the live bytes explain %.0f%% of the anonymous growth",
                          fmax(percent, 0));
    double overhead = BLOCK_OVERHEAD * sums->total.of[WEIGHT_LIVE_BLOCKS];
    if (is_notable && percent < 90 && overhead > sums->anonymous_growth / 10)
        table_print_field(
            out, "", "headers and rounding of %d bytes a block would be another %.0f%%",
            BLOCK_OVERHEAD, fmin(table_percent(overhead, sums->anonymous_growth), 100 - percent));
    if (sums->live_growth - margin > 1.5 * fmax(sums->anonymous_growth, NOTABLE_GROWTH)) {
        table_print_field(out, "", "they exceed it: they may replace older blocks, reuse freed");
        table_print_field(out, "", "memory, or be untouched so far");
    }
    if (is_notable && sums->live_growth + margin < sums->anonymous_growth / 2) {
        table_print_field(out, "", "the rest may be:");
        table_print_field(out, "",
                          "- fragmentation, or freed memory that the allocator keeps (see --peak)");
        table_print_field(out, "",
                          "- mappings made outside the allocator (record with --heap --mmap)");
        table_print_field(out, "", "- a private pool (record with --alloc and --free)");
        table_print_field(out, "", "- older blocks only now touched, or threads' stacks");
    }
    if (sums->resident_growth > 2 * fmax(sums->anonymous_growth, NOTABLE_GROWTH))
        table_print_field(out, "", "most resident growth is in mapped files or shared memory");
}

void holdings_print(const struct view *view, bool is_filtered, FILE *out)
{
    struct holdings sums = add_up(view->profile);
    char number[TEXT_NUMBER_SIZE];
    print_amounts(view, &sums.facts, &sums.total, false, out);
    print_peak(view, &sums, out);
    print_growth(view, &sums, out);
    if (is_filtered)
        print_amounts(view, &view->total_facts, &view->total, true, out);
    table_print_field(out, "note", "only blocks allocated since sampling began are seen");
    if (sums.lost_releases)
        table_print_field(out, "note",
                          "releases lost: %s; their blocks counted as live for too long",
                          text_count(number, sums.lost_releases));
    if (sums.overflowed)
        table_print_field(out, "note",
                          "the table of live blocks was full; samples not followed: %s",
                          text_count(number, sums.overflowed));
}

static void set_amount(json_t *object, const char *key, bool is_known, double amount)
{
    json_object_set_new(object, key, table_json_amount(is_known ? amount : NAN));
}

static void set_amounts(const struct view *view, const struct facts *facts,
                        const struct weights *total, json_t *object)
{
    bool has_sizes = view->weights & WEIGHT_BIT(WEIGHT_BYTES);
    set_amount(object, "allocated_bytes", has_sizes, total->of[WEIGHT_BYTES]);
    set_amount(object, "allocated_margin", true,
               view_margin(view, facts, total, has_sizes ? WEIGHT_BYTES : WEIGHT_CALLS));
    set_amount(object, "live_bytes", has_sizes, total->of[WEIGHT_LIVE_BYTES]);
    set_amount(object, "live_blocks", true, total->of[WEIGHT_LIVE_BLOCKS]);
    set_amount(object, "live_margin", true, view_margin(view, facts, total, view->level));
}

void holdings_set_json(const struct view *view, json_t *summary)
{
    struct holdings sums = add_up(view->profile);
    json_t *selected = json_object_get(summary, "selected");
    if (selected)
        set_amounts(view, &view->total_facts, &view->total, selected);
    set_amounts(view, &sums.facts, &sums.total, summary);
    set_amount(summary, "peak_bytes", view->level == WEIGHT_LIVE_BYTES, sums.peak);
    set_amount(summary, "peak_blocks", view->level == WEIGHT_LIVE_BLOCKS, sums.peak);
    json_object_set_new(
        summary, "peak_time",
        view->profile->run_count == 1
            ? json_real((double)view->profile->runs->shown.peak_time / (double)SECOND)
            : json_null());
    set_amount(summary, "resident_bytes", sums.has_readings, sums.resident);
    set_amount(summary, "resident_growth", sums.has_readings, sums.resident_growth);
    set_amount(summary, "anonymous_bytes", sums.has_readings, sums.anonymous);
    set_amount(summary, "anonymous_growth", sums.has_readings, sums.anonymous_growth);
    set_amount(summary, "explained_percent", true, explained_percent(view, &sums));
    set_amount(summary, "lost_releases", true, (double)sums.lost_releases);
    set_amount(summary, "overflowed", true, (double)sums.overflowed);
}
