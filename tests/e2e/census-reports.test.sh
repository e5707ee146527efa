# shellcheck shell=bash
# --types and --holders on the recordings in tests/recordings. reports.test.sh describes the others.
#
# holders.data has every block of a launched C++ program, and a scan at its exit. The global
# `sessions` points at a table of 8,192 bytes from table_grow, and that at 4 Admins of 128 bytes and
# 500 Sessions of 64, made at a steady rate. The thread "worker" holds 2,000 bytes. Lost are a ring
# of three nodes of 48 bytes, and a buffer of 1,000. libstdc++ and the linker have a block each.

RECORDINGS=$ROOT/tests/recordings

# assert_json EXPECTED FILTER
assert_json() {
    assert_eq "$1" "$(jq -c "$2" out)" "$2"
}

test_a_recording_with_a_scan_gives_its_reports() {
    local report total
    cp "$RECORDINGS/holders.data" bpsample.data
    expect_success --top --json
    total=$(jq 'map(.flat) | add' out)
    for report in types holders; do
        expect_success "--$report"
        diff -u "$RECORDINGS/holders.$report.txt" out || fail "--$report differs"
        expect_success "--$report" --json
        assert_json "$total" 'map(.live_bytes) | add'
    done
    assert_error_line err 'conservative, so a stale word can pass for a holder$'
    assert_json '["block","global sessions → a block from table_grow","Session",32000,"malloc"]' \
        '.[1] | [.kind, .holder, .type, .live_bytes, .stack[-1]]'
    assert_json 1144 'map(select(.kind == "none").live_bytes) | add'
    expect_success --holders --json --focus '^(worker|table_grow)$'
    assert_json '[["global","sessions",8192],["thread","worker",2000]]' \
        'map([.kind, (.holder | split(" ")[0]), .live_bytes])'
    expect_success --holders --json --focus login -i bpsample.data -i bpsample.data --base bpsample.data
    assert_json '[[32000,32000,64000]]' 'map([.live_bytes, .before, .after])'
    expect_success --types --json --focus 'login|promote'
    assert_empty err
    assert_json '[["Session",500],["Admin",4]]' 'map([.type, .live_blocks])'
    expect_success --leaks
    assert_contains out 'held by global sessions → a block from table_grow'
    expect_success --summary
    assert_matches out '^scans +1, with a longest pause of '
    expect_error 1 'the scan of bpsample.data at .* is the nearest to both' --holders --from 1.5

    head -c -500 "$RECORDINGS/holders.data" >bpsample.data
    expect_error 1 'none so far.*--scan-holders' --holders
    expect_success --top --json
    total=$(jq 'map(.flat) | add' out)
    expect_success --types --json
    assert_json "[$total,\"Session\"]" '[(map(.live_bytes) | add), .[1].type]'
    expect_success --types --to 1.3
    assert_contains err 'the census of bpsample.data is from 1.1 s'
}

test_types_go_by_function_without_a_census() {
    cp "$RECORDINGS"/*.data .
    expect_success -i heap.data --types --json --from 10
    assert_error_line err 'heap.data has no census'
    assert_json '[["remember (36 bytes)",1800],["remember (12 bytes)",600]]' 'map([.type, .live_bytes])'
    expect_success -i heap.data -i holders.data --types --json --focus login
    assert_json '[["login (64 bytes)",32000]]' 'map([.type, .live_bytes])'
    cat >valgrind.log <<'END'
==7== 48 bytes in 2 blocks are definitely lost in loss record 1 of 1
==7==    at 0x48417B4: malloc (vg_replace_malloc.c:381)
==7==    by 0x109146: lose (a.c:5)
==7==
END
    expect_success -i valgrind.log --types --json
    assert_json '[["lose",48,2,null]]' 'map([.type, .live_bytes, .live_blocks, .mean_age])'

    expect_error 1 'needs a recording made with --heap' -i version-1.data --types
    expect_error 1 'cannot mix' -i blocks.data -i heap.data --types
    expect_error 1 'valgrind.log has none.*--scan-holders' -i valgrind.log --holders
    expect_error 1 'heap.data has none.*--scan-holders' -i holders.data -i heap.data --holders
    expect_error 125 'heap.data has none' --heap --holders --base heap.data -- touch launched
    [[ ! -e launched ]] || fail "the command ran"
}
