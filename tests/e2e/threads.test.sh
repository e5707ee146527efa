# shellcheck shell=bash
# Targets with many threads.

test_each_hits_are_exact_on_eight_threads() {
    start_target "$FIXTURES/threads"
    remember_code
    attach -f probed -n 1
    tell pool 25
    stop_sampler
    assert_counts 200 200
    assert_eq 'pool_thread;batch;probed 200' "$(stacks_from pool_thread)" stacks
    assert_unharmed 'pool 3'
}

test_each_hits_are_exact_on_eight_threads_with_a_stride() {
    start_target "$FIXTURES/threads"
    attach -f probed -n 10
    tell pool 60
    stop_sampler
    assert_eq 480 "$(summary hits)" hits
    assert_eq 0 "$(summary lost)" "lost samples"
    assert_between 41 48 "$(summary samples)" samples
    finish_target
}

test_each_threads_that_come_and_go_are_counted() {
    launch 'fresh 10,fresh 5,fresh 1' -f probed -n 1 -- "$FIXTURES/threads"
    assert_counts 128 128
    assert_eq 'fresh_thread;batch;probed 128' "$(stacks_from fresh_thread)" stacks
}

test_each_by_thread_gives_each_name_a_root() {
    launch 'pool 4' -f probed -n 1 -- "$FIXTURES/threads"
    expect_success --folded --by thread
    assert_eq "$(printf 'worker-%d 4\n' {0..7})" "$(sed 's/;.* / /' out)" roots
}

test_each_leaves_busy_threads_unharmed() {
    local hits
    start_target "$FIXTURES/threads"
    remember_code
    tell spin
    attach -f probed -n 7 --interval 0.1
    wait_until has_samples
    stop_sampler
    assert_released
    hits=$(summary hits)
    say halt
    hear
    assert_between 7 "$REPLY" "$hits" hits
    assert_unharmed 'pool 3'
}

test_each_busy_threads_survive_kill_9() {
    start_target "$FIXTURES/threads"
    attach -f probed -n 7 --interval 0.1
    tell spin
    wait_until has_samples
    kill -KILL -- "-$SAMPLER"
    finish_sampler 137
    wait_until is_untraced "$TARGET"
    say halt
    hear
    tell pool 3
    finish_target
}

is_one_held() {
    grep -qsE '^State:[[:space:]]+t' "/proc/$TARGET"/task/*/status
}

test_only_the_thread_that_hit_is_held() {
    start_target "$FIXTURES/threads"
    attach -f probed -n 1
    kill -STOP "$SAMPLER"
    tell spin
    wait_until is_one_held
    tell nothing
    kill -CONT "$SAMPLER"
    say halt
    hear
    stop_sampler
    assert_counts "$REPLY" "$REPLY"
    finish_target
}
