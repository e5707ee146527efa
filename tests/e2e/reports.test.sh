# shellcheck shell=bash
# Reports on the recordings in tests/recordings, which are never made anew.
#
# version-1.data has four intervals at -n 10, with 64, 83, 0 and 28 hits and one lost sample:
#   main;serve;render;add_label;xmlNewText   8 samples from serve.c:31, and 1 from serve.c:35
#   worker;walk;walk;walk;xmlNewNode         4 samples in the thread "worker 1", and 1 in "shop"
#   main;libxml2.so.2+0x5a10;xmlNewText      2 samples, in the last interval
# hostile-names.data has 16 samples, each under a name that could upset a terminal or a viewer.
#
# heap.data has 20 intervals, with every block. Each caller is below main;serve:
#   remember    keeps five blocks of 12 bytes a second through strdup, and five of 36 through xmalloc
#   cache_put   keeps 100,000 bytes a second through pool_get, for the first five seconds
#   render      holds 4,096 bytes for an instant each second, and 2,000,000 at 7.75 s
# In heap-fixed.data remember keeps nothing, and every line has moved. blocks.data is heap.data
# without sizes, and with two lost releases and a sample that found the table full.

RECORDINGS=$ROOT/tests/recordings
REPORTS=(folded top stacks summary history)

use_sample() {
    cp "$RECORDINGS/version-1.data" bpsample.data
}

# assert_output LINE...
assert_output() {
    assert_eq "$(printf '%s\n' "$@")" "$(<out)" output
}

# assert_json EXPECTED FILTER
assert_json() {
    assert_eq "$1" "$(jq -c "$2" out)" "$2"
}

test_format_version_1_gives_its_reports() {
    local report
    cp "$RECORDINGS/version-1.data" .
    for report in "${REPORTS[@]}"; do
        expect_success -i version-1.data "--$report"
        diff -u "$RECORDINGS/version-1.$report.txt" out || fail "--$report differs"
        assert_error_line err 'warning: version-1.data lost 1 sample,'
        [[ $report != folded ]] || continue
        expect_success -i version-1.data "--$report" --json
        diff -u "$RECORDINGS/version-1.$report.json" out || fail "--$report --json differs"
    done
}

test_a_heap_recording_gives_its_reports() {
    local report
    cp "$RECORDINGS/heap.data" .
    for report in "${REPORTS[@]}" leaks; do
        expect_success -i heap.data "--$report"
        diff -u "$RECORDINGS/heap.$report.txt" out || fail "--$report differs"
        assert_empty err
    done
    expect_success -i heap.data --leaks --json
    assert_json '[[true,4800,"main","malloc"]]' \
        'map([.bytes_per_second == 240, .live_bytes, .stack[0], .stack[-1]])'
    expect_success -i heap.data --summary --json --focus remember
    assert_json '["glibc",504800,2501920,19,4800]' \
        '[.allocator, .live_bytes, .peak_bytes, .explained_percent, .selected.live_bytes]'
    expect_success -i heap.data --top=1 --json --wrapper '^none' --wrapper '^pool_'
    assert_json '[["cache_put",500000,5]]' 'map([.name, .flat, .blocks])'
    expect_success -i heap.data -i heap.data --stacks=1 --json
    assert_json '[[1000000,17.5]]' 'map([.live_bytes, .mean_age])'
    expect_success -i heap.data -i heap.data --leaks --json --by thread --lines
    assert_json '[[true,"shop","main (shop.c:20)"]]' 'map([.bytes_per_second == 480] + .stack[:2])'
}

test_windows_narrow_every_report() {
    cp "$RECORDINGS/heap.data" bpsample.data
    expect_success --top=1 --json --peak
    assert_json '[["render",2000000]]' 'map([.name, .flat])'
    expect_success --stacks --json --from 10 --to 15
    assert_json '[[1200,50]]' 'map([.live_bytes, .live_blocks])'
    expect_success --history --json --from 18
    assert_json '[[240,240],[240,480]]' 'map([.weight, .live])'
    expect_success --summary --json --from 10
    assert_json '[110,2400,0]' '[.hits, .live_bytes, .anonymous_growth]'
    expect_success --leaks --json --from 10
    assert_json '[2400]' 'map(.live_bytes)'
    expect_success --leaks --to 5
    assert_empty out
    assert_error_line err 'too little data'
    expect_error 1 'no interval of bpsample.data, which covers 20.0 s' --from 50
    use_sample
    expect_success --folded --from 3
    assert_output 'main;libxml2.so.2+0x5a10;xmlNewText 20'
    expect_error 1 'peak needs a recording made with --heap' --peak
    expect_error 1 'leaks needs a recording made with --heap' --leaks
}

