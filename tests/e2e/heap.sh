# shellcheck shell=bash
# Sourced by the heap-*.test.sh files. Their fixtures allocate from functions named by_*.

HEAP=$FIXTURES/heap

# charged WEIGHT [OPTION...]: sorted lines "by_NAME TOTAL".
charged() {
    "$BPSAMPLE" --folded --weight "$@" |
        awk 'match($0, /(^|;)by_[a-z_]+/) { name = substr($0, RSTART, RLENGTH); sub(/;/, "", name)
                                            sum[name] += $NF }
             END { for (name in sum) printf "%s %.0f\n", name, sum[name] }' | LC_ALL=C sort
}

# assert_charged WEIGHT LINE...
assert_charged() {
    assert_eq "$(printf '%s\n' "${@:2}" | LC_ALL=C sort)" "$(charged "$1")" "$1"
}

assert_live() {
    assert_charged live-bytes "$@"
}

need_gate() {
    [[ $HOSTTYPE == x86_64 ]] || skip "there is no gate for $HOSTTYPE"
    # shellcheck disable=SC2034  # lib.sh reads it
    ENGINE=gate
}

# start_under PROGRAM VARIANT: a VARIANT that is a library's file name is preloaded. Sets NAMES.
start_under() {
    local program=$HEAP/$1-$2 preload=
    if [[ $2 == lib* ]]; then
        program=$HEAP/$1-glibc preload=$("${CC:-cc}" "-print-file-name=$2")
        [[ -e $preload ]] || missing "$2"
    fi
    [[ -x $program ]] || missing "the allocator for $1-$2"
    # ASan warns of each failed allocation, which is not a report on bpsample.
    start_target "LD_PRELOAD=$preload" ASAN_OPTIONS=allocator_may_return_null=1 "$program"
    say names
    hear
    # shellcheck disable=SC2034  # the tests read it
    read -ra NAMES <<<"$REPLY"
    remember_code
}
