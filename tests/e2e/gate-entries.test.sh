# shellcheck shell=bash
# The gate patches an entry only where that is safe, and the function then works as before.

# shellcheck source=gate.sh
source "$ROOT/tests/e2e/gate.sh"

# check_patched NAME: ten calls, sampled and not. The fixture checks their results.
check_patched() {
    begin "$FIXTURES/entries"
    attach -f "$1" -n 2
    tell "$1" 10
    stop_sampler
    assert_counts 10 5
    assert_stacks "main;carry_out;call;$1 10"
    assert_unharmed 'all 3'
}

test_endbr64() { check_patched with_endbr; }
test_rip_relative_operand() { check_patched rip_load; }
test_rip_relative_operand_before_an_immediate() { check_patched rip_immediate; }
test_short_conditional_jump() { check_patched short_jcc; }
test_near_conditional_jump() { check_patched near_jcc; }
test_lone_jump() { check_patched lone_jmp; }
test_lone_indirect_jump() { check_patched indirect_jmp; }
test_leading_call() { check_patched leading_call; }

test_endbr64_stays_the_first_instruction() {
    start_target "$FIXTURES/entries"
    attach -f with_endbr -n 1
    assert_eq ' f3 0f 1e fa e9' \
        "$(dd if="/proc/$TARGET/mem" bs=1 skip="$(address_of with_endbr)" count=5 status=none |
            od -An -tx1)" bytes
    stop_sampler
    finish_target
}

test_exception_passes_through_a_moved_call() {
    begin "$FIXTURES/entries"
    attach -f leading_call -n 2
    tell throw 6
    stop_sampler
    assert_counts 6 3
    assert_unharmed 'throw 1'
}

test_stack_goes_on_through_a_moved_call() {
    launch 'leading_call 3' -f leading_call -f triple -n 1 -- "$FIXTURES/entries"
    assert_stacks 'main;carry_out;call;leading_call 3' 'main;carry_out;call;leading_call;triple 3'
}

# check_either NAME HITS: whichever engine takes it, its calls work and are counted.
check_either() {
    begin "$FIXTURES/entries"
    ENGINE=auto attach -f "$1" -n 1
    tell all 6
    tell "$1" 4
    if [[ $1 == rip_call || $1 == early_return ]]; then
        tell throw 2
    fi
    stop_sampler
    assert_counts "$2" "$2"
    assert_unharmed 'all 3'
}

test_leading_call_through_memory() { check_either rip_call 12; }
test_call_that_returns_into_the_first_bytes() { check_either early_return 12; }
test_jump_without_a_long_form() { check_either with_jrcxz 10; }
test_loop_to_the_first_byte_counts_as_a_breakpoint_does() { check_either loop_to_start 20; }

# check_refused NAME EXTENDED_REGEX
check_refused() {
    begin "$FIXTURES/entries"
    expect_error 1 "$1.*($2)" -p "$TARGET" --engine gate -f "$1" -d 0.1
    assert_released
    [[ ! -e bpsample.data ]] || fail "a recording was made"
    ENGINE=auto attach -f "$1" -n 1
    tell all 5
    stop_sampler
    assert_fell_back sampler.err "$2"
    assert_counts 5 5
    assert_unharmed 'all 3'
}

test_function_that_is_too_short() { check_refused too_short short; }
test_jump_into_the_first_bytes() { check_refused own_jump 'jump|branch'; }
test_jump_into_the_first_bytes_from_another_function() { check_refused foreign_jump 'jump|branch'; }
test_jump_into_the_first_bytes_from_a_table() { check_refused table_jump 'jump|table'; }

test_one_refused_entry_leaves_the_others_alone() {
    begin "$FIXTURES/entries"
    expect_error 1 too_short -p "$TARGET" --engine gate -f plain -f too_short -f rip_load -d 0.1
    assert_unharmed 'all 3'
}

test_threads_that_spin_in_the_first_bytes() {
    begin "$FIXTURES/entries"
    tell spin
    for _ in 1 2 3; do
        expect_success -p "$TARGET" --engine gate -f dawdle -n 1000 -d 0.05
        (($(summary hits) > 0)) || fail "no hit was counted"
    done
    tell halt
    assert_unharmed 'all 3'
}

# check_parked HOW NAME: a thread will resume among the first bytes of NAME.
check_parked() {
    begin "$FIXTURES/entries"
    tell park "$1"
    ENGINE=auto attach -f "$2" -n 1
    tell resume
    tell "$2" 4
    stop_sampler
    assert_counts 4 4
    assert_unharmed "$2 3"
}

test_signal_frame_that_returns_into_the_first_bytes() { check_parked 0 touch; }
test_such_a_frame_on_an_alternate_stack() { check_parked 1 touch; }
test_return_address_among_the_first_bytes() { check_parked 2 early_return; }

test_thread_that_is_still_in_the_gate_after_its_removal() {
    begin "$FIXTURES/entries"
    attach -f touch -n 1
    tell park 0
    stop_sampler
    assert_released
    # The next run must not put other code where that thread will resume.
    attach -f rip_immediate -f short_jcc -n 1
    tell resume
    stop_sampler
    assert_unharmed 'touch 3'
}

# check_allocator COMMAND...
check_allocator() {
    begin "$@"
    attach -f malloc -f free -n 1
    tell churn 40
    stop_sampler
    assert_counts 120 120
    assert_stacks 'main;churn;malloc 40' 'main;churn;free 80'
    assert_unharmed 'churn 3'
}

# check_preloaded LIBRARY
check_preloaded() {
    local path
    path=$(cc -print-file-name="$1")
    [[ -f $path ]] || missing "$1"
    check_allocator LD_PRELOAD="$path" "$FIXTURES/allocates"
}

# check_built COMPILER [OPTION...]
check_built() {
    need "$1"
    "$@" -O2 -g -o allocates "$ROOT/tests/fixtures/allocates.c"
    check_allocator ./allocates
}

test_glibc() { check_allocator "$FIXTURES/allocates"; }
test_static_glibc() { check_built cc -static; }
test_musl() { check_built musl-gcc; }
test_static_musl() { check_built musl-gcc -static; }
test_jemalloc() { check_preloaded libjemalloc.so.2; }
test_tcmalloc() { check_preloaded libtcmalloc_minimal.so.4; }
test_mimalloc() { check_preloaded libmimalloc.so.2; }

test_constructors_of_libxml2() {
    need xmllint
    echo '<a b="c">d</a>' >one.xml
    launch '' -f xmlNewText -f xmlNewNode -f xmlNewDoc -f xmlNewProp -f xmlNewDocNode \
        -f xmlNewDocText -f xmlNewTextLen -f xmlNewComment -n 1 -- xmllint one.xml
    assert_eq "$(xmllint one.xml)" "$(<out)" "xmllint's output"
    assert_eq 1 "$("$BPSAMPLE" --folded | grep -c ';xmlNewDoc 1$')" "new documents"
}
