BUILD ?= build
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Werror
SM_CPPFLAGS := -Iengine -Iformats -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DSM_HAVE_ZSTD_STATIC -DSM_HAVE_SQLITE -DSM_HAVE_GEOS
SM_CFLAGS := -std=c11 -pthread -fvisibility=hidden -ffp-contract=off
LDLIBS := -l:libzstd.a -l:libxxhash.a -lz -lsqlite3 -lm -pthread

SOURCES := $(shell find engine formats -name '*.c')
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
COMMAND := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tools/shapemill/*.c))

all: $(BUILD)/shapemill

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(SM_CPPFLAGS) $(SM_CFLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/internal.a: $(OBJECTS)
	@rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/shapemill: $(COMMAND) $(BUILD)/internal.a
	$(CC) $(CFLAGS) $^ $(LDLIBS) -o $@

$(BUILD)/tests/%: tests/unit/%.c $(BUILD)/internal.a
	@mkdir -p $(@D)
	$(CC) $(SM_CPPFLAGS) $(SM_CFLAGS) $(CFLAGS) $^ -lcmocka $(LDLIBS) -o $@

-include $(OBJECTS:.o=.d) $(COMMAND:.o=.d)
