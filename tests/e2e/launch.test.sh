# shellcheck shell=bash
# A launched command cannot tell that bpsample started it.

# watch COMMAND...: launch it under a probe that it never hits.
watch() {
    run_bpsample -q --engine "${ENGINE:-breakpoint}" -f mkfifoat -- "$@"
}

# assert_same_output COMMAND...: with bpsample and without.
assert_same_output() {
    "$@" >plain 2>/dev/null
    watch "$@"
    assert_eq 0 "$STATUS" status
    [[ -s plain ]] || fail "$1 printed nothing"
    assert_eq "$(grep -av '^_=' plain)" "$(grep -av '^_=' out)" "output of $1"
}

test_each_streams_are_the_commands() {
    watch sh -c 'cat; echo complaint >&2' <<<$'one\n^done'
    assert_eq $'one\n^done' "$(<out)" "standard output"
    assert_matches err '^complaint$'
}

test_each_environment_is_unchanged() {
    export ODD=$'a "b"\n$c' DEBUGINFOD_URLS=' '
    unset LINES COLUMNS
    assert_same_output env
}

test_each_signal_dispositions_are_unchanged() {
    assert_same_output grep -E '^Sig(Blk|Ign)' /proc/self/status
}

test_each_ignored_and_blocked_signals_are_inherited() {
    local wrapper=(env '--ignore-signal=HUP,PIPE,CHLD' '--block-signal=USR1,TERM')
    local command=(grep -E '^Sig(Blk|Ign)' /proc/self/status)
    "${wrapper[@]}" "$BPSAMPLE" --engine "$ENGINE" -f mkfifoat -- "${command[@]}" >out 2>err
    assert_eq "$("${wrapper[@]}" "${command[@]}")" "$(<out)" "signal masks"
}

test_each_descriptors_are_unchanged() {
    assert_same_output ls /proc/self/fd 5</dev/null
}

test_each_limits_and_address_randomisation_are_unchanged() {
    assert_same_output cat /proc/self/limits /proc/self/personality
}

test_each_arguments_pass_through_no_shell() {
    assert_same_output printf '[%s]\n' 'a b' '' '"c' "d'" "\$HOME" '*' '>e' $'f\ng' "\\" -- --help
}

test_each_script_that_runs_the_program() {
    printf '#!/bin/sh\nexec "$@"\n' >wrapper
    chmod +x wrapper
    launch 'first 4' -f probed -n 1 -- ./wrapper "$FIXTURES/calls"
    assert_stacks 'main;first;probed 4'
}

test_each_command_is_found_on_the_path() {
    PATH=$FIXTURES:$PATH launch 'first 4' -f probed -n 1 -- calls
    assert_counts 4 4
}

test_each_first_instruction_of_main_is_seen() {
    launch '' -f main -n 1 -- "$FIXTURES/calls"
    expect_success --folded
    assert_matches out '^_start;.*;main 1$'
}

test_each_exit_status_is_passed_on() {
    local code
    for code in 1 10 255; do
        watch sh -c "exit $code"
        assert_eq "$code" "$STATUS" status
    done
}

test_each_death_by_signal_is_128_more() {
    watch sh -c 'kill -TERM $$'
    assert_eq 143 "$STATUS" status
    watch sh -c 'kill -KILL $$'
    assert_eq 137 "$STATUS" status
}

test_command_that_is_not_found_is_127() {
    expect_error 127 no-such-command -f probed -- no-such-command
    expect_error 127 no-such-command -f probed -- ./no-such-command
    [[ ! -e bpsample.data ]] || fail "a recording was made"
}

test_command_that_cannot_be_run_is_126() {
    echo text >plain-file
    mkdir folder
    expect_error 126 plain-file -f probed -- ./plain-file
    expect_error 126 folder -f probed -- ./folder
    [[ ! -e bpsample.data ]] || fail "a recording was made"
}

test_own_failure_is_125_and_the_command_does_not_run() {
    expect_error 125 no-such-gdb --gdb ./no-such-gdb -f probed -- touch ran
    expect_error 125 no-such-folder -o no-such-folder/data -f probed -- touch ran
    [[ ! -e ran ]] || fail "the command ran"
}

test_each_report_moves_the_commands_output_aside() {
    launch 'first 3' -f probed -n 1 --folded -- "$FIXTURES/calls"
    assert_matches err '^ready$'
    assert_eq "$("$BPSAMPLE" --folded)" "$(<out)" "standard output"
    assert_contains out 'main;first;probed 3'
}

is_complete() {
    [[ $(summary complete 2>/dev/null) == true ]]
}

# Here the "target" of the helpers is bpsample, whose streams the command shares.
test_each_command_runs_on_after_the_duration() {
    start_target "$BPSAMPLE" --engine "$ENGINE" -f probed -n 1 -d 0.3 -- "$FIXTURES/calls"
    wait_until is_complete
    tell first 5
    ! has_ended "$TARGET" || fail "bpsample did not wait for the command"
    say exit 6
    finish_target 6
    assert_counts 0 0
}

test_each_ctrl_c_reaches_the_command_once() {
    start_target setsid "$BPSAMPLE" --engine "$ENGINE" -f probed -n 1 -- "$FIXTURES/signals"
    tell call 3
    kill -INT -- "-$TARGET"
    hear "$(kill -l INT)"
    tell call 0
    finish_target 0
    assert_counts 3 3
}

test_each_command_survives_kill_9_of_bpsample() {
    local command
    start_target "$BPSAMPLE" --engine "$ENGINE" -f probed -n 1 -- "$FIXTURES/calls"
    command=$(pgrep -P "$TARGET" -x calls)
    tell first 3
    kill -KILL "$TARGET"
    reap "$TARGET"
    wait_until is_untraced "$command"
    tell first 3
}
