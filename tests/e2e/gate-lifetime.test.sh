# shellcheck shell=bash
# What becomes of the gate when bpsample, the target or a library goes away.

# shellcheck source=gate.sh
source "$ROOT/tests/e2e/gate.sh"

assert_detached() {
    is_untraced "$TARGET" || fail "the target is traced"
}

test_gdb_is_detached_while_sampling() {
    begin "$FIXTURES/loader" "$FIXTURES/libplugin-O2.so"
    attach -f plugin_probed -n 1 --wait
    assert_detached
    tell open 5
    assert_detached
    tell close
    tell open 4
    tell close
    stop_sampler
    assert_counts 9 9
    assert_unharmed 'open 1'
}

# Whatever gdb reads, it reads while the target stands still.
test_target_is_not_stopped_for_reading_symbols() {
    begin "$FIXTURES/calls"
    expect_success -v -p "$TARGET" --engine gate -f malloc -d 0.01
    assert_contains err "attach $TARGET"
    assert_lacks err 'Reading symbols'
    # gdb 18 lists the libraries even so, but knows a range only from a file that it has opened.
    assert_lacks err 'ranges=[{from'
    run_bpsample -v -p "$TARGET" --engine gate -f nowhere_at_all
    assert_eq 1 "$STATUS" status
    assert_lacks err "attach $TARGET"
    assert_unharmed
}

test_library_in_the_place_of_a_closed_one_is_left_alone() {
    cp "$FIXTURES/libplugin-O2.so" libplugin.so
    start_target "$FIXTURES/loader" "$PWD/libplugin.so"
    tell open
    attach -f plugin_probed -n 1
    kill_sampler
    tell close
    rm libplugin.so
    cp "$FIXTURES/libplugin-O0.so" libplugin.so
    tell open 1
    attach -f plugin_entry -n 1
    tell call 3
    stop_sampler
    assert_counts 3 3
    tell call 3
    finish_target
}

# Makes probed() return at once, as another tool might.
rewrite_probed() {
    printf '\xc3%015d' 0 |
        dd of="/proc/$TARGET/mem" bs=1 seek="$(address_of probed)" conv=notrunc status=none
}

test_bytes_that_are_no_longer_the_gates_stay() {
    start_target "$FIXTURES/calls"
    rewrite_probed
    remember_code
    finish_target
    start_target "$FIXTURES/calls"
    attach -f probed -n 1
    rewrite_probed
    stop_sampler
    assert_unharmed
}

has_more_hits_than() {
    tell first 1
    (($(summary hits) > $1))
}

test_attached_process_is_probed_again_after_exec() {
    start_target "$FIXTURES/family" "$FIXTURES/calls"
    attach -f probed -n 1 --interval 0.05
    tell call 3
    say exec
    hear ready
    wait_until has_more_hits_than 3
    tell second 4
    stop_sampler
    assert_matches sampler.err '^bpsample: .*exec'
    stacks_from main >stacks
    assert_matches stacks '^main;call;probed 3$'
    assert_matches stacks '^main;second;probed 4$'
    finish_target
}

test_launched_command_is_exact_through_env_and_sh() {
    # shellcheck disable=SC2016  # sh expands it
    launch 'call 3,exec,first 4' -f probed -n 1 \
        -- env A=1 sh -c 'exec "$@"' sh "$FIXTURES/family" "$FIXTURES/calls-O2-static"
    assert_counts 7 7
    assert_stacks 'main;call;probed 3' 'main;first;probed 4'
}

test_exec_that_fails_leaves_the_gate_working() {
    PATH=/nowhere:/nowhere/else:$FIXTURES:$PATH launch 'first 4' -f probed -n 1 -- env calls
    assert_counts 4 4
}

test_children_of_a_launched_shell_run_unhindered() {
    # shellcheck disable=SC2016  # sh expands it
    launch 'first 4' -f probed -n 1 -- sh -c 'env true; env echo child; exec "$0"' "$FIXTURES/calls"
    assert_eq $'child\nready\nok' "$(<out)" output
    assert_counts 4 4
}

test_command_that_exits_at_once() {
    launch '' -f exit -n 1 -- true
    assert_counts 1 1
}

test_samples_are_unwound_after_the_target_has_gone() {
    cp "$FIXTURES/calls" program
    start_target ./program
    attach -f probed -n 1
    # A thread waits at its first sample, so that its name can be read.
    tell second 1
    kill -STOP "$SAMPLER"
    say $'first 5\nexit 0'
    finish_target
    rm program
    kill -CONT "$SAMPLER"
    finish_sampler
    assert_counts 6 6
    assert_stacks 'main;first;probed 5' 'main;second;probed 1'
}

test_target_that_exits_while_bpsample_attaches() {
    start_target "$FIXTURES/calls"
    spawn_sampler -q -p "$TARGET" --engine gate -f probed -v
    wait_until grep -aq attach sampler.err
    finish_target
    reap "$SAMPLER"
    assert_between 0 1 "$STATUS" "bpsample's status"
}

