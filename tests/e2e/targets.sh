# shellcheck shell=bash
# Sourced by targets*.test.sh and jit*.test.sh. Their checks run once for each MODE: with -f, and
# with --heap.

PARTS=$FIXTURES/targets

# in_both_modes COMMAND...: each run has a folder of its own.
in_both_modes() {
    for MODE in calls heap; do
        mkdir "$MODE"
        cd "$MODE" || exit
        "$@"
        cd .. || exit
    done
}

# sample [OPTION...]: start to record every call of PROBED, or every block. SUBJECT is the process,
# if that is not TARGET.
# shellcheck disable=SC2120  # most tests need no option
sample() {
    local probes=(--heap --sample-bytes "${SAMPLE_BYTES:-0}")
    [[ $MODE == heap ]] || probes=(-f "${PROBED:-part_probed}" -n 1)
    start_sampler -p "${SUBJECT:-$TARGET}" --engine "$ENGINE" "${probes[@]}" "$@"
}

# part CALLERS COUNT [SIZE]: the folded line for COUNT calls of part_probed, which keep SIZE bytes.
part() {
    if [[ $MODE == heap ]]; then
        echo "$1;part_probed;malloc $(($2 * ${3:-100}))"
    else
        echo "$1;part_probed $2"
    fi
}

# assert_parts LINE...: these are all the stacks with part_probed, from job on, and nothing is lost.
assert_parts() {
    assert_eq "$(printf '%s\n' "$@" | LC_ALL=C sort)" "$(stacks_from job --focus '^part_probed$')" \
        "stacks of $MODE"
    assert_eq 0 "$(summary lost)" "lost samples"
}

# assert_rooted: no stack with part_probed ends early.
assert_rooted() {
    expect_success --folded --focus '^part_probed$'
    assert_lacks out '[truncated]'
}

# install_part RELEASE [FOLDER]: as a package manager does, by renaming.
install_part() {
    cp "$PARTS/libpart-$1.so" "${2:-.}/incoming"
    mv "${2:-.}/incoming" "${2:-.}/libpart.so"
}

# drop_privileges: from here on, bpsample and whatever "${AS_USER[@]}" starts are an ordinary user's.
drop_privileges() {
    AS_USER=(env)
    ((EUID == 0)) || return 0
    need setpriv
    umask 0
    AS_USER=(setpriv --reuid 65534 --regid 65534 --clear-groups env "HOME=$PWD")
    cp "$BPSAMPLE" bpsample
    printf '#!/usr/bin/env bash\nexec %s"$@"\n' \
        "$(printf '%q ' "${AS_USER[@]}" "$PWD/bpsample")" >as-user
    chmod a+rwx . bpsample as-user
    BPSAMPLE=$PWD/as-user
}

# start_contained SCRIPT [ARGUMENT...]: the target is what the shell script execs, as process 1 of
# its own user, mount and PID namespaces. Sets SUBJECT to its id outside.
start_contained() {
    local enter=("${AS_USER[@]}" unshare --map-root-user --mount --pid --fork --kill-child)
    need unshare
    "${enter[@]}" true 2>/dev/null || skip "this user may not make namespaces here"
    start_target "${enter[@]}" sh -ec "$1" sh "${@:2}"
    SUBJECT=$(pgrep -P "$TARGET")
}
