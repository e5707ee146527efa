# shellcheck shell=bash
# Bad usage, --help, --version, the manual page and the completions.

# refuses: each line of input is "PATTERN :: ARGUMENTS". 2147483647 is beyond any real process id.
refuses() {
    local line words
    while IFS= read -r line; do
        read -ra words <<<"${line#* :: }"
        expect_error 2 "${line%% :: *}" "${words[@]/#PID/2147483647}" </dev/null
    done
    [[ ! -e bpsample.data && ! -e launched ]] || fail "bad usage had an effect"
}

test_malformed_command_lines_are_refused() {
    refuses <<'END'
write --top=20 :: --top 20
unexpected operand 'prog' :: -f f prog
unexpected operand '-' :: --folded -
unknown option '--nonsense' :: --nonsense
did you mean --folded :: --fold
did you mean --folded :: -folded
unknown option '-x' :: -qx
needs a value :: -p PID -f
needs a value :: -p PID -f f -o --top
needs a value :: --focus=
takes no value :: --folded=3
takes no value :: --json=yes
needs a command :: -f f --
given twice :: -p PID -f f -n 1 --every 2
given twice :: -p PID -f f -f f
given twice :: --focus a --focus b
--top is given twice :: --top --top=5
only once :: -i - -i -
END
}

