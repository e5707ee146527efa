# shellcheck shell=bash
# --scan-holders, on programs whose blocks have known holders.

# shellcheck source=heap.sh
source "$ROOT/tests/e2e/heap.sh"
# shellcheck source=targets.sh
source "$ROOT/tests/e2e/targets.sh"

HOLDS=$FIXTURES/holders/holds
EXAMPLE=$BUILD/examples/who-holds-it
SCAN=(--heap --sample-bytes 0 --scan-holders)

# holders: sorted lines "FUNCTION KIND ROOT BLOCKS", of the last scan.
holders() {
    "$BPSAMPLE" --holders=1000 --json 2>/dev/null | jq -r '
        map(select(.function | startswith("by_"))) | group_by([.function, .kind, .root])[] |
        "\(.[0].function) \(.[0].kind) \(.[0].root // "nothing") \(map(.live_blocks) | add)"' |
        LC_ALL=C sort
}

# bytes_held FUNCTION ROOT_KIND [ROOT]: FUNCTION is a regular expression.
bytes_held() {
    "$BPSAMPLE" --holders=1000 --json 2>/dev/null |
        jq --arg name "$1" --arg kind "$2" --arg root "${3:-}" '
            map(select((.function | test($name)) and (.root_kind | test($kind)) and
                       ($root == "" or .root == $root)) | .live_bytes) | add // 0'
}

has_scans() {
    (($(summary scans 2>/dev/null || true) + 0 >= $1))
}

scan_now() {
    kill -USR1 "$SAMPLER"
    wait_until has_scans "$1"
}

# assert_built MAIN_THREAD
assert_built() {
    assert_eq "by_chained block chain 1
by_cycle none nothing 2
by_cycle_child none nothing 1
by_data global in_data 1
by_dead_frame none nothing 1
by_empty global empty 1
by_ended_thread none nothing 1
by_interior global inside 1
by_link global chain 1
by_lost none nothing 1
by_mapped mapping [anonymous] 1
by_neighbour none nothing 4
by_orphan none nothing 1
by_tail global wide 1
by_tls thread $1 1
by_worker thread keeper 1
by_worker_tls thread keeper 1" "$(holders)" holders
}

test_each_kind_of_holder_when_attached() {
    cp "$HOLDS-glibc" holds
    drop_privileges
    start_target "${AS_USER[@]}" ./holds
    remember_code
    attach "${SCAN[@]}"
    tell build
    scan_now 1
    assert_built holds
    stop_sampler
    assert_eq 2 "$(summary scans)" scans
    assert_built holds
    assert_unharmed nothing
}

test_each_kind_of_holder_at_exit() {
    local variant=glibc
    [[ $ENGINE == gate ]] || variant=static
    launch build "${SCAN[@]}" -- "$HOLDS-$variant"
    assert_built "holds-$variant"
}

test_a_32_bit_process() {
    [[ $HOSTTYPE == x86_64 ]] || skip "this machine runs no x86 programs"
    [[ -x $HOLDS-i686 && -e /lib/ld-linux.so.2 ]] || missing "a compiler and a C library for i686"
    "$HOLDS-i686" </dev/null &>/dev/null || skip "this kernel runs no 32-bit programs"
    launch build "${SCAN[@]}" -- "$HOLDS-i686"
    assert_built holds-i686
}

# A stale copy of the newest lost pointer may still be on a stack.
assert_example() {
    local name kind holder all
    while read -r name kind holder; do
        all=$(bytes_held "$name" .)
        ((all > 0)) || fail "$name holds nothing"
        assert_between $((all * 95 / 100)) "$all" "$(bytes_held "$name" "$kind" "$holder")" "$name"
    done <<<"open_session global sessions
print_receipt none
pair_peers none
add_entry thread auditor"
}

