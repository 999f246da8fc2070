# Flags and libraries.
#: FORMATS=shp,parquet   build only these formats
#: SQLITE=no             no GeoPackage
#: PROJ=no               only the built-in projections
#: GEOS=no               no --make-valid
#: CURL=no               no URLs
#: BROTLI=no             no Parquet in Brotli
#: ISAL=no               inflate with zlib
#: ZSTD_STATIC=no        link zstd as a shared library
#: ASSERTS=yes           check invariants, as the sanitizer builds do
#: WERROR=               go on after a compiler's warning
#: V=1                   show the commands
VERSION := $(shell sed -n 's/^.define SM_VERSION "\(.*\)"/\1/p' engine/shapemill.h)

CFLAGS ?= -O2 -g
WERROR ?= -Werror
OBJCOPY ?= objcopy
PKG_CONFIG ?= pkg-config
PYTHON ?= python3

have_package = $(shell $(PKG_CONFIG) --exists $1 2>/dev/null && echo yes)
# Libraries that are loaded on demand need only their headers, which may be this machine's in any variant.
can_load = $(if $(HOST_HEADERS),yes,$(call have_package,$1))
package_flags = $(shell $(PKG_CONFIG) $1 2>/dev/null)
# The compiler is asked as well, because Debian's libzstd.pc names the wrong folder.
ZSTD_ARCHIVE := $(firstword $(wildcard $(if $(ARCHIVE_DIR),$(ARCHIVE_DIR)/libzstd.a, \
    $(call package_flags,--variable=libdir libzstd)/libzstd.a $(shell $(CC) -print-file-name=libzstd.a))))

# FORMATS=shp,parquet leaves the others out. It takes a format's name, or that of its folder.
comma := ,
FORMAT_FOLDERS := $(patsubst formats/%/,%,$(filter %/,$(wildcard formats/*/)))
folder_of = $(patsubst shp,shapefile,$(patsubst geojsonseq,geojson,$1))
BUILT_FOLDERS := $(or $(call folder_of,$(subst $(comma), ,$(FORMATS))),$(FORMAT_FOLDERS))
ifneq ($(filter-out $(FORMAT_FOLDERS),$(BUILT_FOLDERS)),)
$(error FORMATS takes a list of these: $(FORMAT_FOLDERS:shapefile=shp))
endif
FORMAT_FLAGS := $(foreach name,$(FORMAT_FOLDERS),-DSM_BUILDS_$(name)=$(if $(filter $(name),$(BUILT_FOLDERS)),1,0))
ifeq ($(filter gpkg,$(BUILT_FOLDERS)),)
override SQLITE := no
endif

SQLITE ?= $(call have_package,sqlite3)
GEOS ?= $(call can_load,geos)
PROJ ?= $(call can_load,proj)
CURL ?= $(call can_load,libcurl)
ISAL ?= $(call have_package,libisal)
BROTLI ?= $(call can_load,libbrotlidec)
ZSTD_STATIC ?= $(if $(ZSTD_ARCHIVE),yes)

PACKAGES := libxxhash zlib
FEATURES :=
BUNDLED :=

# zstd supports its experimental API, which lets it allocate from the budget, only when linked statically.
ifeq ($(ZSTD_STATIC),yes)
FEATURES += -DSM_HAVE_ZSTD_STATIC
BUNDLED += $(ZSTD_ARCHIVE)
else
PACKAGES += libzstd
endif

ifeq ($(SQLITE),yes)
FEATURES += -DSM_HAVE_SQLITE
PACKAGES += sqlite3
endif

ifeq ($(ISAL),yes)
FEATURES += -DSM_HAVE_ISAL
PACKAGES += libisal
endif

# These are loaded when a job needs them, so only their headers are needed here.
ifeq ($(BROTLI),yes)
FEATURES += -DSM_HAVE_BROTLI $(call package_flags,--cflags libbrotlidec)
endif
ifeq ($(GEOS),yes)
FEATURES += -DSM_HAVE_GEOS $(call package_flags,--cflags geos)
endif
ifeq ($(CURL),yes)
FEATURES += -DSM_HAVE_CURL $(call package_flags,--cflags libcurl)
endif
ifeq ($(PROJ),yes)
FEATURES += -DSM_HAVE_PROJ $(call package_flags,--cflags proj)
endif

ifdef ARCHIVE_DIR
# The machine that links our archive may have no such libraries for the target, so it holds them.
BUNDLED += $(foreach name,$(PACKAGES:zlib=z),$(ARCHIVE_DIR)/lib$(name:lib%=%).a)
else
PACKAGE_CPPFLAGS := $(call package_flags,--cflags libzstd $(PACKAGES))
PACKAGE_LIBS := $(call package_flags,--libs $(PACKAGES))
ARCHIVE_LIBS := $(call package_flags,--libs --static $(filter-out libisal,$(PACKAGES)))
endif

# Only POSIX is declared, so that any other call must go into engine/base/system.c. Tests may use more.
TEST_CPPFLAGS := -D_GNU_SOURCE
SM_CPPFLAGS := -Iengine -Iformats -D_XOPEN_SOURCE=700 -D_FILE_OFFSET_BITS=64 $(if $(ASSERTS),,-DNDEBUG) $(FEATURES) \
               $(PACKAGE_CPPFLAGS) $(VARIANT_CPPFLAGS) $(CPPFLAGS)
# Many Intel processors run a jump slowly if it crosses a 32-byte line. gcc and clang spell the cure differently.
accepted = $(shell $(CC) -Werror $1 -c -x c /dev/null -o /dev/null 2>/dev/null && echo $1)
JUMP_FLAG := -mbranches-within-32B-boundaries
ALIGN_JUMPS := $(if $(SANITIZE)$(MACOS),,$(or $(call accepted,-Wa$(comma)$(JUMP_FLAG)),$(call accepted,$(JUMP_FLAG))))
# Fused multiply-adds would make results differ between processors.
SM_CFLAGS := -std=c11 -pthread -fPIC -fvisibility=hidden -ffp-contract=off \
             -ffunction-sections -fdata-sections $(ALIGN_JUMPS) $(SANITIZE) $(CFLAGS)
WARNINGS := -Wall -Wextra -Wconversion -Wshadow $(WERROR)
SM_LDFLAGS := -pthread $(DROP_UNUSED) $(SANITIZE) $(VARIANT_LDFLAGS) $(CFLAGS) $(LDFLAGS)
SM_LIBS := $(BUNDLED) $(PACKAGE_LIBS) $(SYSTEM_LIBS) $(LDLIBS)

# A library that is missing would otherwise show up as pages of compiler errors.
.PHONY: libraries
libraries:
	@$(or $(ARCHIVE_DIR:%=true),$(PKG_CONFIG) --print-errors --exists libzstd $(PACKAGES)) || \
	    { echo "A library is missing. On Debian or Ubuntu, run: make deps"; exit 1; }

# A step prints one short line, its whole command with V=1, or nothing with -s.
ifeq ($(V)$(findstring s,$(filter-out -%,$(firstword $(MAKEFLAGS)))),)
step = @mkdir -p $(@D) && printf '  %-5s %s\n' $1 $@ &&
else
step = mkdir -p $(@D) &&
endif
