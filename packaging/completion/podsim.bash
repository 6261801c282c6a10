# Completion for bash. The program itself says what may come next.
# shellcheck shell=bash
_podsim() {
    local words line=${COMP_LINE:0:COMP_POINT}
    # COMP_WORDS would be cut at each = and : as well.
    read -ra words <<<"$line"
    if [[ $line == *[[:space:]] ]]; then words+=(""); fi
    mapfile -t COMPREPLY < <("${1/#\~/$HOME}" --complete "${words[@]:1}" 2>/dev/null | cut -f1)
    if [[ ${COMPREPLY[*]} == *= ]]; then compopt -o nospace; fi
    # Bash replaces only its own idea of the last word.
    COMPREPLY=("${COMPREPLY[@]#"${words[-1]%"$2"}"}")
}
complete -o default -F _podsim podsim
