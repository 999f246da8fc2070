# Bash completion for shapemill. The options and their choices come from --help.
_shapemill() {
    local current=$2 previous=$3 words=
    if [[ $COMP_CWORD == 1 ]]; then
        words="convert info verify --help --version"
    elif [[ $current == -* ]]; then
        words=$(shapemill --help | awk '/^  --/ { print $1 }')
    elif [[ $previous == --from ]]; then
        words="shp csv geojsonseq parquet gpkg"
    elif [[ $previous == --to ]]; then
        words="parquet gpkg csv geojsonseq"
    elif [[ $previous == --* ]]; then
        words=$(shapemill --help | awk -v option="$previous" '$1 == option && $2 ~ /\|/ { print $2 }' |
            tr '|' '\n' | grep -v '[A-Z]')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _shapemill shapemill
