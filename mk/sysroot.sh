#!/bin/sh
# sysroot.sh ARCH DIR: unpacks Debian's libraries for another architecture into DIR.
# apt keeps its state there too, so this needs no root and leaves the system as it is.
set -eu
arch=$1 root=$2
rm -rf "$root"
mkdir -p "$root/apt/lists/partial"
cd "$root/apt"

foreign_apt() {
    apt-get -qq -o APT::Architecture="$arch" -o APT::Architectures="$arch" -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State::lists="$PWD/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$PWD" "$@"
}
foreign_apt update
foreign_apt download libc6 libgcc-s1 musl-dev libzstd-dev libxxhash-dev zlib1g-dev libsqlite3-dev \
    libcmocka-dev libcmocka0

# Newer releases keep everything under /usr, and older ones do not.
mkdir -p "$root/usr/lib"
ln -s usr/lib "$root/lib"
for package in *.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
done
cd "$root"
rm -rf apt

sed "s|/usr/|$root/usr/|g" usr/lib/*-linux-musl*/musl-gcc.specs >musl.specs
