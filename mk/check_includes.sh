#!/bin/sh
# Includes point one way: formats and run, then model, then io, then base.
status=0

# forbid FOLDER PATTERN: nothing under FOLDER includes a header from a folder that PATTERN matches.
# Anything may call the operating system.
forbid() {
    if grep -rnE "#include \"(\.\./)*($2)/" --include='*.[ch]' "$1" | grep -v '"base/system.h"'; then
        echo "$1 must not include these." >&2
        status=1
    fi
}

formats_but() {
    find formats -mindepth 1 -maxdepth 1 -type d ! -name "$1" -printf '%f|'
    echo formats
}

forbid engine/base 'io|model|run'
forbid engine/io 'model|run'
forbid engine/model run
forbid formats run
forbid engine "$(formats_but '')"
forbid tools/shapemill "base|io|model|run|$(formats_but '')"
for folder in formats/*/; do
    forbid "$folder" "$(formats_but "$(basename "$folder")")"
done
exit $status
