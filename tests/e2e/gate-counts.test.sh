# shellcheck shell=bash
# The gate counts exactly, loses nothing silently, and agrees with gdb's breakpoints.

# shellcheck source=gate.sh
source "$ROOT/tests/e2e/gate.sh"

# assert_engines_agree INPUT ARGUMENT...: byte for byte, with lines and without.
assert_engines_agree() {
    local engine
    for engine in breakpoint gate; do
        ENGINE=$engine launch "$1" -o "$engine.data" "${@:2}"
        {
            summary hits -i "$engine.data"
            "$BPSAMPLE" --folded -i "$engine.data"
            "$BPSAMPLE" --folded --lines -i "$engine.data"
        } >"$engine.txt"
    done
    assert_matches gate.txt ';.* [0-9]+$'
    diff breakpoint.txt gate.txt >&2 || fail "the engines disagree"
}

test_engines_agree_on_each_build() {
    local build
    for build in O0-nopie O2-pie O2-static; do
        assert_engines_agree 'first 7,alternate 9' -f probed -n 3 -- "$FIXTURES/calls-$build"
    done
}

test_engines_agree_on_odd_stacks() {
    assert_engines_agree 'inline 2,tail 2,recurse 40,recurse 300,signal 2' -f probed -n 1 \
        -- "$FIXTURES/shapes"
}

test_engines_agree_on_other_stacks() {
    assert_engines_agree 'coroutine 2,alternate 3,deep 4' -f probed -n 1 -- "$FIXTURES/stacks"
}

test_engines_agree_on_cxx() {
    assert_engines_agree 'call 3' -f 'shop::*' -f 'operator new[]' -n 1 -- "$FIXTURES/names"
}

test_engines_agree_on_a_seeded_sequence() {
    assert_engines_agree "$(printf 'recurse %d,' {1..20})" -f probed -f recurse -n 5 --jitter \
        --seed 7 -- "$FIXTURES/shapes"
}

test_engines_agree_wherever_the_thread_pointer_lies() {
    assert_engines_agree '' -f probed -n 4 --jitter --seed 5 -- "$FIXTURES/stripe"
}

# On a loaded machine the target counts for a while before bpsample learns that gdb has let it go.
test_hits_before_the_first_look_are_no_garbage() {
    cat >slow-gdb <<'END'
#!/usr/bin/env bash
relay() {
    while IFS= read -r line; do
        [[ $line != =thread-group-exited* ]] || sleep 0.3
        printf '%s\n' "$line"
    done
}
exec gdb "$@" > >(relay)
END
    chmod +x slow-gdb
    start_target "$FIXTURES/calls"
    say first 1000000000000
    expect_success -p "$TARGET" --engine gate -f probed -d 0.02 --gdb ./slow-gdb
    (($(summary hits) > 0)) || fail "no hits"
}

# check_xmllint OPTION...: on a copy without symbols, and without a link to a debug file.
check_xmllint() {
    need xmllint
    objcopy --strip-all --remove-section=.gnu_debuglink "$(command -v xmllint)" xmllint
    write_xml_list
    assert_engines_agree '' "$@" -- ./xmllint list.xml
}

test_engines_agree_on_xmllint() { check_xmllint -f xmlNewText -n 1; }
test_engines_agree_on_xmllint_with_a_stride() { check_xmllint -f xmlNewText -f xmlStrndup -n 7; }
test_engines_agree_on_xmllint_with_jitter() { check_xmllint -f malloc -n 5 --jitter --seed 3; }

test_hits_are_exact_on_busy_threads() {
    start_target "$FIXTURES/threads"
    attach -f probed -n 10000
    tell pool 5000000
    stop_sampler
    assert_eq 40000000 "$(summary hits)" hits
    assert_eq 0 "$(summary lost)" "lost samples"
    assert_between 3992 4000 "$(summary samples)" samples
    finish_target
}

test_hits_are_exact_on_threads_that_share_a_counter() {
    launch 'twins 5000000' -f probed -n 100000 -- "$FIXTURES/clones"
    assert_counts 10000000 100
}

