# shellcheck shell=bash
# Reading folded stacks and writing them again, beside sort(1) on the same file.
# shellcheck disable=SC2154  # variables of lib.bash

IMPORT_COLUMNS='  %-9s %9s  %-22s %8s  %-22s %8s\n'

# import_stacks COUNT: distinct stacks of 10 to 30 frames from 5,000 names, in no order. Each leaves
# one of 20,000 earlier paths at a random depth, so about half of its frames are its own.
import_stacks() {
    awk -v count="$1" 'BEGIN {
        srand(1)
        split("parse read alloc handle emit visit flush lookup", verbs)
        for (i = 0; i < 5000; i++) name[i] = ";mod" i % 97 "::" verbs[i % 8 + 1] "_item_" i
        for (n = 0; n < count; n++) {
            depth = 10 + int(rand() * 21)
            keep = n ? 1 + int(rand() * (depth - 2)) : 1
            from = int(rand() * (n < 20000 ? n : 20000))
            line = "main"
            for (d = 1; d < depth; d++) {
                if (d >= depth - 2) frame = d == depth - 1 ? n % 5000 : int(n / 5000)
                else if (d < keep && d < depths[from]) frame = frames[from * 32 + d]
                else frame = int(rand() * 5000)
                if (n < 20000) frames[n * 32 + d] = frame
                line = line name[frame]
            }
            if (n < 20000) depths[n] = depth
            print line, 1 + int(rand() * 1000)
        }
    }'
}

# import_measure SERIES COMMAND...
import_measure() {
    local user system peak
    command time -o "$WORK/time" -f '%U %S %M' "${@:2}" >/dev/null
    read -r user system peak <"$WORK/time"
    add "$1.cpu" "$user + $system"
    add "$1.peak" "$peak / 1024"
}

# import_row NAME COUNT
import_row() {
    local input=$WORK/stacks.folded round
    import_stacks "$2" >"$input"
    for ((round = $(rounds 5); round > 0; round--)); do
        import_measure "$1.ours" "$BPSAMPLE" -i "$input" --folded
        import_measure "$1.sort" sort --parallel=1 -S 1G "$input"
    done
    cmp -s <("$BPSAMPLE" -i "$input" --folded) <(sort "$input") ||
        die "the output is not the sorted input"
    # shellcheck disable=SC2059  # the format is ours
    printf "$IMPORT_COLUMNS" "$2" $(($(stat -c %s "$input") >> 20)) \
        "$(spread "$1.ours.cpu" 2)" "$(calc "int($(median "$1.ours.peak"))")" \
        "$(spread "$1.sort.cpu" 2)" "$(calc "int($(median "$1.sort.peak"))")"
    rm "$input"
}

import_goals() {
    local cpu peak small
    if ! has import-large.ours.cpu || ! has import-small.ours.cpu || is_quick; then
        goal_unmeasured "a million folded stacks"
        return
    fi
    cpu=$(median import-large.ours.cpu)
    peak=$(median import-large.ours.peak)
    small=$(median import-small.ours.cpu)
    goal "a million folded stacks, CPU" \
        "$(printf '%.2f s, %.1f times sort' "$cpu" "$(calc "$cpu / $(median import-large.sort.cpu)")")" \
        "under 3 s" "$cpu < 3"
    goal "a million folded stacks, memory" "$(printf '%.0f MiB' "$peak")" "under 500 MiB" "$peak < 500"
    goal "ten times the stacks, CPU" "$(printf '%.1f times' "$(calc "$cpu / $small")")" \
        "about 10, at most 15" "$cpu / $small <= 15"
}

bench_import() {
    install_missing time
    printf '\nimport: distinct folded stacks, read and written in order\n'
    # shellcheck disable=SC2059  # the format is ours
    printf "$IMPORT_COLUMNS" stacks "file, MiB" "CPU, s" "peak MiB" "sort's CPU, s" "peak MiB"
    row import-small import_row import-small "$(sized 100000 1000)"
    row import-large import_row import-large "$(sized 1000000 10000)"
    import_goals
}
