# shellcheck shell=bash
# A local 32-bit x86 process is sampled with breakpoints.

# shellcheck source=remote.sh
source "$ROOT/tests/e2e/remote.sh"

start_32() {
    [[ $HOSTTYPE == x86_64 ]] || skip "this machine runs no x86 programs"
    use_board i686
    [[ -e /lib/ld-linux.so.2 ]] || missing libc6-i386
    "$BOARD/board" </dev/null &>/dev/null || skip "this kernel runs no 32-bit programs"
    start_target "$BOARD/board" "$BOARD/plugin.so"
    remember_code
}

test_calls_fall_back_to_breakpoints() {
    start_32
    start_sampler -p "$TARGET" -f probed -n 1
    exercise_calls
    stop_sampler
    assert_eq breakpoint "$(summary engine)" engine
    assert_calls
    assert_unharmed
}

test_heap() {
    start_32
    attach --heap --mmap --sample-bytes 0
    exercise_heap
    stop_sampler
    assert_heap
    assert_unharmed
}

test_launched_with_sizes_on_the_stack() {
    start_32
    launch 'pool 123,pool 1000' --alloc pool_take,size=10 --sample-bytes 0 -- "$BOARD/board"
    assert_eq 1123 "$(live_bytes pool_take)" bytes
}
