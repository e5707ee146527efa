# shellcheck shell=bash
# Every signal reaches the target as it would without bpsample, and bpsample adds none.

# send NUMBER: the target must report that signal next.
send() {
    kill -n "$1" "$TARGET"
    hear "$1"
}

test_each_every_signal_arrives_once() {
    local number
    start_target "$FIXTURES/signals"
    remember_code
    attach -f probed -n 1
    for ((number = 1; number <= $(kill -l RTMAX); number++)); do
        # KILL and STOP cannot be handled, and glibc keeps 32 and 33 for itself.
        case $(kill -l "$number") in KILL | STOP | '') continue ;; esac
        # gdb has no name for this one, which Linux itself never sends, and cannot pass it on.
        [[ $ENGINE/$(kill -l "$number") != breakpoint/STKFLT ]] || continue
        send "$number"
    done
    tell call 5
    stop_sampler
    assert_unharmed 'call 1'
    assert_counts 5 5
}

test_each_real_time_signals_queue() {
    local number
    number=$(kill -l RTMIN+1)
    start_target "$FIXTURES/signals"
    attach -f probed -n 1
    for _ in {1..10}; do kill -n "$number" "$TARGET"; done
    for _ in {1..10}; do hear "$number"; done
    tell call 1
    stop_sampler
    finish_target
}

test_each_handled_faults_reach_the_handler() {
    launch 'fault 20' -f probed -n 1 -- "$FIXTURES/signals"
    assert_counts 20 20
}

test_each_own_sigtrap_reaches_the_handler() {
    launch 'raise 20' -f probed -n 1 -- "$FIXTURES/signals"
    assert_counts 20 20
}

test_each_hits_are_exact_under_a_timer() {
    launch 'timer 200' -f probed -n 1 -- "$FIXTURES/signals"
    assert_counts 200 200
    assert_stacks 'main;run;probed 200'
}

test_each_unsampled_hits_are_exact_under_a_timer() {
    launch 'timer 300' -f probed -n 50 -- "$FIXTURES/signals"
    assert_counts 300 6
}

is_stopped() {
    [[ $(status_field "$TARGET" State) == [tT] ]]
}

test_each_sigstop_holds_until_sigcont() {
    start_target "$FIXTURES/calls"
    remember_code
    attach -f probed -n 1
    kill -STOP "$TARGET"
    wait_until is_stopped
    say first 5
    ! read -r -t 0.5 -u 8 || fail "the target ran on after SIGSTOP"
    kill -CONT "$TARGET"
    hear ok
    stop_sampler
    assert_unharmed
    assert_counts 5 5
}

test_each_sigcont_wakes_a_target_that_was_stopped_before() {
    start_target "$FIXTURES/calls"
    remember_code
    kill -STOP "$TARGET"
    wait_until in_state "$TARGET" T
    attach -f probed -n 1
    kill -CONT "$TARGET"
    tell first 5
    stop_sampler
    assert_unharmed
    assert_counts 5 5
}

# The fixture reports any signal it gets and ends at any EINTR, so either would show.
check_wait() {
    start_target "$FIXTURES/waits" "$1"
    remember_code
    wait_until in_state "$TARGET" S
    attach -f probed -n 1
    send "$(kill -l USR1)"
    send "$(kill -l INT)"
    wait_until in_state "$TARGET" S
    stop_sampler
    assert_released
    send "$(kill -l USR2)"
    kill -TERM "$TARGET"
    finish_target
    assert_counts 10 10
}

test_each_target_in_sigwait() { check_wait sigwait; }
test_each_target_in_sigwaitinfo() { check_wait sigwaitinfo; }
test_each_target_reading_signalfd() { check_wait signalfd; }
test_each_target_in_epoll_wait() { check_wait epoll_wait; }
