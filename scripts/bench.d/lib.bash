# shellcheck shell=bash
# What the sections of scripts/bench share. They see BPSAMPLE, SCALE and WORK, a temporary folder.
# A series is a named list of figures, which outlives the row that measured it.
# shellcheck disable=SC2034  # results are left in variables for the sections

PATIENCE=60 # seconds

# Sizes

is_quick() {
    [[ ${QUICK:-0} != 0 ]]
}

# sized FULL QUICK
sized() {
    if is_quick; then echo "$2"; else echo "$1"; fi
}

# rounds FULL
rounds() {
    sized $(($1 * SCALE)) 1
}

# Figures

calc() {
    awk "BEGIN { printf \"%.10g\\n\", ($1) }"
}

# add SERIES EXPRESSION
add() {
    calc "$2" >>"$WORK/$1.series"
}

has() {
    [[ -s $WORK/$1.series ]]
}

# Prints the median of a series, and the order statistics that bound it with 95% confidence.
summarise() {
    sort -g "$WORK/$1.series" | awk -v OFMT=%.10g '{ x[NR] = $1 } END {
        k = int((NR + 1) / 2 - 0.98 * sqrt(NR))
        if (k < 1) k = 1
        print (x[int((NR + 1) / 2)] + x[int(NR / 2) + 1]) / 2, x[k], x[NR + 1 - k] }'
}

median() {
    summarise "$1" | cut -d ' ' -f 1
}

total() {
    awk '{ sum += $1 } END { printf "%.0f\n", sum }' "$WORK/$1.series"
}

# spread SERIES DECIMALS
spread() {
    summarise "$1" | awk -v f="%.$2f" '{ printf f " [" f ", " f "]\n", $1, $2, $3 }'
}

# goal WHAT FIGURE AIM HOLDS [FAILS]: HOLDS and FAILS are expressions. If neither is true, the
# measurement was too noisy to tell.
goal() {
    local verdict=unclear
    (($(calc "${5:-1}") == 0)) || verdict=MISSED
    (($(calc "$4") == 0)) || verdict=met
    printf '  %-8s %s: %s (goal: %s)\n' "$verdict" "$1" "$2" "$3" >>"$WORK/goals"
}

goal_unmeasured() {
    printf '  %-8s %s: not measured\n' - "$1" >>"$WORK/goals"
}

# Processes

die() {
    say "$@"
    exit 1
}

# row NAME COMMAND...: runs one measurement. If it fails, its series (NAME.*) are dropped, its
# processes are ended, and the other rows still run.
row() {
    local name=$1 status
    shift
    set +e
    (
        set -e
        declare -A children=() requests=() replies=() pids=() launchers=()
        trap 'kill "${!children[@]}" 2>/dev/null || true; wait' EXIT
        "$@"
    )
    status=$?
    set -e
    ((status != 0)) || return 0
    echo "  $name: failed"
    rm -f "$WORK/$name".*.series
    touch "$WORK/failed"
}

# spawn LOG COMMAND...: leaves the process id in `spawned`.
spawn() {
    local log=$1
    shift
    : >"$log"
    "$@" </dev/null >>"$log" 2>&1 &
    spawned=$!
    children[$spawned]=1
}

# reap PID...: waits for the first, and forgets the others, which were its children.
reap() {
    local pid status=0
    wait "$1" || status=$?
    for pid in "$@"; do
        unset "children[$pid]"
    done
    return "$status"
}

# await_line PID LOG PATTERN
await_line() {
    local deadline=$((SECONDS + PATIENCE))
    until grep -q "$3" "$2"; do
        if ! kill -0 "$1" 2>/dev/null || ((SECONDS > deadline)); then
            die "process $1 did not get ready: $(tail -n 3 "$2")"
        fi
        sleep 0.01
    done
}

# Workloads, which speak the protocol of channel.h

build_workload() {
    local xml
    read -ra xml < <(pkg-config --cflags --libs libxml-2.0)
    "${CC:-cc}" -std=c11 -D_GNU_SOURCE -pthread -O2 -g -fno-optimize-sibling-calls \
        -o "$WORK/$1" "scripts/bench.d/$1.c" -Wl,--as-needed "${xml[@]}"
}

