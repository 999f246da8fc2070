# Bash completion for shapemill. The commands, their options and the options' choices come from --help.
_shapemill() {
    local current=$2 previous=$3 words=
    if [[ $COMP_CWORD == 1 ]]; then
        words="$(shapemill --help | awk '/^$/ { exit } $1 == "shapemill" { print $2 }') --version"
    elif [[ $current == -* ]]; then
        words=$(shapemill "${COMP_WORDS[1]}" --help | awk '/^  --/ { print $1 }')
    elif [[ $previous == --from || $previous == --to ]]; then
        words=$(shapemill --help | sed -n "s/^  $previous .*: //p" | sed 's/,//g; s/ or / /')
    elif [[ $previous == --* ]]; then
        words=$(shapemill --help | awk -v option="$previous" '$1 == option && $2 ~ /\|/ { print $2 }' |
            tr '|' '\n' | grep -v '[A-Z]')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _shapemill shapemill