test_second_bpsample_is_refused() {
    local engine
    begin "$FIXTURES/calls"
    attach -f probed -n 1
    tell first 3
    for engine in gate auto; do
        expect_error 1 "$SAMPLER" -p "$TARGET" --engine "$engine" -f second -d 0.1 -o other.data
    done
    kill -STOP "$SAMPLER"
    expect_error 1 "$SAMPLER" -p "$TARGET" -f probed -d 0.1 -o other.data
    kill -CONT "$SAMPLER"
    tell first 4
    stop_sampler
    assert_counts 7 7
    assert_unharmed
}

test_two_bpsamples_that_start_together() {
    local other
    begin "$FIXTURES/calls"
    "$BPSAMPLE" -q -p "$TARGET" --engine gate -f probed -d 0.3 -o other.data 2>other.err 7>&- 8<&- &
    other=$!
    STARTED+=("$other")
    run_bpsample -q -p "$TARGET" --engine gate -f probed -d 0.3
    assert_between 0 1 "$STATUS" status
    reap "$other"
    assert_between 0 1 "$STATUS" "the other's status"
    assert_unharmed
}

test_orphaned_gate_passes_calls_through() {
    begin "$FIXTURES/stacks"
    attach -f probed -n 1
    kill_sampler
    # Were each of these to wait for a reader, they would take days.
    tell thread 5000000
    tell coroutine 5000000
    finish_target
}

test_orphaned_gate_does_not_hold_up_dlopen() {
    start_target "$FIXTURES/loader" "$FIXTURES/libplugin-O2.so"
    attach -f plugin_probed -n 1 --wait
    kill_sampler
    for _ in {1..100}; do
        tell open 1
        tell close
    done
    finish_target
}

# check_takeover ENGINE: the next run probes another function, and still removes the old patch.
check_takeover() {
    begin "$FIXTURES/calls"
    attach -f probed -f first -n 1
    tell first 3
    kill_sampler
    tell first 3
    ENGINE=$1 attach -f probed -f second -n 1
    tell first 2
    tell second 4
    stop_sampler
    assert_stacks 'main;first;probed 2' 'main;second 4' 'main;second;probed 4'
    [[ $1 != gate ]] || assert_released
    tell first 3
    finish_target
}

test_next_run_takes_over() { check_takeover gate; }
test_breakpoints_work_over_an_orphaned_gate() { check_takeover breakpoint; }

test_forked_child_can_be_sampled_itself() {
    local parent
    begin "$FIXTURES/family"
    attach -f probed -n 1
    tell daemon
    finish_sampler
    parent=$TARGET
    TARGET=$(pgrep -s 0 -x family | grep -vx "$parent")
    STARTED+=("$TARGET")
    attach -f probed -n 1
    tell call 3
    stop_sampler
    assert_counts 3 3
    assert_released
}

test_pages_of_the_ring_are_given_back() {
    local before
    start_target "$FIXTURES/calls"
    tell first 1
    before=$(status_field "$TARGET" VmRSS)
    attach -f probed -n 1
    tell first 30000
    stop_sampler
    assert_between -1024 1024 $(($(status_field "$TARGET" VmRSS) - before)) "growth in KiB"
    finish_target
}

# gdb gets its commands up to the Nth after the script that attaches. Then bpsample is killed.
make_fatal_gdb() {
    cat >fatal-gdb <<'END'
#!/usr/bin/env bash
pass_commands() {
    local line left=-1
    while IFS= read -r line; do
        printf '%s\n' "$line"
        [[ $left != -1 || $line != *source* ]] || left=$COMMANDS
        ((left < 0 || left-- > 0)) || { kill -KILL "$PPID" && return; }
    done
}
echo $$ >gdb.pid
exec gdb "$@" < <(pass_commands)
END
    chmod +x fatal-gdb
}

check_kill_9_after_each_command() {
    local commands=0 descriptors
    make_fatal_gdb
    begin "$@" "$FIXTURES/state"
    descriptors=$(ls "/proc/$TARGET/fd")
    STATUS=137
    while ((STATUS == 137)); do
        COMMANDS=$((commands++)) run_bpsample -p "$TARGET" --engine gate -f transparent -d 0.01 \
            --gdb ./fatal-gdb 2>/dev/null
        wait_until has_ended "$(<gdb.pid)"
        tell registers 3
        assert_eq 0000000000000000 "$(status_field "$TARGET" SigBlk)" "blocked signals"
    done
    assert_eq 0 "$STATUS" "status of the run that was not killed"
    ((commands > 1)) || fail "no run was killed"
    assert_eq "$descriptors" "$(ls "/proc/$TARGET/fd")" descriptors
    assert_unharmed 'registers 3'
}

test_kill_9_after_each_command_to_gdb() { check_kill_9_after_each_command env; }

test_kill_9_after_each_command_of_an_ordinary_user() {
    become_user
    check_kill_9_after_each_command "${AS_USER[@]}"
}

test_stress() {
    "$ROOT/scripts/stress" 9 1 >out 2>err || fail "scripts/stress failed"
    assert_matches out '^9 runs, 3 of them killed'
}
