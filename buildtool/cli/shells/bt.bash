_bt() {
    local line=${COMP_LINE:0:COMP_POINT} words
    read -ra words <<< "$line"  # COMP_WORDS would cut --prefix=DIR in three.
    [[ $line != *' ' ]] || words+=('')
    mapfile -t COMPREPLY < <(command bt completion bash -- "${words[@]:1}" 2> /dev/null)
}
complete -o default -F _bt bt
