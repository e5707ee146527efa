# shellcheck shell=bash
# Helpers for the end-to-end tests. tests/run sources this file before each test, in a private
# folder, with BPSAMPLE, BUILD and ROOT set, and ENGINE too for a test named test_each_*.
#
# A test has at most one target and one sampler (a bpsample in the background) at a time.
# Descriptors 7 and 8 are the target's input and output.

FIXTURES=$BUILD/tests/fixtures
PATIENCE=${PATIENCE:-20} # seconds that any one wait may take
STARTED=()               # processes to end with the test

export DEBUGINFOD_URLS=

end_started() {
    local pid
    for pid in "${STARTED[@]}"; do
        kill -KILL "$pid" 2>/dev/null || true
    done
}
trap end_started EXIT

# forget PID: it has been reaped, so its number may be another process's by now.
forget() {
    local pid kept=()
    for pid in "${STARTED[@]}"; do
        [[ $pid == "$1" ]] || kept+=("$pid")
    done
    STARTED=("${kept[@]}")
}

# Verdicts

fail() {
    local log
    printf 'FAILED: %s\n' "$*" >&2
    for log in err sampler.err target.err; do
        if [[ -s $log ]]; then
            printf -- '--- %s\n' "$log" >&2
            tail -n 20 "$log" >&2
        fi
    done
    exit 1
}

skip() {
    printf '%s\n' "$*"
    exit 77
}

# missing WHAT: a package is not installed, which CI does not excuse.
missing() {
    [[ ${CI:-} != true ]] || fail "$1 is not installed"
    skip "$1 is not installed"
}

# need COMMAND...
need() {
    local name
    for name; do
        command -v "$name" >/dev/null || missing "$name"
    done
}

# assert_eq EXPECTED ACTUAL [WHAT]
assert_eq() {
    [[ $1 == "$2" ]] || fail "${3:-value}: expected"$'\n'"$1"$'\n'"but got"$'\n'"$2"
}

# assert_between LOW HIGH ACTUAL [WHAT]
assert_between() {
    ((${3:-0} >= $1 && ${3:-0} <= $2)) || fail "${4:-value}: expected $1 to $2, but got $3"
}

# assert_contains FILE TEXT
assert_contains() {
    grep -aqF -e "$2" "$1" || fail "$1 lacks '$2':"$'\n'"$(head -n 40 "$1")"
}

# assert_lacks FILE TEXT
assert_lacks() {
    [[ -e $1 ]] || fail "there is no $1"
    ! grep -aqF -e "$2" "$1" || fail "$1 holds '$2':"$'\n'"$(head -n 40 "$1")"
}

# assert_matches FILE EXTENDED_REGEX
assert_matches() {
    grep -aqE -e "$2" "$1" || fail "nothing in $1 matches '$2':"$'\n'"$(head -n 40 "$1")"
}

# assert_empty FILE
assert_empty() {
    [[ -e $1 && ! -s $1 ]] || fail "$1 is not an empty file:"$'\n'"$(head -n 40 "$1")"
}

# wait_until COMMAND...: poll until it succeeds.
wait_until() {
    local deadline=$((SECONDS + PATIENCE))
    until "$@"; do
        ((SECONDS < deadline)) || fail "gave up waiting for: $*"
        sleep 0.01
    done
}

# Processes

# status_field PID FIELD: the first word of a line of /proc/PID/status; nothing if PID is gone.
status_field() {
    awk -v key="$2:" '$1 == key { print $2 }' "/proc/$1/status" 2>/dev/null || true
}

# in_state PID LETTER
in_state() {
    [[ $(status_field "$1" State) == "$2" ]]
}

has_ended() {
    [[ $(status_field "$1" State) =~ ^[ZX]?$ ]]
}

