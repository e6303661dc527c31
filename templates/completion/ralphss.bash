# In ~/.bashrc:  eval "$(ralphss completion bash)"
_ralphss() {
  local words candidate
  # Bash breaks words at "@" and ":", so they are read from the line itself.
  read -r -a words <<<"${COMP_LINE:0:COMP_POINT}"
  [[ ${COMP_LINE:COMP_POINT-1:1} == ' ' ]] && words+=('')
  local current=${words[${#words[@]} - 1]}
  COMPREPLY=()
  while IFS= read -r candidate; do
    COMPREPLY+=("${candidate#"${current%"$2"}"}")
  done < <(ralphss __complete "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _ralphss ralphss
