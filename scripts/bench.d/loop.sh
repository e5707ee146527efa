# shellcheck shell=bash
# The time that each tool adds to a call of xmlNewText in a tight loop. Two copies of the loop, one
# with the tool and one without, take turns, and each pair of turns gives one difference.
# shellcheck disable=SC2154  # lib.bash sets variables

LOOP_COLUMNS='  %-11s %8s %32s %32s %9s  %s\n'

# loop_round SERIES TOOL THREADS
loop_round() {
    local series=$1 tool=$2 threads=$3 turn calls bare length
    length=$(sized 80 10)
    start_workload bare "${without[@]}" "$WORK/loop" "$threads"
    start_workload probed "${with[@]}" "$WORK/loop" "$threads"
    attach "$tool" "${pids[probed]}" libxml2 xmlNewText -n 1000
    ask bare 20
    ask probed 20
    calls=${reply[0]}
    for ((turn = $(sized 4 1); turn > 0; turn--)); do
        sleep 0.03 # a tool's backlog must not slow the copy without it
        ask bare "$length"
        bare=("${reply[@]}")
        ask probed "$length"
        calls=$((calls + reply[0]))
        add "$series.bare" "${bare[1]}"
        add "$series.wall" "${reply[1]} - ${bare[1]}"
        add "$series.cpu" "${reply[2]} - ${bare[2]}"
    done
    detach "$tool"
    stop_workload bare
    stop_workload probed
    [[ -z $hits ]] || add "$series.miscounted" "$hits > $calls ? $hits - $calls : $calls - $hits"
    [[ -z $lost ]] || add "$series.lost" "$lost"
}

# loop_row TOOL THREADS ROUNDS
loop_row() {
    local series=loop-$1-$2 round counts='' ratio=-
    choose_prefixes "$1"
    for ((round = $(rounds "$3"); round > 0; round--)); do
        loop_round "$series" "$1" "$2"
    done
    if has "$series.miscounted"; then
        counts="$(total "$series.miscounted") miscounted"
        [[ $counts == 0\ * || $1 == uprobe ]] || touch "$WORK/failed"
    fi
    ! has "$series.lost" || counts+=", $(total "$series.lost") lost"
    if has "loop-uprobe-$2.wall"; then
        printf -v ratio %.4f "$(calc "$(median "$series.wall") / $(median "loop-uprobe-$2.wall")")"
    fi
    # shellcheck disable=SC2059  # the format is ours
    printf "$LOOP_COLUMNS" "$1" "$(printf %.1f "$(median "$series.bare")")" \
        "$(spread "$series.wall" 1)" "$(spread "$series.cpu" 1)" "$ratio" "$counts"
}

loop_goals() {
    local what="a uprobe's cost over the gate's" one two uprobe clock miscounted lost
    if ! has loop-gate-1.wall || ! has loop-gate-2.wall; then
        goal_unmeasured "the gate in a tight loop"
        return
    fi
    # A cost that vanishes in the noise counts as a tenth of a nanosecond.
    one=$(median loop-gate-1.wall)
    if has loop-uprobe-1.wall; then
        uprobe=$(median loop-uprobe-1.wall)
        goal "$what" "$(printf '%.0f times, %.0f ns to %.1f ns' \
            "$(calc "$uprobe / ($one > 0.1 ? $one : 0.1)")" "$uprobe" "$one")" \
            "100 or more" "$uprobe >= 100 * $one"
    else
        goal_unmeasured "$what"
    fi
    for clock in wall cpu; do
        one=$(median "loop-gate-1.$clock")
        two=$(median "loop-gate-2.$clock")
        goal "the gate's cost on two threads over one, in $clock time" \
            "$(printf '%.2f times' "$(calc "$two / ($one > 0.1 ? $one : 0.1)")")" \
            "2 or less" "$two <= 2 * $one"
    done
    miscounted=$(($(total loop-gate-1.miscounted) + $(total loop-gate-2.miscounted)))
    lost=$(($(total loop-gate-1.lost) + $(total loop-gate-2.lost)))
    goal "the gate's counts" "$miscounted hits miscounted, $lost samples lost" none \
        "$miscounted + $lost == 0"
}

bench_loop() {
    local threads plan
    build_workload loop
    for threads in 1 2; do
        printf '\nloop: xmlNewText and xmlFreeNode, 25 frames deep, -n 1000; threads: %d\n' "$threads"
        # shellcheck disable=SC2059  # the format is ours
        printf "$LOOP_COLUMNS" tool "bare ns" "added ns a call, wall" "added ns a call, CPU" \
            "/ uprobe" counts
        for plan in uprobe:2 none:3 gate:6 breakpoint:1 heaptrack:1 jemalloc:3; do
            is_usable "${plan%:*}" || continue
            row "loop-${plan%:*}-$threads" loop_row "${plan%:*}" "$threads" "${plan#*:}"
        done
    done
    loop_goals
}
