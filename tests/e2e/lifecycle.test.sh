# shellcheck shell=bash
# Targets that fork, call exec, exit or are killed while they are sampled.

check_child() {
    start_target "$FIXTURES/family"
    remember_code
    attach -f probed -n 1
    tell call 3
    tell "$1"
    tell call 4
    stop_sampler
    assert_unharmed 'call 1'
}

test_each_forked_child_is_unharmed_and_not_counted() {
    check_child 'fork 5'
    assert_stacks 'main;call;probed 7'
    assert_counts 7 7
}

test_each_vforked_child_is_unharmed() {
    check_child 'vfork 5'
    stacks_from main >stacks
    assert_matches stacks '^main;call;probed 7$'
}

test_each_system_works() {
    check_child system
    assert_counts 7 7
}

test_each_child_outlives_its_sampled_parent() {
    start_target "$FIXTURES/family"
    attach -f probed -n 1
    tell call 3
    tell daemon
    finish_sampler
    tell call 4
    finish_target
    assert_counts 3 3
}

test_each_exec_leaves_the_new_program_unharmed() {
    start_target "$FIXTURES/calls-O0-nopie"
    remember_code
    finish_target
    start_target "$FIXTURES/family" "$FIXTURES/calls-O0-nopie"
    attach -f probed -n 1
    tell call 3
    say exec
    hear ready
    tell first 4
    stop_sampler
    assert_unharmed
    stacks_from main >stacks
    assert_matches stacks '^main;call;probed 3$'
}

test_each_probes_follow_a_launched_exec() {
    launch 'call 3,exec,first 4' -f probed -n 1 -- "$FIXTURES/family" "$FIXTURES/calls"
    assert_stacks 'main;call;probed 3' 'main;first;probed 4'
    assert_counts 7 7
}

test_each_target_exits() {
    start_target "$FIXTURES/calls"
    attach -f probed -n 10
    tell first 25
    say exit 9
    finish_sampler 0
    finish_target 9
    assert_counts 25 2
    expect_success --summary
    assert_matches out 'exited|ended'
}

check_killed() {
    start_target "$FIXTURES/calls"
    attach -f probed -n 10
    tell first 25
    kill -s "$1" "$TARGET"
    finish_sampler 0
    finish_target $((128 + $(kill -l "$1")))
    assert_counts 25 2
}

test_each_target_is_killed() { check_killed KILL; }
test_each_target_is_terminated() { check_killed TERM; }

test_each_target_crashes() {
    ulimit -c 0
    check_killed SEGV
}

test_each_target_exits_while_its_threads_hit() {
    start_target "$FIXTURES/threads"
    attach -f probed -n 1
    tell pool 2
    tell spin
    finish_target
    finish_sampler 0
    assert_eq true "$(summary complete)" complete
    (($(summary hits) >= 16)) || fail "hits were lost"
}
