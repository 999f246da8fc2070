#!/bin/sh
# logged.sh LOG COMMAND...: keeps a command's output in LOG and shows it only on failure,
# so that tests running side by side stay readable.
log=$1
shift
mkdir -p "$(dirname "$log")"
start=$(date +%s)
if "$@" >"$log" 2>&1 </dev/null; then
    printf '  ok    %s (%s s)\n' "$(basename "$log" .log)" $(($(date +%s) - start))
else
    tail -n 150 "$log"
    printf '  FAIL  %s: see %s\n' "$(basename "$log" .log)" "$log"
    exit 1
fi