# start_workload NAME COMMAND...: leaves the process id in pids[NAME].
start_workload() {
    local name=$1 fd
    shift
    rm -f "$WORK/$name".{in,out}
    mkfifo "$WORK/$name".{in,out}
    spawn "$WORK/$name.log" "$@" "$WORK/$name".{in,out}
    launchers[$name]=$spawned
    exec {fd}<>"$WORK/$name.in"
    requests[$name]=$fd
    exec {fd}<>"$WORK/$name.out"
    replies[$name]=$fd
    hear "$name"
    pids[$name]=${reply[0]}
    children[${reply[0]}]=1
}

hear() {
    read -ra reply -t "$PATIENCE" -u "${replies[$1]}" ||
        die "the workload does not answer: $(tail -n 3 "$WORK/$1.log")"
}

# ask NAME NUMBER: leaves the words of the answer in `reply`.
ask() {
    echo "$2" >&"${requests[$1]}"
    hear "$1"
}

stop_workload() {
    local in=${requests[$1]} out=${replies[$1]}
    echo 0 >&"$in"
    reap "${launchers[$1]}" "${pids[$1]}" || die "the workload failed: $(tail -n 3 "$WORK/$1.log")"
    exec {in}>&- {out}>&-
}

# Tools: none, gate, breakpoint, uprobe, heaptrack and jemalloc

# Says why not, if the tool cannot be used here.
is_usable() {
    [[ $1 == uprobe ]] || return 0
    local reason
    reason=$("$WORK/uprobe" --check 2>&1) && return 0
    echo "  skipped $reason"
    return 1
}

# Sets `with` and `without`, the words that go before a command to run it with the tool and to
# run its twin. jemalloc's profiler is compared with jemalloc, at its default rate.
choose_prefixes() {
    with=() without=()
    case $1 in
    # --raw is heaptrack at its lightest, and opens no viewer at the end.
    heaptrack) with=(heaptrack --raw -o "$WORK/heaptrack") ;;
    jemalloc)
        without=(env LD_PRELOAD=libjemalloc.so.2)
        with=("${without[@]}" "MALLOC_CONF=abort_conf:true,prof:true")
        ;;
    esac
}

# attach TOOL PID LIBRARY FUNCTION [OPTION...]: LIBRARY is a part of its file name, and the options
# are bpsample's. Leaves the tool's process id in `attached`, which is empty for a preloaded tool.
attach() {
    local tool=$1 pid=$2 library=$3 function=$4
    shift 4
    attached=
    case $tool in
    gate | breakpoint)
        spawn "$WORK/tool.log" "$BPSAMPLE" -p "$pid" -f "$function" --engine "$tool" -q \
            -o "$WORK/recording" "$@"
        await_line "$spawned" "$WORK/tool.log" '^bpsample: sampling'
        grep -q "^bpsample: sampling.* $tool engine" "$WORK/tool.log" ||
            die "expected the $tool engine: $(<"$WORK/tool.log")"
        ;;
    uprobe)
        library=$(awk -v name="/$library" 'index($6, name) { print $6; exit }' "/proc/$pid/maps")
        spawn "$WORK/tool.log" "$WORK/uprobe" "$pid" "$library" "$function"
        await_line "$spawned" "$WORK/tool.log" '^counting'
        ;;
    *) return 0 ;;
    esac
    attached=$spawned
}

# detach TOOL: sets `hits`, `samples` and `lost`, or empties those that the tool does not count.
detach() {
    hits='' samples='' lost=''
    [[ -n $attached ]] || return 0
    kill "$attached"
    reap "$attached" || die "$1 failed: $(tail -n 3 "$WORK/tool.log")"
    if [[ $1 == uprobe ]]; then
        hits=$(tail -n 1 "$WORK/tool.log")
    else
        read -r hits samples lost < <("$BPSAMPLE" -i "$WORK/recording" --summary --json |
            jq -r '"\(.hits) \(.samples) \(.lost)"')
    fi
}
