# `make BUILD=build/asan test` builds and tests the variant named asan, and so on.
VARIANT := $(notdir $(BUILD))

SANITIZE_MEMORY := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

ifeq ($(VARIANT),asan)
CFLAGS ?= -O1 -g1
VARIANT_FLAGS := $(SANITIZE_MEMORY)
else ifeq ($(VARIANT),tsan)
CFLAGS ?= -O1 -g1
VARIANT_FLAGS := -fsanitize=thread
export TSAN_OPTIONS ?= halt_on_error=1
else ifeq ($(VARIANT),fuzz)
CC := clang
CFLAGS ?= -O1 -g1
VARIANT_FLAGS := $(SANITIZE_MEMORY) -fsanitize=fuzzer-no-link
else ifeq ($(VARIANT),clang)
CC := clang
endif

# A sanitizer's report must not pass for the command's own exit status 1.
export ASAN_OPTIONS ?= exitcode=99
export UBSAN_OPTIONS ?= exitcode=99:print_stacktrace=1
