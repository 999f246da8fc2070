# The command and the libraries.
# The shapefile's folder is always built, for the cursor and the index.
LIBRARY_SOURCES := $(sort $(wildcard formats/*.c) $(shell find engine formats/shapefile $(BUILT_FOLDERS:%=formats/%) -name '*.c'))
COMMAND_SOURCES := $(sort $(wildcard tools/shapemill/*.c)) $(VARIANT_SOURCES)
LIBRARY_OBJECTS := $(LIBRARY_SOURCES:%.c=$(BUILD)/obj/%.o)
COMMAND_OBJECTS := $(COMMAND_SOURCES:%.c=$(BUILD)/obj/%.o)

# $(call remember,TEXT) touches the target only when TEXT has changed.
remember = @mkdir -p $(@D) && echo '$1' | cmp -s - $@ || echo '$1' > $@
.PHONY: always
$(BUILD)/obj/flags: libraries
	$(call remember,$(CC) $(SM_CPPFLAGS) $(SM_CFLAGS))
$(BUILD)/obj/members: always
	$(call remember,$(LIBRARY_SOURCES))
$(BUILD)/obj/format_flags: always
	$(call remember,$(FORMAT_FLAGS))
$(BUILD)/obj/formats/table.o: $(BUILD)/obj/format_flags
$(BUILD)/obj/formats/table.o $(BUILD)/tidy/formats/table.ok: private SM_CPPFLAGS += $(FORMAT_FLAGS)

$(BUILD)/obj/%.o: %.c $(BUILD)/obj/flags
	$(call step,CC) $(CC) $(SM_CPPFLAGS) $(SM_CFLAGS) $(WARNINGS) -MMD -MP -c $< -o $@

# Every symbol is visible in this archive, which is for the command, the tests and the fuzzers.
$(BUILD)/internal.a: $(LIBRARY_OBJECTS) $(BUILD)/obj/members
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $(LIBRARY_OBJECTS)

$(BUILD)/shapemill: $(COMMAND_OBJECTS) $(BUILD)/internal.a
	$(call step,LINK) $(CC) $(SM_LDFLAGS) $^ $(SM_LIBS) -o $@

# Distributions have no static ISA-L, so the public archive inflates and deflates with zlib.
ZLIB_OBJECTS := $(BUILD)/obj/zlib_inflater.o $(BUILD)/obj/zlib_deflater.o
ARCHIVE_OBJECTS := $(filter-out %/base/inflater.o %/base/deflater.o,$(LIBRARY_OBJECTS)) $(ZLIB_OBJECTS)
$(ZLIB_OBJECTS): $(BUILD)/obj/zlib_%.o: engine/base/%.c $(BUILD)/obj/flags
	$(call step,CC) $(CC) $(SM_CPPFLAGS) -USM_HAVE_ISAL $(SM_CFLAGS) $(WARNINGS) -MMD -MP -c $< -o $@

# Linking to one object first lets every name but the public ones become local, zstd's included.
$(BUILD)/libshapemill.a: $(ARCHIVE_OBJECTS) $(BUILD)/obj/members
	$(call step,AR) $(call merge_objects,$(ARCHIVE_OBJECTS) $(BUNDLED),$(BUILD)/obj/shapemill.o)
	@rm -f $@ && $(AR) qcs $@ $(BUILD)/obj/shapemill.o

$(BUILD)/$(SONAME): $(LIBRARY_OBJECTS) $(BUILD)/obj/members
	$(call step,LINK) $(CC) $(call shared,$(INSTALLED_NAME)) $(SM_LDFLAGS) $(LIBRARY_OBJECTS) $(SM_LIBS) -o $@

$(BUILD)/$(SHARED_LIBRARY): $(BUILD)/$(SONAME)
	@ln -sf $(SONAME) $@

# How the tests and the man page start the command.
RUNNABLE := $(BUILD)/shapemill$(if $(EMULATOR),-emulated)
$(BUILD)/shapemill-emulated: $(BUILD)/shapemill
	@printf '#!/bin/sh\nexec %s "$$@"\n' '$(EMULATOR) $(abspath $<)' > $@ && chmod +x $@

## static      build one self-contained binary, build/static/shapemill (CROSS=aarch64 or armhf to cross-build)
STATIC_BINARY := $(BUILD)/static$(CROSS:%=-%)/shapemill
.PHONY: static
static:
	$(if $(filter-out aarch64 armhf,$(CROSS)),$(error CROSS must be aarch64 or armhf))
	@$(MAKE) BUILD=$(patsubst %/,%,$(dir $(STATIC_BINARY))) $(STATIC_BINARY)
	@wc -c $(STATIC_BINARY)

ifdef STATIC
# What runs once in a job is built for size.
RUNS_ONCE := tools/% engine/model/crs/% engine/run/look/% engine/run/recorded.o engine/model/options.o engine/model/settings.o \
    engine/run/transform/builtin/projection.o engine/run/transform/builtin/shift% engine/run/convert/resume.o
$(filter $(addprefix $(BUILD)/obj/,$(RUNS_ONCE)),$(LIBRARY_OBJECTS) $(COMMAND_OBJECTS)): \
    private SM_CFLAGS := $(filter-out $(ALIGN_JUMPS),$(SM_CFLAGS)) -Os
endif

$(BUILD)/obj/mk/musl/iconv.o $(BUILD)/tidy/mk/musl/iconv.ok: private SM_CPPFLAGS += -I$(BUILD)/obj
$(BUILD)/obj/mk/musl/iconv.o $(BUILD)/tidy/mk/musl/iconv.ok: $(BUILD)/obj/code_pages.inc
$(BUILD)/obj/code_pages.inc: mk/musl/code_pages.py
	$(call step,GEN) $(PYTHON) $< > $@

## demo        convert a generated sample, or SHP=path, and check the result
DEMO_INPUT := $(or $(SHP),$(BUILD)/demo/sample.shp)
DEMO_OUTPUT := $(BUILD)/demo/demo.parquet
.PHONY: demo
demo: $(BUILD)/shapemill $(if $(SHP),,$(DEMO_INPUT))
	@mkdir -p $(BUILD)/demo
	$(BUILD)/shapemill convert "$(DEMO_INPUT:~/%=$(HOME)/%)" $(DEMO_OUTPUT) --if-exists overwrite
	$(BUILD)/shapemill verify $(DEMO_OUTPUT) --source "$(DEMO_INPUT:~/%=$(HOME)/%)"
	$(BUILD)/shapemill info $(DEMO_OUTPUT)

$(BUILD)/demo/sample.shp: tests/support/sample.py
	$(call step,GEN) $(PYTHON) $< $@

-include $(LIBRARY_OBJECTS:.o=.d) $(COMMAND_OBJECTS:.o=.d) $(ZLIB_OBJECTS:.o=.d)
