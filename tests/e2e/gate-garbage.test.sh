# shellcheck shell=bash
# A target that writes over its gate ends the run with an error, and costs nothing recorded before.

# shellcheck source=gate.sh
source "$ROOT/tests/e2e/gate.sh"

SCRIBBLER=$FIXTURES/guards/scribbler
CALLS=(-f probed -n 1)
BLOCKS=(--heap --sample-bytes 0)
WORDS=() # before the target's command

# prelude OPTION...: five calls are in the recording.
prelude() {
    begin "${WORDS[@]}" "$SCRIBBLER"
    attach --interval 0.02 "$@"
    tell call 5
    wait_until has_hits 5
}

assert_detected() {
    finish_sampler 1
    assert_contains sampler.err "the target has overwritten the gate's memory"
    assert_eq '5 5 0' "$("$BPSAMPLE" --summary --json | jq -r '"\(.hits) \(.samples) \(.lost)"')" \
        "hits, samples and lost ones"
    assert_unharmed 'call 1'
}

# check PART SEED OPTION...
check() {
    prelude "${@:3}"
    tell seed "$2"
    tell "$1"
    assert_detected
}

use_copy() {
    become_user
    cp "$SCRIBBLER" scribbler
    SCRIBBLER=$PWD/scribbler WORDS=("${AS_USER[@]}")
}

test_counts() {
    check counters 2 "${CALLS[@]}"
    check lost 1 "${CALLS[@]}"
    check lost_releases 6 "${BLOCKS[@]}"
}

test_what_steers_the_gate() {
    check switch 0 "${CALLS[@]}"
    check lanes 1 "${BLOCKS[@]}"
}

test_through_a_memfd() {
    use_copy
    check totals 1 "${BLOCKS[@]}"
}

test_without_a_mapping() {
    use_copy
    WORDS+=("$FIXTURES/confined")
    check tail 2 "${CALLS[@]}"
}

test_records() {
    prelude "${BLOCKS[@]}"
    tell seed 2
    kill -STOP "$SAMPLER"
    wait_until in_state "$SAMPLER" T
    tell records 2
    kill -CONT "$SAMPLER"
    assert_detected
}

# A thread that is preempted in the gate until the run has ended can find the same.
test_tail_beyond_the_head_traps_no_thread() {
    prelude "${CALLS[@]}"
    kill -STOP "$SAMPLER"
    wait_until in_state "$SAMPLER" T
    tell overtake
    tell call 1
    kill -CONT "$SAMPLER"
    assert_detected
}

test_spoilt_directory_is_not_written_into_the_code() {
    local part
    for part in header originals; do
        prelude "${CALLS[@]}"
        tell seed 2
        tell "$part"
        tell call 1
        stop_sampler
        assert_counts 6 6
        assert_unharmed 'call 1'
    done
}

test_area_that_is_shrunk() {
    prelude "${CALLS[@]}"
    say shrink
    hear
    [[ $REPLY == ok ]] || skip "only a privileged target can shrink it"
    assert_detected
}

test_garbage_just_before_the_exit() {
    run_bpsample --engine gate "${CALLS[@]}" -- "$SCRIBBLER" <<<$'call 5\nseed 1\ncounters'
    assert_eq 125 "$STATUS" status
    assert_contains err "the target has overwritten the gate's memory"
}
