# shellcheck shell=bash
# Whether the controller keeps up when every hit is sampled. Under -n a full ring makes the target
# wait, so a slow controller shows as a low rate, and not only as lost samples.
# shellcheck disable=SC2154  # lib.bash sets variables

CONTROLLER_COLUMNS='  %-10s %10s %7s %6s %7s %13s %13s\n'

controller_cpu_seconds() {
    awk -v tick="$(getconf CLK_TCK)" '{ sub(/.*\) /, ""); print ($12 + $13) / tick }' "/proc/$1/stat"
}

# controller_row RATE MILLISECONDS
controller_row() {
    local series=controller-$1 calls seconds before cpu peak frames offered=$1
    start_workload target "$WORK/controller" "$1"
    attach gate "${pids[target]}" libxml2 xmlNewText -n 1
    before=$(controller_cpu_seconds "$attached")
    ask target "$2"
    calls=${reply[0]} seconds=${reply[1]}
    cpu=$(calc "$(controller_cpu_seconds "$attached") - $before")
    peak=$(awk '/^VmHWM/ { print $2 / 1024 }' "/proc/$attached/status")
    detach gate
    stop_workload target
    ((hits == calls && samples + lost == calls && samples > 0)) ||
        die "$calls calls gave $hits hits, $samples samples and $lost lost"
    frames=$("$BPSAMPLE" -i "$WORK/recording" --folded |
        awk -F ';' '{ sum += NF } END { print sum / NR }')
    add "$series.rate" "$samples / $seconds"
    add "$series.lost" "$lost"
    add "$series.peak" "$peak"
    ((offered)) || offered=unlimited
    # shellcheck disable=SC2059  # the format is ours
    printf "$CONTROLLER_COLUMNS" "$offered" "$(printf %.0f "$(median "$series.rate")")" "$frames" \
        "$lost" "$(printf %.0f "$(calc "100 * $cpu / $seconds")")" \
        "$(printf %.1f "$(calc "1e6 * $cpu / $samples")")" "$(printf %.1f "$peak")"
}

bench_controller() {
    local rate lost peak
    build_workload controller
    printf '\ncontroller: the gate with -n 1, on 1,024 stacks; one run each\n'
    # shellcheck disable=SC2059  # the format is ours
    printf "$CONTROLLER_COLUMNS" offered/s samples/s frames lost "CPU %" "us a sample" "peak RSS MiB"
    row controller-20000 controller_row 20000 "$(sized $((8000 * SCALE)) 300)"
    row controller-0 controller_row 0 "$(sized $((2000 * SCALE)) 100)"

    if ! has controller-20000.rate; then
        goal_unmeasured "the controller"
        return
    fi
    rate=$(median controller-20000.rate)
    lost=$(total controller-20000.lost)
    peak=$(median controller-20000.peak)
    goal "the controller's pace" "$(printf '%.0f samples a second, %d lost' "$rate" "$lost")" \
        "20000 within 0.5%, none lost" "$rate >= 19900 && $lost == 0"
    goal "the controller's peak RSS, debug information included" "$(printf '%.1f MiB' "$peak")" \
        "100 or less" "$peak <= 100"
}
