#include "recording/ledger.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "recording/format.h"

#include <math.h>
#include <stdlib.h>

#define ROUNDED_FROM 256
#define FINEST_PARTS 65536

static struct account *touch(struct ledger *ledger, uint32_t stack)
{
    if (stack >= ledger->account_capacity)
        ledger->accounts = alloc_grow(ledger->accounts, &ledger->account_capacity,
                                      (size_t)stack + 1, sizeof *ledger->accounts);
    struct account *account = &ledger->accounts[stack];
    if (!account->is_touched) {
        ledger->touched = alloc_grow(ledger->touched, &ledger->touched_capacity,
                                     ledger->touched_count + 1, sizeof *ledger->touched);
        ledger->touched[ledger->touched_count++] = stack;
        account->is_touched = true;
    }
    if (account->peak_number != ledger->peak_number) {
        account->at_peak = account->now;
        account->peak_number = ledger->peak_number;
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

static void watch_peak(struct ledger *ledger, uint64_t time)
{
    if (ledger->live > ledger->high) {
        ledger->high = ledger->live;
        ledger->high_time = time;
    }
    if (ledger->live > ledger->peak) {
        ledger->peak = ledger->live;
        ledger->peak_number++;
        ledger->has_new_peak = true;
    }
}

void ledger_enter(struct ledger *ledger, enum ledger_event event,
                  const struct recorder_block *block)
{
    struct account *account = touch(ledger, block->stack);
    double *now = account->now.of;
    if (event == LEDGER_RELEASE && now[MEASURE_LIVE_SAMPLES] == 0)
        return;
    double weight = block->weight;
    double size = ledger->has_sizes ? (double)block->size : 1;
    double bytes = ledger->has_sizes ? weight * size : 0;
    double variance = fmax(weight * (weight - 1), 0) * size * size;
    variance /= ledger->has_sizes ? BYTE_VARIANCE_UNIT : 1;
    if (event == LEDGER_ALLOCATE) {
        if (ledger->has_sizes)
            widen_sizes(account, block->size);
        now[WEIGHT_SAMPLES]++;
        now[WEIGHT_CALLS] += weight;
        now[WEIGHT_BYTES] += bytes;
        now[MEASURE_VARIANCE] += variance;
    }
    double sign = event == LEDGER_RELEASE ? -1 : 1;
    now[MEASURE_LIVE_SAMPLES] += sign;
    now[WEIGHT_LIVE_BLOCKS] += sign * weight;
    now[WEIGHT_LIVE_BYTES] += sign * bytes;
    now[MEASURE_LIVE_VARIANCE] += sign * variance;
    now[MEASURE_LIVE_BIRTHS] += sign * weight * ((double)block->born / (double)MILLISECOND);
    for (size_t i = 0; now[MEASURE_LIVE_SAMPLES] == 0 && i < MEASURE_COUNT; i++)
        now[i] = WEIGHT_BIT(i) & MEASURES_LIVE ? 0 : now[i];

    ledger->live_samples += event == LEDGER_RELEASE ? UINT64_MAX : 1;
    ledger->live = ledger->live_samples ? ledger->live + sign * weight * size : 0;
    if (event == LEDGER_ALLOCATE)
        watch_peak(ledger, block->born);
}

/* Whole numbers are short in the file. It is totals that are rounded, so errors never add up. */
static double shorten(double total)
{
    total = fmin(fmax(total, 0), RECORDING_MAX_WEIGHT);
    return total >= ROUNDED_FROM ? round(total) : round(total * FINEST_PARTS) / FINEST_PARTS;
}

bool ledger_settle(struct ledger *ledger, uint32_t stack, bool at_peak, struct weights *change)
{
    struct account *account = &ledger->accounts[stack];
    bool has_moved_on = at_peak && account->peak_number == ledger->peak_number;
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

void ledger_turn(struct ledger *ledger, uint64_t time)
{
    for (size_t i = 0; i < ledger->touched_count; i++) {
        ledger->accounts[ledger->touched[i]].is_touched = false;
        ledger->accounts[ledger->touched[i]].has_new_sizes = false;
    }
    ledger->touched_count = 0;
    ledger->has_new_peak = false;
    ledger->high = ledger->live;
    ledger->high_time = time;
}

void ledger_clear(struct ledger *ledger)
{
    free(ledger->accounts);
    free(ledger->touched);
    *ledger = (struct ledger){ 0 };
}
