# shellcheck shell=bash disable=SC2119
# Targets that are blocked or stopped, or whose threads are many, short-lived or headless.

# shellcheck source=targets.sh
source "$ROOT/tests/e2e/targets.sh"

CALLERS='job;part_entry;old_inner'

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

test_each_main_thread_has_exited() { in_both_modes check_retired before; }
test_each_main_thread_exits_meanwhile() { in_both_modes check_retired during; }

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
