# shellcheck shell=bash
# Which hits are sampled, and when they reach the recording.

test_each_stride_samples_exactly_its_multiples() {
    launch 'first 6,second 1,first 6,second 1,first 6,second 1,first 6' -f probed -n 7 \
        -- "$FIXTURES/calls"
    assert_counts 27 3
    assert_stacks 'main;second;probed 21'
    assert_eq 'main;second;probed 3' "$(stacks_from main --weight samples)" samples
}

test_each_rare_function_has_every_hit_sampled_by_default() {
    launch 'first 3,second 2' -f probed -- "$FIXTURES/calls"
    assert_counts 5 5
    assert_stacks 'main;first;probed 3' 'main;second;probed 2'
}

test_each_adaptive_rate_estimates_the_calls() {
    launch 'first 600' -f probed -- "$FIXTURES/calls"
    assert_eq 600 "$(summary hits)" hits
    assert_between 300 900 "$(stacks_from main | cut -d' ' -f2)" "estimated calls"
}

test_each_jitter_finds_both_of_two_alternating_callers() {
    launch 'alternate 400' -f probed -n 4 --jitter --seed 1 -- "$FIXTURES/calls"
    assert_eq 400 "$(summary hits)" hits
    stacks_from main >stacks
    assert_between 100 300 "$(sed -n 's/^main;first;probed //p' stacks)" "calls by first"
    assert_between 100 300 "$(sed -n 's/^main;second;probed //p' stacks)" "calls by second"
}

# Each call has a depth of its own, so the stacks tell which hits were sampled.
sampled_with_seed() {
    launch "$(printf 'recurse %d,' {1..40})" -f probed -n 4 --jitter --seed "$1" \
        -- "$FIXTURES/shapes"
    stacks_from main
}

test_each_seed_repeats_the_sequence() {
    sampled_with_seed 5 >once
    sampled_with_seed 5 >again
    sampled_with_seed 6 >other
    assert_contains once probed
    cmp once again || fail "one seed gave two sequences"
    ! cmp -s once other || fail "two seeds gave one sequence"
}

test_each_duration_is_not_cut_short() {
    local began=${EPOCHREALTIME/[.,]/}
    start_target "$FIXTURES/calls"
    expect_success -p "$TARGET" --engine "$ENGINE" -f probed -d 1s --interval 0.25
    ((${EPOCHREALTIME/[.,]/} - began >= 1000000)) || fail "it stopped early"
    assert_between 2 5 "$("$BPSAMPLE" --history --json | jq length)" intervals
    finish_target
}

test_each_interval_is_readable_while_recording() {
    start_target "$FIXTURES/calls"
    attach -f probed -n 10 --interval 0.05
    tell first 13
    wait_until has_hits 13
    assert_eq false "$(summary complete)" complete
    assert_stacks 'main;first;probed 10'
    stop_sampler
    assert_counts 13 1
    finish_target
}

test_each_sigusr1_closes_an_interval() {
    start_target "$FIXTURES/calls"
    attach -f probed -n 1 --interval 1h
    tell first 4
    assert_eq 0 "$(summary hits)" "hits before the snapshot"
    kill -USR1 "$SAMPLER"
    wait_until has_hits 4
    tell second 2
    stop_sampler
    assert_counts 6 6
    assert_eq 2 "$("$BPSAMPLE" --history --json | jq length)" intervals
    finish_target
}

test_each_recording_does_not_grow_with_hits() {
    launch 'first 2' -f probed -n 1 --interval 1h -o few.data -- "$FIXTURES/calls"
    launch 'first 600' -f probed -n 1 --interval 1h -o many.data -- "$FIXTURES/calls"
    # There is room for a warning about the cost, but not for a byte a hit.
    assert_between -100 400 $(($(stat -c %s many.data) - $(stat -c %s few.data))) growth
}
