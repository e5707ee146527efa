# shellcheck shell=bash
# The gate asks little of the kernel, and works for root, for a user and under seccomp.

# shellcheck source=gate.sh
source "$ROOT/tests/e2e/gate.sh"

belongings() {
    ls "/proc/$TARGET/fd" "/proc/$TARGET/task"
    awk '$6 ~ /^\// && $6 !~ /^\/(memfd:|dev\/zero)/ { print $6 }' "/proc/$TARGET/maps" | sort -u
}

assert_no_writable_code() {
    assert_eq '' "$(awk '$2 ~ /wx/' "/proc/$TARGET/maps")" "writable and executable mappings"
}

# The checks below take the words that go before the target's command.

check_sampling() {
    local before
    begin "$@" "$FIXTURES/stacks"
    before=$(belongings)
    attach -f probed -n 1
    assert_no_writable_code
    assert_eq "$before" "$(belongings)" "descriptors, threads and files"
    tell thread 3000
    tell coroutine 3
    tell alternate 4
    tell deep 5
    stop_sampler
    assert_no_writable_code
    assert_eq "$before" "$(belongings)" "descriptors, threads and files afterwards"
    assert_counts 3012 3012
    expect_success --folded
    assert_matches out ';small_thread;call;probed 3000$'
    assert_matches out '(^|;)coroutine;call;probed 3$'
    assert_matches out ';main;interrupted;.*;handler;call;probed 4$'
    assert_matches out ';main;call_below;call;probed 5$'
    assert_unharmed 'thread 1'
}

check_fork_and_takeover() {
    begin "$@" "$FIXTURES/family"
    attach -f probed -n 1
    tell call 2
    kill_sampler
    attach -f probed -n 1
    tell call 3
    tell fork 50000
    tell call 4
    stop_sampler
    assert_counts 7 7
    assert_unharmed 'call 1'
}

check_launch() {
    launch 'first 4,second 3,exit 0' -f probed -n 1 -- "$@" "$FIXTURES/calls"
    assert_counts 7 7
    assert_stacks 'main;first;probed 4' 'main;second;probed 3'
}

as_user() {
    become_user
    "$1" "${AS_USER[@]}"
}

as_confined_user() {
    become_user
    "$1" "${AS_USER[@]}" "$FIXTURES/confined"
}

test_own_user() { check_sampling env; }
test_own_user_under_seccomp() { check_sampling "$FIXTURES/confined"; }
test_ordinary_user() { as_user check_sampling; }
test_ordinary_user_under_seccomp() { as_confined_user check_sampling; }

test_own_user_takes_over() { check_fork_and_takeover env; }
test_ordinary_user_takes_over() { as_user check_fork_and_takeover; }
test_ordinary_user_takes_over_under_seccomp() { as_confined_user check_fork_and_takeover; }

test_ordinary_user_launches() {
    become_user
    check_launch
}

test_ordinary_user_launches_under_seccomp() {
    become_user
    check_launch "$FIXTURES/confined"
}

# This target dies at any call but mmap, madvise, futex and rt_sigprocmask.
check_short_list() {
    begin "$@" "$FIXTURES/confined"
    for _ in 1 2; do
        attach -f probed -n 1
        tell call 20000
        stop_sampler
        assert_counts 20000 20000
    done
    assert_unharmed 'call 1'
}

test_short_list_of_system_calls() { check_short_list env; }
test_short_list_of_system_calls_as_an_ordinary_user() { as_user check_short_list; }

test_ordinary_user_takes_over_from_root() {
    local privileged=$BPSAMPLE
    ((EUID == 0)) || skip "only root can become another user"
    become_user
    begin "${AS_USER[@]}" "$FIXTURES/calls"
    BPSAMPLE=$privileged attach -f probed -n 1 -o root.data
    kill_sampler
    attach -f probed -n 1
    tell first 3
    stop_sampler
    assert_counts 3 3
    assert_unharmed
}

test_target_without_a_free_descriptor() {
    become_user
    begin "${AS_USER[@]}" "$FIXTURES/calls"
    "${AS_USER[@]}" prlimit --pid "$TARGET" --nofile=3:
    attach -f probed -n 1
    tell first 3
    stop_sampler
    assert_counts 3 3
    assert_unharmed
}

test_target_without_room_for_the_gate() {
    begin "$FIXTURES/calls"
    prlimit --pid "$TARGET" --as=$(($(status_field "$TARGET" VmSize) * 1024)):
    expect_error 1 memory -p "$TARGET" --engine gate -f probed -d 0.1
    assert_unharmed
}
