#include "recording/census.h"

#include "base/clock.h"
#include "profile/census.h"
#include "recording/emit.h"

#include <math.h>

/* A chain that is too long keeps its start, and its direct holder. */
static void set_holder(struct recorder *recorder, const struct recorder_holder *holder,
                       struct census_row *row)
{
    bool is_long = holder->link_count > HOLDER_MAX_LINKS;
    row->root = holder->root;
    row->name = recorder_string(recorder, holder->name);
    row->is_cut = holder->is_cut || is_long;
    row->is_interior = holder->is_interior;
    row->link_count = is_long ? HOLDER_MAX_LINKS : holder->link_count;
    for (size_t i = 0; i < row->link_count; i++) {
        const struct recorder_link *link =
            &holder->links[i + 1 < row->link_count ? i : holder->link_count - 1];
        row->links[i] = (struct census_link){ link->stack, recorder_string(recorder, link->type),
                                              link->repeats };
    }
}

void recorder_census(struct recorder *recorder, const struct recorder_census *census)
{
    const struct recorder_scan *scan = &census->scan;
    struct census head = {
        .time = census->time,
        .row_count = census->row_count,
        .has_holders = census->has_holders,
        .follows_all = census->has_holders && scan->follows_all,
        .read_bytes = scan->read_bytes,
        .swapped_bytes = scan->swapped_bytes,
        .unreadable_bytes = scan->unreadable_bytes,
        .duration = scan->duration,
        .pause = scan->pause,
    };
    struct buffer fields = { 0 };
    census_pack_head(&fields, &head);
    recorder_emit(recorder, RECORD_CENSUS, &fields);
    for (size_t i = 0; i < census->row_count; i++) {
        const struct recorder_row *given = &census->rows[i];
        struct census_row row = {
            .stack = given->stack,
            .type = recorder_string(recorder, given->type),
            .smallest = given->smallest,
            .largest = given->largest,
            .samples = given->samples,
            .blocks = given->blocks,
            .bytes = given->bytes,
            .ages = round(given->ages / (double)MILLISECOND),
            .variance = round(given->variance),
        };
        if (census->has_holders)
            set_holder(recorder, &given->holder, &row);
        census_pack_row(&fields, &row, census->has_holders);
        recorder_emit(recorder, RECORD_CENSUS_ROW, &fields);
    }
    buffer_clear(&fields);
}
