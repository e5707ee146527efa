# shellcheck shell=bash
# Targets whose files are not what their paths lead to here: containers, upgrades, stripping, and
# libraries that come and go.

# shellcheck source=targets.sh
source "$ROOT/tests/e2e/targets.sh"

OLD='job;part_entry;old_inner'
NEW='job;part_entry;new_inner'

# start_linked [RELEASE]
start_linked() {
    cp "$PARTS/linked" .
    [[ -e libpart.so ]] || install_part "${1:-old}"
    start_target "${AS_USER[@]}" "$PWD/linked"
}

# check_calls CALLERS: three calls have these, and the target is none the worse.
check_calls() {
    local before
    before=$(code_digest "${SUBJECT:-$TARGET}")
    sample
    tell call 3
    stop_sampler
    assert_parts "$(part "$1" 3)"
    assert_rooted
    assert_eq "$before" "$(code_digest "${SUBJECT:-$TARGET}")" "checksum of the target's code"
    tell call 1
    finish_target
}

# unnamed RELEASE: the callers where the library's private function has no name.
unnamed() {
    echo "job;part_entry;libpart.so+$(offset_of "$PARTS/libpart-$1.so" old_inner)"
}

check_own_process() {
    start_linked
    check_calls "$OLD"
}

test_each_ordinary_user() {
    drop_privileges
    in_both_modes check_own_process
}

# Containers

check_other_library_at_the_same_path() {
    mkdir app inside
    cp "$PARTS/whole-new" app/linked
    cp "$PARTS/linked" inside
    install_part new app
    install_part old inside
    # shellcheck disable=SC2016  # it is for the container's shell
    start_contained 'mount --bind inside app; exec "$PWD/app/linked"'
    check_calls "$OLD"
}

test_each_container_has_its_own_symbols() {
    in_both_modes check_other_library_at_the_same_path
}

test_each_container_of_an_ordinary_user() {
    drop_privileges
    in_both_modes check_other_library_at_the_same_path
}

# The root holds the program and its libraries: no /proc, no /tmp and no shell.
check_bare_root() {
    local library
    mkdir -p root/app root/old
    cp "$PARTS/linked" root/app
    install_part old root/app
    for library in $(ldd "$PARTS/host" | grep -o '/[^ ]*'); do
        cp --parents --dereference "$library" root
    done
    # shellcheck disable=SC2016  # it is for the container's shell
    start_contained 'mount --bind root root; cd root; PATH=$PATH:/usr/sbin:/sbin pivot_root . old
                     LD_LIBRARY_PATH=/app exec /app/linked'
    sample
    tell call 2
    tell courier 3
    stop_sampler
    assert_parts "$(part "$OLD" 2)" "$(part "$OLD" 3)"
    expect_success --folded --by thread --focus '^part_probed$'
    assert_matches out "^linked;.*;main;serve;$(part "$OLD" 2)\$"
    assert_matches out "^courier;.*;courier;$(part "$OLD" 3)\$"
    finish_target
}

test_each_container_with_a_root_of_its_own_by_thread() {
    in_both_modes check_bare_root
}

# Upgraded in place