test_the_example_agrees_with_valgrind() {
    need_gate
    need valgrind
    expect_success -q "${SCAN[@]}" -- "$EXAMPLE" 0 2000
    assert_example
    expect_success --holders
    assert_matches out 'sessions.*table_grow'
    valgrind "$EXAMPLE" 0 2000 >/dev/null 2>valgrind.log
    local lost
    lost=$(tr -d , <valgrind.log | awk '/(definitely|indirectly) lost:/ { n += $4 } END { print n }')
    assert_between $((lost * 95 / 100)) $((lost * 105 / 100)) "$(bytes_held . none)" "lost bytes"
}

# The table must have been replaced since the attach, or it is no followed block.
has_grown() {
    (($(summary samples 2>/dev/null || true) + 0 > 1000)) &&
        [[ $("$BPSAMPLE" --folded 2>/dev/null) == *table_grow* ]]
}

test_the_example_while_it_runs() {
    need_gate
    spawn_target "$EXAMPLE" 2000
    hear
    attach "${SCAN[@]}" --interval 0.1
    wait_until has_grown
    stop_sampler
    assert_example
}

# The first scan reads the process whole in its stop. With the ballast it is too large for that.
test_moving_pointers_and_vanishing_mappings_are_not_lost() {
    need_gate
    start_target "$HOLDS-glibc"
    attach "${SCAN[@]}"
    tell build
    tell move 500
    local scan
    for scan in 1 2; do
        ((scan != 2)) || tell ballast 32
        scan_now "$scan"
        assert_eq 0 "$(bytes_held 'by_(rehashed|handed|remapped)' none)" "bytes called lost"
        ((scan > 1)) || assert_eq "96000 64" \
            "$(bytes_held 'by_(rehashed|handed|remapped)' .) $(bytes_held by_lost none)" bytes
    done
    finish_target 0
    finish_sampler 0
}

private_kib() {
    awk '/^Private_Dirty/ { print $2 }' "/proc/$TARGET/smaps_rollup"
}

test_a_scan_makes_nothing_grow_and_an_exit_loses_nothing() {
    need_gate
    start_target "$HOLDS-glibc"
    attach "${SCAN[@]}" --interval 1000
    tell build
    tell ballast 128
    local private tables
    private=$(private_kib) tables=$(status_field "$TARGET" VmPTE)
    scan_now 1
    assert_between 0 $((private + 1024)) "$(private_kib)" "private KiB"
    assert_between 0 $((tables + 64)) "$(status_field "$TARGET" VmPTE)" "KiB of page tables"
    assert_built holds-glibc

    # It ends once the scan has a thread reading.
    local threads
    threads=$(status_field "$SAMPLER" Threads)
    kill -USR1 "$SAMPLER"
    wait_until is_reading_or_done "$threads"
    finish_target 0
    finish_sampler 0
    assert_contains sampler.err "the target went before a last scan"
    assert_eq true "$(summary complete)" complete
    assert_built holds-glibc
}

is_reading_or_done() {
    (($(status_field "$SAMPLER" Threads) > $1)) || has_scans 2
}

test_children_are_scanned_as_they_exit() {
    need_gate
    echo build >commands
    # shellcheck disable=SC2016  # the inner shell expands it
    expect_success -q "${SCAN[@]}" --follow-forks -- bash -c '"$0" <commands; true' "$HOLDS-glibc"
    assert_built holds-glibc
}

test_a_command_that_is_killed_has_no_last_scan() {
    need_gate
    run_bpsample "${SCAN[@]}" -- sh -c 'kill -KILL $$'
    assert_contains err "the target went before a last scan"
    assert_eq 0 "$(summary scans)" scans
}

# Both signals wait while bpsample is stopped, so the second is there as the scan begins.
test_a_second_signal_abandons_the_last_scan() {
    need_gate
    start_target "$HOLDS-glibc"
    remember_code
    attach "${SCAN[@]}"
    tell build
    kill -STOP "$SAMPLER"
    wait_until in_state "$SAMPLER" T
    kill -INT "$SAMPLER"
    kill -TERM "$SAMPLER"
    kill -CONT "$SAMPLER"
    finish_sampler 0
    assert_contains sampler.err "the last scan for holders was abandoned"
    assert_eq "0 true" "$(summary scans) $(summary complete)" "scans, and whether it is complete"
    assert_unharmed nothing
}
