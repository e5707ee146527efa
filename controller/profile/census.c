#include "profile/census.h"

#include "base/alloc.h"

#include <math.h>
#include <stdlib.h>

#define MOST_ROWS (UINT64_C(1) << 28)
#define MOST_TIME (UINT64_C(1) << 62)
#define MOST_AMOUNT 0x1p126 /* variances and ages are products of two 63-bit numbers */
#define ID_LIMIT (UINT64_C(1) << 32)

enum {
    HAS_HOLDERS = 1,
    FOLLOWS_ALL = 2
};
enum {
    IS_CUT = 1,
    IS_INTERIOR = 2
};
enum {
    REPEATS = 1
};

void census_pack_head(struct buffer *out, const struct census *census)
{
    pack_uint(out, census->time);
    pack_uint(out, census->row_count);
    pack_uint(out,
              (census->has_holders ? HAS_HOLDERS : 0U) | (census->follows_all ? FOLLOWS_ALL : 0U));
    if (!census->has_holders)
        return;
    pack_uint(out, census->read_bytes);
    pack_uint(out, census->swapped_bytes);
    pack_uint(out, census->unreadable_bytes);
    pack_uint(out, census->duration);
    pack_uint(out, census->pause);
}

void census_unpack_head(struct unpacker *in, struct census *census)
{
    *census = (struct census){ .time = unpack_below(in, MOST_TIME) };
    census->row_count = (size_t)unpack_below(in, MOST_ROWS + 1);
    uint64_t flags = unpack_uint(in);
    census->has_holders = flags & HAS_HOLDERS;
    census->follows_all = flags & FOLLOWS_ALL;
    if (!census->has_holders)
        return;
    census->read_bytes = unpack_below(in, INT64_MAX);
    census->swapped_bytes = unpack_below(in, INT64_MAX);
    census->unreadable_bytes = unpack_below(in, INT64_MAX);
    census->duration = unpack_below(in, MOST_TIME);
    census->pause = unpack_below(in, MOST_TIME);
}

static void pack_amount(struct buffer *out, double amount)
{
    pack_number(out, fmin(fmax(amount, 0), MOST_AMOUNT));
}

static double unpack_amount(struct unpacker *in)
{
    double amount = unpack_number(in);
    if (amount >= 0 && amount <= MOST_AMOUNT)
        return amount;
    *in = (struct unpacker){ .at = in->at, .failed = true };
    return 0;
}

void census_pack_row(struct buffer *out, const struct census_row *row, bool has_holders)
{
    pack_uint(out, row->stack);
    pack_uint(out, row->type);
    pack_uint(out, row->smallest);
    pack_uint(out, row->largest > row->smallest ? row->largest - row->smallest : 0);
    pack_uint(out, row->samples);
    pack_amount(out, row->blocks);
    pack_amount(out, row->bytes);
    pack_amount(out, row->ages);
    pack_amount(out, row->variance);
    if (!has_holders)
        return;
    pack_uint(out, row->root);
    pack_uint(out, row->name);
    pack_uint(out, (row->is_cut ? IS_CUT : 0U) | (row->is_interior ? IS_INTERIOR : 0U));
    pack_uint(out, row->link_count);
    for (const struct census_link *link = row->links; link < row->links + row->link_count; link++) {
        pack_uint(out, link->stack);
        pack_uint(out, link->type);
        pack_uint(out, link->repeats ? REPEATS : 0U);
    }
}

static void unpack_holder(struct unpacker *in, struct census_row *row)
{
    uint64_t root = unpack_uint(in); /* a later release may know more kinds */
    if (root < HOLDER_KIND_COUNT && root != HOLDER_BLOCK)
        row->root = (enum holder_kind)root;
    row->name = (uint32_t)unpack_below(in, ID_LIMIT);
    uint64_t flags = unpack_uint(in);
    row->is_cut = flags & IS_CUT;
    row->is_interior = flags & IS_INTERIOR;
    row->link_count = (size_t)unpack_below(in, HOLDER_MAX_LINKS + 1);
    for (struct census_link *link = row->links; link < row->links + row->link_count; link++) {
        link->stack = (uint32_t)unpack_below(in, ID_LIMIT);
        link->type = (uint32_t)unpack_below(in, ID_LIMIT);
        link->repeats = unpack_uint(in) & REPEATS;
    }
}

void census_unpack_row(struct unpacker *in, struct census_row *row, bool has_holders)
{
    *row = (struct census_row){ .stack = (uint32_t)unpack_below(in, ID_LIMIT) };
    row->type = (uint32_t)unpack_below(in, ID_LIMIT);
    row->smallest = unpack_uint(in);
    uint64_t spread = unpack_uint(in);
    row->largest = spread > UINT64_MAX - row->smallest ? UINT64_MAX : row->smallest + spread;
    row->samples = unpack_uint(in);
    row->blocks = unpack_amount(in);
    row->bytes = unpack_amount(in);
    row->ages = unpack_amount(in);
    row->variance = unpack_amount(in);
    if (has_holders)
        unpack_holder(in, row);
}

void censuses_add(struct censuses *censuses, struct census *census, bool keeps_all)
{
    censuses->scan_count += census->has_holders;
    if (census->pause > censuses->longest_pause)
        censuses->longest_pause = census->pause;
    while (!keeps_all && censuses->count &&
           (census->has_holders || !censuses->items[censuses->count - 1].has_holders))
        buffer_clear(&censuses->items[--censuses->count].rows);
    censuses->items = alloc_grow(censuses->items, &censuses->capacity, censuses->count + 1,
                                 sizeof *censuses->items);
    censuses->items[censuses->count++] = *census;
    *census = (struct census){ 0 };
}

const struct census *censuses_nearest(const struct censuses *censuses, uint64_t time,
                                      bool needs_holders)
{
    const struct census *best = NULL;
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < censuses->count; i++) {
        const struct census *census = &censuses->items[i];
        uint64_t distance = census->time > time ? census->time - time : time - census->time;
        if (distance <= least && (census->has_holders || !needs_holders)) {
            best = census;
            least = distance;
        }
    }
    return best;
}

void censuses_clear(struct censuses *censuses)
{
    for (size_t i = 0; i < censuses->count; i++)
        buffer_clear(&censuses->items[i].rows);
    free(censuses->items);
    *censuses = (struct censuses){ 0 };
}