# check_upgrade RELEASE COMMAND...: only root can still open a library that was unlinked.
check_upgrade() {
    local callers=$OLD
    ((EUID == 0 && ${#AS_USER[@]} == 0)) || callers=$(unnamed "$1")
    start_linked "$1"
    "${@:2}"
    check_calls "$callers"
}

AS_USER=()

test_each_library_replaced() {
    in_both_modes check_upgrade old install_part new
}

test_each_library_replaced_for_an_ordinary_user() {
    drop_privileges
    in_both_modes check_upgrade old install_part new
}

test_each_library_without_a_build_id_replaced() {
    drop_privileges
    in_both_modes check_upgrade old-anonymous install_part new-anonymous
}

test_each_library_deleted() {
    drop_privileges
    in_both_modes check_upgrade old rm libpart.so
}

check_link_moved() {
    cp "$PARTS"/libpart-{old,new}.so .
    ln -s libpart-old.so libpart.so
    start_linked
    ln -sf libpart-new.so libpart.so
    check_calls "$OLD"
}

test_each_link_moved_to_a_new_release() {
    in_both_modes check_link_moved
}

# check_program COMMAND...
check_program() {
    cp "$PARTS/whole-old" program
    cp "$PARTS/whole-new" incoming
    start_target "${AS_USER[@]}" "$PWD/program"
    "$@"
    check_calls "$OLD"
}

test_each_program_replaced() {
    drop_privileges
    in_both_modes check_program mv incoming program
}

test_each_program_deleted() {
    in_both_modes check_program rm program
}

# Stripped

# split_part [RELEASE]: a stripped libpart.so, and the debug file of that release. Sets ID.
split_part() {
    objcopy --only-keep-debug "$PARTS/libpart-${1:-old}.so" part.debug
    strip -o libpart.so "$PARTS/libpart-old.so"
    ID=$(readelf -n libpart.so | awk '/Build ID/ { print $3 }')
}

check_build_id() {
    split_part
    mkdir -p "debug/.build-id/${ID:0:2}"
    mv part.debug "debug/.build-id/${ID:0:2}/${ID:2}.debug"
    cp "$PARTS/linked" .
    [[ -d /usr/lib/debug ]] || missing libc6-dbg
    start_contained 'mount --bind debug /usr/lib/debug; exec ./linked'
    check_calls "$OLD"
}

test_each_debug_file_by_build_id_in_a_container() {
    in_both_modes check_build_id
}

# check_debug_link RELEASE CALLERS
check_debug_link() {
    split_part "$1"
    objcopy --add-gnu-debuglink=part.debug libpart.so
    start_linked
    check_calls "$2"
}

test_each_debug_link() {
    in_both_modes check_debug_link old "$OLD"
}

test_each_debug_file_of_another_release_is_ignored() {
    in_both_modes check_debug_link new "$(unnamed old)"
}

check_debugdata() {
    need xz
    split_part
    strip --strip-debug part.debug
    xz part.debug
    objcopy --add-section .gnu_debugdata=part.debug.xz libpart.so
    rm part.debug.xz
    start_linked
    check_calls "$OLD"
}

test_each_gnu_debugdata() {
    in_both_modes check_debugdata
}

# The server is a folder. The second run has the first one's cache, but no setting.
check_debuginfod() {
    [[ $("${CC:-cc}" -print-file-name=libdebuginfod.so.1) == /* ]] || missing libdebuginfod1
    split_part
    mkdir -p "server/buildid/$ID"
    mv part.debug "server/buildid/$ID/debuginfo"
    export DEBUGINFOD_CACHE_PATH=$PWD/cache
    start_linked
    DEBUGINFOD_URLS=file://$PWD/server check_calls "$OLD"
    start_linked
    check_calls "$(unnamed old)"
}

test_each_debuginfod_only_where_it_is_configured() {
    in_both_modes check_debuginfod
}

record_stripped_program() {
    strip -o program "$PARTS/whole-old"
    start_target ./program
    PROBED=program+$(offset_of "$PARTS/whole-old" part_probed) sample
    tell call 3
    stop_sampler
    finish_target
    "$BPSAMPLE" --folded
}

check_stable_frames() {
    local name frames=
    for name in main serve job part_entry old_inner part_probed; do
        frames+=";program+$(offset_of "$PARTS/whole-old" $name)"
    done
    record_stripped_program >first
    record_stripped_program >second
    assert_contains first "$frames"
    assert_eq "$(cat first)" "$(cat second)" "the second run's stacks"
}

test_each_stripped_program_has_the_same_frames_in_each_run() {
    in_both_modes check_stable_frames
}

# However large the DWARF is, it cannot lengthen a stall during which gdb does not read it.
check_no_reading_while_stopped() {
    start_linked
    sample -v
    stop_sampler
    sed -n "/attach $TARGET/,/\*running/p" sampler.err >stall
    assert_contains stall '*stopped'
    # gdb always looks at libc's symbols, for its threads, but is kept from libc's debug file.
    assert_eq '' "$(grep 'Reading symbols' stall | grep -v '/lib[cp][a-z]*\.so\.[0-9]\.\.\.$')" reading
    finish_target
}

test_each_debug_information_is_not_read_while_attaching() {
    in_both_modes check_no_reading_while_stopped
}

check_huge_library() {
    install_part old
    truncate --size 300M libpart.so
    start_linked
    sample -v
    tell call 3
    stop_sampler
    assert_lacks sampler.err sharedlibrary
    assert_parts "$(part "$OLD" 3)"
    assert_rooted
    finish_target
}

test_each_huge_library_is_not_read_by_gdb() {
    [[ $HOSTTYPE == x86_64 ]] || skip "only gdb unwinds on $HOSTTYPE"
    in_both_modes check_huge_library
}

# Libraries that come and go

# check_swaps FIRST SECOND: the paths of the old release and of the new.
check_swaps() {
    local address
    start_target "$PARTS/host" "$PWD/$1" "$PWD/$2"
    cp "$PARTS/libpart-old.so" "$1"
    say open 1
    hear
    sample
    # Only now has the gate taken its memory, which could have been the library's place.
    say open 1
    hear
    address=$REPLY
    tell call 2
    cp "$PARTS/libpart-new.so" incoming
    mv incoming "$2"
    say open 2
    hear "$address"
    tell call 3
    cp "$PARTS/libpart-old.so" incoming
    mv incoming "$1"
    say open 1
    hear "$address"
    tell call 5
    stop_sampler
    assert_parts "$(part "$OLD" 7)" "$(part "$NEW" 3 200)"
    tell call 1
    finish_target
}

test_each_other_library_at_the_same_address() {
    in_both_modes check_swaps libold.so libnew.so
}

test_each_other_library_at_the_same_address_and_path() {
    in_both_modes check_swaps libpart.so libpart.so
}

# No unwind tables

# check_musl LINKING
check_musl() {
    local leaf=malloc weights=(2 3 4)
    [[ $HOSTTYPE == x86_64 ]] || skip "code without unwind tables is read on x86-64 only"
    [[ -x $PARTS/musl-$1 ]] || missing musl-tools
    [[ $MODE == calls ]] || weights=(20 60 120)
    start_target "$PARTS/musl-$1"
    PROBED=$leaf sample
    tell copy 2
    tell sort 3
    tell print 4
    stop_sampler
    stacks_from main >stacks
    assert_eq 3 "$(wc -l <stacks)" "stacks in $(cat stacks)"
    assert_matches stacks "^main;copy;strdup(;$leaf)? ${weights[0]}\$"
    assert_matches stacks "^main;sort;qsort(_r)?;[^;]+;compare;$leaf ${weights[1]}\$"
    assert_matches stacks "^main;print;asprintf;vasprintf;$leaf ${weights[2]}\$"
    finish_target
}

test_each_musl_is_crossed() { in_both_modes check_musl shared; }
test_each_static_musl_is_crossed() { in_both_modes check_musl static; }
