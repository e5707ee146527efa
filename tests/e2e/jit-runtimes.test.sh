# shellcheck shell=bash disable=SC2119
# node and Mono themselves.

# shellcheck source=targets.sh
source "$ROOT/tests/e2e/targets.sh"

[[ $HOSTTYPE == x86_64 ]] || skip "compiled frames are read on x86-64 only"

PROBED=malloc
MAPS=() # both runtimes write to /tmp, whatever TMPDIR says
trap 'end_started; rm -f "${MAPS[@]}"' EXIT

# start_runtime COMMAND...
start_runtime() {
    need "$1"
    start_target "$@"
    MAPS+=("/tmp/perf-$TARGET.map")
}

# total_of EXTENDED_REGEX: of the matching stacks in the file out.
total_of() {
    PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { total += $NF } END { print total + 0 }' out
}

start_node() {
    start_runtime node --expose-gc "$@" "$ROOT/tests/fixtures/targets/service.js"
    tell keep 1
}

# Each buffer takes its 50,000 bytes and a few small blocks.
check_node() {
    local callers='^_start;.*;node::Start;.*;JS:keepBuffers [^;]*service.js:[0-9:]+;JS:makeBuffer '
    start_node --perf-basic-prof --interpreted-frames-native-stack
    sample
    tell keep 10
    stop_sampler
    expect_success --folded
    if [[ $MODE == heap ]]; then
        assert_between 500000 520000 "$(total_of "$callers")" "bytes of makeBuffer"
    else
        assert_between 10 200 "$(total_of "$callers.*;malloc [0-9]+\$")" "calls of makeBuffer"
    fi
    assert_lacks out '[truncated]'
    assert_lacks out '[jit]'
    finish_target
}

test_each_node_shows_its_javascript_callers() { in_both_modes check_node; }

test_node_without_a_map() {
    MODE=heap ENGINE=gate
    start_node --interpreted-frames-native-stack
    sample
    tell keep 10
    stop_sampler
    expect_success --folded
    assert_between 500000 600000 "$(total_of '^_start;.*;node::Start;.*;\[jit\];')" bytes
    assert_contains sampler.err 'node --perf-basic-prof'
    finish_target
}

# check_trouble ANSWER FUNCTION [SAMPLE_BYTES]: the runtime answers so before, while and after it is sampled.
check_trouble() {
    say trouble 1
    hear "$1"
    remember_code
    PROBED=$2 SAMPLE_BYTES=${3:-0} sample
    say trouble 1
    hear "$1"
    stop_sampler
    has_samples || fail "nothing was sampled"
    assert_released
    say trouble 1
    hear "$1"
    finish_target
}

check_node_undisturbed() {
    start_node --perf-basic-prof
    check_trouble '1 faults, 1 signals, 1 collections' uv_kill 8K
}

test_each_signals_and_collector_of_node() { in_both_modes check_node_undisturbed; }

# This way of stopping threads for the collector uses signals.
start_mono() {
    [[ -e $PARTS/Service.exe ]] || missing mono-mcs
    MONO_THREADS_SUSPEND=preemptive start_runtime mono --jitmap "$PARTS/Service.exe"
}

check_mono_undisturbed() {
    start_mono
    check_trouble '1 faults, 1 divisions, 1 collections' malloc
}

test_each_signals_and_collector_of_mono() { in_both_modes check_mono_undisturbed; }

check_mono() {
    local weight=10
    [[ $MODE == calls ]] || weight=50000
    start_mono
    tell keep 1
    sample
    tell keep 10
    stop_sampler
    expect_success --folded --focus Service:
    assert_eq "[truncated];(wrapper managed-to-native) Service:malloc (intptr);malloc $weight" \
        "$(cat out)" stacks
    finish_target
}

test_each_mono_has_its_first_frame_named() { in_both_modes check_mono; }

has_compiled() {
    (($(grep -c 'object:rule' "/tmp/perf-$TARGET.map") >= $1))
}

names_both_steps() {
    "$BPSAMPLE" --leaks=100 --json 2>/dev/null | jq -r '.[].stack[1]' >steps &&
        grep -qF DynamicMethod:create_dynamic_method steps &&
        grep -qF Delegate:CreateDelegate_internal steps
}

test_leak_of_the_mono_example() {
    local blocks bytes growth
    [[ -e $BUILD/examples/mono-rule-leak.exe ]] || missing mono-mcs
    start_runtime mono --jitmap "$BUILD/examples/mono-rule-leak.exe" 0
    wait_until has_compiled 1000
    ENGINE=gate attach --heap --sample-bytes 8K --interval 0.1
    wait_until has_compiled 15000
    wait_until names_both_steps
    stop_sampler
    expect_success --folded
    assert_lacks out '[jit]'
    blocks=$(summary live_blocks) bytes=$(summary live_bytes) growth=$(summary anonymous_growth)
    assert_between 70 130 $((100 * (bytes + 16 * blocks) / growth)) "percent of the growth"
    expect_success --summary
    assert_matches out "headers and rounding .* another [0-9]+%"
}
