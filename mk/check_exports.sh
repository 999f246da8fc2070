#!/bin/bash
# check_exports.sh BUILD HEADER...: both libraries must export exactly what the headers declare.
set -euo pipefail
build=$1
shift
declared=$(cat "$@" | tr '\n' ' ' | grep -oE 'SM_API [a-z][^(;#]*\(' | grep -oE 'sm_\w+\($' | tr -d '(' | sort)

exported() {
    nm --defined-only "$@" | awk 'NF == 3 { print $3 }' | sort
}
diff <(echo "$declared") <(exported --dynamic "$build/libshapemill.so")
diff <(echo "$declared") <(exported --extern-only "$build/libshapemill.a")