test_hits_are_exact_on_many_short_lived_threads() {
    launch "$(printf 'fresh 1000,%.0s' {1..50})" -f probed -n 100 -- "$FIXTURES/threads"
    assert_eq 400000 "$(summary hits)" hits
    assert_between 3600 4000 "$(summary samples)" samples
}

test_full_ring_makes_a_thread_wait() {
    launch 'first 300000' -f probed -n 1 -- "$FIXTURES/calls"
    assert_counts 300000 300000
}

# On an overloaded machine a writer can be off the CPU for longer than the others will wait.
test_threads_that_fill_the_ring_lose_nothing_silently() {
    local samples
    launch 'pool 10000' -f probed -n 1 -- "$FIXTURES/threads"
    samples=$(summary samples)
    assert_eq '80000 80000' "$(summary hits) $((samples + $(summary lost)))" 'hits, and samples with lost'
    assert_eq "pool_thread;batch;probed $samples" "$(stacks_from pool_thread)" stacks
}

test_stopped_bpsample_costs_samples_and_says_so() {
    begin "$FIXTURES/calls"
    attach -f probed -n 1 --interval 0.05
    kill -STOP "$SAMPLER"
    tell first 200000
    kill -CONT "$SAMPLER"
    kill -USR1 "$SAMPLER"
    wait_until has_hits 200000
    tell second 5
    stop_sampler
    assert_accounted
    (($(summary lost) > 0)) || fail "nothing is reported as lost"
    assert_matches sampler.err '^bpsample: .*lost'
    stacks_from main >stacks
    assert_matches stacks '^main;second;probed 5$'
    assert_unharmed
}

test_stopped_bpsample_does_not_hold_a_coroutine() {
    begin "$FIXTURES/stacks"
    attach -f probed -n 1
    kill -STOP "$SAMPLER"
    tell coroutine 1000
    kill -CONT "$SAMPLER"
    stop_sampler
    assert_accounted
    assert_unharmed 'coroutine 1'
}

has_sampled_main() {
    tell call 1
    stacks_from main 2>/dev/null | grep -q '^main;probed '
}

test_writers_that_die_halfway_do_not_block_the_ring() {
    begin "$FIXTURES/clones"
    attach -f probed -n 1 --interval 0.05
    tell abandon 4
    wait_until has_sampled_main
    stop_sampler
    assert_unharmed 'call 1'
}

test_target_that_is_killed_halfway_through_samples() {
    start_target "$FIXTURES/threads"
    attach -f probed -n 1 --interval 0.05
    tell spin
    wait_until has_samples
    kill -KILL "$TARGET"
    finish_sampler
    finish_target 137
    assert_eq true "$(summary complete)" complete
    assert_eq 1 "$(stacks_from pool_thread | wc -l)" "distinct stacks"
}

test_automatic_rate_samples_every_hit_of_a_rare_function() {
    start_target "$FIXTURES/calls"
    attach -f probed
    for _ in {1..20}; do tell alternate 2; done
    stop_sampler
    assert_counts 40 40
    finish_target
}

# The run lasts seconds, so that some hundreds of samples of like weight carry each estimate.
test_automatic_rate_estimates_a_hot_function() {
    launch 'alternate 240000000,first 120000000' -f probed -- "$FIXTURES/calls"
    assert_eq 360000000 "$(summary hits)" hits
    assert_eq 0 "$(summary lost)" "lost samples"
    assert_between 100 20000 "$(summary samples)" samples
    stacks_from main >stacks
    assert_between 168000000 312000000 "$(sed -n 's/^main;first;probed //p' stacks)" "calls by first"
    assert_between 72000000 168000000 "$(sed -n 's/^main;second;probed //p' stacks)" "by second"
}

test_automatic_rate_of_a_rare_function_beside_a_hot_one() {
    launch 'too 3,first 20000000,too 4' -f probed -f probed_too -- "$FIXTURES/calls"
    stacks_from main >stacks
    assert_matches stacks '^main;probed_too 7$'
}
