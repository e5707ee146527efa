# shellcheck shell=bash
# Recording into pipes, which is what a command gets from sshd, and drawing the difference.

# The reader takes the recording as it comes, and sees its end.
test_each_recording_is_piped_from_an_attached_target() {
    start_target "$FIXTURES/calls"
    remember_code
    mkfifo sampler.out
    "$BPSAMPLE" -i - --folded <sampler.out >out 2>err 7>&- 8<&- &
    local reader=$!
    STARTED+=("$reader")
    attach -f probed -n 1 -o -
    tell first 3
    stop_sampler HUP
    reap "$reader"
    assert_eq 0 "$STATUS" "the report's status"
    assert_matches out 'main;first;probed 3$'
    assert_empty err
    assert_unharmed
}

# When ssh ends, by Ctrl-C or otherwise, the command gets no signal: both its pipes just close.
test_each_dropped_connection_releases_the_target() {
    start_target "$FIXTURES/calls"
    remember_code
    mkfifo sampler.out messages
    cat sampler.out >bpsample.data 7>&- 8<&- &
    local readers=($!)
    : >sampler.err
    cat messages >sampler.err 7>&- 8<&- &
    readers+=($!)
    env --default-signal "$BPSAMPLE" -p "$TARGET" --engine "$ENGINE" -f probed -n 1 \
        --interval 0.05 -o - >sampler.out 2>messages 7>&- 8<&- &
    SAMPLER=$!
    STARTED+=("${readers[@]}" "$SAMPLER")
    wait_until is_sampling
    tell first 3
    wait_until has_hits 3
    kill "${readers[@]}"
    finish_sampler 1
    assert_unharmed
    expect_success --folded
    assert_matches out 'main;first;probed 3$'
    assert_error_line err 'cut off'
}

# stall FIFO: fill it, so that it takes no more.
stall() {
    ! dd if=/dev/zero of="$1" bs=1 oflag=nonblock 2>/dev/null
}

# sample_into_a_stall OPTION...: the FIFO sampler.out has a reader, on descriptor 5, that is asleep.
sample_into_a_stall() {
    start_target "$FIXTURES/calls"
    remember_code
    mkfifo sampler.out
    exec 5<>sampler.out
    attach -f probed -n 1 "$@"
    stall sampler.out
    tell first 50
}

test_stalled_reader_holds_up_neither_the_target_nor_a_signal() {
    sample_into_a_stall -o - --interval 0.01
    kill -TERM "$SAMPLER"
    finish_sampler 1
    assert_contains sampler.err "its reader has stalled"
    assert_unharmed
}

has_no_gdb() {
    ! pgrep -P "$SAMPLER" >/dev/null
}

test_signal_ends_the_wait_for_a_reader_after_the_run() {
    sample_into_a_stall -o sampler.out
    finish_target
    wait_until has_no_gdb
    kill -INT "$SAMPLER"
    finish_sampler 1
    assert_contains sampler.err "its reader has stalled"
}

test_flamegraph_draws_the_difference_from_a_base() {
    local flamegraph=/usr/share/perl5/Devel/NYTProf/flamegraph.pl
    [[ -f $flamegraph ]] || missing "flamegraph.pl (libdevel-nytprof-perl)"
    need xmllint
    expect_success --folded --base "$ROOT/tests/recordings/heap-fixed.data" \
        -i "$ROOT/tests/recordings/heap.data" --weight live-blocks
    perl "$flamegraph" out >graph.svg 2>complaints
    assert_empty complaints
    xmllint --noout --nonet graph.svg || fail "the graph is not well-formed"
    assert_contains graph.svg '<title>all (205 samples, 100%)</title>'
    # Each of the two leaks grew by 100 blocks, and is red; the cache did not change.
    assert_eq 2 "$(grep -cE 'malloc \(100 samples, 48.78%; \+48.78%\).*"rgb\(255,0,0\)"' graph.svg)" \
        "red leaves"
    assert_contains graph.svg '<title>malloc (5 samples, 2.44%; 0.00%)'
}
