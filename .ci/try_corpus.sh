#!/bin/bash
# try_corpus.sh DIR: runs the acceptance checks in DIR/checks on odd files and on the real ones in DIR/corpus.
set -euo pipefail
rm -rf build/quirks
python -B "$1/checks/make_quirks.py" build/quirks
for format in parquet gpkg; do
    python -B "$1/checks/check_quirks.py" build/shapemill build/quirks $format
    python -B "$1/checks/check_corpus.py" build/shapemill "$1/corpus" $format
done
