#!/bin/bash
# logged.sh LOG COMMAND...: keeps a command's output in LOG and shows it only on failure,
# so that tests running side by side stay readable.
log=$1
shift
mkdir -p "$(dirname "$log")"
name=${log/\/logs\// }
TIMEFORMAT='%1R s, CPU %1U + %1S'
if spent=$({ time "$@" >"$log" 2>&1 </dev/null; } 2>&1); then
    echo "  ok    ${name%.log} ($spent)"
else
    tail -n 150 "$log"
    echo "  FAIL  ${name%.log}: see $log"
    exit 1
fi
