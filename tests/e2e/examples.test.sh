# shellcheck shell=bash
# The examples give the counts that their walk-throughs promise, and the docs show real output.

# calls_through EXTENDED_REGEX: the total of the matching stacks in the file out.
calls_through() {
    grep -E -e "$1" out | awk '{ total += $NF } END { print total + 0 }'
}

test_each_xml_text_leak() {
    launch '' -f xmlNewText -n 1 --folded -- "$BUILD/examples/xml-text-leak" 0 100
    assert_counts 200 200
    assert_eq 100 "$(calls_through ';handle_search;add_highlight;xmlNewText ')" "leaking calls"
    assert_eq 50 "$(calls_through ';handle_status;add_field;xmlNewText ')" "status fields"
    assert_eq 30 "$(calls_through ';handle_order;add_field;xmlNewText ')" "order fields"
    assert_eq 20 "$(calls_through ';handle_search;add_field;xmlNewText ')" "search fields"
}

test_each_expat_parser_leak() {
    launch '' -f XML_ParserCreate -f XML_ParserFree -n 1 --folded \
        -- "$BUILD/examples/expat-parser-leak" 0 100
    assert_eq 60 "$(calls_through ';read_heartbeat;XML_ParserCreate ')" "heartbeat parsers made"
    assert_eq 60 "$(calls_through ';read_heartbeat;XML_ParserFree ')" "heartbeat parsers freed"
    assert_eq 40 "$(calls_through ';read_upload;XML_ParserCreate ')" "upload parsers made"
    assert_eq 30 "$(calls_through ';read_upload;XML_ParserFree ')" "upload parsers freed"
}

# blocks_of FILE LANGUAGE: the lines of its fenced blocks in that language, which may be empty.
blocks_of() {
    awk -v opening="\`\`\`$2" '/^```/ { wanted = !inside && $0 == opening; inside = !inside; next }
        wanted' "$ROOT/$1"
}

test_the_powerpc_walk_through_runs_as_written() {
    need qemu-ppc gdb-multiarch powerpc-linux-gnu-gcc
    mkdir build
    ln -s "$BPSAMPLE" build/bpsample
    ln -s "$BUILD/examples" build/examples
    blocks_of examples/powerpc-plugin/README.md sh | grep -v '^make ' >commands
    bash -e commands >out 2>err || fail "a command failed"
    assert_eq '4,096 600 128 88' "$(grep -oP '^#.* live-bytes: \K\S+' out | xargs)" "live bytes"
}

test_the_reports_page_shows_what_is_printed() {
    local report recordings=$ROOT/tests/recordings
    {
        for report in --folded --top --stacks --history; do
            "$BPSAMPLE" -i "$recordings/version-1.data" "$report"
        done
        for report in --top --leaks; do
            "$BPSAMPLE" -i "$recordings/heap.data" "$report"
        done
        for report in --types --holders=1; do
            "$BPSAMPLE" -i "$recordings/holders.data" "$report" \
                --focus 'login|promote|table_grow|make_node'
        done
    } >out 2>err
    blocks_of docs/reports.md '' | grep -vE '^\$ |^ *\.\.\.$' >shown
    assert_contains shown 'total calls'
    assert_eq '' "$(grep -vxFf out shown || true)" "lines that no report prints"
}
