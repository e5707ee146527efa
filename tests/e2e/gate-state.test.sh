# shellcheck shell=bash
# The gate leaves the target's registers, stacks, signals and system calls as they were.

# shellcheck source=gate.sh
source "$ROOT/tests/e2e/gate.sh"

# check_arguments COMMAND FUNCTION: the fixture checks each call, sampled or not.
check_arguments() {
    begin "$FIXTURES/state"
    attach -f "$2" -n 3 --jitter
    tell "$1" 300
    stop_sampler
    assert_eq 300 "$(summary hits)" hits
    assert_between 50 200 "$(summary samples)" samples
    assert_unharmed "$1 3"
}

test_registers_red_zone_and_errno() { check_arguments registers transparent; }
test_variadic_arguments() { check_arguments variadic total; }
test_vector_arguments() { check_arguments vector blend; }

test_registers_and_errno_while_waiting_for_room() {
    begin "$FIXTURES/state"
    attach -f transparent -n 1
    kill -STOP "$SAMPLER"
    tell registers 100000
    kill -CONT "$SAMPLER"
    stop_sampler
    assert_unharmed 'registers 3'
}

# check_stack COMMAND FRAME STACK_REGEX: the five calls have that stack, from FRAME on.
check_stack() {
    begin "$FIXTURES/stacks"
    attach -f probed -n 1
    tell "$1" 5
    stop_sampler
    assert_eq 0 "$(summary lost)" "lost samples"
    stacks_from "$2" >stacks
    assert_matches stacks "^$3;call;probed 5\$"
    assert_unharmed "$1 1"
}

test_coroutine_between_guard_pages() { check_stack coroutine coroutine coroutine; }
test_coroutine_just_below_its_threads_stack() { check_stack neighbour coroutine coroutine; }
test_little_stack_is_enough() { check_stack tight tight_coroutine 'tight_coroutine;call_below'; }
test_small_thread_between_guard_pages() { check_stack thread small_thread small_thread; }
test_alternate_signal_stack() { check_stack alternate main 'main;interrupted;.*;handler'; }
test_signal_stack_in_the_main_stack() { check_stack inner main 'main;lends_its_frame;.*;handler'; }
test_stack_of_200_kib() { check_stack deep main 'main;call_below'; }

# finish_nested HITS STRIDE COMMAND: every hit that was due has a whole stack, and COMMAND still works.
finish_nested() {
    stop_sampler
    assert_counts "$1" $(($1 / $2))
    assert_eq '' "$(stacks_from main | grep -v '^main;')" "stacks that do not reach main"
    assert_unharmed "$3"
}

# check_nested STRIDE CALLS: a fast timer's handler calls the function that it interrupts.
check_nested() {
    begin "$FIXTURES/stacks"
    attach -f probed -n "$1"
    say nested "$2"
    hear
    finish_nested "$REPLY" "$1" 'thread 1'
}

test_handler_interrupts_a_sample() { check_nested 1 1000; }
test_handler_interrupts_the_count() { check_nested 1000 100000; }

# check_each_instruction STRIDE: the handler comes at each instruction of the stub and of the way into
# the slow path. That ends before the gate blocks signals, where a trap would be fatal. An odd STRIDE
# makes each of the two hits the one that is due in turn.
check_each_instruction() {
    local steps turn
    begin "$FIXTURES/stepped"
    attach -f probed -n "$1"
    tell call "$1"
    for steps in {0..49}; do
        for ((turn = 0; turn < $1; turn++)); do
            tell after "$steps"
        done
    done
    finish_nested $((101 * $1)) "$1" 'after 1'
}

test_handler_at_each_instruction() { check_each_instruction 1; }
test_handler_at_each_instruction_with_a_stride() { check_each_instruction 3; }

signal_state() {
    grep -E '^(SigPnd|ShdPnd|SigBlk|SigIgn|SigCgt|Threads)' "/proc/$TARGET"/task/*/status
}

# check_signal_state COMMAND: of the target that is running already.
check_signal_state() {
    local before
    before=$(signal_state)
    attach -f probed -n 1
    assert_eq "$before" "$(signal_state)" "signals while sampling"
    tell "$1" 3
    stop_sampler
    assert_eq "$before" "$(signal_state)" "signals afterwards"
    finish_target
}

test_ignored_sigtrap_stays_ignored() {
    start_target --ignore-signal=TRAP,SEGV,ILL --block-signal=USR2 "$FIXTURES/threads"
    check_signal_state pool
}

test_blocked_sigtrap_keeps_its_handler() {
    start_target --block-signal=TRAP,SEGV,ILL "$FIXTURES/signals"
    check_signal_state call
}

# A thread that is running is borrowed in another way than one that waits in a system call.
check_busy_sigtrap() {
    local before
    start_target "$@"
    say call 1000000000000
    wait_until in_state "$TARGET" R
    before=$(signal_state)
    expect_success -p "$TARGET" --engine gate -f probed -d 0.02
    assert_eq "$before" "$(signal_state)" signals
}

test_blocked_sigtrap_of_a_busy_thread() {
    check_busy_sigtrap --block-signal=TRAP "$FIXTURES/signals"
}

test_ignored_sigtrap_of_a_busy_thread() {
    check_busy_sigtrap --ignore-signal=TRAP "$FIXTURES/family"
}

test_pending_signals_stay_pending() {
    start_target --block-signal=TRAP,TERM,RTMIN "$FIXTURES/calls"
    kill -TRAP "$TARGET"
    kill -TERM "$TARGET"
    kill -RTMIN "$TARGET"
    check_signal_state first
}

wake() {
    wait_until in_state "$TARGET" S
    kill -USR1 "$TARGET"
    hear woken
    wait_until in_state "$TARGET" S
}

# The only thread is in that call when it is borrowed, and again when the gate is removed.
check_blocked() {
    begin "$FIXTURES/blocked" "$1"
    wait_until in_state "$TARGET" S
    attach -f probed -n 1
    wake
    stop_sampler
    assert_released
    wake
    kill -TERM "$TARGET"
    finish_target
    assert_counts 5 5
}

test_borrowed_thread_in_read() { check_blocked read; }
test_borrowed_thread_in_nanosleep() { check_blocked nanosleep; }
test_borrowed_thread_in_ppoll() { check_blocked ppoll; }
test_borrowed_thread_in_pselect() { check_blocked pselect; }
test_borrowed_thread_in_sigsuspend() { check_blocked sigsuspend; }
