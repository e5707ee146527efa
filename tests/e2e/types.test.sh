# shellcheck shell=bash
# The C++ types of live blocks, as censuses record them.

# shellcheck source=heap.sh
source "$ROOT/tests/e2e/heap.sh"

TYPES=$FIXTURES/types

# What the fixture's command "all" makes.
ALL=('Shape 1' 'Circle 2' 'Both 3' 'Diamond 4' 'Bare 5' 'zoo::Cage<int (*)(char), 3> 6'
    '(anonymous namespace)::Hidden 7')

# has_types LINE...: whether the recording has just these lines of "TYPE BLOCKS".
has_types() {
    FOUND=$("$BPSAMPLE" --types --json 2>/dev/null |
        jq -r '.[] | select(.function == null) | "\(.type) \(.live_blocks)"' | LC_ALL=C sort)
    WANTED=$(printf '%s\n' "$@" | LC_ALL=C sort)
    [[ $FOUND == "$WANTED" ]]
}

# assert_types LINE...: and the census agrees with the live totals.
assert_types() {
    has_types "$@" || assert_eq "$WANTED" "$FOUND" types
    assert_eq "$("$BPSAMPLE" --folded --weight live-bytes | awk '{ n += $NF } END { print n }')" \
        "$("$BPSAMPLE" --types=1000 --json | jq 'map(.live_bytes) | add')" 'live bytes'
}

# check_launched VARIANT: the program ends as soon as it has made its objects.
check_launched() {
    launch all --heap --sample-bytes 0 -- "$TYPES/objects-$1"
    assert_types "${ALL[@]}"
    assert_eq '[101,102,103,104,105]' "$("$BPSAMPLE" --types=1000 --json |
        jq -c 'map(select(.smallest > 100 and .largest < 110) | .smallest) | sort')" 'untyped sizes'
}

start_objects() {
    start_target "$TYPES/objects-pie" "$TYPES/Gadget.so" "$TYPES/Widget.so"
    remember_code
}

test_each_launched_without_rtti() {
    check_launched nortti
}

test_launched_static_and_stripped() {
    need_gate
    check_launched static
    check_launched nopie
}

test_launched_32_bits() {
    [[ $HOSTTYPE == x86_64 ]] || skip "this machine runs no x86 programs"
    [[ -x $TYPES/objects-i686 ]] || missing 'clang, i686-linux-gnu-gcc or lib32stdc++6'
    "$TYPES/objects-i686" </dev/null &>/dev/null || skip "this kernel runs no 32-bit programs"
    check_launched i686
}

# No interval closes by itself, so each census is one that was asked for.
test_each_attached_through_construction_and_unloading() {
    start_objects
    attach --heap --sample-bytes 0 --interval 1h
    tell all
    tell untouched
    tell load 8
    tell house
    kill -USR1 "$SAMPLER"
    wait_until has_types "${ALL[@]}" 'plugin::Gadget 8' 'Foundation 1'
    tell finish
    tell unload
    tell other 9 # it takes the first one's place, vtable and all
    stop_sampler
    assert_types "${ALL[@]}" 'plugin::Gadget 8' 'plugin::Widget 9' 'House 1'
    tell unload
    assert_unharmed check
}

test_each_killed_target_keeps_its_last_types() {
    start_objects
    tell circles 5
    attach --heap --sample-bytes 0 --interval 0.1
    tell circles 30
    wait_until has_types 'Circle 30'
    kill -KILL "$TARGET"
    finish_sampler
    assert_types 'Circle 30'
}

test_children_that_have_ended() {
    need_gate
    launch 'circles 2,child 40' --heap --sample-bytes 0 --follow-forks -- "$TYPES/objects-pie"
    assert_types 'Circle 42'
}
