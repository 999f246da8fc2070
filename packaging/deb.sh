#!/bin/sh
# deb.sh DIR VERSION: packs the tree installed in DIR/debian/shapemill, and leaves the .deb beside DIR.
set -eu
cd "$1"
tree=debian/shapemill
set -- "$2" $tree/usr/bin/shapemill $tree/usr/lib/*/libshapemill.so.0
strip --strip-unneeded "$2" "$3"
strip --strip-debug $tree/usr/lib/*/libshapemill.a
gzip -9n $tree/usr/share/man/man1/shapemill.1
mv $tree/usr/share/doc/shapemill/LICENSE $tree/usr/share/doc/shapemill/copyright

mkdir $tree/DEBIAN
echo 'Source: shapemill' >debian/control # dpkg-shlibdeps insists on this file.
depends=$(dpkg-shlibdeps -O "$2" "$3")
echo 'activate-noawait ldconfig' >$tree/DEBIAN/triggers
cat >$tree/DEBIAN/control <<CONTROL
Package: shapemill
Version: $1
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-The shapemill project}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $(du -sk $tree/usr | cut -f 1)
Depends: ${depends#shlibs:Depends=}
Recommends: libgeos-c1v5 | libgeos-c1t64, libproj25 | libproj22
Section: science
Priority: optional
Description: converts vector files to GeoParquet or GeoPackage in flat memory
 The shapemill command, with its C library and header.
CONTROL
chmod -R u=rwX,go=rX $tree
dpkg-deb --root-owner-group --build $tree ..
