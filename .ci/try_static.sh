#!/bin/bash
# try_static.sh BINARY: the static binary is small, and converts and reprojects in a root that holds nothing else.
set -euo pipefail
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

size=$(wc -c <"$1")
if [ "$size" -ge 4800000 ]; then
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

# The manual's recipe for counties, on two state-plane zones.
county() { # FILE CRS ID_COLUMN LONGITUDE LATITUDE
    printf '%s,acres,SHAPE_Leng,lon,lat\n1,2.5,1,%s,%s\n2,0,1,%s,%s\n' "$3" "$4" "$5" "$4" "$5" >"$root/county.csv"
    in_root /shapemill convert county.csv "counties/$1" --crs EPSG:4269 --to-crs "$2" --quiet
}
mkdir "$root/counties"
county san_diego.shp EPSG:2230 APN -117.125 32.875
county cook.gpkg EPSG:3435 PARCEL_NO -87.625 41.875
recipe=$(PYTHONPATH=tests/support python3 -B -c 'import recipes; print(recipes.block("A delivery of county files as one table"))')
shapemill() { in_root /shapemill "$@"; }
eval "$recipe"
in_root /shapemill info parcels.parquet --json | python3 -c '
import json, math, sys
facts = json.load(sys.stdin)
assert facts["rows"] == 2 and math.dist(facts["extent"], [-117.125, 32.875, -87.625, 41.875]) < 1e-9, facts'

build/shapemill convert "$root/sample.shp" "$root/normal_utm.parquet" --to-crs EPSG:32631 --quiet
in_root /shapemill convert sample.shp static_utm.parquet --to-crs EPSG:32631 --quiet
cmp "$root/static_utm.parquet" "$root/normal_utm.parquet"
