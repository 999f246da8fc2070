#!/bin/bash
# try_static.sh BINARY: the static binary is small, and converts in a root that holds nothing else.
set -euo pipefail
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

size=$(wc -c <"$1")
if [ "$size" -ge 4000000 ]; then
    echo "$1 has grown to $size bytes." >&2
    exit 1
fi

cp "$1" "$root/shapemill"
python3 tests/support/sample.py "$root/sample.shp" 1000
in_root() {
    if [ "$(id -u)" = 0 ]; then chroot "$root" "$@"; else unshare --map-root-user --root "$root" "$@"; fi
}
for format in parquet gpkg; do
    in_root /shapemill convert sample.shp sample.$format --sort hilbert
    in_root /shapemill verify sample.$format --source sample.shp
    in_root /shapemill info sample.$format | grep 'EPSG:4326'
    in_root /shapemill convert sample.$format - --to csv --quiet | grep -c 'café'
done

build/shapemill convert "$root/sample.shp" "$root/normal.parquet" --sort hilbert --quiet
cmp "$root/sample.parquet" "$root/normal.parquet"
