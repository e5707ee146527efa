# shellcheck shell=bash
# Wrong files, bad links and deaf stubs each get a clear message, and no wrong number.

# shellcheck source=remote.sh
source "$ROOT/tests/e2e/remote.sh"

test_usage() {
    expect_error 2 'two targets' --remote stub -p 1 -f f
    expect_error 2 'two targets' --remote stub -f f -- true
    expect_error 2 'gate does not go' --remote stub -f f --engine gate
    expect_error 2 'follow-forks does not go' --remote stub -f f --follow-forks
    expect_error 2 'needs a command' --remote '| ' -f f
    local option
    for option in --exe --sysroot --solib-path; do
        expect_error 2 "$option needs --remote" -f f "$option" x -- true
    done
}

test_bad_files_are_refused_before_connecting() {
    local remote=(--remote '| touch connected' -f probed)
    echo text >text
    expect_error 1 'sysroot nowhere: no such' "${remote[@]}" --sysroot nowhere
    expect_error 1 'not a folder' "${remote[@]}" --sysroot text
    expect_error 1 'solib-path nowhere: no such' "${remote[@]}" --solib-path .::nowhere
    expect_error 1 'exe nowhere: no such' "${remote[@]}" --exe nowhere
    expect_error 1 'not an ELF program' "${remote[@]}" --exe text
    [[ ! -e connected && ! -e bpsample.data ]] || fail "it went ahead"
}

test_no_gdb_for_the_cpu() {
    use_board powerpc
    if gdb -nx -batch -ex 'set architecture powerpc:common' &>/dev/null; then
        skip "this gdb knows PowerPC"
    fi
    mkdir bin
    ln -s "$(command -v gdb)" bin/gdb
    PATH=$PWD/bin "$BPSAMPLE" --remote stub --exe "$BOARD/board" -f probed 2>err && fail "it succeeded"
    assert_error_line err 'PowerPC; install gdb-multiarch'
}

test_unreachable_stubs() {
    export BPSAMPLE_GDB_TIMEOUT=1.5
    touch file
    expect_error 1 'cannot reach the stub at ./nowhere: no such' --remote ./nowhere -f f
    expect_error 1 'neither a socket nor' --remote file -f f
    expect_error 1 'port must be' --remote 127.0.0.1:99999 -f f
    expect_error 1 'closed before' --remote '| true' -f f
    expect_error 1 'no gdb stub answered within 1.5 s' --remote '| cat 3>&1 >/dev/null' -f f
    [[ ! -e bpsample.data ]] || fail "there is a recording"
}

# The program runs on by itself, unharmed.
assert_let_go() {
    hear ready
    tell first 1
    finish_target 0
}

test_missing_sysroot() {
    start_qemu powerpc
    expect_error 1 'no file for .*/lib/ld.so.1.*--sysroot' --remote stub --exe "$PROGRAM" -f probed
    assert_let_go
}

test_wrong_sysroot() {
    start_qemu powerpc
    mkdir -p root/lib
    cp "$SYSROOT/lib/libm.so.6" root/lib/ld.so.1
    expect_error 1 'root/lib/ld.so.1 is not the' --remote stub --exe "$PROGRAM" --sysroot root --heap
    assert_let_go
}

test_wrong_program() {
    start_qemu powerpc
    expect_error 1 'not the program' --remote stub --exe "$BOARD/board-static" -f probed
    assert_let_go
}

test_wrong_library_gives_no_wrong_names() {
    local suffix
    for suffix in '' -no-id; do
        use_board powerpc
        mkdir -p root/opt copies
        cp -rs "$SYSROOT/lib" root 2>/dev/null || true
        cp "$BOARD/plugin$suffix.so" root/opt/addon.so
        cp "$BOARD/other$suffix.so" copies/addon.so
        rm -f stub
        PROGRAM=$BOARD/board
        need qemu-ppc gdb-multiarch
        spawn_target qemu-ppc -L root -g stub "$PROGRAM" /opt/addon.so
        sample_qemu --solib-path copies -f probed -f other_step -n 1
        tell plugin 2
        finish_both
        assert_matches sampler.err 'nothing in addon.so is probed.*copies/addon.so is not the'
        assert_eq '[truncated];probed 2' "$("$BPSAMPLE" --folded)" stacks
    done
}

