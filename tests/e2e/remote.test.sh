# shellcheck shell=bash
# Calls and blocks are exact through each kind of stub and link, and on each kind of CPU.

# shellcheck source=remote.sh
source "$ROOT/tests/e2e/remote.sh"

qemu_calls() {
    start_qemu "$1"
    sample_qemu -f probed -n 1
    exercise_calls
    finish_both
    assert_calls
    ! "$BPSAMPLE" --folded | grep truncated || fail "a whole stack is marked as cut short"
}

qemu_heap() {
    start_qemu "$1"
    sample_qemu --heap --mmap --sample-bytes 0
    exercise_heap
    finish_both
    assert_heap
}

test_powerpc_calls() { qemu_calls powerpc; }
test_powerpc_heap() { qemu_heap powerpc; }
test_aarch64_calls() { qemu_calls aarch64; }
test_aarch64_heap() { qemu_heap aarch64; }

test_sizes_from_arguments_on_the_stack() {
    local cpu
    for cpu in powerpc aarch64; do
        start_qemu "$cpu"
        sample_qemu --alloc pool_take,size=10 --sample-bytes 0
        tell pool 123
        tell pool 1000
        finish_both
        assert_eq 1123 "$(live_bytes pool_take)" "bytes on $cpu"
    done
}

test_static_program_needs_no_sysroot() {
    start_qemu powerpc none board-static
    start_sampler --remote stub --exe "$PROGRAM" --heap --sample-bytes 0
    hear ready
    tell allocate
    finish_both
    assert_eq 5610 "$(live_bytes allocate)" bytes
}

test_lines_and_conditions_in_a_plugin() {
    start_qemu powerpc
    sample_qemu -f "plugin.c:$(line_of boards/plugin.c 'callback(0)')" -n 1
    tell plugin 2
    tell plugin 1
    finish_both
    assert_counts 3 3
    start_qemu powerpc
    sample_qemu -f probed --if 'value >= 6' -n 2
    tell first 10
    finish_both
    assert_counts 4 2
}

test_gdbserver_calls_and_ctrl_c() {
    start_native
    start_sampler --remote "$STUB" -f probed -n 1
    exercise_calls
    stop_sampler
    assert_calls
    assert_unharmed
}

test_gdbserver_heap() {
    start_native
    start_sampler --remote "$STUB" --heap --mmap --sample-bytes 0
    exercise_heap
    finish_both
    assert_heap
}

test_gdbserver_threads_and_exec() {
    start_native
    start_sampler --remote "$STUB" -f probed -n 1
    tell threads 10
    say exec
    hear ready
    tell plugin 2
    finish_both
    assert_counts 32 32
    expect_success --folded --by thread
    # A gdb without XML cannot read the names of threads.
    if [[ $(gdb --configuration) == *--without-expat* ]]; then
        assert_eq 3 "$(grep -c '^thread-.*worker;first;probed 10$' out)" threads
    else
        assert_matches out '^board;.*worker;first;probed 30$'
    fi
    assert_matches out 'plugin_step;probed 2$'
}

test_gdbserver_that_starts_the_program() {
    use_board "$HOSTTYPE"
    need gdbserver
    expect_success --remote "| gdbserver --once - '$BOARD/board'" -f puts -n 1
    assert_counts 1 1
}

test_duration() {
    start_native
    expect_success --remote "$STUB" -f probed -d 0.1
    assert_counts 0 0
    assert_unharmed
}

test_command_stays_text() {
    start_native
    expect_success -q -d 0.01 -f probed \
        --remote "| printf '%s' 'a \"b\" \\c"$'\n'"quit' >said; ${STUB#|}"
    assert_eq 'a "b" \c'$'\n'quit "$(<said)" "the command's words"
    assert_unharmed
}

# bridge ADDRESS: socat offers gdbserver there.
bridge() {
    need socat
    socat -d -d "$1" "EXEC:gdbserver --once --attach - $TARGET" 2>bridge.err 7>&- 8<&- &
    STARTED+=($!)
}

sample_briefly() {
    start_sampler --remote "$1" -f probed -n 1
    tell first 2
    stop_sampler
    assert_stacks 'main;first;probed 2'
    assert_unharmed
}

test_tcp() {
    start_native
    bridge TCP4-LISTEN:0,bind=127.0.0.1,nodelay
    wait_until grep -q 'listening on' bridge.err
    sample_briefly "$(grep -om1 '127\.0\.0\.1:[0-9]*' bridge.err)"
}

test_serial_line() {
    start_native
    bridge PTY,link=line,rawer
    wait_until test -c line
    sample_briefly ./line
}

test_socket_with_an_awkward_name() {
    local name
    name="| a:1 \"\$x\""$'\n'$(printf 'long%.0s' {1..40})
    start_native
    bridge UNIX-LISTEN:stub
    wait_until grep -q 'listening on' bridge.err
    mv stub "$name"
    sample_briefly "./$name"
}

test_powerpc_example() {
    local example=$BUILD/examples/powerpc-plugin
    use_board powerpc
    need qemu-ppc gdb-multiarch
    spawn_target qemu-ppc -L "$SYSROOT" -g stub "$example/controller" "$example/sensors.so"
    expect_success --remote stub --exe "$example/controller" --sysroot "$SYSROOT" \
        --heap --sample-bytes 0
    hear "sensors keeps 4912 bytes"
    assert_eq 4912 "$(live_bytes sensors_start)" "bytes kept"
    finish_target 0
}
