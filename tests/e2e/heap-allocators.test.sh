# shellcheck shell=bash
# Every entry point of every allocator counts each block once, at the size requested.

# shellcheck source=heap.sh
source "$ROOT/tests/e2e/heap.sh"

SIZE=1088

# check_exact PROGRAM VARIANT ALLOCATOR
check_exact() {
    local edges=()
    start_under "$1" "$2"
    tell keep 1
    attach --heap --sample-bytes 0
    tell drop
    tell churn 1
    tell keep 2
    if [[ $1 == blocks ]]; then
        tell edges
        edges=('by_origin 77' 'by_growing 600002' 'by_shrinking 4001' "by_huge $((20 << 20))")
    fi
    stop_sampler
    assert_unharmed drop
    assert_contains sampler.err "sampling heap ($3)"
    assert_eq "$3 $ENGINE 0" "$(summary 'allocator + " \(.engine) \(.lost)"')" summary
    assert_live "${NAMES[@]/%/ $((2 * SIZE))}" "${edges[@]}"
}

# An entry point that calls another must not give its block two chances. Each function gets about
# 1,000 samples, so 15% is five standard deviations.
check_unbiased() {
    local name bytes total=$((8000 * SIZE))
    need_gate
    start_under "$1" "$2"
    attach --heap --sample-bytes 8K --seed 1
    tell churn 8000
    stop_sampler
    assert_unharmed drop
    assert_live
    charged bytes >estimates
    assert_eq "${#NAMES[@]}" "$(wc -l <estimates)" functions
    while read -r name bytes; do
        assert_between $((total * 85 / 100)) $((total * 115 / 100)) "$bytes" "bytes of $name"
    done <estimates
}

check_bad_alloc() {
    start_under operators "$1"
    tell throw
    attach --heap --sample-bytes 0
    tell throw
    tell keep 1
    stop_sampler
    assert_unharmed throw
    assert_live "${NAMES[@]/%/ $SIZE}"
}

test_each_glibc() { check_exact blocks glibc glibc; }
test_each_glibc_static() { check_exact blocks static glibc; }
test_each_jemalloc_linked() { check_exact blocks jemalloc jemalloc; }
test_each_jemalloc_preloaded() { check_exact blocks libjemalloc.so.2 jemalloc; }
test_each_jemalloc_static() { check_exact blocks jemalloc-static jemalloc; }
test_each_jemalloc_prefixed() { check_exact blocks jemalloc-prefixed jemalloc; }
test_each_tcmalloc_linked() { check_exact blocks tcmalloc tcmalloc; }
test_each_tcmalloc_preloaded() { check_exact blocks libtcmalloc_minimal.so.4 tcmalloc; }
test_each_tcmalloc_static() { check_exact blocks tcmalloc-static tcmalloc; }
test_each_mimalloc_linked() { check_exact blocks mimalloc mimalloc; }
test_each_mimalloc_preloaded() { check_exact blocks libmimalloc.so mimalloc; }
test_each_musl() { check_exact blocks musl musl; }
test_each_musl_static() { check_exact blocks musl-static musl; }
test_each_asan() { check_exact blocks asan asan; }
test_each_asan_static() { check_exact blocks asan-static asan; }

test_each_new_under_glibc() { check_exact operators glibc glibc; }
test_each_new_under_static_glibc() { check_exact operators static glibc; }
test_each_new_under_jemalloc() { check_exact operators libjemalloc.so.2 jemalloc; }
test_each_new_under_static_jemalloc() { check_exact operators jemalloc-static jemalloc; }
test_each_new_under_tcmalloc() { check_exact operators libtcmalloc_minimal.so.4 tcmalloc; }
test_each_new_under_static_tcmalloc() { check_exact operators tcmalloc-static tcmalloc; }
test_each_new_under_mimalloc() { check_exact operators libmimalloc.so mimalloc; }
test_each_new_under_asan() { check_exact operators asan asan; }

test_unbiased_under_glibc() { check_unbiased blocks glibc; }
test_unbiased_under_jemalloc() { check_unbiased blocks jemalloc; }
test_unbiased_under_tcmalloc() { check_unbiased blocks tcmalloc; }
test_unbiased_under_mimalloc() { check_unbiased blocks mimalloc; }
test_unbiased_under_musl() { check_unbiased blocks musl; }
test_unbiased_under_asan() { check_unbiased blocks asan; }
test_unbiased_new_under_glibc() { check_unbiased operators glibc; }
test_unbiased_new_under_jemalloc() { check_unbiased operators libjemalloc.so.2; }
test_unbiased_new_under_tcmalloc() { check_unbiased operators libtcmalloc_minimal.so.4; }
test_unbiased_new_under_mimalloc() { check_unbiased operators libmimalloc.so; }
test_unbiased_new_under_asan() { check_unbiased operators asan; }

test_each_bad_alloc_under_libstdcxx() { check_bad_alloc glibc; }
test_each_bad_alloc_under_jemalloc() { check_bad_alloc libjemalloc.so.2; }
test_each_bad_alloc_under_tcmalloc() { check_bad_alloc libtcmalloc_minimal.so.4; }

test_each_live_bytes_agree_with_valgrind() {
    local input='keep 5,mixed 7,drop,keep 3' expected
    need valgrind
    valgrind --run-libc-freeres=no "$HEAP/process" <<<"${input//,/$'\n'}" >answers 2>valgrind.log
    expected=$(sed -n 's/,//g; s/.*in use at exit: \([0-9]*\) bytes.*/\1/p' valgrind.log)
    launch "$input" --heap --sample-bytes 0 -- "$HEAP/process"
    assert_live 'by_keeping 300' 'by_small 168' 'by_medium 7000' 'by_large 21504'
    assert_eq "$expected" "$("$BPSAMPLE" --folded | awk '{ sum += $NF } END { print sum }')" total
}
