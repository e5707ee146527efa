# shellcheck shell=bash disable=SC2119
# Targets that are blocked or stopped, or whose threads are many, short-lived or headless.

# shellcheck source=targets.sh
source "$ROOT/tests/e2e/targets.sh"
# shellcheck source=heap.sh
source "$ROOT/tests/e2e/heap.sh"

CALLERS='job;part_entry;old_inner'
CROWD=$FIXTURES/guards/crowd
SCAN=(--heap --sample-bytes 0 --scan-holders)

begin() {
    start_target "$PARTS/whole-old"
    remember_code
}

# signals.test.sh and detach.test.sh have these three for -f.

test_each_heap_of_a_target_in_epoll_wait() {
    MODE=heap
    begin
    tell epoll
    wait_until in_state "$TARGET" S
    sample
    tell call 3
    wait_until in_state "$TARGET" S
    stop_sampler
    assert_parts "$(part "$CALLERS" 3)"
    assert_unharmed 'call 1'
}

wake_from_sigwaitinfo() {
    kill -USR1 "$TARGET"
    hear ok
}

test_each_heap_of_a_target_in_sigwaitinfo() {
    MODE=heap
    begin
    tell await
    wait_until in_state "$TARGET" S
    sample
    wake_from_sigwaitinfo
    tell call 3
    tell await
    wait_until in_state "$TARGET" S
    stop_sampler
    wake_from_sigwaitinfo
    assert_parts "$(part "$CALLERS" 3)"
    assert_unharmed 'call 1'
}

test_each_heap_of_a_stopped_target() {
    MODE=heap
    begin
    kill -STOP "$TARGET"
    wait_until in_state "$TARGET" T
    say call 3
    sample
    stop_sampler
    wait_until in_state "$TARGET" T
    assert_counts 0 0
    kill -CONT "$TARGET"
    hear ok
    assert_unharmed 'call 1'
}

# check_retired before|during
check_retired() {
    start_target "$PARTS/whole-old"
    [[ $1 == before ]] || sample
    tell retire
    wait_until in_state "$TARGET" Z
    [[ $1 == during ]] || sample
    tell call 3
    stop_sampler
    assert_parts "$(part "$CALLERS" 3)"
    assert_rooted
    is_untraced "$TARGET" || fail "the target is still traced"
    tell call 1
    finish_target
}

test_main_thread_has_exited() {
    need_gate
    in_both_modes check_retired before
}

test_each_main_thread_exits_meanwhile() { in_both_modes check_retired during; }

test_breakpoints_refuse_a_process_without_its_main_thread() {
    start_target "$CROWD"
    tell waiters 2
    tell retire
    wait_until in_state "$TARGET" Z
    expect_error 1 'main thread.*has exited' -p "$TARGET" --engine breakpoint --heap
    tell waiters 1
    finish_target
}

# assert_waiters COUNT: the last scan saw that many threads each hold their block.
assert_waiters() {
    expect_success --holders=100 --json
    assert_eq "$1" "$(jq 'map(select(.function == "by_waiter" and .kind == "thread").live_blocks) |
        add' out)" "blocks that threads hold"
}

# The gate borrows one thread of several, and no scan may interrupt their epoll_wait.
test_every_thread_is_scanned_after_the_main_one_has_exited() {
    need_gate
    start_target "$CROWD"
    tell waiters 2
    tell retire
    wait_until in_state "$TARGET" Z
    attach "${SCAN[@]}"
    tell waiters 3
    tell retire
    stop_sampler
    assert_waiters 3
    is_untraced "$TARGET" || fail "the target is still traced"
    finish_target
}

test_each_scan_at_an_exit_after_the_main_threads() {
    launch 'waiters 2,retire' "${SCAN[@]}" -- "$CROWD"
    assert_waiters 2
}

test_exec_after_the_main_thread_has_exited() {
    need_gate
    launch 'retire,exec' --heap -- "$CROWD"
    assert_contains err 'a few hits may be missing'
}

has_one_scan() {
    [[ $(summary scans 2>/dev/null) == 1 ]]
}

is_stopping() {
    [[ $(status_field "$TARGET" State) == [Tt] ]]
}

test_each_scan_of_waiting_threads_that_are_then_stopped() {
    start_target "$CROWD"
    remember_code
    attach "${SCAN[@]}"
    tell waiters 3
    kill -USR1 "$SAMPLER"
    wait_until has_one_scan
    tell nothing
    kill -STOP "$TARGET"
    wait_until is_stopping
    stop_sampler
    assert_eq 2 "$(summary scans)" scans
    assert_waiters 3
    wait_until in_state "$TARGET" T
    assert_released
}

# A hit costs gdb time for each thread that there is, so most of the crowd wakes afterwards.
check_crowd() {
    local count=900
    [[ $ENGINE == gate ]] || count=10
    begin
    tell crowd 1000
    assert_eq 1001 "$(status_field "$TARGET" Threads)" threads
    sample
    tell wake $count
    stop_sampler
    assert_parts "$(part "$CALLERS" $count)"
    assert_unharmed "wake $((1000 - count))"
}

test_each_thousand_threads() { in_both_modes check_crowd; }

check_churn() {
    begin
    tell churn
    sample
    tell relay 10
    stop_sampler
    assert_parts "$(part "$CALLERS" 10)"
    assert_unharmed 'relay 20'
}

test_each_threads_start_all_the_time() { in_both_modes check_churn; }
