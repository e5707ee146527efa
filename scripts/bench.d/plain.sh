# shellcheck shell=bash
# Redis without pipelining, as redis-benchmark drives it by default. Here the socket sets the pace,
# so the allocator is a far smaller share of a request than in the redis and heap sections.
# shellcheck disable=SC2154,SC2034  # variables of lib.bash and of those sections

# shellcheck source=heap.sh
source scripts/bench.d/heap.sh

plain_heap_row() {
    heap_instead
    redis_row heap 6 16 "$redis_requests"
}

bench_plain() {
    local redis_requests redis_cpus redis_load=(-c 50) redis_series=plain
    redis_requests=$(sized 25000 2000)
    IFS=,- read -ra redis_cpus < <(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
    printf '\nplain: SET, 50 clients with one request in flight each; -f malloc, and --heap\n'
    # shellcheck disable=SC2059  # the format is ours
    printf "$REDIS_COLUMNS" tool "bare req/s" req/s "throughput lost, %" "server CPU added, %" ""
    row plain-none redis_row none 3 16 "$redis_requests"
    row plain-gate redis_row gate 6 16 "$redis_requests"
    row plain-heap plain_heap_row
}