# Only the stub, in its own folder, can find the plug-in by the name that the target used.
test_files_are_fetched_from_gdbserver() {
    use_board "$HOSTTYPE"
    need gdbserver
    mkdir board copies
    cp "$BOARD/plugin-no-id.so" board/addon.so
    cp "$BOARD/other-no-id.so" copies/addon.so
    start_target env -C board "$BOARD/board" ./addon.so
    start_sampler --remote "| cd board && exec gdbserver --once --attach - $TARGET" --solib-path copies \
        -f plugin_step -n 1
    tell plugin 2
    finish_both
    assert_matches sampler.err "copies/addon.so is not the file .* the target's own is used"
    assert_stacks 'main;use_plugin;plugin_run;plugin_step 2'
}

test_stub_that_ignores_interrupts() {
    export BPSAMPLE_GDB_TIMEOUT=4
    start_qemu powerpc
    sample_qemu -f probed -n 1
    tell first 3
    stop_sampler
    assert_contains sampler.err 'the stub ignores interrupts'
    assert_counts 3 3
    left_behind
    tell first 3
    wait_until has_ended "$LEFT"
    forget "$LEFT"
    tell first 3
    finish_target 0
}

test_busy_qemu_is_left_at_once() {
    start_qemu aarch64
    sample_qemu -f probed -n 1 --interval 0.01
    say first 1000000
    wait_until has_samples
    stop_sampler
    assert_lacks sampler.err 'ignores interrupts'
    hear ok
    finish_target 0
}

test_killed_sampler_leaves_targets_clean() {
    start_qemu powerpc
    sample_qemu -f probed -n 1
    kill -KILL "$SAMPLER"
    finish_sampler 137
    tell first 3
    tell first 3
    finish_target 0

    start_native
    start_sampler --remote "$STUB" -f probed -n 1
    kill -KILL "$SAMPLER"
    finish_sampler 137
    wait_until is_untraced "$TARGET"
    assert_unharmed
}

# kill_gdb: the sampler's own.
kill_gdb() {
    local gdb
    gdb=$(pgrep -P "$SAMPLER" -x 'gdb|gdb-multiarch') || fail "the sampler has no gdb"
    kill -KILL "$gdb"
    finish_sampler 1
    assert_contains sampler.err 'died of signal 9'
    assert_stacks 'main;first;probed 2'
}

test_killed_gdb_leaves_targets_clean() {
    start_qemu powerpc
    sample_qemu -f probed -n 1
    tell first 2
    kill_gdb
    tell first 3
    finish_target 0

    start_native
    start_sampler --remote "$STUB" -f probed -n 1
    tell first 2
    kill_gdb
    wait_until is_untraced "$TARGET"
    assert_unharmed
}

test_dropped_link() {
    need socat
    start_native
    socat UNIX-LISTEN:stub "EXEC:gdbserver --once --attach - $TARGET" 2>bridge.err 7>&- 8<&- &
    local bridge=$!
    STARTED+=("$bridge")
    start_sampler --remote stub -f probed -n 1
    tell first 3
    kill -KILL "$bridge"
    finish_sampler 1
    assert_contains sampler.err 'the link to the stub at stub was lost'
    assert_stacks 'main;first;probed 3'
}

test_stub_that_goes_silent() {
    export BPSAMPLE_GDB_TIMEOUT=2
    start_native
    start_sampler --remote "$STUB" -f probed -n 1
    tell first 3
    STARTED+=("$(<stub.pid)")
    kill -STOP "$(<stub.pid)"
    finish_sampler 1
    assert_contains sampler.err 'has not answered for 2 s'
    assert_stacks 'main;first;probed 3'
    left_behind
    kill -CONT "$(<stub.pid)"
    wait_until has_ended "$LEFT"
    forget "$LEFT"
    forget "$(<stub.pid)"
    assert_unharmed
}
