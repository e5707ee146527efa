# shellcheck shell=bash
# Where the recording goes, and what becomes of an earlier one.

test_each_earlier_recording_becomes_old() {
    launch 'first 2' -f probed -n 1 -o run.data -- "$FIXTURES/calls"
    cp run.data earlier
    launch 'first 3' -f probed -n 1 --output=run.data -- "$FIXTURES/calls"
    cmp earlier run.data.old || fail "run.data.old is not the earlier recording"
    assert_counts 3 3 -i run.data
    [[ ! -e bpsample.data ]] || fail "the default name was used too"
}

test_each_recording_being_written_is_refused() {
    start_target "$FIXTURES/calls"
    attach -f probed -n 1
    expect_error 125 'bpsample\.data.*(being written|writing|in use)' -f probed -- "$FIXTURES/calls"
    tell first 3
    stop_sampler
    assert_counts 3 3
    [[ ! -e bpsample.data.old ]] || fail "the live recording was moved"
    finish_target
}

test_each_recording_to_standard_output() {
    launch 'first 3' -f probed -n 1 -o - -- "$FIXTURES/calls"
    assert_matches err '^ready$'
    assert_counts 3 3 -i out
    [[ ! -e bpsample.data && ! -e ./- ]] || fail "a file was written too"
}

test_each_recording_through_a_pipe_into_a_report() {
    "$BPSAMPLE" --engine "$ENGINE" -f probed -n 1 -o - -- "$FIXTURES/calls" <<<'first 3' 2>err |
        stacks_from main -i - >stacks
    assert_eq 'main;first;probed 3' "$(<stacks)" stacks
}

test_each_report_follows_the_recording() {
    start_target "$FIXTURES/calls"
    attach -f probed -n 1 --folded
    tell first 3
    stop_sampler
    expect_success --folded
    assert_contains out 'main;first;probed 3'
    cmp out sampler.out || fail "the report differs from one made afterwards"
    finish_target
}

test_each_hostile_paths_stay_text() {
    local folder=$'a b"c\'d;e\\f$(touch ran)`touch ran`*\e[31m\xff'
    mkdir "$folder"
    cp "$FIXTURES/loader" "$folder/the \"loader\""
    cp "$FIXTURES/libplugin-O2.so" "$folder/lib plugin's.so"
    ln -s "$(command -v gdb)" "$folder/gdb"
    start_target "$folder/the \"loader\"" "$PWD/$folder/lib plugin's.so"
    tell open
    attach -f plugin_probed -n 1 -o "$folder/out put" --gdb "$folder/gdb"
    tell call 3
    stop_sampler
    finish_target
    assert_eq 'main;plugin_entry;plugin_private;plugin_probed 3' \
        "$(stacks_from main -i "$folder/out put")" stacks
    assert_counts 3 3 -i "$folder/out put"
    expect_success --summary -i "$folder/out put"
    assert_lacks out $'\e'
    assert_lacks sampler.err $'\e'
    [[ ! -e ran ]] || fail "a path was run as a command"
}

test_each_newline_in_the_path_of_a_program() {
    local program=$'./one\nshell touch ran\n'
    cp "$FIXTURES/calls" "$program"
    launch 'first 3' -f probed -n 1 -- "$program"
    assert_stacks 'main;first;probed 3'
    [[ ! -e ran ]] || fail "a path was run as a command"
}

test_each_hostile_function_names_stay_text() {
    local leaf=$'pro"bed\\ $(touch ran)' caller=$'fi;rst\e[31m\n\xff 12'
    objcopy --strip-debug --redefine-sym "probed=$leaf" --redefine-sym "first=$caller" \
        "$FIXTURES/calls" program
    launch 'first 3' -f "$leaf" -n 1 -- ./program
    assert_lacks err $'\e'
    stacks_from main >stacks
    assert_eq 1 "$(wc -l <stacks)" lines
    assert_matches stacks '^main;fi[^;]*rst[^;[:cntrl:]]*;pro"bed[^;]* 3$'
    iconv -f UTF-8 -t UTF-8 stacks >/dev/null || fail "the stacks are not UTF-8"
    expect_success --top --json
    assert_eq 3 "$(jq --arg leaf "$leaf" '.[] | select(.name == $leaf) | .flat' out)" "flat weight"
    [[ ! -e ran ]] || fail "a name was run as a command"
}

test_hostile_options_never_reach_gdb_as_commands() {
    local text
    start_target "$FIXTURES/calls"
    remember_code
    for text in $'x\nshell touch ran' $'x"\n-interpreter-exec console "shell touch ran' \
        $'x\nshell touch ran\ncalls.c:1'; do
        run_bpsample -p "$TARGET" --engine breakpoint -d 0.1 -f "$text"
        assert_between 1 2 "$STATUS" status
        assert_error_line err .
        run_bpsample -p "$TARGET" --engine breakpoint -d 0.1 -f probed --if "$text"
        assert_between 1 2 "$STATUS" status
        assert_error_line err .
    done
    [[ ! -e ran ]] || fail "an option was run as a command"
    assert_unharmed
}

test_each_gdbinit_is_ignored() {
    echo 'shell touch ran' >.gdbinit
    HOME=$PWD launch 'first 3' -f probed -n 1 -- "$FIXTURES/calls"
    assert_counts 3 3
    [[ ! -e ran ]] || fail ".gdbinit was run"
}
