# stillgreen's witness for bash: writes down each command of this shell, and how it ended. It starts no process.
#
# The DEBUG trap writes a row before each command, with the statuses of the pipeline before it. The last pipeline has
# no command after it, so a CHLD trap is set for as long as it may be running. The state is in arrays, which `set -a`
# does not export. Where the witness could be seen or misled, it empties its record and takes itself out.

_stillgreen_begin() {
    local folder=@FOLDER@ text=${BASH_EXECUTION_STRING-} key mask
    [[ -n $text && -O $folder && ! -L $folder && -w $folder && -z ${_stillgreen[0]-} ]] || return 0
    (( BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404 )) || return 0
    [[ $- != *[vT]* && ! -o posix && " $text " != *[!A-Za-z0-9_./-]trap[!A-Za-z0-9_./-]* ]] || return 0
    # The record, how many commands it has seen, and whether it set the option by which subshells are followed.
    _stillgreen=("$folder/$$-$RANDOM$RANDOM" 0 "")
    _stillgreen_loop_variables=()
    [[ ! -e ${_stillgreen[0]} ]] || return 0

    # A trap in a background subshell would keep `$!` from being the program's own id, so then none is followed.
    if [[ $text == *'('* || $text == *'`'* || $text == *done*'|'* || $text == *'}'*'|'* || $text == *fi*'|'* ]]; then
        [[ " $text " == *[!'&<>|']'&'[!'&>']* || $text == *'$-'* || $text == *SHELLOPTS* ]] || _stillgreen[2]=subshells
    fi

    # Only here can the mask be read with no process. Elsewhere, the folder alone keeps others out.
    { builtin read -r key; IFS=$' \t' builtin read -r key mask; } </proc/self/status || key=
    [[ $key != Umask: ]] || builtin umask 077
    builtin printf '%s\0' bash "$PWD" "$text" "${_stillgreen[2]}" $'\036' >>"${_stillgreen[0]}" || :
    [[ $key != Umask: ]] || builtin umask "$mask"

    # A function can take the DEBUG trap away only if it has this attribute.
    builtin declare -ft _stillgreen_row _stillgreen_leave
    builtin trap '{ _stillgreen_row command "$?" "${PIPESTATUS[@]}" "$_"; } 2>/dev/null' DEBUG
    [[ -z ${_stillgreen[2]} ]] || builtin set -T
}

# The last argument is `$_`, which a call of a function sets back to just that.
_stillgreen_row() {
    if (( ++_stillgreen[1] > 5000 )) || [[ ! -s ${_stillgreen[0]} ]]; then
        _stillgreen_leave
        return 0
    fi
    case $BASH_COMMAND in
        trap | trap\ * | ulimit\ * | set\ -*v* | set\ [-+]o | set\ -o\ posix*)
            _stillgreen_leave
            return 0
            ;;
    esac
    # The commands of a function or of a sourced file are part of the one command that called it.
    (( ${#FUNCNAME[@]} == 1 )) || return 0

    # These names must not hide a loop's variable.
    local IFS=' ' _sg_text=${BASH_COMMAND:0:2000} _sg_name _sg_values=()
    for _sg_name in "${_stillgreen_loop_variables[@]}"; do
        _sg_values+=("$_sg_name=${!_sg_name-}")
    done
    builtin printf '%s\0' "$1" "$BASHPID" "$BASH_SUBSHELL" "$2" "${*:3:$#-3}" "${PWD-}" "$_sg_text" \
        "${_sg_values[@]}" "" @VARIABLES@ $'\036' >>"${_stillgreen[0]}" || _stillgreen_leave

    if [[ $_sg_text == 'for '[!'(']* ]]; then
        _sg_name=${_sg_text#for }
        _sg_name=${_sg_name%% *}
        [[ " ${_stillgreen_loop_variables[*]} " == *" $_sg_name "* ]] || _stillgreen_loop_variables+=("$_sg_name")
    elif [[ $1 == command ]] && _stillgreen_awaits_end "${_sg_text%% *}" "$_sg_text"; then
        builtin trap '{ _stillgreen_row ended "$?" "${PIPESTATUS[@]}" "$_"; } 2>/dev/null' CHLD
        _stillgreen[3]=waiting
        return 0
    fi
    [[ -z ${_stillgreen[3]-} ]] || builtin trap - CHLD
    _stillgreen[3]=
}

# Says whether the CHLD trap is to be set for a command, given its first word and its text.
_stillgreen_awaits_end() {
    local script=$BASH_EXECUTION_STRING
    case $script in
        # It may end a pipeline. bash holds the trap back until all the stages are over.
        *[!'|']"| $1"* | *[!'|']"|$1"* | *"|& $1"*) ;;
        # Its status may be tested, and go no further. The trap would keep bash from becoming its last command, and
        # the end of a background job would set it off too soon.
        *'||'* | *'if '*)
            [[ $script != *"$2" && $script != *"$2"[[:space:]] && -z ${!-} ]] && ! builtin enable "$1" || return 1
            ;;
        *) return 1 ;;
    esac
    # bash 5.2 misparses a `$(...)` if a CHLD trap runs just before it. So where there is one, the trap is set only for
    # a program that expands none, and whose end is sure to take the trap away again.
    [[ $script == *[\$\<\>]'('* ]] || return 0
    [[ $2 != *[\(\`]* && $1 != *=* ]] && ! builtin enable "$1"
}

_stillgreen_leave() {
    builtin trap - DEBUG
    [[ -z ${_stillgreen[3]-} ]] || builtin trap - CHLD
    [[ -z ${_stillgreen[2]} ]] || builtin set +T
    [[ ! -s ${_stillgreen[0]} ]] || : >|"${_stillgreen[0]}" || :
}
