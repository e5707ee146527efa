# shellcheck shell=bash
# The right callers, however the target was built and whatever its stack looks like.

check_build() {
    start_target "$FIXTURES/calls-$1"
    attach -f probed -n 1
    tell first 7
    tell second 3
    stop_sampler
    assert_counts 10 10
    assert_stacks 'main;first;probed 7' 'main;second;probed 3'
    assert_eq _start "$("$BPSAMPLE" --folded | cut -d';' -f1 | sort -u)" "root frame"
    finish_target
}

test_each_pie_O0() { check_build O0-pie; }
test_each_pie_O2() { check_build O2-pie; }
test_each_non_pie_O0() { check_build O0-nopie; }
test_each_non_pie_O2() { check_build O2-nopie; }
test_each_static_O0() { check_build O0-static; }
test_each_static_O2() { check_build O2-static; }

check_library() {
    start_target "$FIXTURES/loader" "$FIXTURES/libplugin-$1.so"
    tell open
    attach -f plugin_probed -n 1
    tell call 6
    stop_sampler
    assert_stacks 'main;plugin_entry;plugin_private;plugin_probed 6'
    finish_target
}

test_each_dlopened_O0() { check_library O0; }
test_each_dlopened_O2() { check_library O2; }

test_each_launched_static_program() {
    launch 'first 4,second 2' -f probed -n 1 -- "$FIXTURES/calls-O2-static"
    assert_stacks 'main;first;probed 4' 'main;second;probed 2'
}

test_each_inlined_functions_are_frames() {
    launch 'inline 4' -f probed -n 1 -- "$FIXTURES/shapes"
    assert_stacks 'main;inliner;outer_inline;inner_inline;probed 4'
}

test_each_tail_call_invents_no_frame() {
    launch 'tail 4' -f probed -n 1 -- "$FIXTURES/shapes"
    assert_stacks 'main;calls_jumper;probed 4'
}

# repeat COUNT TEXT
repeat() {
    local i
    for ((i = 0; i < $1; i++)); do
        printf %s "$2"
    done
}

test_each_recursion_keeps_every_frame() {
    launch 'recurse 1,recurse 100' -f probed -n 1 -- "$FIXTURES/shapes"
    assert_stacks 'main;recurse;probed 1' "main;$(repeat 100 'recurse;')probed 1"
}

test_each_max_depth_keeps_the_innermost_frames() {
    launch 'recurse 50,tail 1' -f probed -n 1 --max-depth 10 -- "$FIXTURES/shapes"
    assert_stacks "[truncated];$(repeat 9 'recurse;')probed 1" 'main;calls_jumper;probed 1'
    assert_eq 1 "$("$BPSAMPLE" --folded | grep -c truncated)" "truncated stacks"
}

test_each_default_max_depth_is_256() {
    launch 'recurse 300' -f probed -n 1 -- "$FIXTURES/shapes"
    assert_stacks "[truncated];$(repeat 255 'recurse;')probed 1"
}

test_each_stack_goes_on_through_a_signal_handler() {
    launch 'signal 3' -f probed -n 1 -- "$FIXTURES/shapes"
    stacks_from main >stacks
    assert_eq 1 "$(wc -l <stacks)" "distinct stacks"
    assert_matches stacks '^main;interrupted;(raise|gsignal);.*;handler;probed 3$'
}

test_each_stripped_function_is_named_by_its_start() {
    local offset
    offset=$(offset_of "$FIXTURES/libplugin-O2.so" plugin_private)
    strip -o libbare.so "$FIXTURES/libplugin-O2.so"
    launch 'open,call 3' -f plugin_probed -n 1 -- "$FIXTURES/loader" "$PWD/libbare.so"
    assert_stacks "main;plugin_entry;libbare.so+$offset;plugin_probed 3"
}

test_each_separate_debug_file_gives_names_and_lines() {
    local line
    line=$(line_of libplugin.c 'the line in plugin_private')
    objcopy --only-keep-debug "$FIXTURES/libplugin-O2.so" libbare.debug
    objcopy --strip-all --add-gnu-debuglink=libbare.debug "$FIXTURES/libplugin-O2.so" libbare.so
    launch 'open,call 3' -f plugin_probed -n 1 -- "$FIXTURES/loader" "$PWD/libbare.so"
    expect_success --folded --lines
    assert_matches out ";plugin_private \([^;]*libplugin\.c:$line\);plugin_probed"
}

test_each_caller_has_the_line_of_its_call() {
    launch 'first 2' -f probed -n 1 -- "$FIXTURES/calls"
    expect_success --folded --lines
    assert_matches out ";first \([^;]*calls\.c:$(line_of calls.c 'the line in first')\);probed"
}

test_each_library_replaced_on_disk_gives_no_wrong_frame() {
    cp "$FIXTURES/libplugin-O2.so" libplugin.so
    start_target "$FIXTURES/loader" "$PWD/libplugin.so"
    tell open
    attach -f plugin_probed -n 1
    rm libplugin.so
    cp "$FIXTURES/libplugin-O0.so" libplugin.so
    tell call 3
    stop_sampler
    assert_stacks 'main;plugin_entry;plugin_private;plugin_probed 3'
    finish_target
}

test_each_recording_is_read_without_the_binaries() {
    cp "$FIXTURES/calls" program
    launch 'first 2' -f probed -n 1 -- ./program
    rm program
    assert_stacks 'main;first;probed 2'
}
