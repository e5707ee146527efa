# shellcheck shell=bash
# Each fault gets one clear line and status 1, and harms neither target nor earlier recording.

prepare() {
    record_calls 2 1
    cp bpsample.data earlier
    start_target "$FIXTURES/calls"
    remember_code
}

assert_nothing_lost() {
    assert_unharmed
    cmp -s earlier bpsample.data || fail "the earlier recording changed"
    assert_eq bpsample.data "$(echo bpsample.data*)" "recordings"
}

# refuses EXTENDED_REGEX OPTION...
refuses() {
    expect_error 1 "$1" -p "$TARGET" --engine "${ENGINE:-breakpoint}" "${@:2}"
}

# assert_late_error EXTENDED_REGEX: a quiet sampler fails with one line, besides its first.
assert_late_error() {
    finish_sampler 1
    wait_until grep -aqiE -e "$1" sampler.err
    grep -av '^bpsample: sampling' sampler.err >err
    assert_error_line err "$1"
}

test_no_such_process() {
    local pid
    pid=$(</proc/sys/kernel/pid_max) # process ids stay below it
    prepare
    expect_error 1 "no (such )?process.*$pid|$pid.*(no such process|not exist)" -p "$pid" -f probed
    assert_nothing_lost
}

test_each_unknown_function_suggests_a_near_name() {
    prepare
    refuses 'probde.*probed' -f probde
    assert_nothing_lost
}

test_each_one_unknown_function_among_known_ones() {
    prepare
    refuses nowhere_at_all -f probed -f nowhere_at_all
    assert_nothing_lost
}

test_each_forms_that_match_nothing() {
    prepare
    refuses 'nowhere\*' -f 'nowhere*'
    refuses 'libnowhere\.so' -f libnowhere.so:probed
    refuses 0x7fffffff -f calls+0x7fffffff
    refuses position -f position
    assert_nothing_lost
}

test_line_that_does_not_exist() {
    prepare
    refuses 'calls\.c' -f calls.c:99999
    refuses 'nowhere\.c' -f nowhere.c:3
    assert_nothing_lost
}

test_each_function_that_exists_only_inlined() {
    start_target "$FIXTURES/shapes"
    refuses 'inner_inline.*inlined' -f inner_inline
    finish_target
}

test_each_process_of_another_user() {
    ((EUID == 0)) || skip "only root can become another user"
    need setpriv
    prepare
    chmod 777 . bpsample.data
    STATUS=0
    # The other user may be unable to reach the build folder by its path.
    setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/9 -p "$TARGET" \
        --engine "$ENGINE" -f probed 9<"$BPSAMPLE" >out 2>err || STATUS=$?
    assert_eq 1 "$STATUS" status
    assert_error_line err '(user|belongs).*root.*(sudo|run)'
    assert_nothing_lost
}

test_each_process_with_another_tracer() {
    local tracer
    prepare
    "$FIXTURES/tracer" "$TARGET" >tracer.out 7>&- 8<&- &
    tracer=$!
    STARTED+=("$tracer")
    wait_until test -s tracer.out
    refuses "trace.*$tracer|$tracer.*trac" -f probed
    kill "$tracer"
    reap "$tracer"
    assert_nothing_lost
}

test_each_no_gdb() {
    prepare
    refuses no-such-gdb -f probed --gdb ./no-such-gdb
    mkdir empty
    STATUS=0
    env PATH="$PWD/empty" "$BPSAMPLE" -p "$TARGET" -f probed 2>err || STATUS=$?
    assert_eq 1 "$STATUS" status
    assert_error_line err 'gdb.*install'
    assert_nothing_lost
}

# fake_gdb SCRIPT
fake_gdb() {
    printf '#!/bin/sh\necho $$ >gdb.pid\n%s\n' "$1" >fake-gdb
    chmod +x fake-gdb
}

test_each_gdb_that_hangs() {
    prepare
    fake_gdb 'exec sleep 60'
    BPSAMPLE_GDB_TIMEOUT=1 refuses 'gdb.*(answer|respond|time)' -f probed --gdb ./fake-gdb
    wait_until has_ended "$(<gdb.pid)"
    assert_nothing_lost
}

test_each_gdb_that_dies() {
    prepare
    fake_gdb 'exit 3'
    refuses gdb -f probed --gdb ./fake-gdb
    fake_gdb 'echo "(gdb) "; read -r line; kill -KILL $$'
    refuses gdb -f probed --gdb ./fake-gdb
    assert_nothing_lost
}

test_each_program_that_is_no_gdb() {
    prepare
    fake_gdb 'exec yes "^done,junk={[\""'
    BPSAMPLE_GDB_TIMEOUT=1 refuses gdb -f probed --gdb ./fake-gdb
    wait_until has_ended "$(<gdb.pid)"
    assert_nothing_lost
}

test_gdb_killed_while_the_target_is_idle() {
    start_target "$FIXTURES/calls"
    remember_code
    attach -q -f probed -n 1 --interval 0.05
    tell first 4
    wait_until has_hits 4
    kill -KILL "$(pgrep -P "$SAMPLER" -x gdb)"
    assert_late_error gdb
    assert_unharmed
    assert_stacks 'main;first;probed 4'
}

test_each_output_that_cannot_be_written() {
    prepare
    mkdir folder
    refuses 'nowhere/data.*no such' -f probed -o nowhere/data
    refuses 'folder.*(directory|folder)' -f probed -o folder
    [[ -d folder ]] || fail "the folder was moved"
    assert_nothing_lost
}

test_each_full_disk_at_the_start() {
    prepare
    ln -s /dev/full full
    spawn_sampler -q -p "$TARGET" --engine "$ENGINE" -f probed -o full
    assert_late_error 'full.*no space'
    [[ -c full ]] || fail "the device was replaced"
    assert_nothing_lost
}

test_each_disk_that_fills_up_later() {
    need prlimit
    start_target "$FIXTURES/calls"
    remember_code
    # The limit on file sizes would apply to standard error too, if that were a file.
    : >sampler.err
    "$BPSAMPLE" -q -p "$TARGET" --engine "$ENGINE" -f probed -n 1 --interval 0.05 \
        7>&- 8<&- 2> >(cat >sampler.err) &
    SAMPLER=$!
    STARTED+=("$SAMPLER")
    wait_until grep -q sampling sampler.err
    tell first 4
    wait_until has_hits 4
    prlimit --pid "$SAMPLER" --fsize=1
    tell second 4
    assert_late_error 'bpsample\.data.*too large'
    assert_unharmed
    assert_stacks 'main;first;probed 4'
}
