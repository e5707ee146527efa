# shellcheck shell=bash
# What each tool costs Redis under redis-benchmark. Two servers, one with the tool and one without,
# take short turns in alternating order. Each round has new servers, since two are never quite alike.
# Redis allocates through jemalloc's malloc; the row without a tool shows the method's own error.
# shellcheck disable=SC2154,SC2034,SC2004  # variables and associative arrays of lib.bash

REDIS_COLUMNS='  %-11s %10s %10s %26s %30s %s\n'
redis_load=(-c 8 -P 16)
redis_series=redis

# redis_start NAME [PREFIX...]
redis_start() {
    local name=$1
    shift
    spawn "$WORK/$name.log" taskset -c "${redis_cpus[0]}" "$@" redis-server --port 0 \
        --unixsocket "$WORK/$name.sock" --unixsocketperm 700 --save '' --dir "$WORK"
    launchers[$name]=$spawned
    await_line "$spawned" "$WORK/$name.log" '[Rr]eady to accept'
    pids[$name]=$(redis-cli -s "$WORK/$name.sock" info server |
        sed -n 's/^process_id:\([0-9]*\).*/\1/p')
    children[${pids[$name]}]=1
}

redis_stop() {
    kill "${pids[$1]}"
    reap "${launchers[$1]}" "${pids[$1]}" || die "Redis failed: $(tail -n 3 "$WORK/$1.log")"
}

# redis_turn NAME REQUESTS: sets rate[NAME], and cpu[NAME] to the server's nanoseconds a request.
# Requests are pipelined by default, so that the server's own work sets the pace, and not the socket.
redis_turn() {
    local before after output
    read -r before _ <"/proc/${pids[$1]}/schedstat"
    output=$(timeout "$PATIENCE" taskset -c "${redis_cpus[-1]}" redis-benchmark \
        -s "$WORK/$1.sock" -t set -r 10000 "${redis_load[@]}" -n "$2" --csv)
    read -r after _ <"/proc/${pids[$1]}/schedstat"
    [[ $output =~ \"SET\",\"([0-9.]+)\" ]] || die "redis-benchmark said: $output"
    rate[$1]=${BASH_REMATCH[1]}
    cpu[$1]="($((after - before)) / $2)"
}

# redis_round TOOL PAIRS REQUESTS: REQUESTS is for the server with the tool.
redis_round() {
    local series=$redis_series-$1 pair name order=(bare probed)
    local -A rate cpu size=([bare]=$redis_requests [probed]=$3)
    redis_start bare "${without[@]}"
    redis_start probed "${with[@]}"
    for name in bare probed; do
        redis_turn "$name" "$(sized 50000 5000)"
    done
    attach "$1" "${pids[probed]}" libjemalloc malloc
    # The first pair is not counted: the automatic rate is still settling.
    for ((pair = 0; pair <= $2; pair++)); do
        order=("${order[1]}" "${order[0]}")
        for name in "${order[@]}"; do
            redis_turn "$name" "${size[$name]}"
        done
        ((pair > 0)) || continue
        add "$series.bare" "${rate[bare]}"
        add "$series.rate" "${rate[probed]}"
        add "$series.busy" "${rate[bare]} * ${cpu[bare]} / 1e7"
        add "$series.loss" "100 * (1 - ${rate[probed]} / ${rate[bare]})"
        add "$series.cpu" "100 * (${cpu[probed]} / ${cpu[bare]} - 1)"
    done
    detach "$1"
    redis_stop bare
    redis_stop probed
    [[ -z $hits ]] || add "$series.calls" "$hits / ($pair * $3)"
    [[ -z $samples ]] || add "$series.samples" "$samples"
    [[ -z $lost ]] || add "$series.lost" "$lost"
}

# redis_row TOOL ROUNDS PAIRS REQUESTS
redis_row() {
    local series=$redis_series-$1 round notes=''
    choose_prefixes "$1"
    for ((round = $(rounds "$2"); round > 0; round--)); do
        redis_round "$1" "$(sized "$3" 1)" "$4"
    done
    [[ $1 != none ]] || printf -v notes ' the server is %.0f%% busy' "$(median "$series.busy")"
    ! has "$series.calls" || printf -v notes ' %.1f mallocs a request' "$(median "$series.calls")"
    ! has "$series.lost" ||
        notes+=", $(total "$series.samples") samples, $(total "$series.lost") lost"
    # shellcheck disable=SC2059  # the format is ours
    printf "$REDIS_COLUMNS" "$1" "$(printf %.0f "$(median "$series.bare")")" \
        "$(printf %.0f "$(median "$series.rate")")" "$(spread "$series.loss" 1)" \
        "$(spread "$series.cpu" 1)" "$notes"
}

bench_redis() {
    local redis_requests redis_cpus low high what="Redis's throughput lost to the gate on malloc, %"
    redis_requests=$(sized 200000 8000) # redis-benchmark times in whole milliseconds
    # The server gets the first CPU that we may use and the client the last. Tools run on any.
    IFS=,- read -ra redis_cpus < <(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
    printf '\nredis: SET, 8 clients with 16 requests in flight each, -f malloc at the automatic rate\n'
    # shellcheck disable=SC2059  # the format is ours
    printf "$REDIS_COLUMNS" tool "bare req/s" req/s "throughput lost, %" "server CPU added, %" ""
    row redis-none redis_row none 4 8 "$redis_requests"
    row redis-gate redis_row gate 8 16 "$redis_requests"
    row redis-breakpoint redis_row breakpoint 1 3 128
    if is_usable uprobe; then
        row redis-uprobe redis_row uprobe 1 3 $((redis_requests / 25))
    fi
    row redis-heaptrack redis_row heaptrack 1 3 $((redis_requests / 4))
    row redis-jemalloc redis_row jemalloc 2 8 "$redis_requests"

    if has redis-gate.loss; then
        read -r _ low high < <(summarise redis-gate.loss)
        goal "$what" "$(spread redis-gate.loss 1)" "under 2" "$high < 2" "$low >= 2"
    else
        goal_unmeasured "$what"
    fi
}
