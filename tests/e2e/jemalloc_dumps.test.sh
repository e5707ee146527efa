# shellcheck shell=bash
# Dumps from the real jemalloc, against counts known by construction and against jeprof.

# make_dumps LG_PROF_SAMPLE SCALE: run ./dumps, which writes 1.heap and 2.heap.
make_dumps() {
    need jq jeprof file # which jeprof runs
    [[ -e dumps ]] || cp "$FIXTURES/dumps" .
    LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=prof:true,prof_accum:true,lg_prof_sample:$1 ./dumps "$2"
}

test_a_dump_of_every_block_gives_the_true_counts_and_the_growth() {
    make_dumps 0 1
    assert_eq $'main;keep_large;make_large;calloc 655360\nmain;keep_small;malloc 64000' \
        "$(stacks_from main -i 2.heap --focus '^keep_')"
    assert_eq 'main;churn;malloc 500' "$(stacks_from main -i 2.heap --focus churn --weight calls)"
    expect_success -i 2.heap --folded --lines
    assert_contains out "make_large (dumps.c:$(line_of dumps.c 'the large block'));calloc 491520"
    assert_empty err

    gzip 1.heap
    expect_success --base 1.heap.gz -i - --top --json <2.heap
    assert_eq 'make_large 491520' "$(jq -r '.[0] | "\(.name) \(.flat)"' out)"
}

test_totals_by_function_are_those_of_jeprof() {
    make_dumps 16 200
    local pair name theirs ours
    for pair in inuse_space:live-bytes alloc_objects:calls; do
        jeprof --text --show_bytes "--${pair%:*}" dumps 2.heap >theirs 2>err
        expect_success -i 2.heap --top --json --weight "${pair#*:}"
        for name in main keep_small keep_large make_large; do
            theirs=$(awk -v name="$name" '$6 == name { print $4 }' theirs)
            ours=$(jq --arg name "$name" '.[] | select(.name == $name) | .cum' out)
            assert_between $((theirs * 99 / 100)) $((theirs * 101 / 100)) "$ours" "$pair of $name"
            ((ours > 0))
        done
    done
}

# expect_nameless WARNING
expect_nameless() {
    expect_success -i 2.heap --folded
    assert_contains err "warning: 2.heap: $(pwd -P)/dumps $1"
    assert_matches out '^dumps\+0x[0-9a-f]+;.*;dumps\+0x[0-9a-f]+;dumps\+0x[0-9a-f]+;malloc 64000$'
}

test_a_program_that_is_missing_or_another_gives_no_names() {
    make_dumps 0 1
    touch -d '1 minute' dumps
    expect_success -i 2.heap --folded
    assert_contains err 'dumps is newer than the dump'
    assert_contains out 'main;keep_small;malloc 64000'

    cp "$FIXTURES/calls" dumps
    expect_nameless 'is not the file that the process had'
    echo text >dumps
    expect_nameless 'is not an ELF file'
    rm dumps
    expect_nameless 'cannot be opened (No such file'
    mkfifo dumps
    expect_nameless 'is not a regular file'
}
