# ralphss completion fish > ~/.config/fish/completions/ralphss.fish
function __ralphss_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    ralphss __complete $words[2..-1] "$current" 2>/dev/null | string match -r '.+'
    or __fish_complete_path "$current"
end
complete -c ralphss -f -a '(__ralphss_complete)'
