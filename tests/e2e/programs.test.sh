# shellcheck shell=bash
# Programs that nobody here wrote, checked against plain gdb and drawn by flamegraph.pl.

# gdb_count FUNCTION COMMAND...: how often plain gdb sees it called.
gdb_count() {
    gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'set breakpoint pending on' \
        -ex "break $1" -ex 'ignore 1 1000000' -ex run -ex 'info breakpoints' --args "${@:2}" 2>&1 |
        sed -n 's/.*already hit \([0-9]*\) time.*/\1/p'
}

need_php() {
    need php
    php -r 'exit(class_exists("DOMText") ? 0 : 1);' || missing "PHP's DOM extension"
}

# draw TOTAL: flamegraph.pl must use every line of the folded stacks.
draw() {
    local flamegraph=/usr/share/perl5/Devel/NYTProf/flamegraph.pl
    [[ -f $flamegraph ]] || missing "flamegraph.pl (libdevel-nytprof-perl)"
    "$BPSAMPLE" --folded >out.txt
    perl "$flamegraph" out.txt >graph.svg 2>complaints
    assert_empty complaints
    assert_contains graph.svg "<title>all ($1 samples"
}

test_each_xmllint_has_the_hits_that_gdb_counts() {
    local expected
    need xmllint
    write_xml_list
    expected=$(gdb_count xmlNewText xmllint --noout list.xml)
    assert_between 30 1000 "$expected" "gdb's count"
    launch '' -f xmlNewText -n 1 -- xmllint list.xml
    assert_eq "$(xmllint list.xml)" "$(<out)" "xmllint's output"
    assert_counts "$expected" "$expected"
    draw "$expected"
    assert_eq '' "$(grep -v ';xmlParseDocument;.*;xmlNewText [0-9]*$' out.txt)" "odd stacks"
    assert_matches out.txt ';xmllint\+0x[0-9a-f]+;'
}

test_each_php_has_the_hits_that_gdb_counts() {
    local expected script=$ROOT/tests/fixtures/dom-text.php
    need_php
    expected=$(gdb_count xmlNewText php "$script" <<<'keep 120')
    assert_eq 120 "$expected" "gdb's count"
    start_php
    remember_code
    attach -f xmlNewText -n 10
    tell keep 120
    stop_sampler
    assert_unharmed 'keep 1'
    assert_counts "$expected" 12
    expect_success --folded
    assert_matches out ';php_execute_script;.*;xmlNewText 120$'
}

start_php() {
    start_target "$FIXTURES/traceable" php "$ROOT/tests/fixtures/dom-text.php"
}

test_each_first_example_of_the_manual_gives_a_flame_graph() {
    need_php
    start_php
    attach -f xmlNewText -n 1000
    tell keep 2010
    stop_sampler INT
    finish_target
    assert_counts 2010 2
    draw 2,000
    assert_contains graph.svg '<title>xmlNewText (2,000 samples'
}

test_each_flame_graph_of_cxx_names() {
    launch 'call 4' -f 'shop::*' -f 'operator new[]' -n 1 -- "$FIXTURES/names"
    draw "$(summary hits)"
    assert_contains graph.svg 'shop::Basket::add'
}
