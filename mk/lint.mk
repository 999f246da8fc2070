## lint        check format, clang-tidy, ruff, mypy, shell scripts, includes, circles, and what the libraries export
## format      reformat the C and the Python
C_FILES := $(sort $(shell find engine formats tools tests examples mk bench -name '*.[ch]'))
SHELL_FILES := $(wildcard mk/*.sh .ci/run .ci/*.sh packaging/*.sh packaging/*.bash)
PUBLIC_HEADERS := $(wildcard engine/shapemill*.h)
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter-out bench/%,$(filter %.c,$(C_FILES))))
LINTS := lint-format lint-tidy lint-python lint-shell lint-includes lint-circles lint-exports lint-header

.PHONY: lint format $(LINTS)
lint: $(LINTS)

format: conda
	clang-format -i $(C_FILES)
	$(IN_CONDA) ruff format

lint-format:
	$(LOGGED) clang-format --dry-run --Werror $(C_FILES)

lint-tidy: $(TIDY_STAMPS)
$(BUILD)/tidy/tests/%.ok: private SM_CPPFLAGS += $(TEST_CPPFLAGS)
$(BUILD)/tidy/%.ok: %.c $(filter %.h,$(C_FILES)) .clang-tidy
	$(call step,TIDY) clang-tidy --quiet $< -- $(SM_CPPFLAGS) -UNDEBUG -std=c11 -fno-caret-diagnostics && touch $@

lint-python: conda
	$(LOGGED) $(IN_CONDA) sh -c 'ruff check && ruff format --check && mypy'

lint-shell:
	$(LOGGED) shellcheck $(SHELL_FILES)

lint-includes:
	$(LOGGED) mk/check_includes.sh

lint-circles: $(BUILD)/shapemill
	$(LOGGED) $(PYTHON) mk/check_circles.py $(BUILD)/obj $(filter engine/% formats/% tools/shapemill/%,$(C_FILES))

lint-exports: $(BUILD)/libshapemill.a $(BUILD)/libshapemill.so
	$(LOGGED) mk/check_exports.sh $(BUILD) $(PUBLIC_HEADERS)

lint-header: $(BUILD)/libshapemill.so
	$(LOGGED) $(CXX) -std=c++11 -Wall -Wextra -Wpedantic -Werror -Iengine tests/install/header.cpp \
	    -L$(BUILD) -lshapemill -o $(BUILD)/header-cpp
