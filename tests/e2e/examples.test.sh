# shellcheck shell=bash
# The examples give the counts that their walk-throughs promise.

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
