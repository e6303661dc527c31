# Bash 3.2, which macOS ships, exits 0 when a script that has an EXIT trap dies of an unset variable or a syntax error.
# So under that bash a check passes only if it reaches its end, or itself calls `exit` or `exec`.
# Usage: bash old-bash.sh NAME SCRIPT-TEXT

# The file is emptied when the check ends on purpose.
unfinished=$(mktemp "${TMPDIR:-/tmp}/ralphss.XXXXXX") || exit
echo unfinished > "$unfinished"

# This runs in a subshell of the check, and keeps `$?` for an `exit` that has no number.
ralphss_note_ending() {
  local code=$?
  # Inside a trap, BASH_COMMAND is still the command that died, so the trap's own `exit` proves nothing.
  case $BASH_SUBSHELL:$ralphss_command in
    # An `exec` that only redirects does not end the check.
    1:ralphss_command=*') exec '[\<\>\&]* | 1:ralphss_command=*') exec '[0-9][\<\>]*) ;;
    1:ralphss_command=*) : >| "$ralphss_unfinished" ;;
  esac
  return $code
}

# These are aliases because the redirections of an `exec` would not outlast a function around it.
note='ralphss_command=$BASH_COMMAND ralphss_noted=$(ralphss_note_ending)'
prelude="$(declare -f ralphss_note_ending)
shopt -s expand_aliases; alias exit='$note exit' exec='$note exec'"

# A signal to the process group reaches the check too. Wait until the check has cleaned up.
trap : HUP INT TERM
"$BASH" -c 'ralphss_unfinished=$1; eval "$2"; shift 2
'"$2"'

exit' "$1" "$unfinished" "$prelude"
code=$?
if [ $code = 0 ] && [ -s "$unfinished" ]; then
  echo 'failed: the script died before its end' >&2
  code=1
fi
rm -f "$unfinished"
exit $code
