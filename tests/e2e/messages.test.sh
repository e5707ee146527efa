# shellcheck shell=bash
# What bpsample says on standard error while it records, and how it explains a poor result.

test_each_quiet_leaves_only_the_sampling_line() {
    launch 'first 3,second 2' -q -f probed -f probed_too -f first -n 1 -- "$FIXTURES/calls"
    assert_matches err "^bpsample: sampling.*probed.*probed_too.*$ENGINE"
    launch 'first 3,second 2' -q -f probed -n 1 -- "$FIXTURES/calls"
    assert_error_line err '^bpsample: sampling'
    assert_eq "$ENGINE" "$(summary engine)" engine
}

test_each_verbose_logs_the_conversation() {
    launch 'first 1' -v -f probed -n 1 -- "$FIXTURES/calls"
    assert_contains err -gdb-set
    assert_contains err '^done'
    assert_eq $'ready\nok' "$(<out)" "standard output"
}

test_each_no_status_line_without_a_terminal() {
    launch 'first 3,second 2' -f probed -n 1 --interval 0.01 -- "$FIXTURES/calls"
    assert_lacks err $'\r'
    assert_lacks err $'\e'
}

test_each_no_hits_gives_likely_reasons() {
    launch 'first 3' -f probed_too -- "$FIXTURES/calls"
    assert_counts 0 0
    assert_contains err inlined
}

test_each_no_hits_of_malloc_mentions_another_allocator() {
    start_target "$FIXTURES/calls"
    expect_success -p "$TARGET" --engine "$ENGINE" -f malloc -d 0.1
    assert_contains err allocator
    finish_target
}

test_each_fewer_hits_than_the_stride_suggests_one_that_works() {
    local stride
    launch 'first 30' -f probed -n 1000 -- "$FIXTURES/calls"
    assert_counts 30 0
    stride=$(grep -oE -e '-n [0-9]+' err | tail -n 1 | cut -d' ' -f2)
    assert_between 1 30 "$stride" "the suggested -n"
}

test_each_stride_that_locks_on_suggests_jitter() {
    launch 'alternate 200' -f probed -n 2 -- "$FIXTURES/calls"
    assert_stacks 'main;second;probed 200'
    assert_contains err --jitter
}

test_each_good_run_gets_no_advice() {
    launch 'alternate 60' -f probed -n 3 -- "$FIXTURES/calls"
    assert_lacks err --jitter
    assert_lacks err inlined
}

test_hot_function_gets_a_warning() {
    local began=${EPOCHREALTIME/[.,]/}
    start_target "$FIXTURES/threads"
    tell spin
    expect_success -p "$TARGET" --engine breakpoint -f probed -n 100 -d 3
    assert_contains err trapped
    ((${EPOCHREALTIME/[.,]/} - began >= 3000000)) || fail "it gave up, as only a fallback should"
    finish_target
}

test_rare_function_gets_no_warning() {
    start_target "$FIXTURES/calls"
    attach -f probed -n 1 -d 1.5
    tell first 2
    finish_sampler
    assert_lacks sampler.err trapped
    finish_target
}

# on_terminal OPTION...: sample the target, with all that bpsample shows going to the file screen.
on_terminal() {
    need script
    : >screen
    SHELL=$BASH TERM=xterm script -qefc "$(printf '%q ' "$BPSAMPLE" -p "$TARGET" "$@")" /dev/null \
        </dev/null >screen 2>&1 7>&- 8<&- &
    SAMPLER=$!
    STARTED+=("$SAMPLER")
    wait_until grep -aq 'bpsample: sampling' screen
}

test_each_terminal_shows_progress_and_what_to_type_next() {
    start_target "$FIXTURES/calls"
    on_terminal --engine "$ENGINE" -f probed -n 3 -o run.data
    tell first 57
    wait_until grep -aqE '[0-9].*57 hits.*/s.*19 samples' screen
    finish_target
    finish_sampler
    assert_contains screen first
    assert_matches screen 'bpsample .*(run\.data.*--[a-z]+|--[a-z]+.*run\.data)'
}

test_each_quiet_terminal_shows_neither() {
    start_target "$FIXTURES/calls"
    on_terminal --engine "$ENGINE" -f probed -n 1 -q --interval 0.05
    tell alternate 6
    wait_until has_hits 6
    finish_target
    finish_sampler
    assert_error_line screen '^bpsample: sampling'
}
