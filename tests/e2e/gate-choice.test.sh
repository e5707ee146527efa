# shellcheck shell=bash
# Which engine `auto` picks, and what is said when the gate cannot be used.

# shellcheck source=gate.sh
source "$ROOT/tests/e2e/gate.sh"

LINE=calls.c:$(line_of calls.c 'the line in first')

test_gate_is_the_default() {
    expect_success -q -f probed -n 1 -- "$FIXTURES/calls" <<<'first 3'
    assert_error_line err '^bpsample: sampling.*gate'
    assert_eq gate "$(summary engine)" engine
}

# check_attached FIXTURE COMMAND EXTENDED_REGEX OPTION...: COMMAND makes four hits.
check_attached() {
    begin "$FIXTURES/$1"
    expect_error 1 "$3" -p "$TARGET" --engine gate -d 0.1 "${@:4}"
    assert_released
    ENGINE=auto attach -n 1 "${@:4}"
    tell "$2"
    stop_sampler
    assert_fell_back sampler.err "$3"
    assert_matches sampler.err '^bpsample: sampling.*breakpoint'
    assert_counts 4 4
    assert_unharmed "$2"
}

check_launched() {
    expect_error 125 "$3" --engine gate "${@:4}" -- "$FIXTURES/$1" <<<"$2"
    [[ ! -e bpsample.data ]] || fail "a recording was made"
    ENGINE=auto launch "$2" -n 1 "${@:4}" -- "$FIXTURES/$1"
    assert_fell_back err "$3"
    assert_counts 4 4
}

test_attached_line() { check_attached calls-O0-pie 'first 4' 'line|LINE' -f "$LINE"; }
test_launched_line() { check_launched calls-O0-pie 'first 4' 'line|LINE' -f "$LINE"; }
test_attached_condition() { check_attached calls 'first 9' --if -f probed --if 'position > 5'; }
test_launched_condition() { check_launched calls 'first 9' --if -f probed --if 'position > 5'; }
test_attached_short_entry() { check_attached entries 'all 4' too_short -f too_short; }
test_launched_short_entry() { check_launched entries 'all 4' too_short -f too_short; }

test_fallback_in_the_middle_of_a_run_keeps_the_counts() {
    ENGINE=auto launch 'call 3,exec,too_short 4' -f probed -f too_short -n 1 \
        -- "$FIXTURES/family" "$FIXTURES/entries"
    assert_matches err '^bpsample: .*breakpoint engine.*too_short'
    assert_counts 7 7
}

test_costly_fallback_detaches() {
    begin "$FIXTURES/threads"
    tell spin
    expect_success -p "$TARGET" -f probed --if 'value >= 0' -n 10
    assert_contains err '--engine breakpoint'
    assert_eq true "$(summary complete)" complete
    has_samples || fail "the samples were not kept"
    say halt
    hear
    assert_unharmed 'pool 1'
}