is_untraced() {
    ! grep -qsE '^TracerPid:[[:space:]]+[1-9]' "/proc/$1"/task/*/status
}

# reap PID: wait for a child of this shell, and set STATUS.
reap() {
    wait_until has_ended "$1"
    STATUS=0
    wait "$1" || STATUS=$?
    forget "$1"
}

# bpsample in the foreground

# run_bpsample ARGUMENT...: set STATUS, and leave the output in the files out and err.
run_bpsample() {
    STATUS=0
    "$BPSAMPLE" "$@" >out 2>err 7>&- 8<&- || STATUS=$?
}

# expect_success ARGUMENT...
expect_success() {
    run_bpsample "$@"
    assert_eq 0 "$STATUS" "status of bpsample $*"
}

# assert_error_line FILE EXTENDED_REGEX: FILE is one line of error that matches, in any case.
assert_error_line() {
    assert_eq 1 "$(wc -l <"$1")" "lines in $1"
    assert_matches "$1" '^bpsample: '
    grep -aqiE -e "$2" "$1" || fail "the error does not match '$2': $(cat "$1")"
}

# expect_error STATUS EXTENDED_REGEX ARGUMENT...: one line of error, and no other output.
expect_error() {
    local status=$1 pattern=$2
    shift 2
    run_bpsample "$@"
    assert_eq "$status" "$STATUS" "status of bpsample $*"
    assert_error_line err "$pattern"
    assert_empty out
}

# record_calls FIRST SECOND [OPTION...]: record every hit of a program that makes FIRST calls
# through main;first;probed and SECOND calls through main;second;probed.
record_calls() {
    expect_success -q -f probed -n 1 "${@:3}" -- "$FIXTURES/calls" <<<"first $1"$'\n'"second $2"
}

# Reading a recording

# summary KEY [OPTION...]
summary() {
    "$BPSAMPLE" --summary --json "${@:2}" | jq -r ".$1"
}

# assert_counts HITS SAMPLES [OPTION...]: of a complete recording that lost nothing.
assert_counts() {
    assert_eq "hits $1, samples $2, lost 0, complete true" \
        "$("$BPSAMPLE" --summary --json "${@:3}" |
            jq -r '"hits \(.hits), samples \(.samples), lost \(.lost), complete \(.complete)"')" \
        summary
}

# stacks_from FRAME [OPTION...]: the folded stacks, sorted, each cut to start at FRAME. What lies
# outside main depends on whether libc's debug symbols are installed. A stack without FRAME stays
# whole, so that a comparison shows it.
stacks_from() {
    "$BPSAMPLE" --folded "${@:2}" |
        FRAME=$1 awk '{ at = index(";" $0, ";" ENVIRON["FRAME"] ";"); print at ? substr($0, at) : $0 }' |
        LC_ALL=C sort
}

# assert_stacks LINE...: bpsample.data holds exactly these folded stacks, from main on.
assert_stacks() {
    assert_eq "$(printf '%s\n' "$@" | LC_ALL=C sort)" "$(stacks_from main)" stacks
}

# The target: a program that says "ready", then answers each line of input with one line

# spawn_target COMMAND...: set TARGET. A shell starts background jobs with SIGINT and SIGQUIT
# ignored, which env undoes.
spawn_target() {
    rm -f target.in target.out
    mkfifo target.in target.out
    env --default-signal "$@" <target.in >target.out 2>target.err 7>&- 8<&- &
    TARGET=$!
    STARTED+=("$TARGET")
    exec 7>target.in 8<target.out
}

# start_target COMMAND...: and wait until it is ready.
start_target() {
    spawn_target "$@"
    hear ready
}

# say LINE: send it to the target, and do not wait.
say() {
    (printf '%s\n' "$*" >&7) || fail "the target no longer reads its input"
}

# hear [EXPECTED]: read the target's next line into REPLY.
hear() {
    IFS= read -r -t "$PATIENCE" -u 8 REPLY || fail "the target did not answer${1:+ with $1}"
    (($# == 0)) || assert_eq "$1" "$REPLY" "the target's answer"
}

# tell LINE: have the target carry it out.
tell() {
    say "$@"
    hear ok
}

# finish_target [STATUS]: close its input, and expect it to end with STATUS, or 0.
finish_target() {
    exec 7>&-
    reap "$TARGET"
    exec 8<&-
    assert_eq "${1:-0}" "$STATUS" "the target's status"
}

# code_digest PID: a checksum of the code of each mapped file, as it is in memory.
code_digest() {
    local range permissions inode path start end
    while read -r range permissions _ _ inode path; do
        [[ $permissions == r-xp && $inode != 0 && $path != /memfd:* ]] || continue
        start=$((16#${range%-*})) end=$((16#${range#*-}))
        dd if="/proc/$1/mem" bs=1M iflag=skip_bytes,count_bytes skip="$start" \
            count=$((end - start)) status=none | cksum
    done <"/proc/$1/maps" | sort | cksum # workers may map their libraries in different orders
}

# The sampler

# spawn_sampler ARGUMENT...: run bpsample as the leader of a process group, and set SAMPLER. Its
# output goes to sampler.out and sampler.err.
spawn_sampler() {
    : >sampler.err
    setsid env --default-signal "$BPSAMPLE" "$@" <&0 >sampler.out 2>sampler.err 7>&- 8<&- &
    SAMPLER=$!
    STARTED+=("$SAMPLER")
}

is_sampling() {
    local ended=false
    ! has_ended "$SAMPLER" || ended=true
    ! grep -aq '^bpsample: sampling' sampler.err || return 0
    ! $ended || fail "bpsample ended before it began to sample"
    return 1
}

# start_sampler ARGUMENT...: return once the probes are in place.
start_sampler() {
    spawn_sampler "$@"
    wait_until is_sampling
}

# attach OPTION...: sample the target, with the engine under test.
attach() {
    start_sampler -p "$TARGET" --engine "${ENGINE:-breakpoint}" "$@"
}

# finish_sampler [STATUS]: expect bpsample to end by itself with STATUS, or 0.
finish_sampler() {
    reap "$SAMPLER"
    assert_eq "${1:-0}" "$STATUS" "bpsample's status"
}

# stop_sampler [SIGNAL]: signal its whole group, as Ctrl-C does, and expect success.
stop_sampler() {
    kill -s "${1:-INT}" -- "-$SAMPLER"
    finish_sampler 0
}

# has_hits COUNT [OPTION...]: whether the recording, which may be growing, has that many hits.
has_hits() {
    [[ $(summary hits "${@:2}" 2>/dev/null) == "$1" ]]
}

has_samples() {
    (($(summary samples 2>/dev/null || true) + 0 > 0))
}

# Shorthands

# launch INPUT ARGUMENT...: record a launched command with the engine under test, and expect
# success. INPUT is its commands, with commas between them.
launch() {
    expect_success --engine "${ENGINE:-breakpoint}" "${@:2}" <<<"${1//,/$'\n'}"
}

# remember_code: note the target's code, for assert_released.
remember_code() {
    CODE=$(code_digest "$TARGET")
    [[ ${CODE#* } != 0 ]] || fail "cannot read the target's code"
}

# assert_released: nothing traces the target, and its code is as remember_code found it.
assert_released() {
    is_untraced "$TARGET" || fail "the target is still traced"
    assert_eq "$CODE" "$(code_digest "$TARGET")" "checksum of the target's code"
}

# assert_unharmed [COMMAND]: the target is released, still works, and ends well.
assert_unharmed() {
    assert_released
    tell "${1:-first 3}"
    finish_target 0
}

# offset_of FILE SYMBOL: its address in the file, as 0x...
offset_of() {
    printf '0x%x\n' "0x$(nm "$1" | awk -v name="$2" '$3 == name { print $1 }')"
}

# line_of SOURCE TEXT: the number of the line of a fixture's source that holds TEXT.
line_of() {
    grep -nF -e "$2" "$ROOT/tests/fixtures/$1" | cut -d: -f1
}

# write_xml_list: libxml2 calls xmlNewText for the pieces of an attribute that holds an entity.
write_xml_list() {
    {
        echo '<!DOCTYPE list [<!ENTITY e "x">]><list>'
        printf '<item name="a&e;%d">text</item>\n' {1..30}
        echo '</list>'
    } >list.xml
}
