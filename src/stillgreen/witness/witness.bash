# stillgreen's witness for bash: writes down each command of this shell, and how it ended. It starts no process.
#
# The DEBUG trap writes a row before each command, with the statuses of the pipeline before it. The last pipeline has
# no command after it, so a CHLD trap is set for as long as it may be running. Where the witness could be seen or
# misled, it does not begin, or it empties its record and takes itself out.
#
# The state is in arrays, which `set -a` does not export. `_stillgreen` has the record, how many commands it has seen,
# whether it set the option by which subshells are followed, whether the CHLD trap is set, and the text that is run.
#
# bash copies a function's whole body at each call, so what is seldom needed is in functions of its own. Lines that are
# only a comment are left out of the installed copy, since reading them takes time too.

# Where a host gives the command to `eval`, after commands of its own, this waits for that.
_stillgreen_begin_at_eval() {
    [[ $- == *[vT]* || -n ${_stillgreen-} ]] ||
        builtin trap '{ [[ $BASH_COMMAND != eval\ * ]] || _stillgreen_at_eval "$_"; } 2>/dev/null' DEBUG
}

_stillgreen_at_eval() {
    builtin trap - DEBUG
    _stillgreen_begin "$BASH_COMMAND"
}

# Begins, given the text that is about to run.
_stillgreen_begin() {
    local folder=@FOLDER@ text=" $1 " key mask
    [[ $text != '  ' && -O $folder && ! -L $folder && -w $folder && -z ${_stillgreen-} ]] || return 0
    [[ $- != *[vT]* && ! -o posix && $text != *[!A-Za-z0-9_./-]trap[!A-Za-z0-9_./-]* ]] || return 0
    (( BASH_VERSINFO * 100 + BASH_VERSINFO[1] >= 404 )) || return 0
    _stillgreen=("$folder/$$-$RANDOM$RANDOM" 0 "" "" "$1")
    _stillgreen_loops=()
    _stillgreen_values=()
    [[ ! -e $_stillgreen ]] || return 0

    # A trap in a background subshell would keep `$!` from being the program's own id, so then none is followed.
    if [[ $text == *[\(\`]* || $text == *@(done|\}|fi)*\|* ]]; then
        [[ $text == *[!'&<>|']'&'[!'&>']* || $text == *@(\$-|SHELLOPTS)* ]] || _stillgreen[2]=subshells
    fi

    # Only here can the mask be read with no process. Elsewhere, the folder alone keeps others out.
    { builtin read -r key; IFS=$' \t' builtin read -r key mask; } </proc/self/status || key=
    [[ $key != Umask: ]] || builtin umask 077
    builtin trap -p DEBUG CHLD >>"$_stillgreen" || :
    [[ $key != Umask: ]] || builtin umask "$mask"
    if [[ -s $_stillgreen ]]; then # the user's own start-up file has set one of those traps
        : >|"$_stillgreen" || :
        return 0
    fi

    builtin printf '%s\0' bash "$PWD" "${BASH_EXECUTION_STRING-}" "${_stillgreen[2]}" '@NAMES@' $'\036' \
        >>"$_stillgreen" || :
    builtin trap '{ _stillgreen_row "$?" "${PIPESTATUS[@]}" "$_"; } 2>/dev/null' DEBUG
    [[ -z ${_stillgreen[2]} ]] || builtin set -T
}

# The last argument is `$_`, which a call of a function sets back to just that.
_stillgreen_row() {
    # The pattern is a quick look for `trap`, `ulimit` and `set`.
    [[ ++_stillgreen[1] -le 5000 && -s $_stillgreen && $BASH_COMMAND != [tus][rle][ait]* ]] ||
        _stillgreen_may_stay || return 0
    # The commands of a function or of a sourced file are part of the one command that called it.
    [[ -z ${FUNCNAME[1]-} ]] || return 0
    [[ -z ${_stillgreen_loops-} ]] || _stillgreen_read_loops
    builtin printf '%s\0' "$BASHPID" "$BASH_SUBSHELL" "${PWD-}" "${BASH_COMMAND:0:2000}" "@VALUES@" \
        "${_stillgreen_values[@]}" "" "${@:1:$#-1}" $'\036' >>"$_stillgreen" || _stillgreen_leave
    _stillgreen_prepare "${BASH_COMMAND%% *}"
}

# Gets ready for a command, given its first word: notes a loop's variable, and sets the CHLD trap or takes it away.
_stillgreen_prepare() {
    [[ $1 != for ]] || _stillgreen_note_loop
    case ${_stillgreen[4]} in
        # It may end a pipeline. bash holds the trap back until all the stages are over.
        *[!'|']"| $1"* | *[!'|']"|$1"* | *"|& $1"*) _stillgreen_await "$1" && return ;;
        # Its status may be tested, and go no further.
        *'||'* | *'if '*) _stillgreen_await_test && return ;;
    esac
    [[ -z ${_stillgreen[3]} ]] || builtin trap - CHLD
    _stillgreen[3]=
}

# bash 5.2 misparses a `$(...)` if a CHLD trap runs just before it. So the trap is set only for a program on the PATH
# that expands none, since its end is sure to take the trap away again. A function may run anything, which does no harm
# only in a pipeline, where it has a process of its own. Claude Code makes functions of `grep` and `rg`.
_stillgreen_await() {
    [[ $BASH_COMMAND != *[\$\<\>]\(* && $BASH_COMMAND != *\`* ]] || return 1
    if builtin declare -F -- "$1" >/dev/null; then
        _stillgreen_is_piped || return 1
    else
        builtin type -P -- "$1" >/dev/null || return 1
        [[ ${_stillgreen[4]} != *[\$\<\>]\(* ]] || ! builtin enable -- "$1" || return 1
    fi
    builtin trap '{ _stillgreen_ended "$_"; } 2>/dev/null' CHLD
    _stillgreen[3]=waiting
}

# Says whether the text has this command only after pipes. It goes by the command's start, which no quoting respells.
_stillgreen_is_piped() {
    local _sg_start=${BASH_COMMAND%%[\'\"\\\$\<\>|]*} _sg_text=${_stillgreen[4]//'||'/;}
    _sg_text=${_sg_text//'|&'/|}
    _sg_text=${_sg_text//'| '/|}
    [[ $_sg_text == *"|$_sg_start"* && ${_sg_text//"|$_sg_start"/} != *"$_sg_start"* ]] && ! builtin shopt -q lastpipe
}

# The CHLD trap is a command too, so a row has just been written for it. This says that the row is no command's.
_stillgreen_ended() {
    [[ -n ${FUNCNAME[1]-} || ! -s $_stillgreen ]] || builtin printf '\036\0' >>"$_stillgreen" || :
    builtin trap - CHLD
    _stillgreen[3]=
}

# The trap would keep bash from becoming its last command, and the end of a background job would set it off too soon.
_stillgreen_await_test() {
    [[ ${_stillgreen[4]} != *"$BASH_COMMAND"?([[:space:]]) && -z ${!-} ]] || return 1
    local _sg_rest=$BASH_COMMAND
    while [[ ${_sg_rest%% *} == *=* && $_sg_rest == *' '* ]]; do
        _sg_rest=${_sg_rest#* }
    done
    ! builtin enable -- "${_sg_rest%% *}" && _stillgreen_await "${_sg_rest%% *}"
}

# These names must not hide a loop's variable.
_stillgreen_note_loop() {
    local _sg_name=${BASH_COMMAND#for }
    _sg_name=${_sg_name%% *}
    [[ $_sg_name == '('* || " ${_stillgreen_loops[@]} " == *" $_sg_name "* ]] || _stillgreen_loops+=("$_sg_name")
}

_stillgreen_read_loops() {
    local _sg_name
    _stillgreen_values=()
    for _sg_name in "${_stillgreen_loops[@]}"; do
        _stillgreen_values+=("$_sg_name=${!_sg_name-}")
    done
}

_stillgreen_may_stay() {
    case $BASH_COMMAND in
        trap | trap\ * | ulimit\ * | set\ -*v* | set\ [-+]o | set\ -o\ posix*) ;;
        *) [[ _stillgreen[1] -le 5000 && -s $_stillgreen ]] && return ;;
    esac
    _stillgreen_leave
    return 1
}

_stillgreen_leave() {
    builtin trap - DEBUG
    [[ -z ${_stillgreen[3]} ]] || builtin trap - CHLD
    [[ -z ${_stillgreen[2]} ]] || builtin set +T
    [[ ! -s $_stillgreen ]] || : >|"$_stillgreen" || :
}

# A function sees the DEBUG trap, and can take it away, only if it has this attribute.
builtin declare -ft _stillgreen_{at_eval,begin,row,may_stay,leave}
