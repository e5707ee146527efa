/* The draws and the automatic rate, against their stated probabilities. */
#include "base/alloc.h"
#include "engine/pace.h"
#include "engine/role.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void assert_near(double expected, double actual, double tolerance)
{
    if (fabs(actual - expected) > tolerance)
        fail_msg("expected %g within %g, but got %g", expected, tolerance, actual);
}

static void test_scaling_is_the_upper_half_of_the_product(void **state)
{
    (void)state;
    static const uint64_t cases[][3] = {
        { UINT64_MAX, UINT64_MAX, UINT64_MAX - 1 },
        { UINT64_C(1) << 63, 1000, 500 },
        { UINT64_MAX, 1, 0 },
        { UINT64_MAX, 0, 0 },
        { UINT64_C(0xffffffff), UINT64_C(0x100000002), 1 },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(draw_point(cases[i][0], cases[i][1]), cases[i][2]);
}

/* Whatever the period of a program, each of its phases must be sampled alike. */
static void test_every_hit_has_the_same_chance(void **state)
{
    (void)state;
    static const uint64_t means[] = { 1, 2, 3, 8, 10, 64, 1000, 4096 };
    for (size_t i = 0; i < COUNT_OF(means); i++) {
        uint64_t salt = draw_salt(7, i, 0);
        double phases[4] = { 0 };
        for (uint64_t hit = 1; hit <= 40000 * means[i];) {
            uint64_t next = draw_next_hit(salt, hit, means[i]);
            phases[hit % 4] += next == hit;
            hit = next + (next == hit);
        }
        for (size_t phase = 0; phase < 4; phase++)
            assert_near(10000, phases[phase], 400);
    }
}

static void test_skipped_hits_are_never_due(void **state)
{
    (void)state;
    for (uint64_t mean = 1; mean < 3000; mean = mean * 3 + 1)
        for (uint64_t hit = 1; hit < 20000; hit++) {
            uint64_t next = draw_next_hit(5, hit, mean);
            assert_true(next >= hit);
            if (next > hit + 1)
                assert_int_equal(draw_next_hit(5, hit + 1, mean), next);
        }
}

static void test_the_engines_cut_is_never_stricter_than_the_exact_one(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 200000; i++) {
        uint64_t word = draw_word(3, i);
        uint64_t size = i % 5000;
        if (ldexp((double)word, -64) < -expm1(-fmax((double)size, 1) / 4096))
            assert_true(role_may_sample(word, 4096, size));
    }
}

/* One period of a lane that gets HITS hits. Returns its samples. */
static uint64_t offer(struct budget *budget, struct budget_lane *lane, uint64_t *counter,
                      uint64_t hits)
{
    uint64_t before = lane->samples;
    for (uint64_t end = *counter + hits; *counter < end; ++*counter)
        if (draw_next_hit(9, *counter, lane->mean) == *counter)
            budget_spend(budget, lane, false);
    return lane->samples - before;
}

static void test_a_hot_lane_is_held_to_the_rate_and_a_rare_one_is_sampled_whole(void **state)
{
    (void)state;
    struct pace pace = { .rate = 500 };
    struct budget budget = { .granted = BUDGET_BURST };
    struct budget_lane lanes[] = { { .mean = 1 }, { .mean = 1 } };
    uint64_t counters[] = { 0, 0 };
    uint64_t late[] = { 0, 0 };
    for (int period = 0; period < 100; period++) {
        uint64_t hot = offer(&budget, &lanes[0], &counters[0], 100000);
        uint64_t rare = offer(&budget, &lanes[1], &counters[1], 2);
        assert_true(hot < 2 * BUDGET_BURST);
        late[0] += period >= 50 ? hot : 0;
        late[1] += period >= 50 ? rare : 0;
        pace_adjust(&pace, &budget, lanes, COUNT_OF(lanes), PACE_PERIOD);
    }
    assert_near(2400, (double)late[0], 400);
    assert_int_equal(late[1], 100);
    pace_clear(&pace);
}

static void test_a_lane_that_turns_hot_gets_its_rate_from_the_next_period(void **state)
{
    (void)state;
    struct pace pace = { .rate = 500 };
    struct budget budget = { .granted = BUDGET_BURST };
    struct budget_lane lane = { .mean = 1 };
    uint64_t counter = 0;
    uint64_t samples = 0;
    for (int period = 0; period <= 5; period++) {
        uint64_t taken = offer(&budget, &lane, &counter, 1000000);
        samples += period ? taken : 0;
        pace_adjust(&pace, &budget, &lane, 1, PACE_PERIOD);
    }
    assert_near(220, (double)samples, 80);
    pace_clear(&pace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_scaling_is_the_upper_half_of_the_product),
        cmocka_unit_test(test_every_hit_has_the_same_chance),
        cmocka_unit_test(test_skipped_hits_are_never_due),
        cmocka_unit_test(test_the_engines_cut_is_never_stricter_than_the_exact_one),
        cmocka_unit_test(test_a_hot_lane_is_held_to_the_rate_and_a_rare_one_is_sampled_whole),
        cmocka_unit_test(test_a_lane_that_turns_hot_gets_its_rate_from_the_next_period),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
