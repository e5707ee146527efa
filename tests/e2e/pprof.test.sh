# shellcheck shell=bash
# --pprof, read by the real pprof. reports.test.sh describes the recordings.

RECORDINGS=$ROOT/tests/recordings
HEAP_TYPES=(alloc_objects=calls alloc_space=bytes inuse_objects=live-blocks inuse_space=live-bytes)

# pprof OPTION...: on the file out, into the file shown. It must have no complaint, such as of a
# binary that it wants for symbols.
pprof() {
    need go
    HOME=$PWD PPROF_TMPDIR=$PWD GOCACHE=$PWD/go GOENV=off GOPROXY=off GOTOOLCHAIN=local TZ=UTC \
        go tool pprof "$@" out >shown 2>complaints || fail "pprof $*: $(<complaints)"
    assert_empty complaints
}

# pprof_rows TYPE: sorted lines of name, flat and cum, with tabs between.
pprof_rows() {
    pprof -top -unit=B -nodefraction=0 -nodecount=0 -sample_index="$1"
    sed -nE 's/ \((partial-)?inline\)$//
             s/^ *(-?[0-9]+)B? +[^ ]+% +[^ ]+% +(-?[0-9]+)B? +[^ ]+%  (.*)/\3\t\1\t\2/p' shown |
        LC_ALL=C sort
}

# assert_like_top TYPE=WEIGHT OPTION...: the export in out has the rows of --top.
assert_like_top() {
    local expected
    expected=$("$BPSAMPLE" --top --json --weight "${1#*=}" "${@:2}" 2>/dev/null |
        jq -r '.[] | "\(.name)\t\(.flat)\t\(.cum)"' | LC_ALL=C sort)
    [[ $expected ]] || fail "--top $* is empty"
    pprof_rows "${1%=*}" >rows
    assert_eq "$expected" "$(<rows)" "rows of $*"
}

# check_export 'TYPE=WEIGHT...' OPTION...
check_export() {
    local type
    expect_success --pprof "${@:2}"
    for type in $1; do
        assert_like_top "$type" "${@:2}"
    done
}

