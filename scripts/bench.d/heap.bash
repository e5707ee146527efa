# shellcheck shell=bash
# What the sections that measure --heap share.
# shellcheck disable=SC2154,SC2034  # variables of lib.bash

# attach_heap PID [OPTION...]: leaves bpsample's process id in `attached`.
attach_heap() {
    spawn "$WORK/tool.log" "$BPSAMPLE" -p "$1" --heap --engine gate -q -o "$WORK/recording" "${@:2}"
    await_line "$spawned" "$WORK/tool.log" '^bpsample: sampling'
    attached=$spawned
}
