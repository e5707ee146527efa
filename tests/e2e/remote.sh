# shellcheck shell=bash
# Helpers for the tests of --remote. The stub is the target of lib.sh, and the board program, which
# shares its input and output, answers. Stubs listen only on pipes and Unix sockets.

# use_board CPU: set BOARD to the folder of its fixtures, and SYSROOT to that of its libraries.
use_board() {
    BOARD=$FIXTURES/boards/$1
    SYSROOT=/usr/$1-linux-gnu
    [[ -x $BOARD/board ]] || missing "$1-linux-gnu-gcc"
    QEMU=qemu-${1/powerpc/ppc}
}

# start_qemu CPU [PLUGIN [PROGRAM]]: its stub waits on the socket "stub".
start_qemu() {
    use_board "$1"
    need "$QEMU" gdb-multiarch
    rm -f stub
    PROGRAM=$BOARD/${3:-board}
    spawn_target "$QEMU" -L "$SYSROOT" -g stub "$PROGRAM" "${2:-$BOARD/plugin.so}"
    wait_until test -S stub
}

# sample_qemu OPTION...
sample_qemu() {
    start_sampler --remote stub --exe "$PROGRAM" --sysroot "$SYSROOT" "$@"
    hear ready
}

# start_native: a running program for gdbserver, and in STUB the spec that attaches one.
start_native() {
    use_board "$HOSTTYPE"
    need gdbserver
    start_target "$BOARD/board" "$BOARD/plugin.so"
    remember_code
    # shellcheck disable=SC2034  # the tests read it
    STUB="| echo \$\$ >stub.pid; exec gdbserver --once --attach - $TARGET 2>stub.err"
}

# finish_both: the program ends, and so does the recording.
finish_both() {
    finish_target 0
    finish_sampler 0
}

# live_bytes FRAME: what the stacks through it still hold.
live_bytes() {
    "$BPSAMPLE" --folded --weight live-bytes --focus "^$1\$" | awk '{ sum += $NF } END { print sum + 0 }'
}

# exercise_calls, then assert_calls: for -f probed -n 1.
exercise_calls() {
    tell first 5
    tell second 3
    tell plugin 2
    tell signals
    tell plugin 2
}

assert_calls() {
    assert_counts 12 12
    assert_stacks 'main;first;probed 5' 'main;second;probed 3' \
        'main;use_plugin;plugin_run;plugin_step;probed 4'
}

# exercise_heap, then assert_heap: for --heap --mmap --sample-bytes 0.
exercise_heap() {
    tell allocate
    tell map
    tell plugin 3
}

assert_heap() {
    assert_eq 5610 "$(live_bytes allocate)" "bytes of blocks"
    assert_eq 65536 "$(live_bytes map)" "bytes of mappings"
    assert_eq 72 "$(live_bytes plugin_step)" "bytes of the plug-in"
    assert_eq 0 "$(summary lost)" "lost samples"
}

# left_behind: the id of the gdb that the sampler's last message names.
left_behind() {
    LEFT=$(grep -aoE 'gdb \(pid [0-9]+' sampler.err | grep -oE '[0-9]+') || fail "no gdb is named"
    STARTED+=("$LEFT")
}