test_pprof_has_the_rows_of_top() {
    cp "$RECORDINGS"/*.data .
    check_export "${HEAP_TYPES[*]}" -i heap.data
    assert_contains shown 'of 504800B total'
    check_export 'samples=samples calls=calls' -i version-1.data
    check_export 'alloc_objects=calls inuse_objects=live-blocks' -i blocks.data
    check_export inuse_space=live-bytes -i heap.data -i heap-fixed.data --wrapper '^pool_' --by process
    check_export calls=calls -i version-1.data --by thread --focus 'walk|render' --ignore '^worker 1'
    check_export inuse_space=live-bytes -i heap.data --peak
    check_export calls=calls -i hostile-names.data
    assert_contains rows '</script><img src=x>'
}

test_pprof_shows_the_change_from_a_base() {
    cp "$RECORDINGS"/heap*.data .
    check_export inuse_space=live-bytes -i heap-fixed.data --base heap.data
    assert_contains rows $'remember\t-4800\t-4800'
    assert_contains shown 'of 504800B total'
    check_export inuse_objects=live-blocks -i heap.data --base heap-fixed.data --from 10
}

test_pprof_describes_the_run_and_its_frames() {
    local line
    cp "$RECORDINGS"/*.data .
    expect_success --pprof -i version-1.data
    gzip -t <out || fail "it is not gzip"
    pprof -raw
    for line in 'Comment: warning: version-1.data lost samples' 'PeriodType: calls count' \
        'Period: 10' 'Time: 2023-11-14 22:13:20' 'Duration: 3.5s' 'samples/count calls/count[dflt]' \
        'process:[shop] thread:[worker 1]' 'pid:[4242]' '1: 0x0/0x2000/0x0 /srv/shop 0123456789abcdef [FN]' \
        '/lib/libxml2.so.2 0123456789abcdef [FN]'; do
        assert_contains shown "$line"
    done
    grep -A 1 '0x1300 M=1 add_label src/label.h:7' shown >inlined
    assert_matches inlined '^ +render src/render.c:12'

    expect_success --pprof -i heap.data --weight bytes --from 10 --to 15
    pprof -raw
    assert_matches shown \
        '^alloc_objects/count alloc_space/bytes\[dflt\] inuse_objects/count inuse_space/bytes$'
    assert_contains shown 'Time: 2026-01-01 00:00:10'
    assert_contains shown 'Duration: 5s'

    expect_success --pprof -i heap.data --weight samples --focus nothing
    assert_error_line err 'no stack matches'
    pprof -raw
    assert_matches shown '^samples/count\[dflt\] alloc_objects/count'

    expect_success --pprof -i hostile-names.data --by thread
    pprof -raw
    iconv -f UTF-8 -t UTF-8 shown >/dev/null || fail "the strings are not UTF-8"
    ! LC_ALL=C grep -qaP '[\x00-\x1f\x7f]|\xc2[\x80-\x9f]' shown || fail "a string holds a control"
}

test_pprof_of_a_real_heap_has_the_totals_of_top() {
    local type total
    need xmllint
    write_xml_list
    expect_success -q --heap --engine auto --sample-bytes 300 --seed 1 --pprof -- xmllint list.xml
    for type in "${HEAP_TYPES[@]::2}"; do
        "$BPSAMPLE" --top --weight "${type#*=}" >top
        total=$(sed -n '1 { s/.*: //; s/,//g; p }' top)
        pprof_rows "${type%=*}" >rows
        assert_contains shown "of ${total}B total"
        # Estimates are fractions, and each report rounds its own.
        "$BPSAMPLE" --top --json --weight "${type#*=}" | jq -r '.[] | "\(.name)\t\(.flat)"' >top
        awk -F '\t' '{ off[$1] += FILENAME == "top" ? $2 : -$2 }
                     END { for (name in off) if (off[name] ^ 2 > 1) print name }' top rows >apart
        assert_empty apart
    done
    pprof -raw
    assert_contains shown 'Period: 300'
    assert_matches shown \
        "^1: .*/xmllint $(readelf -n "$(command -v xmllint)" | sed -n 's/.*Build ID: //p') "
}

test_pprof_is_refused_a_terminal_and_a_full_disk() {
    need script
    cp "$RECORDINGS/heap.data" bpsample.data
    export BPSAMPLE
    STATUS=0
    # shellcheck disable=SC2016 # the inner shell expands it
    script -qec '"$BPSAMPLE" --heap --pprof -- touch ran; "$BPSAMPLE" --pprof' /dev/null \
        >screen </dev/null || STATUS=$?
    assert_eq 1 "$STATUS" status
    assert_eq 2 "$(grep -c '^bpsample: --pprof is binary.*terminal' screen)" refusals
    [[ ! -e ran ]] || fail "the command ran"
    STATUS=0
    "$BPSAMPLE" --pprof >/dev/full 2>err || STATUS=$?
    assert_eq 1 "$STATUS" "status on a full disk"
    assert_error_line err 'No space left'
}

# Rounded one by one, the 9,000 small stacks would come to nothing, and the halves to too much.
test_pprof_of_folded_stacks_keeps_the_sum_of_fractions() {
    {
        seq -f 'main;caller%g;small 0.25' 9000
        seq -f 'main;caller%g;half 0.5' 10
        echo 'main;std::vector<int>::push_back(int const&) 7.5'
    } >stacks.txt
    expect_success --pprof -i stacks.txt
    pprof_rows samples >rows
    assert_contains shown 'of 2263B total'
    assert_eq $'half\t5\t5\nsmall\t2250\t2250\nstd::vector<int>::push_back(int const&)\t8\t8' \
        "$(grep -vE '^(caller|main)' rows)" leaves
}

test_pprof_labels_a_valgrind_record_with_its_kind() {
    need valgrind
    valgrind --vgdb=no --leak-check=full --show-leak-kinds=all --log-file=log.txt "$FIXTURES/losses"
    expect_success --pprof -i log.txt
    pprof -top -unit=B -tagfocus=leak_kind=definite
    assert_matches shown 'accounting for 4000B, .* of 8750B total'
}
