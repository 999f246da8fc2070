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

for extract in "$1"/corpus/*/*.osm.pbf; do
    python -B "$1/checks/check_osm.py" build/shapemill "$extract"
done

python -B tests/support/gdal_oracle.py build/shapemill "$1"/corpus/gdb/*/*.gdb*

for file in "$1"/corpus/parquet-testing/*.parquet; do
    build/shapemill convert "$file" "$work/nested.parquet" --nested keep --if-exists overwrite --quiet
    [[ $file == *int96* ]] || # Its last year is past what Python can hold.
        python -c 'import sys, pyarrow.parquet as pq; a, b = (pq.read_table(p).to_pylist() for p in sys.argv[1:]); sys.exit(a != b)' \
            "$file" "$work/nested.parquet"
done
