# shellcheck shell=bash
# What the reports make of real processes.

# shellcheck source=heap.sh
source "$ROOT/tests/e2e/heap.sh"

# watch_example NAME: the 4,000 requests of the guide, ten times as fast. The automatic rate goes by
# the clock, so a fixed one stands in for it.
watch_example() {
    need_gate
    launch '' -q --heap --sample-bytes 2K --seed 1 --interval 0.1 -o "$1.data" --leaks --json \
        -- "$BUILD/examples/$1" 2000 4000
}

test_leak_of_the_example_is_named_and_its_fix_proved() {
    local seconds
    watch_example session-leak
    assert_eq open_session "$(jq -r '.[].function' out)" leaks
    # The rate depends on the machine, but 1,200 tokens leak in all.
    seconds=$("$BPSAMPLE" -i session-leak.data --history --json | jq '.[-1].end')
    assert_between 215040 399360 "$(jq ".[0].bytes_per_second * $seconds | round" out)" "bytes"
    watch_example session-leak-fixed
    assert_eq 0 "$(jq length out)" "leaks after the fix"
    assert_lacks err 'too little data'
    expect_success -i session-leak-fixed.data --base session-leak.data --leaks
    assert_contains out 'named only in the base'
    assert_contains out open_session
}

test_leaks_finds_the_text_nodes_of_php() {
    need_gate
    need php
    php -r 'exit(class_exists("DOMText") ? 0 : 1);' || missing "PHP's DOM extension"
    start_target "$FIXTURES/traceable" php "$ROOT/tests/fixtures/dom-text.php"
    attach --heap --seed 1 --interval 0.05
    for _ in {1..60}; do
        tell keep 20
        sleep 0.02 # paces the leak
    done
    stop_sampler
    expect_success --leaks --json
    jq -r '.[].stack | join(";")' out >stacks
    assert_contains stacks ';xmlNewText;'
    assert_eq '' "$(grep -v ';xmlNewText;' stacks || true)" "other leaks"
}

test_each_intervals_record_the_memory_of_the_process() {
    local before after
    start_target "$HEAP/process"
    before=$(status_field "$TARGET" RssAnon)
    attach --heap --sample-bytes 0
    tell keep 100
    stop_sampler
    after=$(status_field "$TARGET" VmRSS)
    assert_between $((before * 512)) $((after * 2048)) "$(summary anonymous_bytes)" anonymous
    assert_between "$(summary anonymous_bytes)" $((after * 2048)) "$(summary resident_bytes)" resident
}

# The period equals the mean gap, so a fixed stride would see only one of the three sizes.
test_estimates_are_unbiased_and_within_their_margins() {
    local seed name size margin
    need_gate
    for seed in {1..16}; do
        launch 'mixed 10000' -q --heap --sample-bytes 4096 --seed "$seed" --stacks --json \
            -- "$HEAP/process"
        jq -r '.[] | {by_small: 24, by_medium: 1000, by_large: 3072}[.stack[] | select(startswith("by_"))] as $size
            | select($size) | [$size, .weight, .margin] | @tsv' out >>estimates
    done
    assert_eq 48 "$(wc -l <estimates)" estimates
    # Four standard deviations of the mean, in thousandths.
    for name in small:24:130 medium:1000:19 large:3072:10; do
        IFS=: read -r name size margin <<<"$name"
        assert_between $((1000 - margin)) $((1000 + margin)) "$(awk -v size="$size" \
            '$1 == size { sum += $2 } END { printf "%.0f", sum / size / 160 }' estimates)" \
            "thousandths of the $name blocks"
    done
    # A margin of 95% is two standard deviations, so it holds about 46 times, and half of it 33.
    assert_between 40 48 "$(awk '($2 - $1 * 1e4) ^ 2 <= $3 ^ 2' estimates | wc -l)" "within it"
    assert_between 21 44 "$(awk '($2 - $1 * 1e4) ^ 2 <= $3 ^ 2 / 4' estimates | wc -l)" "within half"
}
