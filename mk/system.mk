# What differs between Linux and macOS.
MACOS := $(findstring -macos,$(CC))$(findstring -darwin,$(shell $(CC) -dumpmachine 2>/dev/null))

ifneq ($(MACOS),)
SHARED_LIBRARY := libshapemill.dylib
SONAME := libshapemill.0.dylib
DROP_UNUSED := -Wl,-dead_strip
SYSTEM_LIBS := -liconv
# $(call shared,NAME) links a shared library that exports only our own names.
shared = -dynamiclib -Wl,-install_name,$1 -Wl,-exported_symbol,'_sm_*'
INSTALLED_NAME = $(LIBDIR)/$(SONAME)
PACKAGE_LDFLAGS := -Wl,-undefined,dynamic_lookup -Wl,-exported_symbol,'_smpy_*'
# $(call merge_objects,OBJECTS,OUTPUT) makes one object in which only the public names are global.
merge_objects = $(CC) -r -nostdlib -Wl,-exported_symbol,'_sm_*' $1 -o $2
else
SHARED_LIBRARY := libshapemill.so
SONAME := libshapemill.so.0
DROP_UNUSED := -Wl,--gc-sections
SYSTEM_LIBS := -lm -ldl
shared = -shared -Wl,-soname,$1,--exclude-libs,ALL
INSTALLED_NAME := $(SONAME)
# An RPATH, unlike a RUNPATH, lets the interpreter's own path supply libraries too, as conda needs.
PACKAGE_LDFLAGS := -s -Wl,-Bsymbolic,--disable-new-dtags,-rpath,'$$ORIGIN'
# Sections of one name are kept apart, so that --gc-sections can drop all that a program does not use.
KEEP_APART := -Wl,--unique,--unique=.text,--unique=.rodata,--unique=.data,--unique=.bss
merge_objects = $(CC) -r -nostdlib $(KEEP_APART) $1 -o $2 && \
    $(OBJCOPY) --localize-hidden --wildcard --keep-global-symbol='sm_*' $2
endif
