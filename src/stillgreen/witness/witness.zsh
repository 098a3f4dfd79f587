# stillgreen's witness for zsh: writes down how each list of commands ended. It starts no process.
#
# The DEBUG trap runs either before a list or after it, and only after it does it see how the last one ended. So the
# rows have only the last word that was run. They are kept only for the command that the host gives to `eval`. Where the
# witness could be seen or misled, it does not begin, or it empties its record and takes itself out.

_stillgreen_begin() {
    local folder=@FOLDER@ text=${${ZSH_EXECUTION_STRING-}//$'\n'/ } key mask word previous
    [[ $text == *'eval '* && -O $folder && ! -L $folder && -w $folder && -z ${_stillgreen-} ]] || return 0
    [[ -o debugbeforecmd && ! -o ksharrays && ! -o localtraps && ! -o localoptions && ! -o verbose ]] || return 0
    local -a words
    words=(${=${${text#* eval }//[^A-Za-z0-9_.\/-]/ }})
    local -a loop_variables
    for word in $words; do
        case "${previous-} $word" in
            *\ (trap|ulimit|emulate|setopt|unsetopt) | set\ -*[vx]*) return 0 ;;
            for\ [A-Za-z_]*) [[ $word == *[./-]* ]] || loop_variables+=("$word") ;;
        esac
        previous=$word
    done
    [[ " ${${:- $words }// -o pipefail / } " != *\ set\ (-o|o)\ * ]] || return 0
    # The record, and how many lists it has seen.
    typeset -ga _stillgreen _stillgreen_loop_variables
    _stillgreen=("$folder/$$-$RANDOM$RANDOM" 0)
    _stillgreen_loop_variables=($loop_variables)
    [[ ! -e $_stillgreen[1] ]] || return 0

    # Only here can the mask be read with no process. Elsewhere, the folder alone keeps others out.
    [[ ! -r /proc/self/status ]] || { builtin read -r key; IFS=$' \t' builtin read -r key mask; } </proc/self/status
    [[ ${key-} != Umask: ]] || builtin umask 077
    builtin printf '%s\0' zsh "$PWD" "$ZSH_EXECUTION_STRING" subshells '@NAMES@' $'\036' >>|"$_stillgreen[1]" || :
    [[ ${key-} != Umask: ]] || builtin umask "$mask"
    builtin unsetopt debugbeforecmd
    # Unlike a trap that is given as text, a function leaves `$pipestatus` as it was.
    TRAPDEBUG() { _stillgreen_row "$?" "${pipestatus[@]}" "$_" } 2>/dev/null
}

_stillgreen_row() {
    _stillgreen[2]=$(( _stillgreen[2] + 1 ))
    if (( _stillgreen[2] > 5000 )) || [[ ! -s $_stillgreen[1] ]]; then
        _stillgreen_leave
        return 0
    fi
    # A host may have an `eval` of its own before the command's. An empty row parts the two.
    [[ $ZSH_EVAL_CONTEXT != cmdarg:shfunc:shfunc ]] || builtin printf '\036\0' >>|"$_stillgreen[1]" || _stillgreen_leave
    # The lists of a function, a sourced file or a substitution are part of the one list that they are in.
    [[ $ZSH_EVAL_CONTEXT == cmdarg:eval:shfunc:shfunc ]] || return 0
    # These names must not hide a loop's variable.
    local _sg_name
    local -a _sg_values
    for _sg_name in "${_stillgreen_loop_variables[@]}"; do
        (( ! ${(P)+_sg_name} )) || _sg_values+=("$_sg_name=${(P)_sg_name}")
    done
    builtin printf '%s\0' "" "$ZSH_SUBSHELL" "$PWD" "${@[-1]}" "@VALUES@" \
        "${_sg_values[@]}" "" "${@[1,-2]}" $'\036' >>|"$_stillgreen[1]" || _stillgreen_leave
    return 0
}

_stillgreen_leave() {
    builtin trap - DEBUG
    builtin setopt debugbeforecmd
    [[ ! -s $_stillgreen[1] ]] || : >|"$_stillgreen[1]" || :
}
