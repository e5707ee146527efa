# shellcheck shell=bash
# A million live sampled blocks: the controller's memory, and what they add to an unsampled free.
# At 128 bytes between samples, 98% of the kept blocks are sampled, and hardly any of the tiny ones.
# shellcheck disable=SC2154  # lib.bash sets variables

# shellcheck source=heap.bash
source scripts/bench.d/heap.bash

# table_frees SERIES
table_frees() {
    local turn
    for ((turn = $(rounds 9); turn > 0; turn--)); do
        ask target "$(sized 1000 10)"
        add "table.$1" "${reply[0]}"
    done
    printf '  %-28s %s ns\n' "a free, $1:" "$(spread "table.$1" 1)"
}

table_row() {
    start_workload target "$WORK/table" "$1"
    table_frees bare
    attach_heap "${pids[target]}" --sample-bytes 128
    table_frees empty
    ask target 1
    table_frees full
    add table.peak "$(awk '/^VmHWM/ { print $2 / 1024 }' "/proc/$attached/status")"
    detach gate
    stop_workload target
    ((lost == 0)) || die "$lost samples were lost"
    printf '  %d samples, none lost\n' "$samples"
}

bench_table() {
    local blocks peak ratio
    blocks=$(sized 1020000 20400)
    build_workload table
    printf '\ntable: without bpsample, with no sampled block live, and with 98%% of %d\n' "$blocks"
    row table table_row "$blocks"
    if ! has table.peak; then
        goal_unmeasured "a million live blocks"
        return
    fi
    peak=$(median table.peak)
    goal "the controller's peak RSS with a million live blocks" "$(printf '%.1f MiB' "$peak")" \
        "256 or less" "$peak <= 256"
    ratio=$(calc "$(median table.full) / $(median table.empty)")
    goal "an unsampled free among them, over one with none live" "$(printf '%.2f times' "$ratio")" \
        "2 or less" "$ratio <= 2"
}
