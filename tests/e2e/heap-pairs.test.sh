# shellcheck shell=bash
# --alloc and --free follow any constructor and destructor.

# shellcheck source=heap.sh
source "$ROOT/tests/e2e/heap.sh"

POOL=(--alloc 'pool_get,size=2*3' --free 'pool_put,ptr=2' --sample-bytes 0)

test_each_pool_with_a_product_for_its_size() {
    launch 'pool 4' "${POOL[@]}" -- "$HEAP/pool"
    assert_eq "$ENGINE" "$(summary engine)" engine
    assert_live 'by_pool 84'
    assert_charged bytes 'by_pool 2084'
}

test_each_arguments_on_the_stack() {
    launch 'wide 3' --alloc wide_get,size=9 --free wide_put,ptr=9 --sample-bytes 0 -- "$HEAP/pool"
    assert_live 'by_wide 57'
}

test_each_recursive_constructor() {
    launch 'tree 4' --alloc tree_new --free pool_put,ptr=2 -n 1 -- "$HEAP/pool"
    assert_charged live-blocks 'by_tree 12'
}

test_each_longjmp_out_of_a_constructor() {
    launch 'jump 100,pool 1' "${POOL[@]}" -- "$HEAP/pool"
    assert_live 'by_jump 1100' 'by_pool 21'
}

test_constructor_that_throws_gets_breakpoints() {
    ENGINE=auto launch 'build 5' --alloc make_object --free free -n 1 -- "$HEAP/operators-glibc"
    assert_eq breakpoint "$(summary engine)" engine
    assert_charged live-blocks 'by_building 5'
}

test_sized_and_unsized_constructors_do_not_mix() {
    expect_error 2 size --alloc tree_new --alloc wide_get,size=9 --free pool_put -- "$HEAP/pool"
}

test_each_php_keeps_its_text_nodes() {
    need php
    php -r 'exit(class_exists("DOMText") ? 0 : 1);' || missing "PHP's DOM extension"
    start_target "$FIXTURES/traceable" php "$ROOT/tests/fixtures/dom-text.php"
    attach --alloc xmlNewText --free xmlFreeNode -n 1
    tell keep 40
    stop_sampler
    expect_success --folded
    assert_matches out ';php_execute_script;.*;xmlNewText 40$'
    attach --alloc xmlNewText --free xmlFreeNode -n 1
    tell keep 25
    finish_target
    finish_sampler
    assert_eq 25 "$(summary samples)" samples
    expect_success --folded
    assert_empty out
}

test_deep_recursion_does_not_overflow_the_stack() {
    expect_success --engine gate --alloc make_chain -n 1 -- \
        "$FIXTURES/chain" "$FIXTURES/libmaker-O2.so" 2000
    assert_eq '2000 32 1968' "$(summary hits) $(summary samples) $(summary lost)" 'hits, samples, lost'
}

test_exception_passes_through_a_constructor_in_c() {
    ENGINE=auto launch through --alloc make_after -n 1 -- "$FIXTURES/thrower" "$FIXTURES/libmaker-O2.so"
    assert_contains err 'may throw'
    assert_eq 1 "$(summary hits)" hits
}

test_each_deeper_blocks_count_after_bad_alloc() {
    start_target env LD_PRELOAD=libjemalloc.so.2 "$FIXTURES/thrower" "$FIXTURES/libmaker-O2.so"
    assert_contains "/proc/$TARGET/maps" libjemalloc
    attach --heap --sample-bytes 0
    tell deeper
    stop_sampler
    assert_eq 1000 "$("$BPSAMPLE" --folded --focus '^keep_deeper$' | awk '{ print $NF }')" 'live bytes'
}
