# shellcheck shell=bash
# Files that others have put in bpsample's way, or that change under it.

# shellcheck source=remote.sh
source "$ROOT/tests/e2e/remote.sh"

# record OUTPUT
record() {
    ENGINE=${ENGINE:-auto} launch 'first 3' -q -f probed -n 1 -o "$1" -- "$FIXTURES/calls"
}

test_links_to_a_file_are_replaced_whatever_the_umask() {
    local mask
    echo precious >victim
    ln -s victim soft
    ln -s victim soft.old
    ln victim hard
    for mask in soft:000 hard:277; do
        (umask "${mask#*:}" && record "${mask%:*}" && chmod 600 out err)
        assert_eq '600 1 regular file' "$(stat -c '%a %h %F' "${mask%:*}")" "the recording"
    done
    assert_eq precious "$(<victim)" "the linked file"
}

test_own_links_lead_to_a_stream() {
    mkdir folder
    ln -s /dev/stdout folder/second
    ln -s folder/second first
    "$BPSAMPLE" -q -f probed -n 1 -o first -- "$FIXTURES/stripe" 2>err | cat >piped
    assert_counts 40 40 -i piped
}

test_streams_of_another_user_get_nothing() {
    ((EUID == 0)) || skip "only root can give a file away"
    mkdir -m 1777 shared
    mkfifo shared/fifo own
    ln -s ../own shared/link
    chown -h 65534 shared/fifo shared/link
    exec 5<>shared/fifo 6<>own
    expect_error 125 "shared/fifo.*another user's" -f probed -o shared/fifo -- "$FIXTURES/calls"
    record shared/link
    assert_counts 3 3 -i shared/link
    ! read -r -t 0 -u 5 || fail "the planted FIFO was written to"
    ! read -r -t 0 -u 6 || fail "the FIFO behind the planted link was written to"
}

# Every script and its data reach gdb through descriptors 3 and 4, which no folder has a name for.
test_scripts_for_gdb_are_never_files() {
    [[ $HOSTTYPE == x86_64 ]] || skip "there is no gate for $HOSTTYPE"
    printf '#!/bin/sh\nstat -L -c %%h /proc/$$/fd/3 /proc/$$/fd/4 >links\nexec gdb "$@"\n' >gdb
    chmod +x gdb
    ENGINE=gate launch 'first 3' -v --gdb ./gdb -f probed -n 1 -- "$FIXTURES/calls"
    assert_eq $'0\n0' "$(<links)" "names of the two files"
    assert_eq $'restore /proc/self/fd/4\nsource /proc/self/fd/3' \
        "$(grep -aoP '(?<![a-z])(source|restore) \S+' err | sort -u)" "what gdb reads"
}

# plant PROGRAM: its copy ./program has every kind of script, and ./gdb trusts any folder, as some
# builds do.
plant() {
    local file
    mkdir home
    for file in .gdbinit home/.gdbinit home/.gdbearlyinit program-gdb.gdb section.gdb; do
        echo "shell touch '$PWD/ran'" >"$file"
    done
    printf '\3section.gdb\0' >section
    objcopy --add-section .debug_gdb_scripts=section "$1" program
    cp "$FIXTURES/guards/marker.so" libthread_db.so.1
    # gdb looks for that beside the C library.
    cp "$(ldd "$1" | awk '$1 ~ /^libc\./ { print $3 }')" .
    printf '#!/bin/sh\nexec gdb -iex "set auto-load safe-path /" "$@"\n' >gdb
    chmod +x gdb
    export HOME=$PWD/home
}

test_each_scripts_beside_the_target_are_not_run() {
    local condition=()
    plant "$FIXTURES/calls"
    # Only for a condition does gdb read debug information and look for libthread_db.
    [[ $ENGINE == gate ]] || condition=(--if 1)
    start_target env "LD_PRELOAD=$PWD/libc.so.6" ./program
    attach --gdb ./gdb -f probed -n 1 "${condition[@]}"
    tell first 3
    stop_sampler
    assert_counts 3 3
    [[ ! -e ran ]] || fail "a script was run"
    if [[ $ENGINE != gate ]]; then
        ./gdb -nx -batch program
        [[ -e ran ]] || fail "the scripts would not have run anyway"
    fi
    finish_target
}

test_scripts_beside_a_remote_target_are_not_run() {
    need gdbserver
    plant "$FIXTURES/calls"
    start_target env "LD_PRELOAD=$PWD/libc.so.6" ./program
    start_sampler --remote "| exec gdbserver --once --attach - $TARGET 2>stub.err" --exe program \
        --gdb ./gdb -f probed -n 1 --if 1
    tell first 3
    finish_both
    assert_counts 3 3
    [[ ! -e ran ]] || fail "a script was run"
}

# pad LIBRARY COPY: make it large enough to be mapped and not copied.
pad() {
    head -c 300000 /dev/zero >padding
    objcopy --add-section .padding=padding "$1" "$2"
}

test_library_that_is_overwritten_after_it_was_closed() {
    pad "$FIXTURES/libplugin-O2.so" plugin.so
    pad "$FIXTURES/libplugin-O0.so" next.so
    start_target "$FIXTURES/loader" "$PWD/plugin.so"
    tell open
    start_sampler -p "$TARGET" -f plugin_probed -n 1 --interval 0.02
    tell call 3
    wait_until has_hits 3
    tell close
    cat next.so >plugin.so
    tell open
    tell call 2
    stop_sampler
    assert_stacks 'main;plugin_entry;plugin_private;plugin_probed 5'
    finish_target
}

test_library_that_is_truncated_before_its_samples_are_read() {
    [[ $HOSTTYPE == x86_64 ]] || skip "there is no gate for $HOSTTYPE"
    pad "$FIXTURES/libplugin-O2.so" plugin.so
    start_target "$FIXTURES/loader" "$PWD/plugin.so"
    tell open
    start_sampler -p "$TARGET" --engine gate -f plugin_probed
    kill -STOP "$SAMPLER"
    wait_until in_state "$SAMPLER" T
    tell call 3
    finish_target
    : >plugin.so
    kill -CONT "$SAMPLER"
    finish_sampler 0
    assert_eq '3 true' "$(summary hits) $(summary complete)" "hits, and whether it is complete"
    expect_success --folded
    assert_matches out 'plugin\.so\+0x[0-9a-f]+;plugin_probed [1-3]$'
}
