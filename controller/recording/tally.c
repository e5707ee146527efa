#include "recording/tally.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "recording/format.h"

#include <math.h>
#include <stdlib.h>

#define ROUNDED_FROM 256
#define FINEST_PARTS 65536

static struct account *touch(struct tally *tally, uint32_t stack)
{
    if (stack >= tally->account_capacity)
        tally->accounts = alloc_grow(tally->accounts, &tally->account_capacity, (size_t)stack + 1,
                                     sizeof *tally->accounts);
    struct account *account = &tally->accounts[stack];
    if (!account->is_touched) {
        tally->touched = alloc_grow(tally->touched, &tally->touched_capacity,
                                    tally->touched_count + 1, sizeof *tally->touched);
        tally->touched[tally->touched_count++] = stack;
        account->is_touched = true;
    }
    if (account->peak_number != tally->peak_number) {
        account->at_peak = account->now;
        account->peak_number = tally->peak_number;
    }
    return account;
}

static void widen_sizes(struct account *account, uint64_t size)
{
    bool is_first = account->now.of[WEIGHT_SAMPLES] == 0;
    if (is_first || size < account->smallest) {
        account->smallest = size;
        account->has_new_sizes = true;
    }
    if (size > account->largest) {
        account->largest = size;
        account->has_new_sizes = true;
    }
}

static double lower_bound(const struct tally *tally)
{
    return tally->live - 2 * sqrt(fmax(tally->variance, 0));
}

static void watch_peak(struct tally *tally, uint64_t time)
{
    if (tally->live > tally->high) {
        tally->high = tally->live;
        tally->high_bound = lower_bound(tally);
        tally->high_time = time;
    }
    if (tally->live > tally->peak) {
        tally->peak = tally->live;
        tally->peak_number++;
        tally->has_new_peak = true;
    }
}

void tally_enter(struct tally *tally, enum tally_event event, const struct recorder_block *block)
{
    struct account *account = touch(tally, block->stack);
    double *now = account->now.of;
    if (event == TALLY_RELEASE && now[MEASURE_LIVE_SAMPLES] == 0)
        return;
    double weight = block->weight;
    double size = tally->has_sizes ? (double)block->size : 1;
    double bytes = tally->has_sizes ? weight * size : 0;
    double plain_variance = fmax(weight * (weight - 1), 0) * size * size;
    double variance = plain_variance / (tally->has_sizes ? BYTE_VARIANCE_UNIT : 1);
    if (event == TALLY_ALLOCATE) {
        if (tally->has_sizes)
            widen_sizes(account, block->size);
        now[WEIGHT_SAMPLES]++;
        now[WEIGHT_CALLS] += weight;
        now[WEIGHT_BYTES] += bytes;
        now[MEASURE_VARIANCE] += variance;
    }
    double sign = event == TALLY_RELEASE ? -1 : 1;
    now[MEASURE_LIVE_SAMPLES] += sign;
    now[WEIGHT_LIVE_BLOCKS] += sign * weight;
    now[WEIGHT_LIVE_BYTES] += sign * bytes;
    now[MEASURE_LIVE_VARIANCE] += sign * variance;
    now[MEASURE_LIVE_BIRTHS] += sign * weight * ((double)block->born / (double)MILLISECOND);
    for (size_t i = 0; now[MEASURE_LIVE_SAMPLES] == 0 && i < MEASURE_COUNT; i++)
        now[i] = WEIGHT_BIT(i) & MEASURES_LIVE ? 0 : now[i];

    tally->live_samples += event == TALLY_RELEASE ? UINT64_MAX : 1;
    tally->live = tally->live_samples ? tally->live + sign * weight * size : 0;
    tally->variance = tally->live_samples ? tally->variance + sign * plain_variance : 0;
    /* Of millions of moments, the highest would be that of the one sample with a freak weight. */
    if (event == TALLY_ALLOCATE && lower_bound(tally) >= tally->high_bound)
        watch_peak(tally, block->born);
}

void tally_close(struct tally *tally, uint64_t time)
{
    watch_peak(tally, time);
}

/* Whole numbers are short in the file. It is totals that are rounded, so errors never add up. */
static double shorten(double total)
{
    total = fmin(fmax(total, 0), RECORDING_MAX_WEIGHT);
    return total >= ROUNDED_FROM ? round(total) : round(total * FINEST_PARTS) / FINEST_PARTS;
}

bool tally_settle(struct tally *tally, uint32_t stack, bool at_peak, struct weights *change)
{
    struct account *account = &tally->accounts[stack];
    bool has_moved_on = at_peak && account->peak_number == tally->peak_number;
    struct weights goal = has_moved_on ? account->at_peak : account->now;
    /* The mean time of birth must survive the rounding of the count that it is divided by. */
    double blocks = goal.of[WEIGHT_LIVE_BLOCKS];
    if (blocks > 0)
        goal.of[MEASURE_LIVE_BIRTHS] *= shorten(blocks) / blocks;
    bool has_changed = false;
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        change->of[i] = shorten(goal.of[i]) - account->written.of[i];
        if (!(WEIGHT_BIT(i) & MEASURES_LIVE))
            change->of[i] = fmax(change->of[i], 0);
        has_changed = has_changed || change->of[i] != 0;
    }
    weights_add(&account->written, change);
    return has_changed;
}

void tally_turn(struct tally *tally, uint64_t time)
{
    for (size_t i = 0; i < tally->touched_count; i++) {
        tally->accounts[tally->touched[i]].is_touched = false;
        tally->accounts[tally->touched[i]].has_new_sizes = false;
    }
    tally->touched_count = 0;
    tally->has_new_peak = false;
    tally->high = tally->live;
    tally->high_bound = lower_bound(tally);
    tally->high_time = time;
}

void tally_clear(struct tally *tally)
{
    free(tally->accounts);
    free(tally->touched);
    *tally = (struct tally){ 0 };
}