test_a_fall_of_the_whole_keeps_the_columns() {
    echo 'gone 4' >before.folded
    echo 'new 1' >after.folded
    expect_success --base before.folded -i after.folded --top
    assert_output 'total samples: 1 (-3 from 4 in the base)' \
        'flat   flat%   cum    cum%  function' '  +1   25.0%    +1   25.0%  new' \
        '  -4 -100.0%    -4 -100.0%  gone'
}

test_a_base_shows_what_a_fix_changed() {
    cp "$RECORDINGS/heap-fixed.data" bpsample.data
    cp "$RECORDINGS/heap.data" before.data
    expect_success --base before.data --folded --focus 'strdup|cache'
    assert_output 'main;serve;cache_put;pool_get;malloc 500000 500000' \
        'main;serve;remember;strdup;malloc 1200 0'
    expect_success --base before.data --stacks --json
    assert_json '[[-4800,4800,0,"remember"]]' 'map([.weight, .before, .after, .stack[-1]])'
    expect_success --base bpsample.data -i before.data --top=1 --json --from 10
    assert_json '[["remember",2400]]' 'map([.name, .flat])'
    expect_success --base before.data --history=10s --json
    assert_json '[-2400,-2400]' 'map(.weight)'
    expect_success --base before.data --summary --json
    assert_json '[500000,504800,-4800]' '[.live_bytes, .base.live_bytes, .change.live_bytes]'
    expect_success --base before.data --leaks
    assert_output 'named only in the base:' '    240 B/s  remember (shop.c:12)'
    assert_error_line err 'no stack grows steadily'
    expect_success --base "$RECORDINGS/version-1.data" --top=1 --json
    assert_json '[["malloc",205]]' 'map([.name, .flat])'
    expect_success --base bpsample.data
    assert_error_line err 'no stack differs'
    expect_error 125 'cannot open missing' --heap --base missing --top -- touch launched
    expect_error 125 'would replace --base' --heap --base bpsample.data --top -- touch launched
    [[ ! -e launched ]] || fail "the command ran"
}

test_blocks_without_sizes_are_counted() {
    cp "$RECORDINGS/blocks.data" bpsample.data
    expect_success --leaks --json
    assert_json '[[null,true,200]]' 'map([.bytes_per_second, .blocks_per_second == 10, .live_blocks])'
    assert_contains err 'lost 2 releases'
    assert_contains err 'table of live blocks was full'
    expect_success --summary --json
    assert_json '[205,206,2,1]' '[.live_blocks, .peak_blocks, .lost_releases, .overflowed]'
    expect_error 1 'does not measure live-bytes' --weight live-bytes
    expect_error 1 'cannot mix' --leaks -i bpsample.data -i "$RECORDINGS/heap.data"
}

test_the_default_report_is_top() {
    use_sample
    expect_success
    diff -u "$RECORDINGS/version-1.top.txt" out || fail "it is not --top"
}

test_weights_filters_lines_and_groups() {
    use_sample
    expect_success --folded --weight samples --focus '^xmlNewText$' --ignore '\+0x'
    assert_output 'main;serve;render;add_label;xmlNewText 9'
    expect_success --folded --lines --focus 'serve\.c:35'
    assert_output 'main (main.c:20);serve (serve.c:35);render (render.c:12);add_label (label.h:7);xmlNewText 10'
    expect_success --folded --by thread --focus walk
    assert_output 'shop;worker;walk;walk;walk;xmlNewNode 10' \
        'worker_1;worker;walk;walk;walk;xmlNewNode 40'
    expect_success --top --json --by process
    assert_json '[0,160]' '.[] | select(.name == "shop-4242") | [.flat, .cum]'
    expect_success --stacks=1 --json --by thread --focus walk
    assert_json '[[40,"worker 1","worker"]]' 'map([.weight, .stack[0], .stack[1]])'
    expect_success --history=2s --json --focus walk
    assert_json '[[147,50],[28,0]]' 'map([.hits, .weight])'
    expect_success --history=1h --json --by thread
    assert_json '[[["shop",120],["worker 1",40]]]' 'map(.grew | map([.name, .weight]))'
    expect_success --summary --json --focus walk
    assert_json '[175,16,5,50]' '[.hits, .samples, .selected.samples, .selected.calls]'
    expect_error 1 'does not measure live-bytes; use --weight samples or calls' --weight live-bytes
}

test_inputs_are_summed_from_files_and_pipes() {
    use_sample
    expect_success --summary --json -i bpsample.data -i - -i <(cat bpsample.data) \
        < <(dd if=bpsample.data bs=7 status=none)
    assert_json '[525,48,3,true,4,3]' '[.hits, .samples, .lost, .complete, .stacks, (.runs | length)]'
    expect_success --history --json -i bpsample.data -i bpsample.data
    assert_json '[[128,120],[166,160],[0,0],[56,40]]' 'map([.hits, .weight])'
    expect_success --folded --focus 'walk|^gr' -i "$RECORDINGS/hostile-names.data" -i bpsample.data
    assert_output 'größe;größe 1' 'worker;walk;walk;walk;xmlNewNode 50'
}

