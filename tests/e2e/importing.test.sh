# shellcheck shell=bash
# Inputs of every kind through -i and --base: gzip, pipes, folded stacks, and sums.

RECORDING=$ROOT/tests/recordings/version-1.data

test_a_recording_reads_alike_gzipped_and_piped() {
    "$BPSAMPLE" -i "$RECORDING" --folded >expected 2>/dev/null
    gzip <"$RECORDING" >whole
    expect_success -i whole --folded
    cmp expected out
    expect_success -i - --folded < <(head -c 9 "$RECORDING" | gzip && tail -c +10 "$RECORDING" | gzip)
    cmp expected out

    head -c -40 whole >short
    expect_success -i short --summary
    assert_contains err 'short was cut off'
    { head -c -8 whole && printf 12345678; } >damaged
    expect_error 1 '^bpsample: cannot read damaged: its gzip data is damaged' -i damaged
}

test_folded_output_reads_back_unchanged_however_it_is_saved() {
    "$BPSAMPLE" -i "$RECORDING" --folded --lines --by thread >plain 2>/dev/null
    [[ -s plain ]]
    sed 's/$/ \r\n\r/' plain >spaced
    iconv -f UTF-8 -t UTF-16 spaced | gzip >wide
    local name
    for name in plain spaced wide; do
        expect_success -i "$name" --folded
        cmp plain out
        assert_empty err
    done
}

test_folded_stacks_sum_and_compare() {
    need jq
    printf 'main;a 1.5\nmain;b;c 4\n' >one
    printf 'main;a 10.5\nmain 1\n' >two
    expect_success -i one -i - --folded <two
    assert_eq $'main 1\nmain;a 12\nmain;b;c 4' "$(<out)"
    expect_success -i one -i two --top --json
    assert_eq 'a 12 12,c 4 4,main 1 17,b 0 4' \
        "$(jq -r 'map("\(.name) \(.flat) \(.cum)") | join(",")' out)"
    expect_success --base <(gzip <one) -i two --folded
    assert_eq $'main 0 1\nmain;a 2 11\nmain;b;c 4 0' "$(<out)"
    mv out both
    expect_error 1 'both: line 1: it has two counts' -i both
}

test_inputs_whose_units_differ_are_refused() {
    echo 'main;a 1' >stacks
    printf 'heap_v2/1\n@ 0x10\n t*: 1: 64 [1: 64]\n' >dump
    expect_error 1 'units differ: stacks has bare counts, and .* has calls' -i "$RECORDING" -i stacks
    expect_error 1 'units differ' --base "$RECORDING" -i stacks --weight samples
    expect_error 1 'units differ' --base stacks -i dump
    expect_error 1 'units differ: dump has live-bytes, and .* has calls' -i dump -i "$RECORDING"
    expect_error 1 'units differ: a sample of dump' -i dump -i "$RECORDING" --weight samples
    expect_success -i dump -i "$RECORDING" --weight calls --folded
    assert_contains out '0x10;[jemalloc] 1'
}
