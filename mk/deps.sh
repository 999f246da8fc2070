#!/bin/sh
# deps.sh [PACKAGE...]: installs the missing ones of these Debian packages.
# With no arguments, those that building and `make test` need.
set -eu
[ $# -gt 0 ] || set -- gcc libc6-dev make pkg-config python3 time \
    libzstd-dev libxxhash-dev zlib1g-dev libsqlite3-dev libgeos-dev libcmocka-dev

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Install your system's equivalents of: $*" >&2
    exit 1
fi

missing=
for package; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
echo "Installing:$missing"
$as_root apt-get -qq update
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
    install --no-install-recommends $missing >/dev/null