test_a_cut_recording_is_reported_on_with_a_warning() {
    head -c -40 "$RECORDINGS/version-1.data" >bpsample.data
    expect_success --summary --json
    assert_json '[147,14,false]' '[.hits, .samples, .complete]'
    assert_error_line err 'warning: bpsample.data was cut off.* first 3.0 s'
}

test_a_tail_of_zeros_is_a_cut_and_damage_is_not() {
    local offset
    use_sample
    printf X | dd of=bpsample.data bs=1 seek=$(($(stat -c %s bpsample.data) - 40)) \
        conv=notrunc status=none
    expect_error 1 'damaged at byte [0-9]+ .*head -c' --folded
    offset=$(sed -E 's/.*head -c ([0-9]+).*/\1/' err)
    {
        head -c "$offset" bpsample.data
        head -c 10000 /dev/zero
    } >rest.data
    expect_success --summary --json -i rest.data
    assert_json '[147,false]' '[.hits, .complete]'
    cat "$RECORDINGS/version-1.data"{,} >twice.data
    expect_error 1 'follows the end' -i twice.data
}

test_what_is_no_recording_is_refused() {
    expect_error 1 'cannot open bpsample.data.*-p PID'
    expect_error 1 'cannot open a\?b: No such file' -i $'a\nb'
    : >empty
    expect_error 1 'empty, not a recording' -i empty
    expect_error 1 'standard input: it is empty' -i - <empty
    echo 'Dear reader, this is prose.' >text
    expect_error 1 'text: it is not a recording' -i "$RECORDINGS/version-1.data" -i text
    expect_error 1 'not a recording' -i /dev/zero
    expect_error 1 'directory' -i .
    use_sample
    printf '\2' | dd of=bpsample.data bs=1 seek=8 conv=notrunc status=none
    expect_error 1 'newer bpsample \(format version 2' --summary
}

test_an_empty_report_is_explained() {
    use_sample
    expect_success --folded --focus nothing
    assert_empty out
    assert_contains err "no stack matches --focus 'nothing'"
    expect_success --top --json --ignore .
    assert_output '[]'
    assert_contains err "every stack matches --ignore '.'"
    head -c 12 bpsample.data >start.data
    expect_success --stacks -i start.data
    assert_empty out
    assert_contains err 'no samples'
}

test_a_failed_write_is_one_line_and_status_1() {
    local report
    use_sample
    mkfifo pipe
    # shellcheck disable=SC2094 # the reader is closed at once, to leave a broken pipe
    exec 3<>pipe 4>pipe 3<&-
    for report in "${REPORTS[@]}" help; do
        STATUS=0
        "$BPSAMPLE" "--$report" >/dev/full 2>err || STATUS=$?
        assert_eq 1 "$STATUS" "status of --$report on a full disk"
        assert_error_line err 'standard output: No space left'
        STATUS=0
        env --default-signal "$BPSAMPLE" "--$report" >&4 2>err || STATUS=$?
        assert_eq 1 "$STATUS" "status of --$report on a closed pipe"
        assert_error_line err 'standard output: Broken pipe'
    done
}

test_hostile_names_stay_text_in_every_report() {
    local request
    for request in --folded '--folded --lines --by process' '--top --by thread' --stacks=99 \
        --summary '--history --by process' '--top --json' '--stacks --json' '--summary --json' \
        '--history --json --lines'; do
        # shellcheck disable=SC2086 # several words
        expect_success -i "$RECORDINGS/hostile-names.data" $request
        iconv -f UTF-8 -t UTF-8 out >/dev/null || fail "$request is not UTF-8"
        [[ $request != *--json* ]] || jq -r '.. | strings' out >decoded
        ! LC_ALL=C grep -qsaP '[\x00-\x1f\x7f]|\xc2[\x80-\x9f]|\xe2\x80\xae' out decoded ||
            fail "$request holds a control character"
    done
}

test_flamegraph_draws_hostile_names() {
    local request flamegraph=/usr/share/perl5/Devel/NYTProf/flamegraph.pl
    [[ -f $flamegraph ]] || missing "flamegraph.pl (libdevel-nytprof-perl)"
    need xmllint
    for request in '' '--lines --by thread'; do
        # shellcheck disable=SC2086 # several words, or none
        expect_success -i "$RECORDINGS/hostile-names.data" --folded $request
        LC_ALL=C sort -cu out || fail "the lines are not sorted"
        assert_eq 15 "$(wc -l <out)" "lines, of which two read alike once cleaned"
        perl "$flamegraph" out >graph.svg 2>complaints
        assert_empty complaints
        assert_contains graph.svg '<title>all (16 samples, 100%)</title>'
        xmllint --noout --nonet graph.svg || fail "the graph is not well-formed"
    done
}
