# shellcheck shell=bash
# What --html writes, seen without a browser.

RECORDINGS=$ROOT/tests/recordings

# page_data FILTER: of the page in the file out.
page_data() {
    sed -n '/^<script id="data"/,/^<\/script>/p' out | sed '1d;$d' | jq -cr "$1"
}

# assert_totals WEIGHT OPTION...: the page's steps add up to the total of --top.
assert_totals() {
    expect_success --html "${@:2}"
    assert_eq "$("$BPSAMPLE" --top --weight "$1" "${@:2}" 2>/dev/null | awk 'NR == 1 { print $3 }' | tr -d ,)" \
        "$(page_data "[.input[][\"$1\"][]] | add | round")" "$1 of ${*:2}"
}

test_page_holds_the_other_reports() {
    local options
    cp "$RECORDINGS"/*.data .
    for options in '' '--from 4 --lines' '--base heap-fixed.data' '-i heap.data --by thread' \
        '--wrapper remember --ignore pool_get' '--peak'; do
        read -ra options <<<"-i heap.data $options"
        assert_totals live-bytes "${options[@]}"
        assert_eq "$("$BPSAMPLE" --leaks --json "${options[@]}" | jq -c .)" "$(page_data .leaks)" \
            "leaks of ${options[*]}"
    done
    assert_totals calls -i version-1.data -i heap.data
    assert_totals live-blocks -i blocks.data -i heap.data
    assert_eq "--leaks cannot mix recordings with sizes and without" "$(page_data '.leakRemarks[]')"

    expect_success -i heap-fixed.data --base heap.data --html --weight bytes
    assert_eq 'bytes [] remember' "$(page_data '"\(.weight) \(.leaks) \(.cured[].function)"')"
    expect_success -i heap.data --ignore pool_get --html
    assert_eq false "$(page_data 'any(.names[]; . == "pool_get")')" "a name that was filtered out"
    expect_error 2 'json has no effect' -i heap.data --html --json
}

test_page_warns_and_keeps_names_as_text() {
    head -c -30 "$RECORDINGS/heap.data" >'<!--.data'
    expect_success -i '<!--.data' -i "$RECORDINGS/hostile-names.data" --html --ignore $'</script>\xff\e'
    assert_contains err 'was cut off'
    assert_eq "$(sed 's/^bpsample: //' err)" "$(page_data '.warnings[]')" warnings
    assert_eq 1 "$(page_data '[.names[] | select(. == "</script><img src=x>")] | length')"
    assert_eq 2 "$(grep -aoi '</script' out | wc -l)" "ends of scripts"
    assert_lacks out '<!--'
    assert_lacks out '<img'
    assert_lacks out $'\e'
    iconv -f UTF-8 -t UTF-8 out >/dev/null || fail "the page is not UTF-8"
    assert_contains out "content=\"default-src 'none'; script-src 'sha256-"
    assert_lacks out 'unsafe-'
    assert_lacks out '://'
}

test_page_merges_steps() {
    need node
    node "$ROOT/tests/browser/made-up.mjs" 12 86400 1 >day.data
    assert_totals live-bytes -i day.data
    assert_eq '288 of 300000 ms' "$(page_data '"\(.input | length) of \(.time.step) ms"')" steps
    assert_between 1 250000 "$(wc -c <out)" "the size of a day's page"

    # 300,000 changes are too many, and every two intervals change the same stacks.
    node "$ROOT/tests/browser/made-up.mjs" 500 600 500 >busy.data
    expect_success -i busy.data -i "$RECORDINGS/version-1.data" --html # as calls, with no verdicts
    assert_eq '300 of 2000 ms' "$(page_data '"\(.input | length) of \(.time.step) ms"')" steps
}

test_page_without_a_time_line() {
    printf 'main;a 1.25\nmain;b 3\n' >stacks.folded
    expect_success -i stacks.folded --html
    assert_eq 'null [1.25,3]' "$(page_data '"\(.time) \(.input[0][.weight])"')"
}
