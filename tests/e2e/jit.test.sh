# shellcheck shell=bash
# Code that is compiled at run time, in a fixture whose frames are known by construction.

# shellcheck source=targets.sh
source "$ROOT/tests/e2e/targets.sh"

[[ $HOSTTYPE == x86_64 ]] || skip "the fixture writes x86-64 code"

find_code() {
    say where
    hear
    BASE=$REPLY
}

begin() {
    start_target "TMPDIR=$PWD" "$PARTS/compiler"
    MAP=perf-$TARGET.map
    find_code
}

# name_code INDEX NAME
name_code() {
    printf '%x 40 %s\n' $((BASE + 64 * $1)) "$2" >>"$MAP"
}

name_all() {
    name_code 0 'framed (int, int)'
    name_code 1 bare
    name_code 2 forged
    name_code 3 nested
}

has_recorded() {
    [[ $(summary samples 2>/dev/null) == "$1" ]]
}

check_crossing() {
    begin
    name_all
    sample
    tell framed 2
    tell bare 3
    tell forged 4
    tell nested 5
    stop_sampler
    assert_parts "$(part 'job;framed (int, int)' 2)" "$(part '[truncated];bare' 3)" \
        "$(part '[truncated];forged' 4)" "$(part 'job;nested;framed (int, int)' 5)"
    assert_lacks sampler.err '[jit]'
    finish_target
}

test_each_only_frame_pointers_that_hold_are_followed() { in_both_modes check_crossing; }

check_no_map() {
    begin
    sample
    tell framed 2
    tell nested 3
    tell forged 4
    stop_sampler
    assert_parts "$(part 'job;[jit]' 5)" "$(part '[truncated];[jit]' 4)"
    assert_eq 1 "$(grep -c 'no /tmp/perf-.*mono --jitmap.*node --perf-basic-prof' sampler.err)" hints
    expect_success --summary
    assert_contains out 'mono --jitmap'
    finish_target
}

test_each_without_a_map_there_is_a_marker_and_one_hint() { in_both_modes check_no_map; }

check_replacement() {
    begin
    name_code 0 first
    sample --interval 0.05
    tell framed 2
    wait_until has_recorded 2
    name_code 0 second
    tell framed 3
    wait_until has_recorded 5
    tell rewrite
    name_code 0 third
    tell framed 4
    stop_sampler
    assert_parts "$(part 'job;first' 2)" "$(part 'job;second' 3)" "$(part '[truncated];third' 4)"
    finish_target
}

test_each_later_entries_and_later_code_replace_earlier() { in_both_modes check_replacement; }

test_frame_is_named_after_the_target_has_gone() {
    ((EUID == 0)) || skip "an ordinary user's ring may not outlive its target"
    MODE=calls ENGINE=gate
    begin
    name_all
    sample
    tell framed 1
    kill -STOP "$SAMPLER"
    wait_until in_state "$SAMPLER" T
    tell bare 3
    kill -KILL "$TARGET"
    finish_target 137
    kill -CONT "$SAMPLER"
    finish_sampler
    assert_parts "$(part 'job;framed (int, int)' 1)" "$(part '[truncated];bare' 3)"
}

check_container() {
    cp "$PARTS/compiler" .
    mkdir tmp
    start_contained 'mount --bind tmp /tmp; exec ./compiler'
    find_code
    MAP=tmp/perf-1.map name_code 0 inside
    sample
    tell framed 2
    stop_sampler
    assert_parts "$(part 'job;inside' 2)"
    finish_target
}

test_each_map_in_a_container() { in_both_modes check_container; }

# check_refused REASON COMMAND...: the command, with the map's name added, spoils a good map.
check_refused() {
    MODE=calls ENGINE=gate
    begin
    name_all
    "${@:2}" "$MAP"
    sample
    tell framed 2
    stop_sampler
    assert_parts "$(part 'job;[jit]' 2)"
    assert_contains sampler.err "$MAP $1"
    finish_target
}

make_fifo() { rm "$1" && mkfifo "$1"; }
make_link() { mv "$1" real.map && ln -s real.map "$1"; }

test_map_that_is_a_fifo() { check_refused 'is not a regular file' make_fifo; }
test_map_that_is_a_link() { check_refused 'is a symbolic link' make_link; }
test_map_of_an_earlier_process() { check_refused 'was left by an earlier' touch -d '1 minute ago'; }

test_map_of_another_user() {
    ((EUID == 0)) || skip "only root can give a file away"
    check_refused 'belongs to neither' chown 65534
}
