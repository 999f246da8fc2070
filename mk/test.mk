## test        run the unit and command tests (one file: unit-NAME or command-NAME)
## interop     read our output with other programs, from conda-forge (one file: interop-NAME)
## fuzz        run each fuzz target for FUZZ_SECONDS (one target: fuzz-NAME)
## compatible  check against the last release, which is built from the git history
RELEASE_COMMIT := 502d3605adf95b41be1a1419dafa573c4d32b13a
FUZZ_SECONDS ?= 10
FUZZ_LIMIT ?= -max_total_time=$(FUZZ_SECONDS)

names_in = $(patsubst $1%$2,%,$(sort $(wildcard $1*$2)))
UNIT_TESTS := $(addprefix unit-,$(call names_in,tests/unit/test_,.c))
COMMAND_TESTS := $(addprefix command-,$(call names_in,tests/command/test_,.py))
INTEROP_TESTS := $(addprefix interop-,$(call names_in,tests/interop/test_,.py))
FUZZ_RUNS := $(addprefix fuzz-,$(call names_in,tests/fuzz/fuzz_,.c))

.PHONY: compatible test unit-tests command-tests interop fuzz $(UNIT_TESTS) $(COMMAND_TESTS) $(INTEROP_TESTS) $(FUZZ_RUNS)
test: unit-tests command-tests
	@echo "All tests passed."
unit-tests: $(UNIT_TESTS)
command-tests: $(COMMAND_TESTS)

TEST_ENV := PYTHONPATH=$(CURDIR)/tests/support:$(abspath $(BUILD))/python SHAPEMILL=$(abspath $(RUNNABLE)) \
            SHAPEMILL_LIBRARY=$(abspath $(BUILD)/libshapemill.so) \
            SHAPEMILL_VIEWPORT="$(EMULATOR) $(abspath $(BUILD)/viewport)" \
            SHAPEMILL_INSTRUMENTED=$(if $(SANITIZE)$(EMULATOR),1)
LOGGED = @mk/logged.sh $(BUILD)/logs/$@.log

# A test that needs more link flags gives them on a line of its own: // LINK: -Wl,--wrap=write
link_test = $(CC) $(SM_CPPFLAGS) $(TEST_CPPFLAGS) $(SM_CFLAGS) -Wall -Wextra -MMD -MP -MF $@.d $(SM_LDFLAGS) $< \
            $(shell sed -n 's|^// LINK:||p' $<) $(BUILD)/internal.a $1 $(SM_LIBS) -o $@

$(BUILD)/tests/test_%: tests/unit/test_%.c $(BUILD)/internal.a
	$(call step,LINK) $(call link_test,-lcmocka)

$(UNIT_TESTS): unit-%: $(BUILD)/tests/test_%
	$(LOGGED) $(EMULATOR) $<

$(COMMAND_TESTS): command-%: $(RUNNABLE)
	$(LOGGED) env $(TEST_ENV) $(PYTHON) -m unittest discover -s tests/command -p test_$*.py

# Python cannot load a library that needs a sanitizer's run time or an emulator, so there the test skips.
command-python: $(if $(SANITIZE)$(EMULATOR)$(STATIC),,python-package)
command-cursor: $(if $(SANITIZE)$(EMULATOR)$(STATIC),,$(BUILD)/libshapemill.so)

# A cross-built example is linked statically, as for a device.
command-viewport: $(BUILD)/viewport
$(BUILD)/viewport: examples/viewport.c $(BUILD)/$(if $(SANITIZE),internal,libshapemill).a
	$(call step,LINK) $(CC) -Iengine $(WARNINGS) $(SM_LDFLAGS) $(if $(EMULATOR),-static) $^ $(SM_LIBS) -o $@

RELEASE := $(abspath $(BUILD))/release-$(RELEASE_COMMIT)
$(RELEASE)/build/shapemill:
	git archive --prefix=$(notdir $(RELEASE))/ $(RELEASE_COMMIT) | tar -x -C $(BUILD)
	$(MAKE) -C $(RELEASE) BUILD=build CFLAGS=-O1 WERROR= all

$(RELEASE)/build/shapemill: | $(RUNNABLE)
compatible: all $(RELEASE)/build/shapemill
	$(LOGGED) env $(TEST_ENV) RELEASE=$(RELEASE) $(PYTHON) -m unittest discover -s tests/release

interop: $(INTEROP_TESTS)
$(INTEROP_TESTS): interop-%: all python-package conda
	$(LOGGED) $(IN_CONDA) env $(TEST_ENV) SPARK_ENV=$(abspath $(SPARK_ENV)) \
	    python -m unittest discover -s tests/interop -p test_$*.py

# Only the tests that use Spark or a package from npm wait for it to be installed.
interop_calling = $(patsubst tests/interop/test_%.py,interop-%,$(shell grep -l $1 tests/interop/test_*.py))
$(call interop_calling,read_in_spark): spark
$(call interop_calling,run_in_node) $(call interop_calling,visit_in_chromium): npm

fuzz: $(FUZZ_RUNS)
ifeq ($(VARIANT),fuzz)
$(BUILD)/tests/fuzz_%: tests/fuzz/fuzz_%.c $(BUILD)/internal.a
	$(call step,LINK) $(call link_test,-fsanitize=fuzzer)

$(FUZZ_RUNS): fuzz-%: $(BUILD)/tests/fuzz_%
	@mkdir -p $(BUILD)/corpus/$*
	@$(TEST_ENV) $(PYTHON) tests/fuzz/write_seeds.py $* $(BUILD)/seeds/$* >$(BUILD)/seeds-$*.list
	$(LOGGED) $< -seed=1 $(FUZZ_LIMIT) -timeout=25 -artifact_prefix=$(BUILD)/$*- \
	    -seed_inputs=@$(BUILD)/seeds-$*.list $(BUILD)/corpus/$*
else
.PHONY: fuzz-variant
$(FUZZ_RUNS): fuzz-variant
fuzz-variant:
	@$(MAKE) BUILD=$(BUILD)/fuzz $(filter fuzz $(FUZZ_RUNS),$(MAKECMDGOALS))
endif

-include $(wildcard $(BUILD)/tests/*.d)
