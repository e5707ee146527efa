# shellcheck shell=bash
# Reports on what the real Valgrind says of tests/fixtures/losses.cc, and on other tools' files.

# definite, indirect, possible and reachable, each as bytes and blocks
TRUTH='4000 301 4000 4 700 1 50 1'

memcheck() {
    valgrind --vgdb=no --read-inline-info=no --leak-check=full "$@"
}

# totals OPTION...
totals() {
    expect_success --summary --json "$@"
    jq -r '[.kinds[] | .live_bytes, .live_blocks | tostring] | join(" ")' out
}

# answer FILTER OPTION...
answer() {
    expect_success --json "${@:2}"
    jq -c "$1" out
}

test_every_form_of_a_log_gives_the_totals_of_its_summary() {
    need valgrind jq
    memcheck --show-leak-kinds=all --time-stamp=yes --log-file=log.txt "$FIXTURES/losses" misread search
    memcheck --show-leak-kinds=all --xml=yes --xml-file=log.xml "$FIXTURES/losses" misread search fork
    assert_eq "$TRUTH" "$(grep -E '(lost|reachable): ' log.txt | tail -4 | tr -d , |
        awk '{ print $5, $8 }' | xargs)" "Valgrind's summary"
    { echo 'Hello, what of these 3'; sed 's/^/> > /' log.txt | fmt -w 50; echo Thanks; } >mail.txt
    fold -w 37 log.txt | sed 's/^/> /' >folded.txt
    tr '\n' ' ' <log.txt >line.txt
    gzip -k log.xml
    local file
    for file in log.xml log.xml.gz log.txt mail.txt folded.txt line.txt; do
        assert_eq "$TRUTH" "$(totals -i "$file")" "totals of $file"
        expect_success --base log.xml -i "$file" --stacks --lines
        assert_empty out
        assert_contains err 'no stack differs'
    done
    assert_eq '8000 602 1400 2' "$(totals -i log.xml -i log.txt --leak-kinds possible,definite)"
    assert_eq '[null,null,null,true,null]' \
        "$(answer '[.hits, .samples, .lost, .complete, .runs[0].duration]' -i log.xml --summary)"
    assert_eq '["shop::make<shop::Link>",5000,["definite","indirect"]]' \
        "$(answer '.[0] | [.name, .flat, .kinds]' -i log.txt --top)"
    assert_eq '["shop::lose_names",3000,"definite",null,null,null]' "$(answer \
        '.[0] | [.function, .live_bytes, .kind, .bytes_per_second, .margin, .mean_age]' -i log.txt --leaks)"
    expect_success -i log.txt --folded --by process --focus 'possibly lost'
    assert_matches out '^losses-[0-9]+;\[possibly lost\];main;shop::keep;calloc 700$'
    assert_eq 1 "$(wc -l <out)" stacks
    expect_success -i log.xml --leak-kinds none
    assert_empty out
    assert_contains err 'no loss records of the kinds'

    expect_error 1 'no time line' -i log.xml --history
    expect_error 1 '--peak does not work on log.xml' -i log.xml --peak
    expect_error 1 '--from does not work on log.txt' -i log.txt --from 1
    expect_error 1 'no names of threads' -i log.txt --by thread
    expect_error 1 'lacks; use --weight live-bytes or live-blocks' -i log.txt --weight calls
    expect_error 1 'cannot mix' -i log.txt -i "$ROOT/tests/recordings/heap.data" --leaks
}

test_a_base_shows_what_was_fixed_and_default_kinds_count_once() {
    need valgrind jq
    memcheck --xml=yes --xml-file=before.xml "$FIXTURES/losses"
    memcheck --log-file=run.txt "$FIXTURES/losses" fixed fork
    # A patch moves every address and line.
    sed -E 's/ 0x/ 0x7/; s/(\.cc:[0-9]+)/\17/' run.txt >after.txt
    assert_eq '4000 301 4000 null 700 1 0 0' "$(totals -i before.xml)"
    assert_contains err 'lists only 3 of 5 loss records'
    assert_eq '1000 1 4000 4 700 1 0 0' "$(totals -i after.txt)"
    assert_contains err 'left out: 50 bytes still reachable'
    assert_eq '[[-3000,"shop::lose_names"]]' \
        "$(answer 'map([.weight, .stack[-1]])' --base before.xml -i after.txt --stacks)"
    expect_success --base before.xml -i after.txt --leaks
    assert_contains out 'definitely lost, only in the base'
}

test_a_killed_valgrind_is_not_taken_for_a_clean_run() {
    need valgrind jq
    start_target valgrind --vgdb=no --read-inline-info=no --xml=yes --xml-file=log.xml "$FIXTURES/losses" wait
    kill -KILL "$TARGET"
    reap "$TARGET"
    assert_eq false "$(answer .complete -i log.xml --summary)"
    expect_success -i log.xml --leaks
    assert_empty out
    assert_contains err 'cut off before any loss record'
    assert_lacks err 'no leaks'

    printf '==5== %s\n' 'HEAP SUMMARY:' 'All heap blocks were freed -- no leaks are possible' >clean.txt
    expect_success -i clean.txt --leaks
    assert_contains err 'Valgrind found no leaks in clean.txt'
}

test_hostile_names_stay_text_and_inlined_containers_are_wrappers() {
    need jq
    printf '==5== %s\n' $'Command: ./a\e[2J' '8 bytes in 1 blocks are definitely lost in loss record 1 of 1' \
        'at 0x1: malloc (a.c:1)' 'by 0x2: allocate (new_allocator.h:137)' \
        $'by 0x2: </script><img src=x>\e]0;x\a\xc2\x9b (\e[1m.c:2)' >log.txt
    local report
    for report in --summary --folded --top --stacks --leaks; do
        expect_success -i log.txt "$report"
        assert_eq 0 "$(cat out err | LC_ALL=C tr -d '\n -~' | wc -c)" "control characters in $report"
    done
    assert_eq '"</script><img src=x>?]0;x??"' "$(answer '.[0].name' -i log.txt --top)"
}

test_folded_stacks_are_charged_to_their_leaves_and_invent_nothing() {
    need jq
    printf '%s\n' 'main;parse 3' 'main;draw;malloc 2' 'main 1' >in.folded
    local flat='map(select(.flat > 0) | "\(.name) \(.flat)")'
    assert_eq '["parse 3","malloc 2","main 1"]' "$(answer "$flat" -i in.folded --top)"
    assert_eq '["parse 3","draw 2","main 1"]' "$(answer "$flat" -i in.folded --top --wrapper '^malloc$')"
    assert_eq '[6,3,null,null,"folded"]' \
        "$(answer '[.samples, .stacks, .hits, .calls, .runs[0].format]' -i in.folded --summary)"
    expect_success -i in.folded --summary
    assert_lacks out hits
    expect_success -i in.folded --focus absent
    assert_contains err "no stack matches --focus 'absent'"
    expect_error 1 'the folded format has no time line' -i in.folded --leaks
    expect_error 1 'no process ids' -i in.folded --by process
    expect_error 1 'no input is a Valgrind log' -i in.folded --leak-kinds all
    expect_error 2 'expected all, none' -i in.folded --leak-kinds definite,
    expect_error 2 'no effect on a target' --heap --top --leak-kinds all -- true
}
