# shellcheck shell=bash
# --scan-holders on a heap that is nothing but pointers, with every block followed. Some are lost,
# so each scan includes its confirmation.
# shellcheck disable=SC2154  # lib.bash sets variables

# shellcheck source=heap.bash
source scripts/bench.d/heap.bash

scan_summary() {
    "$BPSAMPLE" -i "$WORK/recording" --summary --json 2>/dev/null | jq -r "$1"
}

# scan_await FILTER: until it is true of the recording's summary.
scan_await() {
    local deadline=$((SECONDS + PATIENCE))
    until [[ $(scan_summary "$1") == true ]]; do
        ((SECONDS < deadline)) || die "gave up waiting for $1"
        sleep 0.5
    done
}

scan_resident() {
    awk '/^RssAnon/ { print $2 }' "/proc/${pids[target]}/status"
}

# scan_row NAME MIB
scan_row() {
    local resident size
    start_workload target "$WORK/scan" "$2"
    ask target 2
    attach_heap "${pids[target]}" --sample-bytes 0 --scan-holders --interval 0.2
    sleep 0.05
    ask target 2
    add "$1.attach" "${reply[0]}"
    ask target 1
    scan_await ".samples + .lost > $2 * 1024"
    resident=$(scan_resident)

    # Reading the recording meanwhile would delay the target.
    ask target 2
    kill -USR1 "$attached"
    sleep "$(calc "0.3 + $2 / 300")"
    ask target 2
    add "$1.stall" "${reply[0]}"
    scan_await ".scans > 0"
    add "$1.seconds" "$(scan_summary '.runs[0].last_scan.duration')"
    add "$1.growth" "$(scan_resident) - $resident"
    size=$("$BPSAMPLE" -i "$WORK/recording" --holders --json 2>/dev/null |
        jq 'map(select(.kind == "none").live_blocks) | add')
    ((size >= $2 - 2 && size <= $2 * 1024 / 1000 + 1)) || die "$size blocks were called lost"
    stop_workload target
    reap "$attached"
}

bench_scan() {
    local round name large figure
    large=$(sized 1024 40)
    build_workload scan
    printf '\nscan: heaps of %d and %d MiB, full of pointers, with every block followed\n' \
        $((large / 10)) "$large"
    for ((round = $(rounds 3); round > 0; round--)); do
        row scan-small scan_row scan-small $((large / 10))
        row scan-large scan_row scan-large "$large"
    done
    if ! has scan-small.seconds || ! has scan-large.seconds; then
        goal_unmeasured "a scan for holders"
        return
    fi
    printf '  %-6s %22s %22s %22s\n' heap seconds "stall, ms" "stall at attach, ms"
    for name in small large; do
        printf '  %-6s %22s %22s %22s\n' "$name" "$(spread "scan-$name.seconds" 2)" \
            "$(spread "scan-$name.stall" 1)" "$(spread "scan-$name.attach" 1)"
    done
    figure=$(median scan-large.seconds)
    goal "a scan of $large MiB" "$(printf '%.2f s' "$figure")" "under 3" "$figure < 3"
    figure=$(calc "$figure / $(median scan-small.seconds)")
    goal "a scan of ten times the heap" "$(printf '%.1f times' "$figure")" "15 or less" \
        "$figure <= 15"
    figure=$(calc "$(median scan-large.stall) / $(median scan-large.attach)")
    goal "a scan's longest stall over the attach's" "$(printf %.2f "$figure")" "1 or less" \
        "$figure <= 1"
    figure=$(median scan-large.growth)
    goal "the target's growth in a scan" "$figure KiB" none "$figure <= 0"
}
