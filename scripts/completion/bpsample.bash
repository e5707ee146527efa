# shellcheck shell=bash
# bash completion for bpsample. With the bash-completion package, a launched command gets its own
# completion; without it, files.

_bpsample_options='-p --pid --remote --exe --sysroot --solib-path -f --function --wait --if
    -n --every --jitter --seed --heap --mmap --scan-holders --sample-bytes --alloc --free
    --follow-forks -d --duration --interval --engine --max-depth -o --output --gdb -q --quiet
    -v --verbose --folded --html --top --stacks --summary --history --leaks --types --holders
    --pprof -i --input --base --from --to --peak --weight --focus --ignore --leak-kinds --wrapper
    --lines --by --json -h --help --version'

# _bpsample_offer COMPGEN_ARGUMENT...
_bpsample_offer() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

# Readline completes these itself, and so quotes them rightly. $1 is default or dirnames.
_bpsample_paths() {
    compopt -o "$1"
}

# _bpsample_command INDEX WORD: the launched command starts at COMP_WORDS[INDEX].
_bpsample_command() {
    if declare -F _comp_command_offset >/dev/null; then
        _comp_command_offset "$1"
    elif declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif ((COMP_CWORD == $1)) && [[ $2 != */* ]]; then
        _bpsample_offer -c -- "$2"
    else
        _bpsample_paths default
    fi
}

# _bpsample_value OPTION WORD: fails if OPTION takes no value.
_bpsample_value() {
    case $1 in
    -p | --pid) _bpsample_offer -W "$(compgen -G '/proc/[0-9]*' | cut -d/ -f3)" -- "$2" ;;
    -i | --input | --base | -o | --output | --exe | --remote) _bpsample_paths default ;;
    --sysroot | --solib-path) _bpsample_paths dirnames ;;
    --gdb)
        [[ $2 == */* ]] || _bpsample_offer -c -- "$2"
        _bpsample_paths default
        ;;
    --engine) _bpsample_offer -W 'auto gate breakpoint' -- "$2" ;;
    --weight) _bpsample_offer -W 'samples calls bytes live-bytes live-blocks' -- "$2" ;;
    --by) _bpsample_offer -W 'thread process' -- "$2" ;;
    --leak-kinds)
        local kinds='definite indirect possible reachable' last=${2##*,}
        [[ $2 == *,* ]] || kinds+=' all none'
        _bpsample_offer -P "${2%"$last"}" -W "$kinds" -- "$last"
        ;;
    -f | --function | --if | -n | --every | --seed | --sample-bytes | --alloc | --free) ;;
    -d | --duration | --interval | --max-depth | --from | --to | --focus | --ignore | --wrapper) ;;
    *) return 1 ;;
    esac
    return 0
}

_bpsample() {
    local word=$2 previous=$3 index
    COMPREPLY=()
    for ((index = 1; index < COMP_CWORD; index++)); do
        if [[ ${COMP_WORDS[index]} == -- ]]; then
            _bpsample_command $((index + 1)) "$word"
            return
        fi
    done
    # Readline makes three words of --option=value.
    if [[ $previous == = ]]; then
        _bpsample_value "${COMP_WORDS[COMP_CWORD - 2]}" "$word"
    elif ! _bpsample_value "$previous" "$word" && [[ ${COMP_WORDS[COMP_CWORD]} != = ]]; then
        _bpsample_offer -W "$_bpsample_options --" -- "$word"
    fi
    return 0
}

complete -F _bpsample bpsample
