/* The censuses of one run: its live sampled blocks at some moments, by type and by holder.
 * A zeroed struct censuses is empty. */
#ifndef PROFILE_CENSUS_H
#define PROFILE_CENSUS_H

#include "profile/holder.h"
#include "profile/packing.h"

/* Types and names are ids of strings, where 0 is none. recording/census.h explains the fields. */
struct census_link {
    uint32_t stack;
    uint32_t type;
    bool repeats;
};

struct census_row {
    uint32_t stack;
    uint32_t type;
    uint64_t smallest, largest;
    uint64_t samples;
    double blocks, bytes;
    double ages; /* milliseconds */
    double variance;

    enum holder_kind root;
    uint32_t name;
    bool is_cut, is_interior;
    size_t link_count;
    struct census_link links[HOLDER_MAX_LINKS];
};

struct census {
    uint64_t time;
    bool has_holders;
    bool follows_all;
    uint64_t read_bytes, swapped_bytes, unreadable_bytes;
    uint64_t duration, pause;
    size_t row_count;
    double blocks, bytes; /* of all the rows */
    struct buffer rows;   /* from census_pack_row() */
};

struct censuses {
    struct census *items; /* as they were written */
    size_t count;
    size_t capacity;
    uint64_t scan_count; /* of all that were added, kept or not; and so is the next */
    uint64_t longest_pause;
};

/* The fields of the two records, which docs/recording-format.md describes. Unpacking fails on a
 * number out of range, and checks no id. */
void census_pack_head(struct buffer *out, const struct census *census);
void census_unpack_head(struct unpacker *in, struct census *census);
void census_pack_row(struct buffer *out, const struct census_row *row, bool has_holders);
void census_unpack_row(struct unpacker *in, struct census_row *row, bool has_holders);

/* Take CENSUS and zero it. Unless KEEPS_ALL, only it and the latest scan stay. */
void censuses_add(struct censuses *censuses, struct census *census, bool keeps_all);

/* The later of two that are as near to TIME; NULL if there is none. */
const struct census *censuses_nearest(const struct censuses *censuses, uint64_t time,
                                      bool needs_holders);

void censuses_clear(struct censuses *censuses);

#endif
