# `make help` lists the targets. The last word of BUILD picks a variant: see mk/variants.mk.
BUILD ?= build
MAKEFLAGS += --no-builtin-rules --no-print-directory

ifneq ($(filter deps,$(MAKECMDGOALS)),)

# Libraries are looked up as make starts, so the goals after `deps` need a make of their own.
LATER_GOALS := $(filter-out deps,$(MAKECMDGOALS))
.PHONY: deps $(LATER_GOALS)
.NOTPARALLEL:
deps:
	@mk/deps.sh build $(LATER_GOALS) $(subst -, ,$(notdir $(BUILD))) $(CROSS)
$(LATER_GOALS): deps
	@$(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell getconf _NPROCESSORS_ONLN)) $@

else

.PHONY: all clean help
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all

include mk/variants.mk mk/system.mk mk/config.mk mk/build.mk mk/conda.mk mk/python.mk mk/test.mk mk/lint.mk mk/install.mk

all: $(BUILD)/shapemill $(BUILD)/libshapemill.a $(BUILD)/$(SHARED_LIBRARY)

clean:
	rm -rf $(BUILD)

help:
	@printf 'Targets:\n' && sed -n 's/^## /  /p' $(filter-out %.d,$(MAKEFILE_LIST))
	@printf '\nVariants, as in `make BUILD=build/asan test`:\n' && sed -n 's/^#: /  /p' mk/variants.mk
	@printf '\nSwitches, as in `make SQLITE=no`:\n' && sed -n 's/^#: /  /p' mk/config.mk

endif

## deps        install the Debian or Ubuntu packages that the build and the goals after it need
## all         build the command and both libraries in build/ (V=1 shows the commands)
## clean       remove build/
