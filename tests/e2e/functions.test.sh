# shellcheck shell=bash
# Every form of -f, and --wait and --if.

test_each_cxx_method() {
    launch 'call 3' -f shop::Basket::add -n 1 -- "$FIXTURES/names"
    assert_stacks 'main;shop::order<long>;shop::Basket::add 3'
}

test_each_cxx_name_means_all_its_overloads() {
    launch 'call 3' -f shop::price -n 1 -- "$FIXTURES/names"
    assert_stacks 'main;shop::order<long>;shop::Basket::add;shop::price 3' 'main;shop::price 3'
}

test_each_cxx_operator() {
    launch 'call 3' -f 'operator new[]' -n 1 -- "$FIXTURES/names"
    assert_stacks 'main;shop::reserve;operator new[] 3'
}

check_ifunc() {
    start_target "$FIXTURES/indirect"
    attach -f "$2" -n 1
    tell "$1" 5
    stop_sampler
    assert_stacks "main;$2 5"
    finish_target
}

test_each_ifunc_of_the_program() { check_ifunc own dispatched; }
test_each_ifunc_of_libc() { check_ifunc libc wcslen; }

test_each_ifunc_of_a_launched_program() {
    launch 'libc 5' -f wcslen -n 1 -- "$FIXTURES/indirect"
    assert_stacks 'main;wcslen 5'
}

test_each_malloc_is_one_probe_with_its_public_name() {
    start_target "$FIXTURES/shapes"
    attach -f malloc -n 1
    tell malloc 6
    stop_sampler
    assert_stacks 'main;allocates;malloc 6'
    finish_target
}

test_each_module_and_offset_in_a_stripped_program() {
    local name path=''
    strip -o bare "$FIXTURES/calls"
    for name in main first probed; do
        path+=";bare+$(offset_of "$FIXTURES/calls" "$name")"
    done
    launch 'first 4' -f "${path##*;}" -n 1 -- ./bare
    assert_counts 4 4
    expect_success --folded
    assert_contains out "$path 4"
}

test_module_and_offset_of_a_function_with_a_name() {
    launch 'first 4' -f "calls+$(offset_of "$FIXTURES/calls" probed)" -n 1 -- "$FIXTURES/calls"
    assert_stacks 'main;first;probed 4'
}

test_file_and_line() {
    launch 'first 4,second 9' -f "calls.c:$(line_of calls.c 'the line in first')" -n 1 \
        -- "$FIXTURES/calls-O0-pie"
    assert_stacks 'main;first 4'
}

test_file_and_line_in_a_library_loaded_later() {
    launch 'open,call 4' -f "libplugin.c:$(line_of libplugin.c 'the line in plugin_private')" \
        -n 1 -- "$FIXTURES/loader" "$FIXTURES/libplugin-O0.so"
    assert_stacks 'main;plugin_entry;plugin_private 4'
}

# Both builds of the library are loaded, and every call binds to the preloaded one.
check_interposed() {
    start_target LD_PRELOAD="$FIXTURES/libplugin-O0.so" "$FIXTURES/loader" \
        "$FIXTURES/libplugin-O2.so"
    tell open
    attach -f "$1" -n 1
    tell call 4
    stop_sampler
    assert_counts "$2" "$2"
    finish_target
}

test_each_bare_name_is_the_definition_in_use() { check_interposed plugin_probed 4; }
test_each_module_and_name() { check_interposed libplugin-O0.so:plugin_probed 4; }
test_each_module_and_name_skips_other_modules() { check_interposed libplugin-O2.so:plugin_probed 0; }

test_each_glob() {
    launch 'first 4,too 2' -f 'probe[d]*' -n 1 -- "$FIXTURES/calls"
    assert_stacks 'main;first;probed 4' 'main;probed_too 2'
}

test_each_several_functions_have_strides_of_their_own() {
    launch 'first 5,too 5,first 4,too 2' -f probed -f probed_too -n 4 -- "$FIXTURES/calls"
    assert_counts 16 3
    assert_stacks 'main;first;probed 8' 'main;probed_too 4'
}

test_each_same_function_twice_counts_once() {
    launch 'first 6' -f probed -f 'calls:probed' -f 'probe?' -n 1 -- "$FIXTURES/calls"
    assert_counts 6 6
    assert_stacks 'main;first;probed 6'
}

test_each_wait_for_a_library() {
    start_target "$FIXTURES/loader" "$FIXTURES/libplugin-O2.so"
    expect_error 1 'plugin_probed.*--wait' -p "$TARGET" --engine "$ENGINE" -f plugin_probed
    attach -f plugin_probed -n 1 --wait
    tell open 5
    stop_sampler
    assert_stacks 'main;plugin_entry;plugin_private;plugin_probed 5'
    tell call 1
    finish_target
}

test_each_wait_in_vain() {
    start_target "$FIXTURES/calls"
    remember_code
    expect_success -p "$TARGET" --engine "$ENGINE" -f never_there --wait -d 0.2
    assert_unharmed
    assert_counts 0 0
    assert_eq 1 "$(grep -v '^bpsample: sampling' err | grep -c -m 1 never_there)" explanations
}

test_each_dlclose_is_survived() {
    start_target "$FIXTURES/loader" "$FIXTURES/libplugin-O2.so"
    remember_code
    tell open
    attach -f plugin_probed -n 1
    tell call 3
    tell close
    stop_sampler
    assert_unharmed 'open 2'
    assert_stacks 'main;plugin_entry;plugin_private;plugin_probed 3'
}

test_each_library_that_is_opened_again_is_probed_again() {
    launch 'open 3,close,open 4,close,open 5' -f plugin_probed -n 2 \
        -- "$FIXTURES/loader" "$FIXTURES/libplugin-O2.so"
    assert_counts 12 6
    assert_stacks 'main;plugin_entry;plugin_private;plugin_probed 12'
}

test_condition_on_a_global() {
    launch 'alternate 20' -f probed --if 'position % 2 == 0' -n 5 -- "$FIXTURES/calls"
    assert_counts 10 2
    assert_stacks 'main;second;probed 10'
}

test_condition_on_an_argument() {
    start_target "$FIXTURES/calls"
    attach -f probed --if 'value > 15 && value <= 18' -n 1
    tell first 20
    stop_sampler
    assert_counts 3 3
    finish_target
}

test_bad_conditions_are_refused() {
    start_target "$FIXTURES/calls"
    remember_code
    expect_error 1 no_such_variable -p "$TARGET" --engine breakpoint -f probed \
        --if 'no_such_variable > 1'
    expect_error 1 'syntax|condition|--if' -p "$TARGET" --engine breakpoint -f probed \
        --if 'position >'
    assert_unharmed
    [[ ! -e bpsample.data ]] || fail "a recording was made"
}

test_condition_that_writes_is_refused() {
    local condition
    start_target "$FIXTURES/calls"
    remember_code
    for condition in 'position = 1' 'position += 1' 'position++' 'position <<= 1'; do
        run_bpsample -p "$TARGET" --engine breakpoint -f probed -d 0.1 --if "$condition"
        assert_between 1 2 "$STATUS" "status for $condition"
        assert_error_line err 'assign|change|write'
    done
    assert_unharmed
}
