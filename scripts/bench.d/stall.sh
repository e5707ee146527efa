# shellcheck shell=bash
# The longest that any of a target's 64 threads is kept waiting, from before a tool attaches until
# after it has gone. The row without a tool shows the machine's own delays.
# shellcheck disable=SC2154  # lib.bash sets variables

stall_run() {
    start_workload target "$WORK/stall" 64
    ask target 50
    case $1 in
    none) sleep "$(sized 0.5 0.05)" ;;
    gdb)
        timeout "$PATIENCE" gdb -batch -nx -p "${pids[target]}" </dev/null >"$WORK/tool.log" 2>&1 ||
            die "gdb failed: $(tail -n 3 "$WORK/tool.log")"
        ;;
    *)
        attach "$1" "${pids[target]}" libxml2 xmlNewText
        sleep "$(sized 0.5 0.1)"
        detach "$1"
        ((hits > 0)) || die "$1 saw no hits"
        ;;
    esac
    ask target 50
    add "stall-$1.ms" "${reply[0]}"
    stop_workload target
}

bench_stall() {
    local round tool ratio what="the gate's longest stall over plain gdb's"
    local tools=(none gdb gate breakpoint)
    build_workload stall
    printf '\nstall: the longest delay of any of 64 threads, over attach, sampling and detach\n'
    for ((round = $(rounds 5); round > 0; round--)); do
        for tool in "${tools[@]}"; do
            row "stall-$tool" stall_run "$tool"
        done
    done
    printf '  %-11s %26s %9s\n' tool ms "/ gdb"
    for tool in "${tools[@]}"; do
        has "stall-$tool.ms" || continue
        ratio=-
        if has stall-gdb.ms; then
            printf -v ratio %.3f "$(calc "$(median "stall-$tool.ms") / $(median stall-gdb.ms)")"
        fi
        printf '  %-11s %26s %9s\n' "$tool" "$(spread "stall-$tool.ms" 1)" "$ratio"
    done

    if has stall-gate.ms && has stall-gdb.ms; then
        ratio=$(calc "$(median stall-gate.ms) / $(median stall-gdb.ms)")
        goal "$what" "$(printf %.3f "$ratio")" "0.25 or less" "$ratio <= 0.25"
    else
        goal_unmeasured "$what"
    fi
}
