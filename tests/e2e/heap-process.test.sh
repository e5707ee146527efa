# shellcheck shell=bash
# Blocks are followed across threads, mappings, forks, and whatever befalls bpsample.

# shellcheck source=heap.sh
source "$ROOT/tests/e2e/heap.sh"

follow() {
    start_target "$HEAP/process"
    remember_code
    attach --heap --sample-bytes 0 "$@"
}

has_live() {
    [[ $(charged live-bytes 2>/dev/null) == "$1" ]]
}

test_each_threads_that_free_each_others_blocks_leave_nothing() {
    local count=10
    [[ $ENGINE != gate ]] || count=2000
    follow
    tell trade $count
    stop_sampler
    assert_unharmed 'trade 1'
    assert_charged bytes "by_trading $((8 * count * 240))"
    assert_live
}

test_each_mappings_are_cut_and_moved() {
    follow --mmap
    tell map
    stop_sampler
    assert_unharmed map
    assert_live "by_mapping $((7 << 16))" "by_remapping $((5 << 16))" "by_huge $((20 << 20))"
}

test_each_mappings_are_left_out_unless_asked_for() {
    launch map --heap --sample-bytes 0 -- "$HEAP/process"
    assert_live "by_huge $((20 << 20))"
}

test_each_child_does_not_change_its_parents_blocks() {
    launch 'keep 3,fork 20,keep 1' --heap --sample-bytes 0 -- "$HEAP/process"
    assert_live 'by_keeping 400'
}

test_each_exec_releases_everything() {
    launch 'keep 3,exec,mixed 1' --heap --sample-bytes 0 -- "$HEAP/process"
    assert_live 'by_small 24' 'by_medium 1000' 'by_large 3072'
}

test_each_attach_to_busy_threads() {
    start_target "$HEAP/process"
    remember_code
    tell busy
    attach --heap --sample-bytes 4K --interval 0.05
    wait_until has_samples
    tell rest
    stop_sampler
    assert_unharmed 'trade 1'
    assert_live
}

test_busy_threads_survive_a_killed_bpsample() {
    need_gate
    follow --interval 0.05
    tell keep 5
    tell busy
    wait_until has_samples
    kill -KILL -- "-$SAMPLER"
    finish_sampler 137
    wait_until is_untraced "$TARGET"
    tell rest
    tell trade 20000
    attach --heap --sample-bytes 0
    tell drop
    tell keep 2
    stop_sampler
    assert_live 'by_keeping 200'
    assert_unharmed 'trade 1'
}

test_releases_lost_by_a_stopped_bpsample_are_not_leaks() {
    need_gate
    follow --interval 0.05
    tell keep 20000
    wait_until has_live 'by_keeping 2000000'
    kill -STOP "$SAMPLER"
    tell trade 20000
    tell drop
    kill -CONT "$SAMPLER"
    stop_sampler
    assert_unharmed 'trade 1'
    (($(summary lost) > 0)) || fail "the ring never filled"
    assert_live
}

test_ordinary_user_under_seccomp() {
    need_gate
    # shellcheck source=gate.sh
    source "$ROOT/tests/e2e/gate.sh"
    become_user
    install -m 755 "$HEAP/process" process
    begin "${AS_USER[@]}" "$FIXTURES/confined" ./process
    attach --heap --sample-bytes 0
    tell trade 100
    tell keep 7
    stop_sampler
    assert_unharmed drop
    assert_live 'by_keeping 700'
}

test_each_sigusr1_takes_a_snapshot() {
    follow --interval 1h
    tell keep 4
    kill -USR1 "$SAMPLER"
    wait_until has_live 'by_keeping 400'
    tell drop
    stop_sampler
    assert_live
    assert_eq 'by_keeping 400' "$(charged live-bytes --peak)" "the peak"
}

test_breakpoints_estimate_too() {
    launch 'mixed 200' --heap --sample-bytes 4096 --seed 1 -- "$HEAP/process"
    charged live-bytes >estimates
    assert_between 120000 280000 "$(sed -n 's/^by_medium //p' estimates)" "of 200,000 bytes"
    assert_between 490000 740000 "$(sed -n 's/^by_large //p' estimates)" "of 614,400 bytes"
}
