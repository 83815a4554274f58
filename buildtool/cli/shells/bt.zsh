_bt() {
    local -a found=(${(f)"$(command bt completion zsh -- "${(@)words[2,CURRENT]}" 2> /dev/null)"})
    compadd -M 'm:{a-zA-Z}={A-Za-z}' -a found || _files
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _bt bt
