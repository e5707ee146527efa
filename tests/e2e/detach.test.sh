# shellcheck shell=bash
# However bpsample ends, the target runs on, untraced and with its code unchanged.

# begin OPTION...: sample twenty calls.
begin() {
    start_target "$FIXTURES/calls"
    remember_code
    attach -f probed -n 2 "$@"
    [[ $(code_digest "$TARGET") != "$CODE" ]] || fail "the checksum does not notice a probe"
    tell first 20
}

check_stop() {
    begin
    stop_sampler "$1"
    assert_unharmed
    assert_counts 20 10
    expect_success --summary
    assert_contains out "SIG$1"
}

test_each_sigint() { check_stop INT; }
test_each_sigterm() { check_stop TERM; }
test_each_sighup() { check_stop HUP; }

test_each_duration() {
    start_target "$FIXTURES/calls"
    remember_code
    expect_success -p "$TARGET" --engine "$ENGINE" -f probed -d 0.2
    assert_unharmed
    assert_counts 0 0
}

test_each_impatient_ctrl_c() {
    begin
    kill -INT -- "-$SAMPLER"
    kill -INT -- "-$SAMPLER" 2>/dev/null || true
    kill -TERM -- "-$SAMPLER" 2>/dev/null || true
    reap "$SAMPLER"
    assert_unharmed
    assert_counts 20 10
}

test_each_ctrl_c_while_attaching() {
    start_target "$FIXTURES/calls"
    remember_code
    spawn_sampler -p "$TARGET" --engine "$ENGINE" -f probed -v
    wait_until grep -aq attach sampler.err
    stop_sampler
    assert_unharmed
}

test_each_closed_output_pipe() {
    local reader
    rm -f sampler.out
    mkfifo sampler.out
    cat sampler.out >piped.data &
    reader=$!
    STARTED+=("$reader")
    begin -o - --interval 0.05
    wait_until has_hits 20 -i piped.data
    kill "$reader"
    reap "$reader"
    tell first 20
    reap "$SAMPLER"
    assert_between 0 1 "$STATUS" "bpsample's status"
    assert_unharmed
}

test_each_closed_error_pipe() {
    local line
    start_target "$FIXTURES/calls"
    remember_code
    mkfifo errors
    "$BPSAMPLE" -p "$TARGET" --engine "$ENGINE" -f probed -n 1 2>errors 7>&- 8<&- &
    SAMPLER=$!
    STARTED+=("$SAMPLER")
    read -r line <errors
    [[ $line == 'bpsample: sampling'* ]] || fail "the first line is: $line"
    tell first 5
    kill -TERM "$SAMPLER"
    finish_sampler
    assert_unharmed
    assert_counts 5 5
}

test_each_kill_9_keeps_all_but_the_last_interval() {
    begin --interval 0.1
    wait_until has_hits 20
    kill -KILL -- "-$SAMPLER"
    finish_sampler 137
    wait_until is_untraced "$TARGET"
    # A gate stays in place, passing calls through, until the next run takes it over.
    [[ $ENGINE != breakpoint ]] || assert_released
    tell first 3
    finish_target
    assert_eq false "$(summary complete)" complete
    assert_stacks 'main;first;probed 20'
    expect_success --folded
    assert_matches err '^bpsample: .*cut off'
}

test_each_second_run_after_the_first() {
    begin
    stop_sampler
    attach -f probed -n 1
    tell second 4
    stop_sampler
    assert_unharmed
    assert_stacks 'main;second;probed 4'
}

test_each_stopped_target_stays_stopped() {
    start_target "$FIXTURES/calls"
    remember_code
    kill -STOP "$TARGET"
    wait_until in_state "$TARGET" T
    say first 5
    expect_success -p "$TARGET" --engine "$ENGINE" -f probed -n 1 -d 0.3
    wait_until in_state "$TARGET" T
    assert_counts 0 0
    kill -CONT "$TARGET"
    hear ok
    assert_unharmed
}

test_each_target_stopped_while_sampled_stays_stopped() {
    begin
    kill -STOP "$TARGET"
    stop_sampler
    wait_until in_state "$TARGET" T
    kill -CONT "$TARGET"
    assert_unharmed
}
