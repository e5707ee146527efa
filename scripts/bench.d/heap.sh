# shellcheck shell=bash
# What --heap costs, in the rounds of the loop and redis sections.
# shellcheck disable=SC2154,SC2034  # variables of lib.bash and of those sections

# shellcheck source=heap.bash
source scripts/bench.d/heap.bash
# shellcheck source=loop.sh
source scripts/bench.d/loop.sh
# shellcheck source=redis.sh
source scripts/bench.d/redis.sh

HEAP_COLUMNS='  %-11s %8s %32s %32s  %s\n'

# heap_instead OPTION...: for the rest of the row, the tool "heap" is --heap with these options.
heap_instead() {
    heap_options=("$@")
    # shellcheck disable=SC2317  # the rounds call it
    attach() {
        attached=
        [[ $1 != heap ]] || attach_heap "$2" "${heap_options[@]}"
    }
}

# heap_loop_row TOOL ROUNDS
heap_loop_row() {
    local series=heap-$1 round notes=''
    heap_instead --sample-bytes 512K
    choose_prefixes "$1"
    for ((round = $(rounds "$2"); round > 0; round--)); do
        loop_round "$series" "$1" 1
    done
    ! has "$series.lost" || notes="$(total "$series.lost") lost"
    # shellcheck disable=SC2059  # the format is ours
    printf "$HEAP_COLUMNS" "$1" "$(printf %.1f "$(median "$series.bare")")" \
        "$(spread "$series.wall" 1)" "$(spread "$series.cpu" 1)" "$notes"
}

heap_redis_row() {
    heap_instead
    redis_row heap 8 16 "$redis_requests"
}

heap_loop() {
    local plan ours theirs what="heaptrack's cost over that of --heap --sample-bytes 512K"
    build_workload loop
    printf '\nheap: xmlNewText and xmlFreeNode, 25 frames deep, --heap --sample-bytes 512K\n'
    # shellcheck disable=SC2059  # the format is ours
    printf "$HEAP_COLUMNS" tool "bare ns" "added ns a node, wall" "added ns a node, CPU" ""
    for plan in none:3 heap:6 heaptrack:1 jemalloc:3; do
        row "heap-${plan%:*}" heap_loop_row "${plan%:*}" "${plan#*:}"
    done
    if ! has heap-heap.wall || ! has heap-heaptrack.wall; then
        goal_unmeasured "$what"
        return
    fi
    ours=$(median heap-heap.wall) theirs=$(median heap-heaptrack.wall)
    goal "$what" "$(printf '%.0f times, %.0f ns to %.1f ns' \
        "$(calc "$theirs / ($ours > 0.1 ? $ours : 0.1)")" "$theirs" "$ours")" \
        "30 or more" "$theirs >= 30 * $ours"
}

heap_redis() {
    local redis_requests redis_cpus low high what="Redis's throughput lost to --heap, %"
    redis_requests=$(sized 200000 8000)
    IFS=,- read -ra redis_cpus < <(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
    printf '\nheap: Redis as in the redis section, --heap at the automatic rate\n'
    # shellcheck disable=SC2059  # the format is ours
    printf "$REDIS_COLUMNS" tool "bare req/s" req/s "throughput lost, %" "server CPU added, %" ""
    row redis-heap heap_redis_row
    if has redis-heap.loss; then
        read -r _ low high < <(summarise redis-heap.loss)
        goal "$what" "$(spread redis-heap.loss 1)" "under 3" "$high < 3" "$low >= 3"
    else
        goal_unmeasured "$what"
    fi
}

bench_heap() {
    heap_loop
    heap_redis
}
