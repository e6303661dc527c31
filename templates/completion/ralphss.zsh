#compdef ralphss
# In ~/.zshrc, after compinit:  eval "$(ralphss completion zsh)"
_ralphss() {
  local -a candidates
  candidates=(${(f)"$(ralphss __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#candidates )); then compadd -a candidates; else _files; fi
}
if [[ $funcstack[1] == _ralphss ]]; then _ralphss; else compdef _ralphss ralphss; fi
