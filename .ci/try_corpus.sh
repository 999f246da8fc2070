#!/bin/bash
# try_corpus.sh DIR: runs the acceptance checks in DIR/checks on odd files and on the real ones in DIR/corpus.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python -B "$1/checks/make_quirks.py" "$work/quirks"

# This index counts 8 of its layer's 22 records. GDAL, the reference, reads them all only without it.
mangled=shapelib/3dpoints
cp -r --no-preserve=mode "$1/corpus" "$work/corpus"
rm "$work/corpus/$mangled.shx"

for format in parquet gpkg; do
    python -B "$1/checks/check_quirks.py" build/shapemill "$work/quirks" $format
    python -B "$1/checks/check_corpus.py" build/shapemill "$work/corpus" $format
    build/shapemill convert "$1/corpus/$mangled.shp" "$work/mangled.$format"
    build/shapemill verify "$work/mangled.$format" --source "$work/corpus/$mangled.shp"
done
