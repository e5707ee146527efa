# shellcheck shell=bash
# Sourced by the gate-*.test.sh files, whose tests use the gate unless they set ENGINE themselves.
# shellcheck disable=SC2034  # lib.sh reads it
ENGINE=gate

[[ $HOSTTYPE == x86_64 ]] || skip "there is no gate for $HOSTTYPE"

# begin COMMAND...: start it as the target, and note its code.
begin() {
    start_target "$@"
    remember_code
}

kill_sampler() {
    kill -KILL -- "-$SAMPLER"
    finish_sampler 137
    wait_until is_untraced "$TARGET"
}

# address_of SYMBOL: in the target, whose executable is position-independent.
address_of() {
    local program base
    program=$(readlink "/proc/$TARGET/exe")
    base=$(grep -m 1 -F "$program" "/proc/$TARGET/maps" | cut -d- -f1)
    echo $((16#$base + $(offset_of "$program" "$1")))
}

# assert_fell_back FILE EXTENDED_REGEX: FILE gives that reason, and breakpoints made the recording.
assert_fell_back() {
    assert_matches "$1" "^bpsample: .*breakpoint engine.*($2)"
    assert_eq breakpoint "$(summary engine)" engine
}

# assert_accounted: each hit of a run with -n 1 is a sample, or is reported as lost.
assert_accounted() {
    assert_eq "$(summary hits)" $(($(summary samples) + $(summary lost))) "samples plus lost ones"
}

# become_user: from here on, bpsample and whatever "${AS_USER[@]}" starts have no privileges. That
# user may be unable to reach the build folder, so the programs are copied.
become_user() {
    AS_USER=()
    ((EUID == 0)) || return 0
    need setpriv
    AS_USER=(setpriv --reuid 65534 --regid 65534 --clear-groups env "HOME=$PWD")
    mkdir programs
    cp "$BPSAMPLE" "$FIXTURES"/{calls,confined,family,stacks,state} programs
    printf '#!/usr/bin/env bash\nexec %s"$@"\n' \
        "$(printf '%q ' "${AS_USER[@]}" "$PWD/programs/bpsample")" >programs/as-user
    chmod -R a+rx programs
    chmod 777 .
    BPSAMPLE=$PWD/programs/as-user FIXTURES=$PWD/programs
}
