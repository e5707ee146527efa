# shellcheck shell=bash
# Reports on the recordings in tests/recordings, which are never made anew.
#
# version-1.data has four intervals at -n 10, with 64, 83, 0 and 28 hits and one lost sample:
#   main;serve;render;add_label;xmlNewText   8 samples from serve.c:31, and 1 from serve.c:35
#   worker;walk;walk;walk;xmlNewNode         4 samples in the thread "worker 1", and 1 in "shop"
#   main;libxml2.so.2+0x5a10;xmlNewText      2 samples, in the last interval
# hostile-names.data has 16 samples, each under a name that could upset a terminal or a viewer.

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
