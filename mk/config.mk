# Flags and libraries. SQLITE=no, GEOS=no or ZSTD_STATIC=no leaves that part out.
VERSION := $(shell sed -n 's/^.define SM_VERSION "\(.*\)"/\1/p' engine/shapemill.h)
SONAME := libshapemill.so.0

CFLAGS ?= -O2 -g
WERROR ?= -Werror
OBJCOPY ?= objcopy
PKG_CONFIG ?= pkg-config
PYTHON ?= python3

have_package = $(shell $(PKG_CONFIG) --exists $1 2>/dev/null && echo yes)
package_flags = $(shell $(PKG_CONFIG) $1 2>/dev/null)
archive_of = $(wildcard $(call package_flags,--variable=libdir $1)/$1.a)

SQLITE ?= $(call have_package,sqlite3)
GEOS ?= $(call have_package,geos)
ZSTD_STATIC ?= $(if $(call archive_of,libzstd),yes)

PACKAGES := libxxhash zlib
FEATURES :=
BUNDLED :=

# zstd supports its experimental API, which the geometry matcher needs, only when linked statically.
ifeq ($(ZSTD_STATIC),yes)
FEATURES += -DSM_HAVE_ZSTD_STATIC
BUNDLED += $(call archive_of,libzstd)
else
PACKAGES += libzstd
endif

ifeq ($(SQLITE),yes)
FEATURES += -DSM_HAVE_SQLITE
PACKAGES += sqlite3
endif

# GEOS is loaded when --make-valid asks for it, so only its header is needed here.
ifeq ($(GEOS),yes)
FEATURES += -DSM_HAVE_GEOS $(call package_flags,--cflags geos)
endif

SM_CPPFLAGS := -Iengine -Iformats -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 $(FEATURES) \
               $(call package_flags,--cflags libzstd $(PACKAGES)) $(CPPFLAGS)
# Fused multiply-adds would make results differ between processors.
SM_CFLAGS := -std=c11 -pthread -fPIC -fvisibility=hidden -ffp-contract=off \
             -ffunction-sections -fdata-sections $(VARIANT_FLAGS) $(CFLAGS)
WARNINGS := -Wall -Wextra -Wconversion -Wshadow $(WERROR)
SM_LDFLAGS := -pthread -Wl,--gc-sections $(VARIANT_FLAGS) $(CFLAGS) $(LDFLAGS)
SYSTEM_LIBS := $(call package_flags,--libs $(PACKAGES)) -lm -ldl $(LDLIBS)
SM_LIBS := $(BUNDLED) $(SYSTEM_LIBS)

ifeq ($(V),)
step = @mkdir -p $(@D) && printf '  %-5s %s\n' $1 $@ &&
else
step = mkdir -p $(@D) &&
endif