test_bad_values_are_refused() {
    refuses <<'END'
process id :: -p 0 -f f
process id :: -p -1 -f f
process id :: -p 4294967297 -f f
whole number from 1 :: -p PID -f f -n 0
whole number from 1 :: -p PID -f f -n 1k
whole number from 0 :: -p PID -f f --seed -1
from 1 to 10,000 :: -p PID -f f --max-depth 10001
expected a time :: -p PID -f f -d 0
expected a time :: -p PID -f f -d soon
from 10 ms :: -p PID -f f --interval 0.001
breakpoint :: -p PID -f f --engine fast
whole number from 1 :: --top=0
whole number from 1 :: --stacks=
expected a time :: --history=often
expected samples :: --weight heavy
thread or process :: --by cpu
regular expression :: --focus (
regular expression :: -f f --top --ignore [ -- touch launched
does not measure bytes :: -f f --top --weight bytes -- touch launched
END
}

test_options_that_conflict_or_would_be_ignored_are_refused() {
    refuses <<'END'
two targets :: -p PID -f f -- touch launched
one target :: -p PID -p PID -f f
two reports :: --top --folded
cannot go with a target :: -p PID -f f -i old.data --top
name a function :: -p PID
name a function :: -- touch launched
-f needs a target :: -f f
-n needs a target :: --top -n 5
-o needs a target :: --folded -o out.txt
--wait needs a target :: --wait
-q needs a target :: --summary -q
--json needs a report :: -p PID -f f --json
--lines needs a report :: -p PID -f f --lines
--focus needs a report :: -f f --focus x -- touch launched
--json has no effect :: --folded --json
--lines has no effect :: --summary --lines
--by has no effect :: --summary --by thread
--weight has no effect :: --summary --weight calls
add --jitter :: -p PID -f f -n 10 --seed 1
both write to standard output :: -p PID -f f -o - --top
END
}

test_misuse_of_the_heap_options_is_refused() {
    refuses <<'END'
give one of them :: -p PID -f f --heap
give one of them :: -p PID -f f --alloc a
--free needs --alloc :: -p PID --heap --free f
--mmap needs --heap :: -p PID --mmap
--mmap has no effect :: -p PID --heap --mmap --alloc a
-n does not go with --heap :: -p PID --heap -n 5
-n does not go with --heap :: -p PID --heap --alloc a -n 5
--jitter does not go with --alloc :: -p PID --alloc a,size=1 --jitter
--sample-bytes has no effect :: -p PID --alloc a --sample-bytes 1K
--sample-bytes has no effect :: -p PID -f f --sample-bytes 1K
--seed has no effect :: -p PID --heap --sample-bytes 0 --seed 1
--if goes only with -f :: -p PID --heap --if 1
--wait needs a function :: -p PID --heap --wait
every --alloc, or to none :: -p PID --alloc a,size=1 --alloc b
position of an argument :: -p PID --alloc a,size=0
position of an argument :: -p PID --alloc a,size=1*
expected WHAT :: -p PID --alloc a,ptr=1
expected WHAT :: -p PID --alloc a --free f,size=1
before the comma :: -p PID --alloc ,size=1
given twice :: -p PID --alloc a --alloc a
expected a size :: -p PID --heap --sample-bytes 4X
at most 1.0 TiB :: -p PID --heap --sample-bytes 2T
does not measure live-bytes :: -p PID --alloc a --top --weight live-bytes
--leaks needs --heap :: -p PID -f f --leaks
--types needs --heap :: -p PID -f f --types
--holders needs --heap :: -p PID --alloc a --holders
--scan-holders needs --heap :: -p PID --alloc a --scan-holders
--scan-holders needs a target :: --holders --scan-holders
--scan-holders does not go with --remote :: --remote ./no-stub --heap --scan-holders
does not go with --remote :: --remote ./no-stub --heap --holders
shows what is live :: --types --weight bytes
--peak needs --heap :: -p PID -f f --top --peak
--base needs a report :: -p PID --heap --base old.data
before the end of -d :: -p PID --heap -d 5 --top --from 5
before --to :: --from 3 --to 3
judges what is live :: --leaks --weight bytes
--wrapper has no effect :: --folded --wrapper x
regular expression :: --wrapper (
only once :: -i - --base -
END
}

test_options_that_ask_for_what_happens_anyway_are_accepted() {
    expect_error 1 "no such process" -p 2147483647 -f f --jitter
    expect_error 127 "cannot run" -f f --wait -- ./no-such-program
    expect_success -i "$ROOT/tests/recordings/heap.data" --stacks --lines
    assert_contains out "remember (shop.c:12)"
}

test_version_is_one_line() {
    expect_success --version
    assert_eq "bpsample $(sed -n 's/^VERSION := //p' "$ROOT/GNUmakefile")" "$(<out)" version
    assert_empty err
}

# write_help_options: help.txt gets the options of --help, and valued.txt those that need a value.
write_help_options() {
    expect_success --help
    grep -oP '^  (-\w, |    )--[a-z-]+' out | grep -oP -- '-[a-z-]+' | sort >help.txt
    grep -oP '^  (-\w, |    )--[a-z-]+ [A-Z]' out | grep -oP -- '-[a-z-]+' | sort >valued.txt
    assert_contains help.txt --max-depth
    assert_contains valued.txt --max-depth
}

test_help_and_the_manual_page_list_the_same_options() {
    need man
    write_help_options
    assert_empty err
    assert_eq 0 "$(awk 'length > 80' out | wc -l)" "lines over 80 columns"
    awk 'previous == ".TP"; { previous = $0 }' "$ROOT/docs/bpsample.1" |
        sed -e 's/\\-/-/g' -e 's/\\f[BIRP]//g' | grep -oP -- '(?<![\w-])--?[a-z][a-z-]*' |
        sort >manual.txt
    diff -u help.txt manual.txt || fail "--help and the manual page disagree"
    LC_ALL=C MANWIDTH=80 man --warnings --local-file "$ROOT/docs/bpsample.1" >out 2>err
    assert_contains out --max-depth
    assert_empty err
}

# assert_completes SHELL...: at its terminal, type the arguments of each case, in which % is Tab and
# @ inserts every match. There bpsample is a function that notes the arguments that it is given.
assert_completes() {
    local option index typed
    local cases=(
        '--fold% :: --folded' '--engine g% :: --engine gate'
        '--engine=b% :: --engine=breakpoint' '--by t% :: --by thread'
        '--weight live-by% :: --weight live-bytes'
        '--leak-kinds definite,p% :: --leak-kinds definite,possible'
        '-i my% :: -i my recording' '--base=my% :: --base=my recording'
        '--sysroot fol% :: --sysroot folder' '-f my% :: -f my' '--top --js% :: --top --json'
        '--heap -- rare-prog% :: --heap -- rare-program'
        '--heap -- rare-program my% :: --heap -- rare-program my recording'
        '--heap -- rare-program --fold% :: --heap -- rare-program --fold'
    )
    write_help_options
    while read -r option; do
        cases+=("$option --js% :: $option --js")
    done <valued.txt
    mkdir -p folder
    touch 'my recording'
    install /dev/null folder/rare-program
    {
        echo '. ./setup'
        # shellcheck disable=SC2016  # that shell expands it
        echo 'PATH=$PWD/folder:$PATH; bpsample() { echo "${*%/}" >>typed; }'
        printf 'bpsample %s\n' -@ '-p @' "${cases[@]% :: *}" | sed 's/%/\t/; s/@/\x1b*/'
        echo exit
    } >keys
    rm -f typed
    HOME=$PWD TERM=dumb INPUTRC=/dev/null SHELL=/bin/sh script -qec "$*" /dev/null <keys >err

    mapfile -t typed <typed
    tr ' ' '\n' <<<"${typed[0]}" | grep -vx -e -- | sort >offered.txt
    diff -u help.txt offered.txt || fail "--help and the completion of $1 disagree"
    [[ "${typed[1]} " == *" $$ "* ]] || fail "$1 does not offer process $$: ${typed[1]}"
    for index in "${!cases[@]}"; do
        assert_eq "${cases[index]#* :: }" "${typed[index + 2]-}" "$1: ${cases[index]}"
    done
}

test_bash_completes_the_options_of_help_and_their_values() {
    need script
    local package=/usr/share/bash-completion/bash_completion
    printf '. %q\n' "$ROOT/scripts/completion/bpsample.bash" >setup
    assert_completes bash --norc -i
    [[ -e $package ]] || missing bash-completion
    echo ". $package" >>setup
    assert_completes bash --norc -i
}

test_zsh_completes_the_options_of_help_and_their_values() {
    need script zsh
    cat >setup <<'END'
fpath=("$ROOT/scripts/completion" $fpath)
autoload compinit && compinit -u -D
insert_all() { _main_complete; compstate[insert]=all }
zle -C insert-all complete-word insert_all
bindkey -e '\e*' insert-all
END
    assert_completes zsh -f -i
}
