#!/bin/sh
# deps.sh PURPOSE...: installs the missing Debian or Ubuntu packages for these goals and variants.
set -eu

packages_for() {
    case $1 in
    build) echo gcc libc6-dev make pkg-config python3 libzstd-dev libxxhash-dev zlib1g-dev libsqlite3-dev \
        libgeos-dev libproj-dev libcurl4-openssl-dev libisal-dev libbrotli-dev libcmocka-dev time ;;
    static) echo musl-tools ;;
    clang) echo clang ;;
    fuzz) echo clang libclang-rt-dev ;;
    lint) echo clang-format clang-tidy g++ shellcheck man-db ;;
    aarch64) echo gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user ;;
    armhf) echo gcc-arm-linux-gnueabihf libc6-dev-armhf-cross qemu-user ;;
    interop) echo osmium-tool mariadb-server-core mariadb-client-core postgresql postgresql-postgis chromium ;;
    bench) echo libshp-dev postgis postgresql postgresql-postgis ;;
    dist) echo git ;;
    pip) echo python3-venv ;;
    deb) echo dpkg-dev ;;
    esac
}

wanted=$(for purpose; do packages_for "$purpose"; done | xargs -n 1 | sort -u | xargs)
if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Install your system's equivalents of: $wanted" >&2
    exit 1
fi

missing=
for package in $wanted; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
echo "Installing:$missing"
$as_root apt-get -qq update || true # One broken source need not hold up the others.
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
    install --no-install-recommends $missing >/dev/null
