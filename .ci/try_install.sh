#!/bin/bash
# Installs outside the checkout in each way that docs/install.md gives, and uses what was installed.
# Run `make dist deb wheel` first. The tarball and the clone hold what is committed.
set -euo pipefail
checkout=$PWD
version=$(build/shapemill --version | cut -d ' ' -f 2)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
python3 "$checkout/tests/support/sample.py" sample.shp 1000

# try PREFIX: converts with the command, then with the C example linked in each way.
try() (
    PATH=$1/bin:$PATH
    libdir=$(dirname "$(find "$1/lib" -maxdepth 2 -name libshapemill.a)")
    export PKG_CONFIG_PATH=$libdir/pkgconfig LD_LIBRARY_PATH=$libdir
    [ "$(command -v shapemill)" = "$1/bin/shapemill" ]
    rm -f ./*.parquet
    shapemill convert sample.shp command.parquet

    read -ra shared < <(pkg-config --define-variable=prefix="$1" --cflags --libs shapemill)
    read -ra static < <(pkg-config --define-variable=prefix="$1" --cflags --libs --static shapemill)
    cc "$checkout/examples/convert.c" "${shared[@]}" -o shared
    cc "$checkout/examples/convert.c" "${static[@]/-lshapemill/-l:libshapemill.a}" -o static
    cc -static "$checkout/examples/convert.c" "${static[@]}" -o alone
    for program in shared static alone; do
        ./$program sample.shp $program.parquet
        shapemill verify $program.parquet --source sample.shp
    done

    # shellcheck disable=SC1091
    . "$1/share/bash-completion/completions/shapemill"
    completes() { # completes WORDS COMMAND PREVIOUS CURRENT
        COMP_WORDS=(shapemill "$2" "$3" "$4") COMP_CWORD=3
        _shapemill shapemill "$4" "$3"
        [ "${COMPREPLY[*]}" = "$1" ]
    }
    completes overwrite convert --if-exists ov
    completes gpkg convert --to gp
    completes --sort convert a.shp --sor
    completes --picture info a.shp --pic
    completes "" info a.shp --sor
)

echo "-- From the tarball, built and tested by clang"
tar -xf "$checkout/build/shapemill-$version.tar.gz"
make -s -C "shapemill-$version" CC=clang CFLAGS=-O2 PREFIX="$work/tar" install unit-tests
try "$work/tar"
man --warnings -l tar/share/man/man1/shapemill.1 2>warnings | grep -c -- --row-group-size
diff /dev/null warnings
make -s -C "shapemill-$version" PREFIX="$work/tar" uninstall
diff /dev/null <(find tar ! -type d)

echo "-- From a clone, with no optional library and few formats"
git -c advice.detachedHead=false clone --quiet "file://$checkout" clone
make -s -C clone CFLAGS=-O0 FORMATS=shp,parquet,gpkg SQLITE=no GEOS=no PROJ=no CURL=no ISAL=no BROTLI=no ZSTD_STATIC=no PREFIX=/opt/sm DESTDIR="$work/staged" install
try "$work/staged/opt/sm"
if staged/opt/sm/bin/shapemill convert sample.shp sample.gpkg 2>refusal; then exit 1; fi
grep -i sqlite refusal
if staged/opt/sm/bin/shapemill convert sample.shp sample.csv 2>refusal; then exit 1; fi
grep FORMATS refusal

echo "-- From the Debian package"
package=$checkout/build/shapemill_${version/-/\~}_$(dpkg --print-architecture).deb
if [ "$(id -u)" = 0 ] && ! dpkg-query --status shapemill &>/dev/null; then
    trap 'dpkg --purge shapemill; rm -rf "$work"' EXIT
    dpkg --install "$package"
    try /usr
else
    dpkg-deb --extract "$package" deb
    try "$work/deb/usr"
fi

echo "-- The smallest reading program"
cc -O2 -s -Wl,--gc-sections -I "$checkout/engine" "$checkout/bench/cursor/ours_smallest.c" \
    "$checkout/build/libshapemill.a" -lxxhash -lz -lm -o smallest
[ "$(./smallest sample.shp)" = "5000 2890" ]
[ "$(wc -c <smallest)" -le 150000 ]
if grep -E 'ZSTD_|sqlite3|FeatureCollection|primary_column' smallest; then exit 1; fi

# try_python NAME PIP_ARGUMENT...: installs the package in a new environment, and converts with it.
try_python() {
    "$1/bin/python" -m pip install --quiet --no-index --no-cache-dir --disable-pip-version-check "${@:2}"
    "$1/bin/python" -I - "$1" "$version" <<'END'
import sys, importlib.metadata, pathlib, shapemill

name, version = sys.argv[1:]
assert shapemill.__version__ == version
assert importlib.metadata.version("shapemill") == version.replace("-dev", ".dev0")
assert not importlib.metadata.requires("shapemill")
assert pathlib.Path(shapemill.__file__).with_name("py.typed").exists()
assert shapemill.convert("sample.shp", f"{name}.parquet").rows_out == 1000
assert shapemill.verify(f"{name}.parquet", source="sample.shp").rows_out == 1000
END
    "$1/bin/shapemill" convert "$1.parquet" "$1.gpkg"
    "$1/bin/shapemill" verify "$1.gpkg" --source sample.shp
}

echo "-- From the wheel, in a conda environment that has only Python"
wheel=$(echo "$checkout"/build/shapemill-*manylinux*.whl)
"${WHEEL_ENV:-$checkout/build/wheel-tools}/bin/auditwheel" show "$wheel" | tr '\n' ' ' |
    grep -E 'consistent with the following platform tag: +"manylinux_2_(1[0-9]|2[0-8])_'
printf 'python=3.10\npip\n' >python.txt
"$checkout/mk/conda.sh" create "$work/wheel" python.txt
try_python wheel "$wheel"

echo "-- By pip, from git"
python3 -m venv git
CFLAGS=-O0 MAKEFLAGS='' try_python git --no-build-isolation "git+file://$checkout"
