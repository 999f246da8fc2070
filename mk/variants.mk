# The last word of BUILD picks a variant.
#: asan, tsan, fuzz                      sanitizers
#: posix                                 with no call that is not plain POSIX
#: clang                                 the normal build, by clang
#: aarch64, armhf                        cross-built, and tested under qemu-user
#: static, static-aarch64, static-armhf  one self-contained binary, on musl
#: manylinux                             for glibc 2.28, as `make wheel` builds it
#: macos                                 compiled by zig, as `make macos` does, and not linked
VARIANT := $(notdir $(BUILD))

SANITIZE_MEMORY := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
ifeq ($(VARIANT),asan)
SANITIZE := $(SANITIZE_MEMORY)
else ifeq ($(VARIANT),tsan)
SANITIZE := -fsanitize=thread
else ifeq ($(VARIANT),fuzz)
SANITIZE := $(SANITIZE_MEMORY) -fsanitize=fuzzer-no-link
endif
ifeq ($(VARIANT),posix)
VARIANT_CPPFLAGS := -DSM_POSIX_ONLY
ASSERTS ?= yes
endif
ifdef SANITIZE
ASSERTS ?= yes
CFLAGS ?= -O1 -g1
# PROJ throws C++ exceptions, which a sanitizer can follow only if their library is loaded from the start.
VARIANT_LDFLAGS += -Wl,--push-state,--no-as-needed -l:libstdc++.so.6 -Wl,--pop-state
endif
ifneq ($(filter fuzz clang,$(VARIANT)),)
CC := clang
endif

# A sanitizer's report must not pass for the command's own exit status 1.
export ASAN_OPTIONS ?= exitcode=99
export UBSAN_OPTIONS ?= exitcode=99:print_stacktrace=1
export TSAN_OPTIONS ?= halt_on_error=1

ifneq ($(filter aarch64 static-aarch64,$(VARIANT)),)
DEBIAN_ARCH := arm64
TRIPLET := aarch64-linux-gnu
else ifneq ($(filter armhf static-armhf,$(VARIANT)),)
DEBIAN_ARCH := armhf
TRIPLET := arm-linux-gnueabihf
endif

ifdef DEBIAN_ARCH
SYSROOT := $(abspath $(dir $(BUILD))sysroot-$(DEBIAN_ARCH))
CC := $(TRIPLET)-gcc
AR := $(TRIPLET)-ar
OBJCOPY := $(TRIPLET)-objcopy
EMULATOR := qemu-$(firstword $(subst -, ,$(TRIPLET))) -L $(SYSROOT)
# Making an included file restarts make, which then finds the libraries.
include $(SYSROOT)/ready.mk
$(SYSROOT)/ready.mk: mk/sysroot.sh
	mk/sysroot.sh $(DEBIAN_ARCH) $(SYSROOT) && touch $@
endif

ifneq ($(filter static static-%,$(VARIANT)),)
STATIC := yes
TRIPLET := $(or $(TRIPLET),$(shell $(CC) -print-multiarch))
CC := $(if $(SYSROOT),$(CC) -specs=$(SYSROOT)/musl.specs,musl-gcc)
CFLAGS ?= -O2
# musl's default stack for a thread is only 128 KiB.
VARIANT_LDFLAGS := -static -s -Wl,-z,stack-size=1048576 -Wl,-T,mk/musl/discard.ld
VARIANT_SOURCES := mk/musl/compat.c mk/musl/iconv.c
VARIANT_LDFLAGS += -Wl,--wrap=iconv_open,--wrap=iconv,--wrap=iconv_close
endif

# These variants take every library from Debian's static archives, without pkg-config.
ifdef TRIPLET
ARCHIVE_DIR := $(SYSROOT)/usr/lib/$(TRIPLET)
VARIANT_CPPFLAGS := -idirafter $(SYSROOT)/usr/include -idirafter $(SYSROOT)/usr/include/$(TRIPLET)
VARIANT_LDFLAGS += $(if $(STATIC),,-L$(ARCHIVE_DIR))
SQLITE ?= $(if $(wildcard $(ARCHIVE_DIR)/libsqlite3.a),yes)
GEOS := no
PROJ := no
CURL := no
ISAL := no
BROTLI := no
endif

# These two take their compilers from conda-forge: see conda.mk.
WHEEL_ENV ?= build/wheel-tools
ZIG_ENV ?= build/zig

ifeq ($(VARIANT),manylinux)
CC := $(wildcard $(abspath $(WHEEL_ENV))/bin/*-conda-linux-gnu-gcc)
PKG_CONFIG := env PKG_CONFIG_LIBDIR=$(abspath $(WHEEL_ENV))/lib/pkgconfig pkg-config
CFLAGS ?= -O2
HOST_HEADERS := yes
VARIANT_CPPFLAGS := -idirafter /usr/include -idirafter /usr/include/$(shell cc -print-multiarch)
VARIANT_LDFLAGS := -Wl,-rpath-link,$(abspath $(WHEEL_ENV))/lib
endif

# Only our dependencies' headers are lent to it, so that one which macOS lacks is not found among glibc's.
ifeq ($(VARIANT),macos)
export ZIG_GLOBAL_CACHE_DIR := $(abspath $(BUILD))/cache
export ZIG_LOCAL_CACHE_DIR := $(abspath $(BUILD))/cache
CC := $(abspath $(ZIG_ENV))/bin/zig cc -target aarch64-macos
CFLAGS ?= -O0 -g0 -fno-sanitize=undefined
LENT_HEADERS := $(wildcard $(addprefix /usr/include/,zstd*.h xxhash.h sqlite3.h isa-l brotli geos_c.h geos proj*.h */curl))
VARIANT_CPPFLAGS := -isystem $(BUILD)/include
PKG_CONFIG := true
ZSTD_STATIC := yes
$(shell mkdir -p $(BUILD)/include && ln -sf $(LENT_HEADERS) $(BUILD)/include)
endif
