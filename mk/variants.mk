# The last word of BUILD picks a variant, as in `make BUILD=build/asan test`:
#   asan, tsan, fuzz                      sanitizers
#   posix                                 with no call that is not plain POSIX
#   clang                                 the normal build, by clang
#   aarch64, armhf                        cross-built, and tested under qemu-user
#   static, static-aarch64, static-armhf  one self-contained binary, on musl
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
ISAL := no
BROTLI := no
endif
